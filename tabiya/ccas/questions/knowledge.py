"""What follows from answers to any questions, such as a person asks: by elimination, never by guessing."""

import chess
import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.questions.board_rules import pieces_of, propagate
from tabiya.ccas.questions.questioner import ContradictionError
from tabiya.ccas.questions.rules_kernel import VALUES
from tabiya.ccas.selectors import Selector
from tabiya.datasets import attributes as attrs
from tabiya.datasets.attributes import ATTRIBUTES, COLUMN, EXTRAS, FIRST_SQUARE, SQUARE_VALUES
from tabiya.datasets.fen import PIECE_LETTERS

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
_OFFICERS = [
    [code for code, value in enumerate(SQUARE_VALUES) if value[0] == side and value[1] in "NBRQ"]
    for side in "wb"
]


class Knowledge:
    """The values still open for each attribute and square."""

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
        verdicts = [self._verdict(selector) for selector in pattern.selectors]
        if False in verdicts:
            return False
        return None if None in verdicts else True

    def learn(self, pattern: Pattern, answer: bool) -> None:
        """Take in an answer. One that contradicts the others raises, and changes nothing."""
        options, denied = self._options.copy(), self._denied.copy()
        try:
            if self.verdict(pattern) == (not answer):
                raise ContradictionError("the answers contradict each other.")
            if answer:
                for open_values, may, _ in map(self._test, pattern.selectors):
                    open_values &= may
            else:
                self._denied.append(pattern)
            self._propagate()
        except ContradictionError:
            self._options[:], self._denied = options, denied
            raise
        self._facts[pattern] = answer

    def _propagate(self) -> None:
        while True:
            before = self._options.sum()
            self._apply_denials()
            propagate(self._options[:_COUNT], self._tracked)
            self._join_squares()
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
            if kind in _OFFICERS[side] and self._options[side - len(EXTRAS), 1]:
                continue  # it may be a promoted piece, which no attribute follows
            squares[:, kind] &= may_fill[columns].any(0)
            certain = squares[:, kind] & (squares.sum(1) == 1)
            for square in np.flatnonzero(certain & (may_fill[columns].sum(0) == 1)):
                column = columns[may_fill[columns, square].argmax()]
                options[column] &= _FILLS[column, :, square]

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
