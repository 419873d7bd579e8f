"""What follows from answers, by elimination, and whether any other board still fits them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NotRequired, TypedDict

import chess
import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.selectors import Selector
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.datasets import attributes as attrs
from tabiya.datasets.attributes import ATTRIBUTES, COLUMN, EXTRAS, FIRST_SQUARE, SQUARE_VALUES
from tabiya.datasets.fen import PIECE_LETTERS
from tabiya.datasets.positions import Positions
from tabiya.datasets.snapshots import fens_from, positions_of
from tabiya.errors import InputError
from tabiya.questions.board_rules import (
    ORDER,
    PAIRS,
    allowed_in_order,
    known_pieces,
    pair_table,
    pieces_of,
    propagate,
)
from tabiya.questions.rules_kernel import VALUES

Fact = tuple[Pattern, bool]

_COUNT = len(ATTRIBUTES)
_KIND = np.array([PIECE_LETTERS.index(attrs.piece_of(name).symbol()) for name in ATTRIBUTES])
# _FILLS[attribute, code, square]
_FILLS = np.array(
    [
        [[square in pieces_of(column, code) for square in chess.SQUARES] for code in range(VALUES)]
        for column in range(_COUNT)
    ]
)
_PROMOTABLE = [
    [code for code, value in enumerate(SQUARE_VALUES) if value[0] == side and value[1] in "NBRQ"]
    for side in "wb"
]


_PAWN_COUNTS = np.array([code.bit_count() for code in range(VALUES)])
_COUNTED = {"queens": ["Q"], "rooks": ["qR", "kR"], "bishops": ["qB", "kB"], "knights": ["qN", "kN"]}

MOST_TRIED = 100_000  # where elimination leaves more diagrams than this, some rival is taken to fit
FIRST_BATCH, BATCH = 32, 2_000
# The king's and the rook's square and code, for each bit of the castling rights.
_HOMES = ((4, 6, 7, 4), (4, 6, 0, 4), (60, 12, 63, 10), (60, 12, 56, 10))


class StoredFact(TypedDict):
    """A question with its answer, as sessions, quizzes and experiments store it."""

    ask: str
    answer: bool
    concept: NotRequired[dict[str, Any]]  # the whole concept, unless ``ask`` is a pattern


class ContradictionError(InputError):
    """No board fits all the answers."""


def some_piece_on(selector: Selector) -> str | None:
    """The kind of piece, such as ``wN``, if the selector says that one stands on one of some squares."""
    kind, _, relation = selector.attribute.partition(".")
    return kind if relation == "on" and kind in SQUARE_VALUES and not selector.negated else None


def _without_relations(pattern: Pattern) -> tuple[Pattern, bool] | None:
    """A pattern of attributes and squares that says the same, or the opposite; and whether the opposite."""
    if not pattern.has_relations:
        return pattern, False
    if len(pattern) > 1:
        return None
    (selector,) = pattern.selectors
    if kind := some_piece_on(selector):
        return Pattern(Selector(square, (kind,), negated=True) for square in selector.values), True
    side, _, relation = selector.attribute.partition(".")
    if relation in _COUNTED and selector.values == ("0",):
        return Pattern(Selector(side[0] + role, ("-",)) for role in _COUNTED[relation]), selector.negated
    return None


class Knowledge:
    """The values still open for each attribute and square.

    Of relations, it reasons only about where some piece stands, and that a side has none of a kind.
    """

    def __init__(self, *, tracked: bool = False, extras: bool = True) -> None:
        self._tracked = tracked
        self._options = np.ones((_COUNT + 64 + len(EXTRAS), VALUES), bool)  # then wX and bX: "-", or some
        self._squares = self._options[FIRST_SQUARE : FIRST_SQUARE + 64]
        self._squares[:, len(SQUARE_VALUES) :] = False
        self._options[-len(EXTRAS) :, 2:] = False
        self._options[-len(EXTRAS) :, 1] = extras
        self._denied: list[Pattern] = []
        self._facts: dict[Pattern, bool] = {}
        self._propagate()

    def _test(self, selector: Selector) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A selector's open values, those that may pass, and those that must."""
        if selector.attribute not in EXTRAS:
            passing = selector.accepted_codes()
            return self._options[COLUMN[selector.attribute]], passing, passing
        may, must = np.zeros((2, VALUES), bool)
        may[0] = must[0] = selector.accepts("-")
        only_none = selector.values == ("-",)
        may[1], must[1] = selector.negated or not only_none, selector.negated and only_none
        return self._options[EXTRAS.index(selector.attribute) - len(EXTRAS)], may, must

    def _verdict(self, selector: Selector) -> bool | None:
        options, may, must = self._test(selector)
        if not (options & may).any():
            return False
        return None if (options & ~must).any() else True

    def verdict(self, pattern: Pattern) -> bool | None:
        """The answer that follows from what is known; None if it is open."""
        if pattern in self._facts:
            return self._facts[pattern]
        if (reading := _without_relations(pattern)) is None:
            return None
        plain, is_opposite = reading
        verdicts = [self._verdict(selector) for selector in plain.selectors]
        if False in verdicts:
            return is_opposite
        return None if None in verdicts else not is_opposite

    def learn(self, pattern: Pattern, answer: bool) -> None:
        """Take in an answer. One that contradicts the others raises, and changes nothing."""
        options, denied = self._options.copy(), self._denied.copy()
        try:
            if self.verdict(pattern) == (not answer):
                raise ContradictionError("the answers contradict each other.")
            self._take_in(pattern, answer)
            self._propagate()
        except ContradictionError:
            self._options[:], self._denied = options, denied
            raise
        self._facts[pattern] = answer

    def learn_all(self, facts: Iterable[Fact]) -> None:
        """Take in many answers at once. If they contradict each other it raises, and is of no more use."""
        for pattern, answer in facts:
            self._take_in(pattern, answer)
            self._facts[pattern] = answer
        self._propagate()

    def _take_in(self, pattern: Pattern, answer: bool) -> None:
        parts = pattern.parts() if answer and pattern.has_relations else [pattern]
        for plain, is_opposite in filter(None, map(_without_relations, parts)):
            if answer == is_opposite:
                self._denied.append(plain)
                continue
            for open_values, may, _ in map(self._test, plain.selectors):
                open_values &= may

    def _propagate(self) -> None:
        while True:
            before = self._options.sum()
            self._apply_denials()
            propagate(self._options[:_COUNT], self._tracked)
            self._join_squares()
            self._join_pairs()
            self._limit_pawns()
            if not self._options.any(1).all():
                raise ContradictionError("the answers contradict each other.")
            if self._options.sum() == before:
                return

    def _apply_denials(self) -> None:
        """A denied pattern with one selector left open rules that selector out."""
        for pattern in self._denied.copy():
            verdicts = [self._verdict(selector) for selector in pattern.selectors]
            if False not in verdicts and verdicts.count(None) <= 1:
                undecided = verdicts.index(None) if None in verdicts else 0
                open_values, _, must = self._test(pattern.selectors[undecided])
                open_values &= ~must
            if False in verdicts:
                self._denied.remove(pattern)

    def _join_squares(self) -> None:
        """Make the squares and the attributes agree."""
        options, squares = self._options[:_COUNT], self._squares
        options &= ~(_FILLS & ~squares[:, _KIND].T[:, None]).any(2)
        may_fill = (_FILLS & options[..., None]).any(1)  # (attribute, square)
        must_fill = may_fill & (_FILLS | ~options[..., None]).all(1)
        for kind in range(1, len(SQUARE_VALUES)):
            columns = np.flatnonzero(kind == _KIND)
            squares[must_fill[columns].any(0)] &= np.arange(VALUES) == kind
            side = "wb".index(SQUARE_VALUES[kind][0])
            if kind in _PROMOTABLE[side] and self._options[side - len(EXTRAS), 1]:
                continue  # it may be a promoted piece, which no attribute follows
            squares[:, kind] &= may_fill[columns].any(0)
            certain = squares[:, kind] & (squares.sum(1) == 1)
            for square in np.flatnonzero(certain & (may_fill[columns].sum(0) == 1)):
                column = columns[may_fill[columns, square].argmax()]
                options[column] &= _FILLS[column, :, square]

    def _join_pairs(self) -> None:
        """A rook or knight on a square is one of its side's two, even while it is not known which."""
        for queens, kings in PAIRS:
            kind, side = _KIND[queens], queens // 16
            certain = np.flatnonzero(self._squares[:, kind] & (self._squares.sum(1) == 1))
            if self._options[side - len(EXTRAS), 1] or not len(certain):
                continue
            both = np.outer(self._options[queens], self._options[kings])
            if not self._tracked:
                both &= pair_table(queens, kings)
            for square in certain:
                there = np.arange(VALUES) == square
                both &= there[:, None] ^ there
            self._options[queens], self._options[kings] = both.any(1), both.any(0)

    def _limit_pawns(self) -> None:
        """A file cannot have more pawns than the other files leave of the eight."""
        for first in (COLUMN["wap"], COLUMN["bap"]):
            files = self._options[first : first + 8]
            fewest = np.where(files, _PAWN_COUNTS, 8).min(1, keepdims=True)
            files &= _PAWN_COUNTS - fewest <= 8 - fewest.sum()

    def attribute_options(self) -> np.ndarray:
        """(32, 65): the codes still open for each attribute."""
        return self._options[:_COUNT].copy()

    def square_options(self) -> np.ndarray:
        """(64, 13): what may still be on each square."""
        return self._squares[:, : len(SQUARE_VALUES)].copy()

    def pieces(self) -> dict[int, chess.Piece]:
        """The pieces that are certain."""
        certain = np.flatnonzero((self._squares.sum(1) == 1) & ~self._squares[:, 0]).tolist()
        return {
            square: chess.Piece.from_symbol(PIECE_LETTERS[self._squares[square].argmax()])
            for square in certain
        }

    def open_attributes(self) -> list[str]:
        """Those not yet settled; none once every square is."""
        if (self._squares.sum(1) == 1).all():
            return []
        return [name for name, values in zip(ATTRIBUTES, self._options, strict=False) if values.sum() > 1]


