"""Disagreements from fresh games, each with what the two moves turn out to be worth."""

from collections.abc import Sequence
from dataclasses import dataclass

import chess
import numpy as np

from tabiya.centaur.arena import Arena, Games, Turn, both_ways
from tabiya.centaur.managers import Manager
from tabiya.centaur.openings import games_from, played_on
from tabiya.engines.search import expected_score

EXTRA_PLIES = 2  # drawn after an opening, or every game from it would begin alike
WHOLE = -1


@dataclass(frozen=True)
class Judge:
    """How a move is valued: by the expert at once (horizon 0), after some team moves, or by the result."""

    horizon: int = 0
    depth: int = 3

    def __str__(self) -> str:
        return {0: "engine-scored", WHOLE: "full rollouts"}.get(
            self.horizon, f"rollouts cut at {self.horizon} moves"
        )

    def values(self, arena: Arena, games: Games, proposals: np.ndarray, manager: Manager) -> np.ndarray:
        """(games, 2) expected scores. Both rollouts get the same coins, so they differ only by the move."""
        branches = both_ways(games, proposals)
        if self.horizon == 0:
            return expected_score(arena.judged(branches, self.depth)).reshape(2, -1).T
        return arena.play_out(branches, manager, horizon=self.horizon, depth=self.depth).reshape(2, -1).T


@dataclass(frozen=True, eq=False)
class Decisions:
    games: Games
    proposals: np.ndarray
    values: np.ndarray

    @property
    def advantages(self) -> np.ndarray:
        """Of the second member's move over the first's."""
        return self.values[:, 1] - self.values[:, 0]


def gather_decisions(
    arena: Arena,
    manager: Manager,
    judge: Judge,
    openings: Sequence[str],
    ids: np.ndarray,
    most: int,
    rng: np.random.Generator,
) -> Decisions:
    """Play a game for each id, and judge at most ``most`` of the disagreements. No openings means any."""
    fens = (
        [openings[index] for index in rng.integers(len(openings), size=len(ids))]
        if openings
        else [chess.STARTING_FEN] * len(ids)
    )
    start = games_from(played_on(fens, arena.networks[0], EXTRA_PLIES + 6 * (not openings), rng), ids)
    found, proposals = [start[np.arange(0)]], [np.empty((0, 2), np.int64)]

    def watch(rows: np.ndarray, games: Games, moves: np.ndarray, turn: Turn | None) -> None:
        if turn:
            disputed = turn.proposals[:, 0] != turn.proposals[:, 1]
            found.append(games[disputed])
            proposals.append(turn.proposals[disputed])

    arena.play_out(start, manager, watch=watch)
    chosen = np.sort(rng.permutation(sum(map(len, found)))[:most])
    games, moves = Games.concat(found)[chosen], np.vstack(proposals)[chosen]
    return Decisions(games, moves, judge.values(arena, games, moves, manager))
