"""Items' bitsets laid out for counting: one row a word, so that the inner loop over items is SIMD."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from tabiya.ccas.mining import bitset_kernel
from tabiya.concepts import item_kernel
from tabiya.concepts.items import Item, item_bits
from tabiya.datasets.attributes import COLUMN
from tabiya.datasets.positions import Positions

CLUSTERING_ATTRIBUTES = 6


class ItemColumns(NamedTuple):
    """Items that follow each other and share a variable form a *run*, whose columns go lane by lane."""

    bits: np.ndarray  # (words, columns)
    columns: np.ndarray  # (items, 5): first column, lanes, variable or -1, step to the next lane, end of run

    @classmethod
    def of(cls, items: Sequence[Item], positions: Positions, *, clustered: bool = True) -> "ItemColumns":
        """If ``clustered``, the bits are not in the positions' order, and serve only for counting."""
        bits, layout = item_bits(items, positions, _clustered(items, positions) if clustered else None)
        columns, rows = np.zeros((len(items), 5), np.int64), list[int]()
        columns[:, :3] = layout
        for _, members in groupby(range(len(items)), lambda item: layout[item, item_kernel.VARIABLE]):
            run = list(members)
            columns[run, bitset_kernel.FIRST] = len(rows) + np.arange(len(run))
            columns[run, bitset_kernel.STRIDE], columns[run, bitset_kernel.RUN_END] = len(run), run[-1] + 1
            for lane in range(layout[run[0], item_kernel.LANES]):
                rows += (layout[run, item_kernel.ROW] + lane).tolist()
        in_place = len(rows) == len(items)
        return cls(np.ascontiguousarray((bits if in_place else bits[rows]).T), columns)

    def lane_scratch(self) -> np.ndarray:
        """For the kernels: a row of full lanes for each variable, and a last for items that have none."""
        largest = self.columns.max(0)
        return np.full((largest[bitset_kernel.VARIABLE] + 2, largest[bitset_kernel.LANES]), -1)

    def intersected(self, members: Sequence[int]) -> np.ndarray:
        """The bitset of the conjunction of these items."""
        by_variable: dict[int, np.ndarray] = {}
        for first, lanes, variable, stride, _ in self.columns[list(members)].tolist():
            bits = self.bits[:, first : first + lanes * stride : stride]
            by_variable[variable] = by_variable.get(variable, bits) & bits
        return np.bitwise_and.reduce([np.bitwise_or.reduce(bits, 1) for bits in by_variable.values()])

    def count_extensions(self, prefixes: np.ndarray, ranges: np.ndarray) -> np.ndarray:
        """``[p, i]`` is how many positions match prefix p with item i, for the items in its range."""
        counts = np.zeros((len(prefixes), len(self.columns)), np.int64)
        # Copies are writable, however the arrays travelled; Numba compiles again for those that are not.
        bits, prefixes, ranges = np.require(self.bits, requirements="W"), prefixes.copy(), ranges.copy()
        if (self.columns[:, bitset_kernel.VARIABLE] < 0).all():
            depth = prefixes.shape[1] + 1
            words, masks = np.empty((2, depth, len(bits) + 1), np.int64)
            sizes = np.empty(depth, np.int64)
            bitset_kernel.count_extensions(bits, prefixes, ranges, words, masks, sizes, counts)
        else:
            lanes, some = self.lane_scratch(), np.empty(len(ranges), np.int64)
            bitset_kernel.count_extensions_in_lanes(
                bits, self.columns.copy(), prefixes, ranges, lanes, some, counts
            )
        return counts


def _clustered(items: Sequence[Item], positions: Positions) -> np.ndarray:
    """The positions sorted by the leading attributes, which gathers a pattern's matches into few words."""
    names = dict.fromkeys(getattr(item, "attribute", "") for item in items)
    leading = [name for name in names if name in COLUMN][:CLUSTERING_ATTRIBUTES]
    order = np.arange(len(positions))
    for first, second in reversed(list(zip(leading[::2], leading[1::2], strict=False))):
        keys = positions.column(first)[0].astype(np.uint16) << 8 | positions.column(second)[0]
        order = order[np.argsort(keys[order], kind="stable")]  # 16-bit keys get NumPy's radix sort
    return order