def has_other_board(hidden: Positions, knowledge: Knowledge, facts: Sequence[tuple[Concept, bool]]) -> bool:
    """``hidden`` is one position. Facts about the moves around it exclude no diagram."""
    if not knowledge.open_attributes():
        return False
    about_board = [(concept, answer) for concept, answer in facts if not with_defaults(concept).needs_moves()]
    options = [np.flatnonzero(row) for row in knowledge.attribute_options()]
    if any(_fits(hidden, codes, about_board) for codes in _neighbours(hidden, options)):
        return True
    if math.prod(map(len, options)) > MOST_TRIED:
        return True
    return any(_fits(hidden, codes, about_board) for codes in _all_codes(options))


def _neighbours(hidden: Positions, options: list[np.ndarray]) -> list[np.ndarray]:
    """Batches of boards that differ from the hidden one in one attribute. A rival is usually among them."""
    changes = np.array([(column, code) for column, codes in enumerate(options) for code in codes])
    rows = np.tile(hidden.codes[0, : len(ATTRIBUTES)], (len(changes), 1))
    rows[np.arange(len(rows)), changes[:, 0]] = changes[:, 1]
    return [rows[-FIRST_BATCH:], rows[:-FIRST_BATCH]]


def _all_codes(options: list[np.ndarray]) -> Iterator[np.ndarray]:
    count = math.prod(map(len, options))
    for start in range(0, count, BATCH):
        numbers, columns = np.arange(start, min(start + BATCH, count)), []
        for codes in options:
            numbers, index = np.divmod(numbers, len(codes))
            columns.append(codes[index])
        yield np.column_stack(columns).astype(np.uint8)


