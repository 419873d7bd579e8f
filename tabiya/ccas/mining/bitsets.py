"""Selectors and sets of patterns as bitsets over positions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import and_, or_

import numpy as np

from tabiya.ccas.mining import bitset_kernel
from tabiya.ccas.patterns import Pattern
from tabiya.ccas.selectors import Selector
from tabiya.datasets.attributes import ABSENT, EXTRAS, code_of
from tabiya.datasets.positions import Positions


def selector_bits(
    selectors: Sequence[Selector], positions: Positions, *, clustered: bool = False
) -> np.ndarray:
    """The bitsets as an array (words, selectors).

    With ``clustered`` the positions are sorted by their leading attributes, which gathers a pattern's
    matches into few words. That is for counting only: the bits are no longer in the positions' order.
    """
    names = list(dict.fromkeys(selector.attribute for selector in selectors))
    columns = np.empty((len(names), len(positions)), np.uint16)
    extra_codes: dict[tuple[str, str], int] = {}
    for selector in (selector for selector in selectors if selector.attribute in EXTRAS):
        for value in selector.values:
            extra_codes.setdefault((selector.attribute, value), len(extra_codes) + 1)
    for column, name in zip(columns, names, strict=True):
        codes, labels = positions.column(name)
        column[:] = (
            np.array([extra_codes.get((name, v), 0) for v in labels])[codes] if name in EXTRAS else codes
        )
    rows = np.arange(len(positions))
    if clustered:
        for first in reversed(range(0, min(len(names) - 1, 6), 2)):  # 16-bit keys get NumPy's radix sort
            rows = rows[np.argsort((columns[first] << 8 | columns[first + 1])[rows], kind="stable")]
    wanted = [
        extra_codes[selector.attribute, value]
        if selector.attribute in EXTRAS
        else code_of(selector.attribute, value)
        for selector in selectors
        for value in selector.values
    ]
    bits = np.empty((-(-len(positions) // 64), len(selectors)), np.int64)
    bitset_kernel.pack(
        columns,
        rows.astype(np.uint32),
        np.array([names.index(selector.attribute) for selector in selectors], np.int64),
        np.cumsum([0, *(len(selector.values) for selector in selectors)]),
        np.array(wanted, np.int64),
        np.array([selector.negated for selector in selectors], bool),
        np.empty((len(names), max(ABSENT, len(extra_codes)) + 1), np.int64),
        bits,
    )
    return bits


@dataclass(frozen=True, eq=False)
class PatternSet:
    """Many patterns, as rows of numbers into their shared selectors."""

    selectors: tuple[Selector, ...]
    members: np.ndarray  # (patterns, longest) int32, padded at the end with -1

    @classmethod
    def of(cls, patterns: Iterable[Pattern]) -> "PatternSet":
        numbers: dict[Selector, int] = {}
        rows = [[numbers.setdefault(one, len(numbers)) for one in pattern.selectors] for pattern in patterns]
        members = np.full((len(rows), max(map(len, rows), default=1)), -1, np.int32)
        for target, row in zip(members, rows, strict=True):
            target[: len(row)] = row
        return cls(tuple(numbers), members)

    def __len__(self) -> int:
        return len(self.members)

    def __iter__(self) -> Iterator[Pattern]:
        return map(self.pattern, range(len(self)))

    def pattern(self, index: int) -> Pattern:
        return Pattern(self.selectors[number] for number in self.members[index].tolist() if number >= 0)

    def take(self, rows: np.ndarray | slice | list[int]) -> "PatternSet":
        return PatternSet(self.selectors, self.members[rows])

    @cached_property
    def lengths(self) -> np.ndarray:
        return (self.members >= 0).sum(1)

    def total(self, by_selector: Sequence[float] | np.ndarray) -> np.ndarray:
        """For each pattern, the sum of a number over its selectors."""
        return np.append(np.asarray(by_selector, float), 0)[self.members].sum(1)

    def own_bits(self, positions: Positions) -> np.ndarray:
        """The selectors' bitsets as an array (selectors, words)."""
        return np.ascontiguousarray(selector_bits(self.selectors, positions).T)

    def bits(self, positions: Positions) -> np.ndarray:
        """The patterns' bitsets as an array (patterns, words)."""
        own = self.own_bits(positions)
        out = np.empty((len(self), own.shape[1]), np.int64)
        bitset_kernel.intersect_all(own, np.ascontiguousarray(self.members), out)
        return out

    def matches(self, positions: Positions) -> np.ndarray:
        """Truth values as an array (patterns, positions)."""
        return np.unpackbits(
            self.bits(positions).view(np.uint8), axis=1, count=len(positions), bitorder="little"
        ).view(bool)

    def attribute_table(self) -> np.ndarray:
        """1 where a pattern has a selector on an attribute, as an array (patterns, attributes)."""
        names = list(dict.fromkeys(selector.attribute for selector in self.selectors))
        column_of = np.array([*(names.index(selector.attribute) for selector in self.selectors), len(names)])
        table = np.zeros((len(self), len(names) + 1), np.float32)
        table[np.arange(len(self))[:, None], column_of[self.members]] = 1
        return table[:, :-1]

    def implications(self) -> np.ndarray:
        """``[i, j]`` is whether pattern i implies pattern j."""
        implied = self._implied_selectors()
        return reduce(and_, (implied[:, column] for column in self.members.T))

    def most_specific(self) -> np.ndarray:
        """Which patterns no other one implies."""
        implied = self._implied_selectors()[:, :-1]
        impliers = [
            int.from_bytes(np.packbits(column, bitorder="little").tobytes(), "little") for column in implied.T
        ]
        rows = ([impliers[number] for number in row if number >= 0] for row in self.members.tolist())
        return np.array([reduce(and_, row).bit_count() == 1 for row in rows], bool)

    def _implied_selectors(self) -> np.ndarray:
        """``[i, s]`` is whether pattern i implies selector s. A last column, for the padding, is true."""
        follows = np.zeros((len(self.selectors) + 1,) * 2, bool)
        for row, selector in zip(follows, self.selectors, strict=False):
            row[:-1] = [selector.implies(other) for other in self.selectors]
        follows[:, -1] = True
        return reduce(or_, (follows[column] for column in self.members.T))
