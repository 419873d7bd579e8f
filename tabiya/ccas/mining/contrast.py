"""Mining for the patterns that set one selection apart from another."""

from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from operator import add
from typing import TypeVar

import numpy as np

from tabiya.ccas.concepts import Concepts
from tabiya.ccas.mining.compact import DEFAULT_SIZE
from tabiya.ccas.mining.frequent import frequent_patterns
from tabiya.ccas.mining.miner import with_figures
from tabiya.ccas.mining.nilpatterns import ValueCounts
from tabiya.ccas.mining.rows import MiningBlock, MiningRows, PooledRows, open_rows
from tabiya.ccas.mining.settings import DEFAULT_BUDGET, MiningSettings
from tabiya.ccas.relevance import RelevanceLists
from tabiya.concepts.items import DEFAULT_SUPPORT, min_count
from tabiya.concepts.measured import Contrast
from tabiya.concepts.tallies import game_totals
from tabiya.datasets.filters import Plies, Span
from tabiya.datasets.games import Games
from tabiya.datasets.positions import Positions
from tabiya.datasets.repeats import among, repeat_keys
from tabiya.errors import InputError
from tabiya.jobs import Runner, open_runner
from tabiya.progress import notice
from tabiya.stats import false_discovery_rates, fisher_exact

R = TypeVar("R")

# Patterns too rare to report still count as tests, and there are many more of them.
FAMILY_BUDGET_FACTOR = 20


def mine_against(
    source: Positions | Games,
    against: Positions | Games,
    lists: RelevanceLists | None,
    *,
    fdr: float = 0.05,
    min_support: float | str = DEFAULT_SUPPORT,
    algorithm: str = "permutation",
    keep: str = "all",
    max_length: int | None = None,
    widen: Collection[str] = (),
    squares: bool = False,
    max_patterns: int = DEFAULT_BUDGET,
    max_concepts: int = DEFAULT_SIZE,
    move: Span | None = None,
    ply: Span | None = None,
    turn: str | None = None,
    identity: str = "diagram",
    scheduler: str | Runner | None = None,
    workers: int | None = None,
) -> Concepts:
    """The patterns, frequent in either selection, whose share of games differs.

    Those that are commoner in ``source`` come first, then the others; in each part, the clearest first.
    Games of ``source`` are left out of ``against``. The false discovery rate is held to ``fdr`` over every
    pattern that the two selections together match often enough to have been frequent in one of them. That
    family does not depend on which side a match fell, so choosing by frequency does not bias the test.
    The other options are those of ``mine``.
    """
    settings = MiningSettings(
        min_support=min_support,
        algorithm=algorithm,
        keep=keep,
        max_length=max_length,
        widen=widen,
        squares=squares,
        max_patterns=max_patterns,
        max_concepts=max_concepts,
    )
    lists = lists or RelevanceLists([])
    if not 0 < fdr <= 1:
        raise InputError(f"`fdr` must be above 0 and at most 1, not {fdr}.")
    if settings.keep == "compact":
        raise InputError('`keep="compact"` describes one selection, so it cannot be used with `against`.')
    names, plies = settings.attributes(lists), Plies(move=move, ply=ply, turn=turn)
    if isinstance(source, Games) and isinstance(against, Games):
        against = against.turned_like(source)
    with ExitStack() as stack:
        runner = stack.enter_context(open_runner(scheduler, workers=workers))
        opened = partial(open_rows, attributes=names, identity=identity, scheduler=runner, workers=workers)
        first = stack.enter_context(opened(source, plies=plies))
        others_plies = Plies() if isinstance(against, Positions) else against.default_plies(plies)
        whole_second = stack.enter_context(opened(against, plies=others_plies))
        second = _without_games_of(first, whole_second, names)
        least = [min_count(settings.min_support, rows.value_counts.positions) for rows in (first, second)]
        budget = FAMILY_BUDGET_FACTOR * max_patterns
        family = frequent_patterns(PooledRows([first, second]), lists, settings, min(least), budget=budget)

        totals = first.fold(partial(game_totals, family.patterns))
        counts = totals.positions[:-1]
        reported = np.flatnonzero((counts >= least[0]) | (family.counts - counts >= least[1]))
        other = second.fold(partial(game_totals, family.patterns.take(reported)))
        games, other_games = totals.games[reported], other.games[:-1]
        size, other_size = int(totals.games[-1]), int(other.games[-1])
        p_values = fisher_exact(games, size, other_games, other_size)
        q_values = false_discovery_rates(p_values, tests=len(family.counts))
        odds = (games + 0.5) / (size - games + 0.5) / ((other_games + 0.5) / (other_size - other_games + 0.5))
        order = [row for row in np.argsort(p_values, kind="stable").tolist() if q_values[row] <= fdr]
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
            "fdr": fdr,
        }
        provenance = {"settings": settings.to_json(), "against": {**whole_second.origin, **summary}}
        found = replace(family, counts=counts).take(reported[order])
        return with_figures(found, first, lists, provenance, contrasts)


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
