"""What a diagram shows without naming anything: a king, a file of pawns, a side's knights as a pair."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import chess
import numpy as np

from tabiya.ccas.selectors import Selector
from tabiya.datasets import attributes as attrs
from tabiya.datasets.attributes import ATTRIBUTES, COLUMN, EXTRAS, SQUARES
from tabiya.questions.board_rules import PAIRS, pair_table, pieces_of


@dataclass(frozen=True, eq=False)
class Slot:
    """One attribute, or the two of a side's rooks or knights. Its values are numbered by row."""

    names: tuple[str, ...]
    codes: np.ndarray  # (values, names), as a diagram names the pieces; for wX and bX, "-" then "some"
    fills: np.ndarray  # (values, 64): the squares that each value occupies

    @property
    def is_pair(self) -> bool:
        return len(self.names) == 2

    @property
    def is_extras(self) -> bool:
        return self.names[0] in EXTRAS

    @property
    def columns(self) -> list[int]:
        return [] if self.is_extras else [COLUMN[name] for name in self.names]

    @property
    def kind(self) -> str:
        """Its piece as a square's value, such as ``wN``."""
        return self.names[0][0] + self.names[0][-1].upper()

    def squares(self, value: int) -> list[int]:
        return np.flatnonzero(self.fills[value]).tolist()

    def pieces(self, value: int) -> dict[int, chess.Piece]:
        return {square: attrs.piece_of(self.names[0]) for square in self.squares(value)}

    def on(self, square: int, *, negated: bool = False) -> Selector:
        """That one of its pieces stands on a square."""
        return Selector(SQUARES[square], (self.kind,), negated)

    def saying(self, value: int, certain: Sequence[int] = ()) -> list[Selector]:
        """Selectors that hold for this value alone, if its pieces are known to be on ``certain``."""
        if self.is_extras:
            return [Selector(self.names[0], ("-",), negated=bool(value))]
        if self.is_pair and len(self.squares(value)) == 2:
            return [self.on(square) for square in self.squares(value) if square not in certain]
        return [
            Selector(name, (attrs.domain(name)[code],))
            for name, code in zip(self.names, self.codes[value].tolist(), strict=True)
        ]


@cache
def _slot(column: int) -> Slot:
    pair = next((pair for pair in PAIRS if column in pair), None)
    if pair and column != pair[0]:
        return _slot(pair[0])
    values = len(attrs.domain(ATTRIBUTES[column]))
    fills = np.zeros((values, 64), bool)
    for code in range(values):
        fills[code, list(pieces_of(column, code))] = True
    if pair is None:
        return Slot((ATTRIBUTES[column],), np.arange(values)[:, None], fills)
    codes = np.argwhere(pair_table(*pair))
    return Slot((ATTRIBUTES[pair[0]], ATTRIBUTES[pair[1]]), codes, np.any(fills[codes], axis=1))


@cache
def slots_in_order(order: tuple[int, ...]) -> tuple[Slot, ...]:
    """The slots as a belief's order reaches them.

    ``wX`` and ``bX`` come just before the first piece that a pawn can become, since "White's queen" means
    nothing while White may have two.
    """
    slots = list(dict.fromkeys(map(_slot, order)))
    first = next(level for level, slot in enumerate(slots) if slot.kind[1] in "NBRQ")
    extras = [Slot((name,), np.arange(2)[:, None], np.zeros((2, 64), bool)) for name in EXTRAS]
    return (*slots[:first], *extras, *slots[first:])
