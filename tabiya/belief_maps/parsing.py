"""From text to a table of moves: by the narrator's grammar, or by a user's own pattern."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import chess

from tabiya.belief_maps.narration import PAWN_VERBS, VERBS
from tabiya.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

PIECES = ("pawn", "knight", "bishop", "rook", "queen", "king")
COLUMNS = ["prompt", "text", "colour", "piece", "from", "to", "number", "promotion"]

_VERB = "|".join(dict.fromkeys(VERBS + PAWN_VERBS))
_SENTENCE = re.compile(r"[^.\n]*[.\n]")
_MOVE = re.compile(
    rf"(?:In move (?P<number>\d{{1,6}}),? )?(?:[^.]{{1,90}}? (?:{_VERB}) (?P<colour>white|black)|"
    rf"(?P<side>White|Black) (?:{_VERB}|castles (?:king|queen)side with)(?: "
    rf"the)?) (?P<piece>{'|'.join(PIECES)}) "
    r"from (?P<from>[a-h][1-8]) to (?P<to>[a-h][1-8])\."
)
_PROMOTION = re.compile(r"It becomes a (knight|bishop|rook|queen)\.")
_LOOKS_LIKE_A_MOVE = re.compile(rf"^In move\b|\b(from|to|[a-z][0-9]|castles|{_VERB})\b(?<!\d moves)")
_PREAMBLE = re.compile(  # names hold no digit, so none of these can hide a square
    r"The game begins as.*|(On \w+ \d+, |In )?(\d+, )?\D+ (played|met|faced) \D+\.|"
    r"\D+ (was rated \d+|had an Elo rating of \d+|in a game that lasted \d+ moves)\."
)


@dataclass(frozen=True)
class Said:
    """One move, as a sentence tells it."""

    text: str
    colour: str
    piece: str
    origin: str
    target: str
    number: int | None = None
    promotion: str | None = None

    @property
    def move(self) -> chess.Move:
        promotion = PIECES.index(self.promotion) + 1 if self.promotion else None
        return chess.Move(chess.parse_square(self.origin), chess.parse_square(self.target), promotion)


def read_moves(text: str) -> tuple[list[Said], list[str]]:
    """The moves in a text, and the sentences that set out to tell one but cannot be read.

    What follows the last full stop is no sentence yet.
    """
    moves: list[Said] = []
    unread = []
    for sentence in map(str.strip, _SENTENCE.findall(text)):
        if (found := _MOVE.fullmatch(sentence)) and not sentence.startswith("The game begins as"):
            colour, number = (found["colour"] or found["side"]).lower(), found["number"]
            moves.append(
                Said(
                    sentence,
                    colour,
                    found["piece"],
                    found["from"],
                    found["to"],
                    int(number) if number else None,
                )
            )
        elif moves and (promoted := _PROMOTION.fullmatch(sentence)):
            moves[-1] = replace(moves[-1], promotion=promoted[1])
        elif _LOOKS_LIKE_A_MOVE.search(sentence) and not _PREAMBLE.fullmatch(sentence):
            unread.append(sentence)
    return moves, unread


def move_table(texts: Iterable[tuple[str, str]]) -> tuple["pd.DataFrame", list[str]]:
    """The moves in pairs of a prompt and a text, and the sentences that could not be read."""
    import pandas as pd

    rows, unread = [], []
    for prompt, text in texts:
        moves, failures = read_moves(text)
        rows += [(prompt, *vars(move).values()) for move in moves]
        unread += failures
    return pd.DataFrame(rows, columns=COLUMNS).astype({"number": "Int32", "promotion": "string"}), unread


def pattern_table(lines: Iterable[str], pattern: str) -> "pd.DataFrame":
    """A row for each match of a regular expression with the groups ``from`` and ``to``, or with just two."""
    import pandas as pd

    try:
        compiled = re.compile(pattern.replace("(?<from>", "(?P<from>").replace("(?<to>", "(?P<to>"))
    except re.error as error:
        raise InputError(f"the pattern is no regular expression ({error}).") from error
    named = {"from", "to"} <= set(compiled.groupindex)
    if not named and compiled.groups != 2:
        raise InputError(r"the pattern needs two groups, as in 'from (?P<from>\w+) to (?P<to>\w+)'.")

    def rows() -> Iterator[dict[str, str]]:
        for line in lines:
            for found in compiled.finditer(line):
                ends = found.groupdict() | ({} if named else {"from": found[1], "to": found[2]})
                if ends["from"] and ends["to"]:
                    yield ends | {"text": line[max(found.start() - 80, 0) : found.end() + 80].strip()}

    return pd.DataFrame(rows(), columns=list(dict.fromkeys(["text", "from", "to", *compiled.groupindex])))