def _fits(hidden: Positions, codes: np.ndarray, facts: Sequence[tuple[Concept, bool]]) -> bool:
    """Whether one of these rows of 32 codes is another diagram that gives the same answers."""
    allowed = allowed_in_order(codes, ORDER, hidden.identity == "tracked")
    codes = codes[np.take_along_axis(allowed, codes[:, ORDER, None], 2).all((1, 2))]
    squares = np.zeros((len(codes), 64), np.uint8)
    for row, known in zip(squares, codes, strict=True):
        for square, piece in known_pieces(known).items():
            row[square] = PIECE_LETTERS.index(piece.symbol())
    differs = (squares != hidden.squares).any(1)
    if not differs.any():
        return False
    others = _positions(hidden, codes[differs], squares[differs])
    for concept, answer in facts:
        others = others[(concept.evaluate(others) > 0) == answer]
        if not len(others):
            return False
    return True


def _positions(hidden: Positions, codes: np.ndarray, squares: np.ndarray) -> Positions:
    """They keep the hidden position's turn, and such of its castling rights as they can."""
    count = len(codes)
    possible = sum(
        ((squares[:, king_square] == king) & (squares[:, rook_square] == rook)) << bit
        for bit, (king_square, king, rook_square, rook) in enumerate(_HOMES)
    )
    plies, castling = np.repeat(hidden.ply, count), possible & hidden.castling
    positions = positions_of(fens_from(squares, plies, castling, np.full(count, -1), np.zeros(count, int)))
    positions.codes[:, : len(ATTRIBUTES)] = codes
    return replace(positions, identity=hidden.identity)
