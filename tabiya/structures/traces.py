"""``Trace``: what every move of some games did, and where the steps of a plan are played in them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabiya.datasets.kernels.board_kernel import STATE_SIZE
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.structures import trace_kernel
from tabiya.structures.notation import Leg, Step


@dataclass(frozen=True, eq=False)
class Trace:
    """Arrays with an entry for each move, game after game. An *index* is a move's place in them."""

    games: GameTable
    moves: np.ndarray  # from | to << 6 | promotion << 12
    offsets: np.ndarray  # (games + 1,): the index of each game's first move
    pieces: np.ndarray  # 1 to 6 for White's pawn … king, 7 to 12 for Black's
    victims: np.ndarray  # the piece taken, or 0
    checks: np.ndarray  # empty unless they were asked for
    waits: np.ndarray  # the half-moves until the same piece moves again, or 0

    @classmethod
    def of(cls, games: GameTable, *, checks: bool = False) -> "Trace":
        """Replay the games."""
        _, _, moves, offsets = games.replay_data
        pieces, victims = np.empty((2, len(moves)), np.uint8)
        checked, waits = np.empty(len(moves) if checks else 0, bool), np.empty(len(moves), np.int32)
        state, arrived = np.empty(STATE_SIZE, np.int64), np.empty(64, np.int64)
        trace_kernel.trace(*games.replay_data, state, arrived, pieces, victims, checked, waits)
        return cls(games, moves, offsets, pieces, victims, checked, waits)

    def rows(self, indices: np.ndarray) -> np.ndarray:
        """The row of the game that each move belongs to."""
        return np.searchsorted(self.offsets, indices, side="right") - 1

    def occurrences(self, steps: Sequence[Step]) -> np.ndarray:
        """The indices of a plan's moves, with a row for each time that it is carried out.

        One that begins sooner than another and ends no sooner is left out. So both the first and the last
        column rise, and the first row that begins at or after a move is the soonest to end.
        """
        later = _tightest(self._step_occurrences(steps[-1]))
        for step in reversed(steps[:-1]):
            found = self._step_occurrences(step)
            following = np.searchsorted(later[:, 0], found[:, -1], side="right")
            known = following < len(later)
            joined = np.hstack([found[known], later[following[known]]])
            later = _tightest(joined[self.rows(joined[:, 0]) == self.rows(joined[:, -1])])
        return later

    def _step_occurrences(self, step: Step) -> np.ndarray:
        allowed = np.zeros(64, bool)
        allowed[step.origins()] = True
        code = step.piece + (0 if step.colour else 6)
        first = np.flatnonzero((self.pieces == code) & (self.moves & 0xFC0 == step.legs[0].target << 6))
        first = first[allowed[self.moves[first] & 63]]
        found = first[self._fit(step.legs[0], first), None]
        for leg in step.legs[1:]:
            found = found[self.waits[found[:, -1]] > 0]
            following = found[:, -1] + self.waits[found[:, -1]]
            found = np.column_stack([found, following])[self._fit(leg, following)]
        return found

    def _fit(self, leg: Leg, indices: np.ndarray) -> np.ndarray:
        """Which of these moves are as the leg asks."""
        fits = (self.moves[indices] >> 6) & 63 == leg.target
        if leg.capture is not None:
            fits &= (self.victims[indices] > 0) == leg.capture
        if leg.promotion:
            fits &= self.moves[indices] >> 12 == leg.promotion
        if leg.check:
            fits &= self.checks[indices]
        if leg.check == "#":
            rows = self.rows(indices)
            fits &= indices + 1 == self.offsets[rows + 1]
            ends = Positions.at(self.games, rows[fits], self.games.lengths[rows[fits]])
            fits[fits] = [ends.board(index).is_checkmate() for index in range(len(ends))]
        return fits


def _tightest(found: np.ndarray) -> np.ndarray:
    """The rows that end before every later row does."""
    soonest_later_end = np.minimum.accumulate(found[::-1, -1])[::-1][1:]
    kept = np.ones(len(found), bool)
    kept[:-1] = found[:-1, -1] < soonest_later_end
    return found[kept]
