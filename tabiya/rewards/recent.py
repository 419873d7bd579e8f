"""The last few moves of boards in play, so that patterns about moves can be tested on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import chess
import numpy as np
import pyarrow as pa

from tabiya.datasets.boards import Boards, movers_view
from tabiya.datasets.kernels.play_kernel import BEHIND, RIGHTS
from tabiya.datasets.positions import Positions
from tabiya.datasets.snapshots import fens_from
from tabiya.datasets.table import SCHEMA, GameTable

PLIES = 5  # as far as a relation looks back: `prev.same_piece` needs the move two before `prev`


def seen_by(moves: np.ndarray, white: np.ndarray) -> np.ndarray:
    """Moves (boards, any number), flipped top to bottom where ``white`` is false. 0 stays 0."""
    return np.where(white[:, None] | (moves == 0), moves, moves ^ (56 | 56 << 6))


def _lowest_square(bitboards: np.ndarray) -> np.ndarray:
    return np.bitwise_count(((bitboards & -bitboards) - 1).view(np.uint64)).astype(np.int64)


def last_moves(boards: Boards, plies: int) -> np.ndarray:
    """(n, plies): the moves that led to each board, newest first; 0 for one that is not known."""
    pieces = boards.history(plies + 1)[..., :12]  # (n, plies + 1, 12)
    by_white = ((boards.ply[:, None] - np.arange(plies)) % 2 == 1)[..., None]
    after, before = (
        np.where(by_white, part[..., :6], part[..., 6:]) for part in (pieces[:, :-1], pieces[:, 1:])
    )
    left, arrived = before & ~after, after & ~before  # (n, plies, 6), by kind
    # The last kind that changed is the king in castling, and the new piece in a promotion.
    left_kind, arrived_kind = (
        5 - (part[..., ::-1] != 0).argmax(-1, keepdims=True) for part in (left, arrived)
    )
    origin = _lowest_square(np.take_along_axis(left, left_kind, -1))
    target = _lowest_square(np.take_along_axis(arrived, arrived_kind, -1))
    promotion = np.where(arrived_kind == left_kind, 0, arrived_kind + chess.PAWN)
    return np.where(left.any(-1), (origin | target << 6 | promotion << 12)[..., 0], 0)


@dataclass(frozen=True, eq=False)
class RecentMoves:
    """For each board, an earlier position and the moves since, turned so that a chosen side has White."""

    fens: list[str]
    moves: np.ndarray  # (n, plies), oldest first, padded in front with 0

    @classmethod
    def of(cls, boards: Boards, white: np.ndarray, plies: int = PLIES) -> Self:
        """The boards are turned where ``white`` is false."""
        start = boards.history(plies + 1)[:, -1]
        planes = np.unpackbits(start[:, :12].copy().view(np.uint8), axis=1, bitorder="little")
        squares = (planes.reshape(-1, 12, 64) * np.arange(1, 13, dtype=np.uint8)[:, None]).max(1)
        rights, behind = start[:, RIGHTS], start[:, BEHIND]
        fens = fens_from(
            movers_view(squares, white),
            boards.ply - np.minimum(boards.played, plies) + ~white,
            np.where(white, rights, rights >> 2 | (rights & 3) << 2),
            np.where(white | (behind < 0), behind, behind ^ 56),
            np.zeros(len(boards), int),
        )
        return cls(fens, seen_by(last_moves(boards, plies), white)[:, ::-1])

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        return cls(
            [fen for part in parts for fen in part.fens], np.concatenate([part.moves for part in parts])
        )

    def positions(self) -> Positions:
        """The boards as positions, each at the end of a short game."""
        return self.after(np.arange(len(self.fens)), np.zeros(len(self.fens), np.int64))

    def after(self, rows: np.ndarray, moves: np.ndarray) -> Positions:
        """The position after each move, as White sees it, on the board in its row. A row may be repeated."""
        lines = np.column_stack([self.moves[rows], moves]).astype(np.uint16)
        lengths = np.count_nonzero(lines, axis=1)
        distinct, index = np.unique(rows, return_inverse=True)
        columns = {field.name: pa.nulls(len(rows), field.type) for field in SCHEMA} | {
            "id": rows,
            "fen": pa.array([self.fens[row] for row in distinct.tolist()], pa.string()).take(index),
            "diagram": np.zeros(len(rows), bool),
            "moves": pa.ListArray.from_arrays(
                np.append(0, lengths.cumsum()).astype(np.int32), lines[lines != 0]
            ),
        }
        return Positions.at(GameTable(pa.table(columns, schema=SCHEMA)), np.arange(len(rows)), lengths)
