"""The games of one structure, replayed, and the routes that pieces take in them.

Each route is encoded as one integer, its *key*, so that NumPy can count them.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import chess
import numpy as np

from tabiya.datasets.kernels.board_kernel import STATE_SIZE
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import SCORES, GameTable
from tabiya.structures import trace_kernel
from tabiya.structures.notation import Leg, PlanStep
from tabiya.structures.plans import PLAN_MOVES, Trace
from tabiya.structures.skeletons import FIRST_PLY, LAST_PLY, Columns

MOST_LEGS = 4
PLIES = LAST_PLY + 2  # the length of a table by ply; even, so that `ply ^ 1` stays inside it

# A key, from its lowest bit: whether it is a capture, the piece (3 bits), its square (6), and then 7 bits for
# each square that it goes to, plus one. Squares are as if White played it.
_FIRST_TARGET = 10

TYPICAL_SAMPLE = 200
_CENTRE_SQUARES = list(chess.SquareSet(chess.BB_FILE_C | chess.BB_FILE_D | chess.BB_FILE_E))
_MIRRORED_SQUARES = np.arange(64) ^ 56
_MIRRORED_PIECES = np.array([0, *range(7, 13), *range(1, 7)], np.uint8)


def step_of(key: int, colour: chess.Color) -> PlanStep:
    """The route that a key stands for."""
    origin, targets = key >> 4 & 63, (key >> _FIRST_TARGET + 7 * leg & 127 for leg in range(MOST_LEGS))
    legs = tuple(Leg(target - 1, capture=True if key & 1 else None) for target in targets if target)
    step = PlanStep(chess.WHITE, key >> 1 & 7, origin & 7, origin >> 3, legs)
    return step if colour else step.mirrored()


def first_leg(key: int) -> int:
    """The key of a route's first move."""
    return key & (1 << _FIRST_TARGET + 7) - 1


def move_keys(trace: Trace, indices: np.ndarray) -> np.ndarray:
    """The keys of single moves, with the bit set for a capture."""
    pieces, moves = trace.pieces[indices].astype(np.int64), trace.moves[indices].astype(np.int64)
    flip = np.where(pieces > 6, 56, 0)
    origins, targets = (moves & 63) ^ flip, (moves >> 6 & 63) ^ flip
    kinds = (pieces - 1) % 6 + 1
    return (trace.victims[indices] > 0) | kinds << 1 | origins << 4 | targets + 1 << _FIRST_TARGET


def moves_between(trace: Trace, first: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, ...]:
    """The moves played in each game's positions from ply ``first`` to ``last``: rows, plies and indices."""
    start = trace.games.start_plies
    first, last = np.maximum(first, start), np.minimum(last, start + trace.games.lengths - 1)
    counts = np.maximum(last + 1 - first, 0)
    rows = np.repeat(np.arange(len(counts)), counts)
    plies = np.arange(len(rows)) - (np.cumsum(counts) - counts - first)[rows]
    return rows, plies, (trace.offsets[:-1] - start)[rows] + plies


@dataclass(frozen=True, eq=False)
class PlayedRoutes(Columns):
    """Routes as they were played."""

    key: np.ndarray
    row: np.ndarray
    ply: np.ndarray  # of the position before its first move
    indices: np.ndarray  # (n, MOST_LEGS): of its moves, with the last one repeated to the end

    @classmethod
    def beginning(
        cls, trace: Trace, rows: np.ndarray, plies: np.ndarray, indices: np.ndarray
    ) -> "PlayedRoutes":
        """All that begin with these moves. A piece's capture counts as a capture, and as any move."""
        keys = move_keys(trace, indices)
        single = cls(keys, rows, plies, np.repeat(indices[:, None].astype(np.int32), MOST_LEGS, axis=1))
        is_pawn, takes = keys >> 1 & 7 == chess.PAWN, keys & 1 == 1
        routes = single[~(is_pawn & takes)]
        routes.key[:] &= ~1
        found = [single[takes], routes]
        for leg in range(1, MOST_LEGS):
            last = routes.indices[:, -1]
            following = last + trace.waits[last]
            goes_on = (following > last) & (following - routes.indices[:, 0] < 2 * PLAN_MOVES)
            goes_on &= trace.pieces[following] == trace.pieces[last]
            goes_on &= (routes.key >> 1 & 7 != chess.PAWN) | (trace.victims[following] == 0)
            routes = routes[goes_on]
            routes.indices[:, leg:] = following[goes_on, None]
            routes.key[:] |= move_keys(trace, following[goes_on]) >> _FIRST_TARGET << _FIRST_TARGET + 7 * leg
            found.append(routes)
        return cls.concat(found)


@dataclass(frozen=True, eq=False)
class RouteCounts:
    """How often each route begins at each ply of some games."""

    keys: np.ndarray  # rising
    counts: np.ndarray  # (keys, PLIES) uint16, so of at most 65,535 games: it goes to every worker
    moves: np.ndarray  # (PLIES,): how many moves were played at each

    @classmethod
    def of(cls, games: GameTable) -> "RouteCounts":
        """In moves 8 to 30. Among very many games, the rarest routes are left out."""
        cells, moves = [], np.zeros(PLIES, np.int64)
        for start in range(0, len(games), 5_000):
            trace = Trace.of(games.take(range(start, min(start + 5_000, len(games)))))
            rows, plies, indices = moves_between(trace, np.array(FIRST_PLY), np.array(LAST_PLY))
            routes = PlayedRoutes.beginning(trace, rows, plies, indices)
            cells.append(routes.key * PLIES + routes.ply)
            moves += np.bincount(plies, minlength=PLIES)
        distinct, played = np.unique(np.concatenate(cells), return_counts=True)
        keys, which = np.unique(distinct // PLIES, return_inverse=True)
        is_common = np.bincount(which, played) > len(games) // 5_000
        counts, kept = np.zeros((is_common.sum(), PLIES), np.uint16), is_common[which]
        counts[np.cumsum(is_common)[which[kept]] - 1, distinct[kept] % PLIES] = played[kept]
        return cls(keys[is_common], counts, moves)

    def by_ply(self, keys: np.ndarray) -> np.ndarray:
        """The counts of these keys, as an array (keys, PLIES)."""
        counts, is_known = np.zeros((len(keys), PLIES), np.int64), np.isin(keys, self.keys)
        counts[is_known] = self.counts[np.searchsorted(self.keys, keys[is_known])]
        return counts


@dataclass(frozen=True, eq=False, kw_only=True)
class ChapterGames:
    """The games of one structure, with the stay of each. Arrays have an entry for each game.

    A *side* is a colour of the structure, and not of the game.
    """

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
    def move_context(self) -> tuple[np.ndarray, np.ndarray]:
        """For each move of the trace: its flags, and the mover's lead in material before it."""
        flags, leads = np.empty(len(self.trace.moves), np.uint8), np.empty(len(self.trace.moves), np.int16)
        trace_kernel.move_context(*self.games.replay_data, np.empty(STATE_SIZE, np.int64), flags, leads)
        return flags, leads

    @cached_property
    def moves(self) -> tuple[np.ndarray, ...]:
        """The moves played while the structure stands: rows, plies, and indices in the trace."""
        return moves_between(self.trace, self.first, self.last)

    @cached_property
    def routes(self) -> PlayedRoutes:
        """Those that begin while the structure stands."""
        return PlayedRoutes.beginning(self.trace, *self.moves)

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
