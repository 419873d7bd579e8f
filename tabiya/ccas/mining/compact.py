"""Picking the few patterns that describe the positions in the fewest bits, after Krimp and SLIM.

As in Krimp, each position is covered by patterns that do not overlap, longest first, and a pattern's code
is as long as its use is rare. As in SLIM, the pattern that saves most is added first. Unlike both, there
is one code for each attribute, chosen among what starts with that attribute. A single shared code would
spend bits on naming the attribute, and would reward joining selectors that have nothing to do with each
other.
"""

import heapq
from dataclasses import dataclass

import numpy as np

from tabiya.ccas.mining.nilpatterns import ValueCounts
from tabiya.ccas.patterns import PatternSet
from tabiya.concepts import bitset_kernel
from tabiya.concepts.items import Itemsets, sizes
from tabiya.datasets.attributes import ORDER
from tabiya.datasets.positions import Positions
from tabiya.progress import task

DEFAULT_SIZE = 40
SAMPLE = 20_000
CANDIDATES = 3_000


@dataclass(frozen=True)
class Compact:
    rows: np.ndarray  # best first
    bits_before: float  # for one position, with the table's own cost
    bits_after: float


class _Coder:
    """A selector on a relation is a yes/no attribute of its own, since several may hold at once."""

    def __init__(self, patterns: PatternSet, candidates: list[int], sample: Positions) -> None:
        self.patterns, selectors = patterns, patterns.selectors
        self.bits = Itemsets.each_alone(selectors).bits(sample)
        self.matches = dict(zip(candidates, patterns.take(candidates).bits(sample), strict=True))
        self.free = np.empty_like(self.bits)
        counts = sizes(self.bits).tolist()
        attributes = [str(selector) if selector.relation else selector.attribute for selector in selectors]
        names = list(dict.fromkeys(attributes))
        self.attribute_of = np.array(list(map(names.index, attributes)))
        value_counts = ValueCounts.of(sample, filter(ORDER.__contains__, names))
        named = {(selector.attribute, selector.values[0]) for selector in selectors}
        rare = [
            (names.index(name), count)
            for name, values in value_counts.counts.items()
            for value, count in values.items()
            if (name, value) not in named
        ]
        rare += [
            (attribute, len(sample) - count)
            for selector, attribute, count in zip(selectors, self.attribute_of, counts, strict=True)
            if selector.relation
        ]
        self.rare_attributes, self.rare_counts = np.array(rare, np.int64).reshape(-1, 2).T
        alone = [np.log2(len(names) * len(sample) / max(count, 1)) for count in counts]
        self.costs = (
            patterns.total(alone) + np.log2(len(sample)) / 2
        )  # to write a pattern down, and its usage

    def length(self, table: list[int]) -> float:
        """The bits for the table and for all the positions."""
        rows = np.array(sorted(table, key=lambda row: (-self.patterns.lengths[row], row)), np.int64)
        members = self.patterns.members[rows]
        usage, left = np.empty(len(rows), np.int64), np.empty(len(self.bits), np.int64)
        matches = np.array([self.matches[row] for row in rows.tolist()], np.int64).reshape(
            -1, self.bits.shape[1]
        )
        bitset_kernel.cover(self.bits, members, matches, self.free, usage, left)
        counts = np.concatenate([usage, left, self.rare_counts])
        codes = np.concatenate([self.attribute_of[members[:, 0]], self.attribute_of, self.rare_attributes])
        return (
            _entropy_term(np.bincount(codes, counts)) - _entropy_term(counts) + float(self.costs[rows].sum())
        )


def _entropy_term(counts: np.ndarray) -> float:
    return float((counts * np.log2(np.maximum(counts, 1))).sum())


def choose_compact(patterns: PatternSet, promise: np.ndarray, sample: Positions, size: int) -> Compact:
    """At most ``size`` patterns, each of which pays for itself. The most promising are the candidates."""
    rows = [row for row in np.argsort(-promise, kind="stable").tolist() if patterns.lengths[row] > 1]
    if not rows:
        return Compact(np.empty(0, np.int64), 0, 0)
    coder = _Coder(patterns, rows[:CANDIDATES], sample)
    table: list[int] = []
    start = length = coder.length(table)
    queue = [(-np.inf, row, -1) for row in sorted(rows[:CANDIDATES])]
    version = 0
    with task("Choosing by description length", size) as advance:
        while queue and len(table) < size:
            change, row, seen = heapq.heappop(queue)
            if seen != version:  # savings mostly shrink as the table grows, so only the best is redone
                if (change := coder.length([*table, row]) - length) < 0:
                    heapq.heappush(queue, (change, row, version))
                continue
            table.append(row)
            length, version = length + change, version + 1
            for older in table[:-1]:
                if (shorter := coder.length([other for other in table if other != older])) < length:
                    table.remove(older)
                    length = shorter
            advance(1)
    return Compact(np.array(table, np.int64), start / len(sample), length / len(sample))
