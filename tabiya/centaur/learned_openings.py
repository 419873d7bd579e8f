"""The openings that a manager has learned from, which its matches leave out."""

import hashlib
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import count, islice

from tabiya.centaur.rules.writing import paragraph
from tabiya.errors import EmptySelectionError
from tabiya.progress import notice

MOST_IN_FILE = 50_000  # of half a megabyte; a rule file may have one
_HEADING = "Hashes of the openings that these rules were learned from, which matches leave out:"


def opening_key(fen: str) -> str:
    """A short hash of the diagram, whatever the rest of the FEN says."""
    return hashlib.sha256(fen.split()[0].encode()).hexdigest()[:9]


def openings_comment(keys: Iterable[str]) -> str:
    """The last paragraph of an induced rule file. It is empty if there are too many openings to list."""
    listed = sorted(set(keys))
    if len(listed) > MOST_IN_FILE:
        return ""
    return paragraph(_HEADING) + paragraph(" ".join(listed) or "none")


def openings_in(text: str) -> frozenset[str] | None:
    """The keys that ``openings_comment`` wrote in a rule file, or None if it has no such comment."""
    found = re.search(rf"^% {_HEADING}\s*((?:^%[ 0-9a-f]+\r?$\n?)*)", text, re.MULTILINE)
    return frozenset(re.findall("[0-9a-f]{9}", found[1])) if found else None


def match_starts(openings: Sequence[str], games: int, learned: Collection[str]) -> list[tuple[int, str]]:
    """The id and opening of each game, without the ``learned`` keys. A notice counts those passed over.

    An id is fixed by its opening's place in the list, so matches pair up whatever each one leaves out.
    Raises ``EmptySelectionError`` if every opening was learned.
    """
    is_fresh = [opening_key(fen) not in learned for fen in openings]
    if not any(is_fresh):
        raise EmptySelectionError(
            f"nothing is left to play: a manager learned from all of these openings ({len(openings):,}). "
            "Give other openings, or use `seen` to play learned ones."
        )
    ids = list(islice((id_ for id_ in count() if is_fresh[id_ // 2 % len(openings)]), games))
    if left_out := is_fresh[: ids[-1] // 2 + 1].count(False):
        notice(f"Left out {left_out:,} of the openings, because a manager learned from them.")
    if games > 2 * sum(is_fresh):
        notice(
            f"{games:,} games need {(games + 1) // 2:,} openings, so these {sum(is_fresh):,} are repeated."
        )
    return [(id_, openings[id_ // 2 % len(openings)]) for id_ in ids]
