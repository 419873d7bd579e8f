"""Fair samples of the example games and of the others, from selections of any size."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from tabiya.datasets.filters import GameFilter, Plies
from tabiya.datasets.games import Games
from tabiya.datasets.table import GameTable, Tally
from tabiya.jobs import open_runner
from tabiya.stats import mixed

KEPT_POSITIONS = 2_000_000  # of the examples, and of the other games


@dataclass(frozen=True, eq=False)
class GameSample:
    table: GameTable
    games: int  # in the whole selection
    fingerprints: np.ndarray  # of the whole selection, where they are kept

    @property
    def weight(self) -> float:
        """How many games of the selection each one here stands for."""
        return self.games / max(len(self.table.first_rows), 1)


def thinned(games: GameTable, plies: Plies, positions: int, seed: int) -> GameTable:
    """Games picked at random, in input order, until they give about so many positions."""
    order = np.argsort(mixed(games.ids, seed + 1), kind="stable")
    counts = plies.steps(games)[1][order]
    return games.take(np.sort(order[np.cumsum(counts) - counts < positions]))


def _sorted_out(
    plies: Plies, is_example: Callable[[GameTable], np.ndarray], games: GameTable
) -> list[GameTable]:
    """The examples and the others among the games that give a position, without their tags."""
    usable, examples = plies.steps(games)[1] > 0, is_example(games)
    untagged = pa.array([[]] * len(games), games.arrow.schema.field("tags").type)
    games = GameTable(games.arrow.set_column(games.arrow.schema.get_field_index("tags"), "tags", untagged))
    return [games.take(np.flatnonzero(usable & wanted)) for wanted in (examples, ~examples)]


def _has_tags(tests: tuple[str, ...] | None, games: GameTable) -> np.ndarray:
    return GameFilter(tag=tests).apply({"tags": games.column("tags")}, len(games), Tally())


def _is_among(fingerprints: np.ndarray, games: GameTable) -> np.ndarray:
    return np.isin(games.fingerprints, fingerprints)


def _sampled(
    games: Games, plies: Plies, is_example: Callable[[GameTable], np.ndarray], seed: int
) -> list[GameSample]:
    kept, counts, fingerprints = [GameTable.concat([])] * 2, [0, 0], [np.empty(0, np.int64)]
    with open_runner() as runner:
        for parts in games.map(partial(_sorted_out, plies, is_example), runner):
            fingerprints.append(parts[0].fingerprints)
            for side, part in enumerate(parts):
                counts[side] += len(part.first_rows)
                kept[side] = thinned(GameTable.concat([kept[side], part]), plies, KEPT_POSITIONS, seed)
    return [
        GameSample(kept[0], counts[0], np.concatenate(fingerprints)),
        GameSample(kept[1], counts[1], np.empty(0)),
    ]


def examples_and_others(games: Games, against: Games | None, plies: Plies, seed: int) -> list[GameSample]:
    """``games``, and the rest of ``against`` or else those that only the tags of ``games`` left out."""
    if against is None:
        untested = replace(games, filter=replace(games.filter, tag=None))
        return _sampled(untested, plies, partial(_has_tags, games.filter.tag), seed)
    examples, _ = _sampled(games, plies, partial(_has_tags, None), seed)
    return [examples, _sampled(against, plies, partial(_is_among, examples.fingerprints), seed)[1]]
