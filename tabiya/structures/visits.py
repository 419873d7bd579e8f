"""``Visits``: the games of one structure, each with its stay there, replayed."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import chess
import numpy as np

from tabiya.datasets.kernels.board_kernel import STATE_SIZE
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import SCORES, GameTable
from tabiya.structures import survey_kernel
from tabiya.structures.routes import Routes, moves_between
from tabiya.structures.traces import Trace

TYPICAL_SAMPLE = 200
_CENTRE_SQUARES = list(chess.SquareSet(chess.BB_FILE_C | chess.BB_FILE_D | chess.BB_FILE_E))
_MIRRORED_SQUARES = np.arange(64) ^ 56
_MIRRORED_PIECES = np.array([0, *range(7, 13), *range(1, 7)], np.uint8)


@dataclass(frozen=True, eq=False, kw_only=True)
class Visits:
    """Arrays have an entry for each game. A *side* is a colour of the structure, and not of the game."""

    games: GameTable
    reversed: np.ndarray  # whether the structure's White is the game's Black
    first: np.ndarray  # the ply of the stay's first position
    last: np.ndarray
    expected: np.ndarray  # the score of the game's White, by ratings and colour
    held_out: np.ndarray  # whether it is kept back from the choice of plans, to score them
    in_background: np.ndarray  # whether it is among the games that say what is played elsewhere

    def __len__(self) -> int:
        return len(self.games)

    @cached_property
    def trace(self) -> Trace:
        return Trace.of(self.games)

    @cached_property
    def circumstances(self) -> tuple[np.ndarray, np.ndarray]:
        """For each move of the trace: its flags, and the mover's lead in material before it."""
        flags, leads = np.empty(len(self.trace.moves), np.uint8), np.empty(len(self.trace.moves), np.int16)
        survey_kernel.circumstances(*self.games.replay_data, np.empty(STATE_SIZE, np.int64), flags, leads)
        return flags, leads

    @cached_property
    def moves(self) -> tuple[np.ndarray, ...]:
        """The moves played while the structure stands: rows, plies, and indices in the trace."""
        return moves_between(self.trace, self.first, self.last)

    @cached_property
    def routes(self) -> Routes:
        """Those that begin while the structure stands."""
        return Routes.beginning(self.trace, *self.moves)

    @cached_property
    def ends(self) -> np.ndarray:
        """The ply of each game's last position."""
        return self.games.start_plies + self.games.lengths

    def index(self, rows: np.ndarray, plies: np.ndarray) -> np.ndarray:
        """Where in the trace the moves are that were played at these plies."""
        return self.trace.offsets[rows] + plies - self.games.start_plies[rows]

    def is_to_move(self, side: chess.Color, rows: np.ndarray, plies: np.ndarray) -> np.ndarray:
        return (plies % 2 == 0) == (self.reversed[rows] != side)

    def scores(self, side: chess.Color) -> tuple[np.ndarray, np.ndarray]:
        """A side's score in each game, NaN if it is unfinished, and its expected score."""
        is_white, white = self.reversed != side, SCORES[self.games.outcomes]
        return np.where(is_white, white, 1 - white), np.where(is_white, self.expected, 1 - self.expected)

    @cached_property
    def settled_plies(self) -> np.ndarray:
        """The middle of each stay, by when the pieces have found their places."""
        return (self.first + self.last + 1) // 2

    def positions(self, rows: np.ndarray, plies: np.ndarray) -> Positions:
        return Positions.at(self.games, rows, plies - self.games.start_plies[rows])

    def typical_fen(self, rows: np.ndarray, plies: np.ndarray) -> str:
        """The most typical of these positions, in the structure's colours."""
        sample = evenly(len(rows), TYPICAL_SAMPLE)
        return typical_fen(self.positions(rows[sample], plies[sample]), self.reversed[rows[sample]])


def turned_squares(positions: Positions, is_reversed: np.ndarray) -> np.ndarray:
    """The positions' piece codes, with the colours reversed in some."""
    mirrored = _MIRRORED_PIECES[positions.squares[:, _MIRRORED_SQUARES]]
    return np.where(is_reversed[:, None], mirrored, positions.squares)


def typical_fen(positions: Positions, is_reversed: np.ndarray) -> str:
    """Of the positions with the commonest centre, the one most like all the others, once some are turned."""
    squares = turned_squares(positions, is_reversed)
    pawns = np.where(np.isin(squares, (1, 7)), squares, 0)
    agreement = 3 * _agreeing(pawns).sum(1) + np.where(squares > 0, _agreeing(squares), 0).sum(1)
    # A position in the middle of an exchange is no good as a diagram.
    is_capture_next = positions.squares[np.arange(len(positions)), positions.move_codes() >> 6 & 63] > 0
    agreement -= 2 * len(positions) * is_capture_next
    centres = list(map(bytes, pawns[:, _CENTRE_SQUARES]))
    usual_centre = Counter(centres).most_common(1)[0][0]
    index = max(
        (row for row, centre in enumerate(centres) if centre == usual_centre), key=agreement.__getitem__
    )
    board = positions.board(index)
    return (board.mirror() if is_reversed[index] else board).fen()


def _agreeing(squares: np.ndarray) -> np.ndarray:
    """For each square of each position, in how many of the positions it has the same code."""
    cells = squares + 13 * np.arange(64)
    return np.bincount(cells.ravel())[cells]


def evenly(total: int, most: int) -> np.ndarray:
    """Up to ``most`` of the numbers below ``total``, evenly spread."""
    count = min(total, most)
    return np.arange(count) * total // max(count, 1)
