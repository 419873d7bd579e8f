"""A fair sample of whole games from a selection of any size."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from tabiya.datasets.filters import Plies
from tabiya.datasets.games import Games
from tabiya.datasets.table import GameTable
from tabiya.jobs import Runner
from tabiya.stats import mixed


@dataclass(frozen=True, eq=False)
class GameSample:
    table: GameTable
    games: int  # in the whole selection
    fingerprints: np.ndarray  # of the whole selection

    @property
    def weight(self) -> float:
        """How many games of the selection each one here stands for."""
        return self.games / max(len(np.unique(self.table.ids)), 1)


def thinned(games: GameTable, plies: Plies, positions: int, seed: int) -> GameTable:
    """Games picked at random, in input order, until they give about so many positions."""
    order = np.argsort(mixed(games.ids, seed + 1), kind="stable")
    counts = plies.steps(games)[1][order]
    return games.take(np.sort(order[np.cumsum(counts) - counts < positions]))


def _usable(plies: Plies, without: np.ndarray, games: GameTable) -> GameTable:
    return games.take(np.flatnonzero((plies.steps(games)[1] > 0) & ~np.isin(games.fingerprints, without)))


def sample_of(
    games: Games, plies: Plies, positions: int, *, without: np.ndarray, seed: int, runner: Runner
) -> GameSample:
    """Games that give about so many ``positions``, leaving out those with the fingerprints in ``without``."""
    kept, count, fingerprints = GameTable.concat([]), 0, [np.empty(0, np.int64)]
    for part in games.map(partial(_usable, plies, without), runner, tags=False):
        count += len(np.unique(part.ids))
        fingerprints.append(part.fingerprints)
        kept = thinned(GameTable.concat([kept, part]), plies, positions, seed)
    return GameSample(kept, count, np.concatenate(fingerprints))
