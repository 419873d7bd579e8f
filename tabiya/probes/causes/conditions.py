"""What can be said of *this square*, whichever it is: the vocabulary that explains a feature on squares."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import chess
import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.relations import words as relation_words
from tabiya.ccas.relations.definitions import RELATIONS
from tabiya.ccas.selectors import Selector, relation_tests
from tabiya.ccas.words import joined
from tabiya.concepts.items import Itemsets
from tabiya.datasets import attributes as attrs
from tabiya.datasets.positions import Positions

HERE = "sq"

_GROUPS = ("NB", "RQ", "BQ", "NBRQ", "PNBRQK")
_OF_KINDS = ("attacked_by", "guarded_by", "attacks", "guards", "next_to", "blocked_by")
_OF_TACTICS = ("threatens", "xrays", "shields")
_YES_OR_NO = ("pinned", "hanging", "loose", "outpost", "passed", "isolated", "doubled", "backward")
_PLAIN = ("piece", "next_to", "blocked_by", "shade", "on", "from", "queens", "pieces", "material", "takes")
_MOVES = {
    "move.on": "is where the last move went",
    "move.from": "is where the last move came from",
    "reply.on": "is where the move before the last went",
    "reply.from": "is where the move before the last came from",
}
_OF_POSITIONS = {
    "[white.queens=0]": "White has no queen",
    "[black.queens=0]": "Black has no queen",
    "[black.queens!=0]": "Black has a queen",
    "[white.pieces=0|1-2]": "White has at most two pieces",
    "[white.pieces=5+]": "White has five pieces or more",
    "[white.material=far_behind]": "White is three points or more behind",
    "[white.material=far_ahead]": "White is three points or more ahead",
    "[white.material=far_behind|behind]": "White is behind in material",
    "[white.material=ahead|far_ahead]": "White is ahead in material",
    "[move.checks=yes]": "the last move gave check",
    "[move.takes!=-]": "the last move was a capture",
}
_OF_ANY_SQUARE = ("on", "from", "file", "hole", "shade", "next_to", "attacked_by", "guarded_by")
_RANKS = (
    *zip(range(8), range(8), strict=True),
    (0, 1),
    (0, 2),
    (0, 3),
    (2, 5),
    (3, 4),
    (4, 7),
    (5, 7),
    (6, 7),
)
_FILES = (*zip(range(8), range(8), strict=True), (0, 2), (0, 3), (2, 5), (3, 4), (4, 7), (5, 7))


@dataclass(frozen=True)
class Condition:
    """A selector in which ``sq`` stands for the square, with its words."""

    selector: Selector
    says: str  # what follows "the square"; a whole statement, if it is about the position
    notation: str

    @property
    def relation(self) -> str:
        return self.selector.attribute.partition(".")[2]

    @property
    def is_about_square(self) -> bool:
        return HERE in self.selector.values or self.selector.attribute.startswith(f"{HERE}.")

    @property
    def is_place(self) -> bool:
        return self.selector.attribute == f"{HERE}.on"

    @property
    def is_plain(self) -> bool:
        """Whether it can be read off the input, knowing nothing of how the pieces move."""
        return self.relation in _PLAIN

    def at(self, square: str) -> Selector:
        values = (square,) if HERE in self.selector.values else self.selector.values
        return Selector(
            self.selector.attribute.replace(f"{HERE}.", f"{square}."), values, self.selector.negated
        )


def _condition(selector: Selector, says: str) -> Condition:
    return Condition(selector, says, str(selector))


def _of_square(relation: str, values: Sequence[str], *, negated: bool = False) -> Condition:
    selector = Selector.of(f"a1.{relation}", values, negated=negated)
    says = relation_words.predicate(relation_tests([selector])[0])
    return _condition(Selector(f"{HERE}.{relation}", selector.values, negated), says)


def _kinds(groups: Sequence[str]) -> list[list[str]]:
    return [[side + letter for letter in group] for side in "wb" for group in groups]


def _places() -> Iterator[Condition]:
    for spans, names, line, of in (
        (_RANKS, chess.RANK_NAMES, "rank", chess.square_rank),
        (_FILES, chess.FILE_NAMES, "file", chess.square_file),
    ):
        for low, high in spans:
            squares = tuple(attrs.SQUARES[square] for square in chess.SQUARES if low <= of(square) <= high)
            span = f"{line} {names[low]}" if low == high else f"{line}s {names[low]} to {names[high]}"
            yield Condition(Selector(f"{HERE}.on", squares), f"on {span}", f"[{HERE} on {span}]")
    yield from (_condition(Selector(f"{HERE}.on", (name,)), f"on {name}") for name in attrs.SQUARES)


def _conditions() -> Iterator[Condition]:
    """The simplest first, since the first wins a tie."""
    yield _of_square("piece", ["-"])
    yield from (_of_square("piece", kinds) for kinds in _kinds((*"PNBRQK", *_GROUPS)))
    yield from _places()
    yield from (_condition(Selector(name, (HERE,)), says) for name, says in _MOVES.items())
    yield from (_of_square(name, ["yes"]) for name in _YES_OR_NO)
    for side, colour in (("w", "white"), ("b", "black")):
        for kind, name in zip((*"PNBRQK", "Any"), (*chess.PIECE_NAMES[1:], "piece or pawn"), strict=True):
            who = f"{'the' if kind in 'QK' else 'a'} {colour} {name}"
            yield _condition(Selector(f"{side}{kind}.attacks", (HERE,)), f"is covered by {who}")
    for name in _OF_KINDS:
        yield from (_of_square(name, kinds) for kinds in _kinds((*"PNBRQK", "NBRQ", "PNBRQK")))
    for name in ("attacked_by", "guarded_by"):
        yield _of_square(name, ["-"])
        yield from (_of_square(name, kinds, negated=True) for kinds in _kinds(("P", "PNBRQK")))
    yield from (_of_square(name, kinds) for name in _OF_TACTICS for kinds in _kinds(("Q", "K", "PNBRQK")))
    yield from (
        _of_square(name, [label]) for name in ("file", "hole", "shade") for label in RELATIONS[name].labels
    )
    for name in ("mobility", "king_distance", "flights"):
        labels = RELATIONS[name].labels
        yield from (_of_square(name, band) for cut in (2, 3) for band in (labels[:cut], labels[cut:]))
    yield from (_of_square(name, ["no"]) for name in ("hanging", "loose"))
    yield from (_condition(Pattern.parse(text).selectors[0], says) for text, says in _OF_POSITIONS.items())


@cache
def square_conditions() -> tuple[Condition, ...]:
    return tuple(_conditions())


def truths(positions: Positions) -> np.ndarray:
    """(conditions, positions × 64): whether each of ``square_conditions`` holds on each square."""
    conditions = square_conditions()
    table = np.empty((len(conditions), len(positions), 64), bool)
    for number, square in enumerate(attrs.SQUARES):
        table[:, :, number] = Itemsets.each_alone(condition.at(square) for condition in conditions).matches(
            positions
        )
    return table.reshape(len(conditions), -1)


def pattern_at(conditions: Sequence[Condition], square: str) -> Pattern:
    """The conditions as an ordinary pattern about one square where they can hold."""
    selectors = [condition.at(square) for condition in conditions if not condition.is_place]
    return Pattern(selectors or [Selector(f"{square}.on", (square,))])


def _noun(conditions: Sequence[Condition]) -> tuple[str, Condition | None]:
    """What stands on the square, and the condition that says so."""
    for condition in conditions:
        if condition.relation == "piece":
            is_empty = condition.selector.values == ("-",)
            return "an empty square" if is_empty else condition.says.removeprefix("is "), condition
    needs_piece = any(
        condition.selector.attribute.startswith(f"{HERE}.")
        and condition.relation not in _OF_ANY_SQUARE
        and condition.selector.values != ("no",)
        for condition in conditions
    )
    return "a piece or pawn" if needs_piece else "a square", None


def sentence(conditions: Sequence[Condition]) -> str:
    """Such as "A black knight on rank 5 that is hanging"."""
    text, piece = _noun(conditions)
    side = piece.selector.values[0][0] if piece else "-"
    if places := [condition.says for condition in conditions if condition.is_place]:
        text += f" {joined(places, 'and')}"
        text = re.sub(r"^an? ((?:empty )?square) on (?=[a-h]\d)", r"the \1 ", text)
    predicates = [
        condition.says
        if side == "-"
        else condition.says.replace(
            "covered", "guarded" if condition.selector.attribute[0] == side else "attacked"
        )
        for condition in conditions
        if condition.is_about_square and not condition.is_place and condition is not piece
    ]
    if predicates:
        text += f" that {joined(predicates, 'and')}"
    if statements := [condition.says for condition in conditions if not condition.is_about_square]:
        text += f", when {joined(statements, 'and')}"
    return text[0].upper() + text[1:]
