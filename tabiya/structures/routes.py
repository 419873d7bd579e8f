"""Every route that games play, as one number each, and how often each is played at each ply."""

from dataclasses import dataclass

import chess
import numpy as np

from tabiya.datasets.table import GameTable
from tabiya.structures.notation import Leg, Step
from tabiya.structures.skeletons import FIRST_PLY, LAST_PLY, Columns
from tabiya.structures.traces import Trace

PLAN_MOVES = 12  # in which a plan must be complete
MOST_LEGS = 4
PLIES = LAST_PLY + 2  # the length of a table by ply; even, so that `ply ^ 1` stays inside it

# A key, from its lowest bit: whether it is a capture, the piece (3 bits), its square (6), and then 7 bits for
# each square that it goes to, plus one. Squares are as if White played it.
_FIRST_TARGET = 10


def step_of(key: int, colour: chess.Color) -> Step:
    """The route that a key stands for."""
    origin, targets = key >> 4 & 63, (key >> _FIRST_TARGET + 7 * leg & 127 for leg in range(MOST_LEGS))
    legs = tuple(Leg(target - 1, capture=True if key & 1 else None) for target in targets if target)
    step = Step(chess.WHITE, key >> 1 & 7, origin & 7, origin >> 3, legs)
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
class Routes(Columns):
    """Routes as they were played."""

    key: np.ndarray
    row: np.ndarray
    ply: np.ndarray  # of the position before its first move
    indices: np.ndarray  # (n, MOST_LEGS): of its moves, with the last one repeated to the end

    @classmethod
    def beginning(cls, trace: Trace, rows: np.ndarray, plies: np.ndarray, indices: np.ndarray) -> "Routes":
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
            routes = Routes.beginning(trace, rows, plies, indices)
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
