"""What the text of ``--where`` means: a pattern, a plan, a name, or the concepts of a file."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tabiya.concepts.kinds import as_concept, concept_from_json
from tabiya.concepts.protocol import Concept
from tabiya.datasets.games import Games
from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.loading.concepts import RULE_SUFFIXES, ChosenConcepts, choose_concepts
from tabiya.rules.sources import LIBRARY
from tabiya.structures.plans import ChessPlan

_SUFFIXES = "|".join(map(re.escape, (".json", *RULE_SUFFIXES)))
_IN_FILE = re.compile(rf"(?P<file>.+?(?:{_SUFFIXES}))(?::(?P<name>.+))?", re.IGNORECASE | re.DOTALL)
_WITHIN = re.compile(r"(?P<plan>.*?)(?:\swithin\s+(?P<moves>[0-9]{1,9})(?:\s+moves?)?)?", re.DOTALL)
_STARTS_WITH_MOVE = re.compile(
    r"[0-9.… ]*(?:[O0]-[O0]|[♔-♟KQRBNP]?[a-h]?[1-8]?[-x]?[a-h][1-8])(?![_a-w])", re.I
)


def concepts_called(text: str, files: Sequence[PathLike] = ()) -> list[Concept]:
    """The concepts that some text stands for, as ``Games.where`` takes them.

    It is a pattern, ``[bK=g8] & [bkB=g7]``; a plan, ``b2-b4-b5`` or ``b2-b4-b5 within 12``; a name or id in
    the library or in ``files``; ``FILE:NAME``; or a file, for all of its concepts. A name without its colour,
    such as ``carlsbad``, gives both colours'. Raises ``InputError`` if it is none of these.
    """
    return list(map(as_concept, _chosen(text, files).concepts))


def _chosen(text: str, files: Sequence[PathLike]) -> ChosenConcepts:
    text = text.strip()
    if not text:
        raise InputError("`where` needs a pattern, a plan or a concept's name.")
    if (found := _IN_FILE.fullmatch(text)) and (text[0] != "[" or Path(found["file"]).is_file()):
        return choose_concepts(files=[found["file"]], names=[found["name"]] if found["name"] else [])
    if text[0] == "[" or re.match(r"[\w.]+\s*!?=(?![QRBN])", text):
        return choose_concepts(patterns=[text])
    if _STARTS_WITH_MOVE.match(text) and (found := _WITHIN.fullmatch(text)):
        plan = ChessPlan.parse(found["plan"], int(found["moves"]) if found["moves"] else None)
        return ChosenConcepts([plan], None)
    return choose_concepts(files=list(dict.fromkeys([LIBRARY, *files])), names=[text])


def narrowed(
    games: Games,
    texts: Sequence[str],
    *,
    files: Sequence[PathLike] = (),
    when: str = "holds",
    pool_colours: bool = False,
    identity: str = "diagram",
) -> Games:
    """``Games.where`` for text. Mined concepts keep the identity that they were mined with."""
    chosen = [_chosen(text, files) for text in texts]
    identity = next((group.identity for group in chosen if group.identity), identity)
    groups = [list(map(as_concept, group.concepts)) for group in chosen]
    return games.where(*groups, when=when, pool_colours=pool_colours, identity=identity)


def as_stored(games: Games, where: Mapping[str, Any]) -> Games:
    """The games narrowed as a stored file's provenance says. Raises ``InputError`` if that is damaged."""
    try:
        groups = [list(map(concept_from_json, group)) for group in where["concepts"]]
        when, pool_colours, identity = where["when"], bool(where["pool_colours"]), where["identity"]
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError("the stored record of `where` is damaged. Give the concept again.") from error
    return games.where(*groups, when=when, pool_colours=pool_colours, identity=identity)
