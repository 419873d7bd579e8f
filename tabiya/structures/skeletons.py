"""Pawn skeletons as arrays, and the stays of games in them.

A skeleton is 16 codes: one side's files a to h, then the other's. A code has bit 0 for a pawn on its own
side's second rank, up to bit 5 for the seventh. So reversing the colours only swaps the two halves.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.selectors import Selector
from tabiya.concepts.stays import SETTLED_PLIES
from tabiya.datasets.kernels.board_kernel import STATE_SIZE
from tabiya.datasets.table import GameTable
from tabiya.structures import trace_kernel

FIRST_PLY, LAST_PLY = 15, 60  # moves 8 to 30
CENTRE = [2, 3, 4, 10, 11, 12]  # the c-, d- and e-files
SECOND, THIRD, FOURTH, FIFTH = 1, 2, 4, 8  # the codes of a lone pawn
PAWN_ATTRIBUTES = [f"{colour}{file}p" for colour in "wb" for file in "abcdefgh"]

_REVERSED = np.array([int(f"{code:06b}"[::-1], 2) for code in range(64)], np.uint8)


def turned(files: np.ndarray, where: np.ndarray) -> np.ndarray:
    """Skeletons, with the colours reversed in some."""
    return np.where(where[:, None], np.roll(files, 8, axis=1), files)


def families(files: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A number for each skeleton's centre, and whether the colours were reversed to get it.

    It is the same for either colour, and for a pawn on its second rank or on its third.
    """
    halves = np.zeros((2, len(files)), np.int64)
    for place, column in enumerate(CENTRE):
        codes = files[:, column]
        halves[place // 3] = halves[place // 3] << 6 | np.where(codes == THIRD, SECOND, codes)
    return halves.max(0) << 18 | halves.min(0), halves[0] < halves[1]


@dataclass(frozen=True, eq=False)
class Shape:
    """Some of the skeletons of one family."""

    family: int
    allowed: np.ndarray  # (16, 64): whether each file may have each code

    @classmethod
    def whole(cls, family: int) -> "Shape":
        """All the skeletons of a family."""
        allowed = np.ones((16, 64), bool)
        for place, column in enumerate(CENTRE):
            code = family >> 6 * (5 - place) & 63
            allowed[column] = np.isin(np.arange(64), (SECOND, THIRD) if code == SECOND else code)
        return cls(family, allowed)

    @property
    def is_symmetrical(self) -> bool:
        return self.family >> 18 == self.family & (1 << 18) - 1

    def narrowed(self, column: int, codes: np.ndarray) -> "Shape":
        """The same, but for one file's codes that this mask leaves out."""
        allowed = self.allowed.copy()
        allowed[column] &= codes
        return Shape(self.family, allowed)

    def holds(self, files: np.ndarray) -> np.ndarray:
        return self.allowed[np.arange(16), files].all(1)

    def pattern(self) -> Pattern:
        selectors = []
        for column, allowed in enumerate(self.allowed):
            if not allowed.all():
                negated = bool(allowed.sum() > 32)
                codes = np.flatnonzero(allowed != negated)
                values = (codes if column < 8 else _REVERSED[codes]).tolist()
                selectors.append(Selector.of_codes(PAWN_ATTRIBUTES[column], values, negated=negated))
        return Pattern(selectors)


@dataclass(frozen=True, eq=False)
class Columns:
    """Arrays of one length, as the fields of a subclass."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return replace(self, **{name: column[rows] for name, column in vars(self).items()})

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        return cls(**{name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])})


@dataclass(frozen=True, eq=False)
class Spans(Columns):
    """The stretches of moves 8 to 30 in which the pawns stand still, game after game."""

    row: np.ndarray
    first: np.ndarray  # plies
    last: np.ndarray
    material: np.ndarray  # of both sides, without the pawns
    files: np.ndarray  # (n, 16)

    @classmethod
    def of(cls, games: GameTable) -> "Spans":
        room = int(np.minimum(games.lengths + 1, LAST_PLY + 1 - FIRST_PLY).sum())
        spans, files = np.empty((room, 4), np.int32), np.empty((room, 16), np.uint8)
        state = np.empty(STATE_SIZE, np.int64)
        shifts = games.turned.astype(np.int64)
        count = trace_kernel.skeletons(*games.replay_data, FIRST_PLY, LAST_PLY, shifts, state, spans, files)
        files = np.hstack([files[:count, :8], _REVERSED[files[:count, 8:]]])
        row, first, last, material = spans[:count].T.copy()
        return cls(row, first, last, material, files)

    def settled(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and the last span of each run of one label that lasts long enough. -1 is no label."""
        begins = np.ones(len(self), bool)
        begins[1:] = (labels[1:] != labels[:-1]) | (self.row[1:] != self.row[:-1])
        heads, tails = np.flatnonzero(begins), np.flatnonzero(np.roll(begins, -1))
        kept = (labels[heads] >= 0) & (self.last[tails] + 1 - self.first[heads] >= SETTLED_PLIES)
        return heads[kept], tails[kept]


@dataclass(frozen=True, eq=False)
class Stays(Columns):
    """Each game's first long stay in each structure, by game and then by time."""

    row: np.ndarray
    structure: np.ndarray
    reversed: np.ndarray  # whether the game has the structure with its colours reversed
    first: np.ndarray  # the ply of the first position that has it
    last: np.ndarray


def find_stays(shapes: Sequence[Shape], games: GameTable) -> Stays:
    """Where these games settle into these shapes, of which no two may overlap."""
    spans = Spans.of(games)
    family, is_reversed = families(spans.files)
    order = np.argsort(family, kind="stable")
    ordered, labels = family[order], np.full(len(spans), -1)
    for number, shape in enumerate(shapes):
        low, high = np.searchsorted(ordered, [shape.family, shape.family + 1])
        members = order[low:high]
        members = members[shape.holds(turned(spans.files[members], is_reversed[members]))]
        labels[members] = 2 * number + is_reversed[members]
    heads, tails = spans.settled(labels)
    stays = Stays(
        row=spans.row[heads].astype(np.int64),
        structure=labels[heads] // 2,
        reversed=is_reversed[heads],
        first=spans.first[heads],
        last=spans.last[tails],
    )
    return stays[np.sort(np.unique(stays.row * len(shapes) + stays.structure, return_index=True)[1])]
