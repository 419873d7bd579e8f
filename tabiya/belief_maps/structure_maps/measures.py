"""The statistics of a comparison: correlations and ratios with intervals by game, and tests of shares."""

from dataclasses import dataclass

import numpy as np

from tabiya.stats import Z95, Estimate, false_discovery_rates, fisher_exact

FEWEST_GAMES = 5  # in two samples together, for something to be tested
BLOCKS = 500


@dataclass(frozen=True)
class Occurrences:
    """Which games have which items, such as structures: a row and an item for each time."""

    games: int
    rows: np.ndarray
    items: np.ndarray

    def commonest(self, most: int) -> np.ndarray:
        items, counts = np.unique(self.items, return_counts=True)
        return items[np.argsort(-counts, kind="stable")[:most]]

    def by_block(self, items: np.ndarray) -> np.ndarray:
        """(blocks, items): the counts of these rising items, with the games dealt out into blocks."""
        counts, is_wanted = np.zeros((min(BLOCKS, self.games), len(items))), np.isin(self.items, items)
        cells = self.rows[is_wanted] % len(counts), np.searchsorted(items, self.items[is_wanted])
        np.add.at(counts, cells, 1)
        return counts


def correlation(first: Occurrences, second: Occurrences, items: np.ndarray) -> Estimate | None:
    """Pearson's r between two samples' counts of these items; None if either's are all alike.

    The interval is the jackknife's on Fisher's z scale, with blocks of each sample's games left out in turn.
    A bootstrap would not do: a resample has the noise of sampling twice, so its r is too low.
    """
    blocks = [sample.by_block(np.sort(items)) for sample in (first, second)]
    totals = [counts.sum(0, keepdims=True) for counts in blocks]
    if len(items) < 3 or not all(map(np.ptp, totals)):
        return None
    r, variance = float(_pearson(*totals)[0]), 0.0
    for counts, total, other in zip(blocks, totals, totals[::-1], strict=True):
        variance += (len(counts) - 1) * _fisher_z(_pearson(total - counts, other)).var()
    low, high = np.tanh(_fisher_z(np.array(r)) + Z95 * np.sqrt(variance) * np.array([-1, 1])).tolist()
    return Estimate(r, (min(low, r), max(high, r)))


def _pearson(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Row by row; 0 for a row of equal counts."""
    first, second = (counts - counts.mean(1, keepdims=True) for counts in (first, second))
    return (first * second).sum(1) / np.maximum(np.sqrt((first**2).sum(1) * (second**2).sum(1)), 1e-12)


def _fisher_z(r: np.ndarray) -> np.ndarray:
    return np.arctanh(np.clip(r, -1 + 1e-9, 1 - 1e-9))


def ratio(observed: np.ndarray, expected: np.ndarray, variance: float) -> Estimate | None:
    """The ratio of two sums over games, with the delta method's interval; None if nothing is expected.

    What is expected comes from other games, and ``variance`` is what their sampling gives to its sum.
    """
    if not (total := expected.sum()):
        return None
    value = float(observed.sum() / total)
    margin = float(Z95 * np.sqrt(((observed - value * expected) ** 2).sum() + value**2 * variance) / total)
    return Estimate(value, (max(value - margin, 0.0), value + margin))


def q_values(tables: np.ndarray, tests: int) -> np.ndarray:
    """Fisher's exact test of each row: hits, size, other hits, other size. Corrected for so many tests."""
    p_values = np.ones(len(tables))
    for size, other_size in np.unique(tables[:, [1, 3]], axis=0).tolist():
        if size and other_size:
            rows = (tables[:, 1] == size) & (tables[:, 3] == other_size)
            p_values[rows] = fisher_exact(tables[rows, 0], size, tables[rows, 2], other_size)
    return false_discovery_rates(p_values, tests=tests)
