"""Mining for the patterns that set one selection apart from another."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import add
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tabiya.ccas.mining.frequent import frequent_patterns
from tabiya.ccas.mining.nilpatterns import ValueCounts
from tabiya.ccas.mining.rows import MiningBlock, MiningRows, PooledRows
from tabiya.ccas.mining.search import Frequent
from tabiya.ccas.mining.settings import MiningSettings
from tabiya.concepts.items import min_count
from tabiya.concepts.measured import Contrast
from tabiya.concepts.tallies import game_totals
from tabiya.datasets.repeats import among, repeat_keys
from tabiya.progress import notice
from tabiya.stats import false_discovery_rates, fisher_exact

R = TypeVar("R")

# Patterns too rare to report still count as tests, and there are many more of them.
FAMILY_BUDGET_FACTOR = 20


class Contrasted(NamedTuple):
    """The patterns that differ, with their counts in the first selection and their figures in the second."""

    found: Frequent
    contrasts: list[Contrast]
    summary: dict[str, Any]  # of the second selection and the test


def contrast_patterns(first: MiningRows, others: MiningRows, settings: MiningSettings) -> Contrasted:
    """The patterns, frequent in either selection, whose share of games differs.

    Those that are commoner in ``first`` come first; in each part, the clearest first. Its games are left out
    of ``others``. The false discovery rate is held over every pattern that the two selections together match
    often enough to have been frequent in one of them. That family does not depend on which side a match fell,
    so choosing by frequency does not bias the test.
    """
    second = _without_games_of(first, others, settings.attributes)
    least = [min_count(settings.min_support, rows.value_counts.positions) for rows in (first, second)]
    with_room = replace(settings, max_patterns=FAMILY_BUDGET_FACTOR * settings.max_patterns)
    family = frequent_patterns(PooledRows([first, second]), with_room, min(least))

    totals = first.fold(partial(game_totals, family.patterns))
    counts = totals.positions[:-1]
    reported = np.flatnonzero((counts >= least[0]) | (family.counts - counts >= least[1]))
    other = second.fold(partial(game_totals, family.patterns.take(reported)))
    games, other_games = totals.games[reported], other.games[:-1]
    size, other_size = int(totals.games[-1]), int(other.games[-1])
    p_values = fisher_exact(games, size, other_games, other_size)
    q_values = false_discovery_rates(p_values, tests=len(family.counts))
    odds = (games + 0.5) / (size - games + 0.5) / ((other_games + 0.5) / (other_size - other_games + 0.5))
    order = [row for row in np.argsort(p_values, kind="stable").tolist() if q_values[row] <= settings.fdr]
    order.sort(key=lambda row: bool(games[row] / size < other_games[row] / other_size))
    other_counts = other.positions.tolist()
    contrasts = [
        Contrast(
            count=other_counts[row],
            support=other_counts[row] / second.value_counts.positions,
            games=int(other_games[row]),
            share=float(games[row] / size),
            other_share=float(other_games[row] / other_size),
            odds_ratio=float(odds[row]),
            p_value=float(p_values[row]),
            q_value=float(q_values[row]),
        )
        for row in order
    ]
    summary = {
        "positions": second.value_counts.positions,
        "games": other_size,
        "tests": len(family.counts),
        "fdr": settings.fdr,
    }
    return Contrasted(replace(family, counts=counts).take(reported[order]), contrasts, summary)


def _game_keys(block: MiningBlock) -> np.ndarray:
    games, rows = block.positions.games, np.unique(block.positions.row)
    return repeat_keys(games.take(rows[~games.is_diagram[rows]]))


def _on_others(keys: np.ndarray, function: Callable[[MiningBlock], R], block: MiningBlock) -> R:
    positions = block.positions
    return function(MiningBlock(positions[~among(repeat_keys(positions.games), keys)[positions.row]]))


def _count_block(names: list[str], block: MiningBlock) -> ValueCounts:
    return ValueCounts.of(block.positions, names)


class _OtherGames:
    """MiningRows without the games that have these keys."""

    def __init__(self, rows: MiningRows, keys: np.ndarray, names: list[str]) -> None:
        self._rows, self._keys = rows, keys
        self.value_counts = self.fold(partial(_count_block, names))

    def fold(
        self, function: Callable[[MiningBlock], R], merge: Callable[[R, R], R] = add, *, tags: bool = False
    ) -> R:
        return self._rows.fold(partial(_on_others, self._keys, function), merge, tags=tags)


def _without_games_of(first: MiningRows, second: MiningRows, names: list[str]) -> MiningRows:
    others = _OtherGames(second, first.fold(_game_keys, np.append), names)
    shared = second.value_counts.positions - others.value_counts.positions
    if not others.value_counts.positions:
        notice("Every game of `against` is in the first selection too, so the two are not independent.")
    elif shared:
        notice(f"Left out of `against`: {shared:,} positions from games that are in the first selection.")
        return others
    return second
