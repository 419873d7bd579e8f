"""A seeded sample of positions from any number of games, in memory that the sample alone decides."""

from dataclasses import replace
from functools import partial

import numpy as np

from tabiya.datasets.filters import Plies
from tabiya.datasets.games import Games
from tabiya.datasets.positions import Positions
from tabiya.datasets.reports import report_short_games
from tabiya.datasets.table import GameTable
from tabiya.datasets.where import chosen_steps, unmarked
from tabiya.jobs import open_runner
from tabiya.stats import mixed


def _lowest(draws: np.ndarray, count: int) -> np.ndarray:
    """The rows of the lowest draws, in order. Those of 0 are all kept."""
    kept = max(count, int((draws == 0).sum()))
    return np.sort(np.argpartition(draws, kept - 1)[:kept]) if len(draws) > kept else np.arange(len(draws))


def _drawn(
    plies: Plies, count: int, seed: int, identity: str, games: GameTable
) -> tuple[int, np.ndarray, Positions]:
    rows, steps = chosen_steps(games, plies)
    draws = np.where(games.is_diagram[rows], np.uint64(0), mixed(games.ids[rows] << 15 | steps, seed))
    chosen = _lowest(draws, count)
    return (
        games.count_games(rows),
        draws[chosen],
        Positions.at(unmarked(games), rows[chosen], steps[chosen], identity).trimmed(),
    )


def sample_positions(
    games: Games, count: int, *, plies: Plies | None = None, seed: int = 0, identity: str = "diagram"
) -> Positions:
    """``count`` positions, each as likely as any other, in input order; all, if there are fewer.

    A FEN list is used whole. One seed gives one sample, however the games are cut into shards.
    """
    plies, games_used = plies or Plies(), 0
    draws, parts = np.empty(0, np.uint64), list[Positions]()
    with open_runner() as runner:
        for shard_games, shard_draws, shard in games.map(
            partial(_drawn, plies, count, seed, identity), runner, plies=plies
        ):
            draws, games_used = np.concatenate([draws, shard_draws]), games_used + shard_games
            chosen = _lowest(draws, count)
            draws, parts = draws[chosen], [Positions.concat([*parts, shard])[chosen].trimmed()]
    report_short_games(games.report.distinct_games, games_used, plies)
    return replace(parts[0], origin=games.origin | {"positions": plies.to_json()})
