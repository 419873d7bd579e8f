"""``Line``: one game's moves, replayed so that Python can ask for the facts at any ply."""

from collections.abc import Sequence

import chess
import numpy as np

from tabiya.ccas.combinations import fact_kernel, line_kernel, search_kernel
from tabiya.ccas.combinations.line_kernel import (
    GONE,
    LEAD,
    LONGEST,
    MATE,
    MOVE,
    MOVER,
    NO_PAYOFF,
    PAYOFF,
    ROW,
    SQUARE_OF,
    VICTIM,
)
from tabiya.ccas.relations.attack_kernel import KIND
from tabiya.datasets.fen import decode_move, encode_move, parse_fen, states_of, stored_fen
from tabiya.datasets.kernels.board_kernel import CASTLING, CLOCK, EN_PASSANT, PIECES, PLY, STATE_SIZE
from tabiya.datasets.snapshots import fens_from
from tabiya.datasets.table import GameTable
from tabiya.errors import InputError

EVERY_PIECE = -1


def scratch_line(games: GameTable) -> np.ndarray:
    """Rows enough for the longest of these games."""
    return np.empty((int(games.lengths.max(initial=0)) + 1, ROW), np.int64)


def scratch_stack() -> np.ndarray:
    """Rows enough for a search."""
    return np.empty((search_kernel.DEEPEST + 1, search_kernel.NODE), np.int64)


def _members(pieces: int) -> list[int]:
    return list(chess.scan_forward(pieces & chess.BB_ALL)) if pieces else []


class Line:
    """A game, in which each piece is known by its square at the start. Ply 0 is the start."""

    def __init__(self, start: np.ndarray, moves: np.ndarray) -> None:
        self.length = len(moves)
        self.rows = np.empty((self.length + 1, ROW), np.int64)
        line_kernel.replay(start, moves, self.rows)

    @classmethod
    def of_game(cls, games: GameTable, row: int) -> "Line":
        starts, start_of, moves, offsets = games.replay_data
        return cls(starts[start_of[row]], moves[offsets[row] : offsets[row + 1]])

    @classmethod
    def of(cls, board: chess.Board, moves: Sequence[chess.Move]) -> "Line":
        """Raises ``InputError`` for an impossible board or an illegal move."""
        played = parse_fen(board.fen())
        start = states_of([stored_fen(played)])[0]
        for move in moves:
            if not played.is_legal(move):
                raise InputError(f"{move} is not a legal move in {played.fen()}.")
            played.push(move)
        return cls(start, np.array(list(map(encode_move, moves)), np.uint16))

    def by_force(self, first: int) -> "Line | None":
        """The same moves up to ply ``first``, and then the search's best line. None if that wins nothing."""
        stack = scratch_stack()
        if not first or not search_kernel.wins_by_force(self.rows, first, stack):
            return None
        best = stack[0, search_kernel.BEST :][: stack[0, search_kernel.BEST_LENGTH]]
        moves = np.append(self.rows[1 : first + 1, MOVE], best).astype(np.uint16)
        return Line(self.rows[0, :STATE_SIZE], moves)

    def board(self, ply: int) -> chess.Board:
        columns = (self.rows[ply : ply + 1, field] for field in (PLY, CASTLING, EN_PASSANT, CLOCK))
        return chess.Board(fens_from(self.rows[ply : ply + 1, :64], *columns)[0])

    def move(self, ply: int) -> chess.Move:
        """The move that leads to a ply."""
        return decode_move(self.rows.item(ply, MOVE))

    def mover(self, ply: int) -> int:
        return self.rows.item(ply, MOVER)

    def victim(self, ply: int) -> int | None:
        """The piece that a move takes."""
        return None if (piece := self.rows.item(ply, VICTIM)) == GONE else piece

    def side(self, ply: int) -> int:
        """0 if White's move leads to this ply, and 1 if Black's."""
        return 1 - self.rows.item(ply, PLY) % 2

    def square(self, ply: int, piece: int) -> int | None:
        """None once it has been taken."""
        return None if (square := self.rows.item(ply, SQUARE_OF + piece)) == GONE else square

    def kind(self, ply: int, piece: int) -> int:
        """python-chess's type of a piece at a ply, or when it was taken."""
        while (square := self.square(ply, piece)) is None:
            ply -= 1
        return KIND.item(self.rows.item(ply, square))

    def king(self, side: int) -> int:
        return _members(self.rows.item(0, PIECES + 6 * side + chess.KING))[0]

    def objects(self, ply: int, verb: int, piece: int) -> list[int]:
        """The pieces of which a fact about ``piece`` holds, such as those that it attacks."""
        return _members(fact_kernel.related(self.rows, ply, verb, piece))

    def subjects(self, ply: int, verb: int, side: int, piece: int | None = None) -> list[int]:
        """The pieces of a side of which a fact holds, with ``piece`` as its object or else with any."""
        objects = EVERY_PIECE if piece is None else int(np.int64(1) << piece)
        return _members(fact_kernel.subjects(self.rows, ply, verb, side, objects))

    def holds(self, ply: int, verb: int, piece: int, other: int | None = None) -> bool:
        return bool(
            fact_kernel.related(self.rows, ply, verb, piece) >> (piece if other is None else other) & 1
        )

    def is_forced(self, ply: int) -> bool:
        return line_kernel.is_forced(self.rows, ply)

    def is_unprovoked(self, ply: int) -> bool:
        return line_kernel.is_unprovoked(self.rows, ply)

    def plies_before_payoffs(self) -> list[int]:
        """The moves that pay off, and those of the same side that come soon enough before them."""
        payoffs = np.flatnonzero(self.rows[1:, PAYOFF] != NO_PAYOFF) + 1
        return sorted(
            {ply for payoff in payoffs.tolist() for ply in range(payoff, max(payoff - LONGEST, 0), -2)}
        )

    def losing_captures(self) -> list[int]:
        """The plies of the captures after which the opponent takes back more than was taken."""
        before, rows, after = self.rows[:-2], self.rows[1:-1], self.rows[2:]
        taken, net = rows[:, LEAD] - before[:, LEAD], after[:, LEAD] - before[:, LEAD]
        return (np.flatnonzero((after[:, VICTIM] == rows[:, MOVER]) & (taken * net < 0)) + 1).tolist()

    def gain(self, first: int, ply: int) -> int:
        """The points that the moves from ``first`` have won for good with the one at ``ply``."""
        payoff = self.rows.item(ply, PAYOFF)
        return payoff if payoff == MATE else max(payoff - line_kernel.stake(self.rows, first), 0)

    def payoff(self, first: int, last: int) -> int:
        """The ply at which the moves from ``first`` to the same side's ``last`` pay off; 0 if they do not."""
        return line_kernel.payoff_ply(self.rows, self.length, first, last) if first > 0 else 0
