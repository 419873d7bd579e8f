"""Pawn skeletons as arrays, and the stays of games in them.

A skeleton is 16 codes: one side's files a to h, then the other's. A code has bit 0 for a pawn on its own
side's second rank, up to bit 5 for the seventh. So reversing the colours only swaps the two halves.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import chess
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
    """A set of skeletons, given by what each file may hold. It is a pattern of pawns, as an array."""

    allowed: np.ndarray  # (16, 64): whether each file may have each code

    @classmethod
    def whole(cls, family: int) -> "Shape":
        """All the skeletons of a family."""
        allowed = np.ones((16, 64), bool)
        for place, column in enumerate(CENTRE):
            code = family >> 6 * (5 - place) & 63
            allowed[column] = np.isin(np.arange(64), (SECOND, THIRD) if code == SECOND else code)
        return cls(allowed)

    @classmethod
    def of(cls, pattern: Pattern) -> "Shape":
        """The skeletons of a pattern that speaks only of pawn files."""
        allowed = np.ones((16, 64), bool)
        for selector in pattern.selectors:
            column, accepted = PAWN_ATTRIBUTES.index(selector.attribute), selector.accepted_codes()
            allowed[column] = accepted[:64] if column < 8 else accepted[_REVERSED]
        return cls(allowed)

    @property
    def family(self) -> int:
        """That of its first skeleton, which is that of all of them if it lies within one."""
        return int(families(self.allowed.argmax(1)[None])[0][0])

    @property
    def is_symmetrical(self) -> bool:
        return bool((self.allowed[:8] == self.allowed[8:]).all())

    def mirrored(self) -> "Shape":
        return Shape(np.concatenate([self.allowed[8:], self.allowed[:8]]))

    def codes(self, column: int) -> list[int]:
        """Those that one file may have."""
        return np.flatnonzero(self.allowed[column]).tolist()

    def __and__(self, other: "Shape") -> "Shape":
        return Shape(self.allowed & other.allowed)

    def __or__(self, other: "Shape") -> "Shape":
        """The narrowest shape that contains both."""
        return Shape(self.allowed | other.allowed)

    def overlaps(self, other: "Shape") -> bool:
        return bool((self.allowed & other.allowed).any(1).all())

    def contains(self, other: "Shape") -> bool:
        return not (other.allowed & ~self.allowed).any()

    def narrowed(self, column: int, codes: np.ndarray) -> "Shape":
        """The same, but for one file's codes that this mask leaves out."""
        allowed = self.allowed.copy()
        allowed[column] &= codes
        return Shape(allowed)

    def without(self, other: "Shape") -> list["Shape"]:
        """Its skeletons that ``other`` lacks, as shapes that do not overlap."""
        if not self.overlaps(other):
            return [self]
        rest, parts = self, []
        for column in np.flatnonzero((self.allowed & ~other.allowed).any(1)).tolist():
            parts.append(rest.narrowed(column, ~other.allowed[column]))
            rest = rest.narrowed(column, other.allowed[column])
        return parts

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


class ShapeIndex:
    """Tells which of many shapes a skeleton has, in either colours.

    No two may overlap, whichever colours they are given. A shape may be its own mirror image.
    """

    def __init__(self, shapes: Sequence[Shape]) -> None:
        both = np.zeros((-(-max(len(shapes), 1) // 32) * 64, 16, 64), bool)
        for place, shape in enumerate(shapes):
            both[2 * place] = shape.allowed
            both[2 * place + 1] = shape.mirrored().allowed & (not shape.is_symmetrical)
        # (16, 64, words): for each file and code, a bit for each shape in each colours that allows it
        bits = np.packbits(both.transpose(1, 2, 0), axis=2, bitorder="little")
        self._bits = np.ascontiguousarray(bits).view("<u8")
        self._columns = np.flatnonzero((self._bits != self._bits[:, :1]).any((1, 2))).tolist()

    def labels(self, files: np.ndarray) -> np.ndarray:
        """For each skeleton, twice its shape's place, plus one if the colours are reversed; or -1."""
        bits = self._bits[0][files[:, 0]]
        for column in self._columns:
            bits &= self._bits[column].take(files[:, column], axis=0)
        labels, (rows, words) = np.full(len(files), -1, np.int32), np.nonzero(bits)
        labels[rows] = 64 * words + np.log2(bits[rows, words]).round().astype(np.int32)
        return labels


def skeleton_of(board: chess.Board) -> np.ndarray:
    """One board's skeleton, as an array (1, 16)."""
    files = np.zeros((1, 16), np.uint8)
    for half, seen in enumerate((board, board.mirror())):
        for square in seen.pieces(chess.PAWN, chess.WHITE):
            files[0, 8 * half + chess.square_file(square)] |= 1 << chess.square_rank(square) - 1
    return files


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

    def runs(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and the last span of each run of one label in one game."""
        begins = np.ones(len(self), bool)
        begins[1:] = (labels[1:] != labels[:-1]) | (self.row[1:] != self.row[:-1])
        return np.flatnonzero(begins), np.flatnonzero(np.roll(begins, -1))

    def settled(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The ``runs`` that last long enough. -1 is no label."""
        heads, tails = self.runs(labels)
        kept = (labels[heads] >= 0) & (self.last[tails] + 1 - self.first[heads] >= SETTLED_PLIES)
        return heads[kept], tails[kept]

    def stays(self, index: ShapeIndex) -> "Stays":
        """Where the games settle into the index's shapes: the first time for each of their two colours."""
        labels = index.labels(self.files)
        heads, tails = self.settled(labels)
        keys = self.row[heads].astype(np.int64) << 32 | labels[heads]
        firsts = np.sort(np.unique(keys, return_index=True)[1])
        heads, tails = heads[firsts], tails[firsts]
        return Stays(
            row=self.row[heads],
            structure=labels[heads] // 2,
            reversed=labels[heads] % 2 == 1,
            first=self.first[heads],
            last=self.last[tails],
            material=self.material[heads].astype(np.uint8),
        )


@dataclass(frozen=True, eq=False)
class Stays(Columns):
    """Games' long stays in structures, by game and then by time."""

    row: np.ndarray
    structure: np.ndarray
    reversed: np.ndarray  # whether the game has the structure with its colours reversed
    first: np.ndarray  # the ply of the first position that has it
    last: np.ndarray
    material: np.ndarray  # of both sides, without the pawns, in that first position

    def once_a_game(self) -> "Stays":
        """Without a game's later stay in a structure that it has had in the other colours."""
        keys = self.row.astype(np.int64) << 32 | self.structure
        return self[np.sort(np.unique(keys, return_index=True)[1])]

    def by_structure(self, structures: int) -> list["Stays"]:
        """Those of each structure in turn."""
        order = np.argsort(self.structure, kind="stable")
        bounds = np.searchsorted(self.structure[order], np.arange(1, structures))
        return [self[rows] for rows in np.split(order, bounds)][:structures]
