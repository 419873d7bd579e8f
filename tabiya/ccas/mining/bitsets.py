"""``PatternSet``: many patterns, held as numbers into their shared selectors."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_

import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.selectors import Selector
from tabiya.concepts.items import Itemsets, item_bits
from tabiya.datasets.positions import Positions


@dataclass(frozen=True, eq=False)
class PatternSet(Itemsets):
    """Many patterns, as rows of numbers into their shared selectors."""

    @classmethod
    def of(cls, patterns: Iterable[Pattern]) -> "PatternSet":
        """These patterns, in order."""
        rows = Itemsets.from_rows(pattern.selectors for pattern in patterns)
        return cls(rows.items, rows.members)

    @property
    def selectors(self) -> tuple[Selector, ...]:
        """All that the patterns use, and maybe more."""
        return self.items

    def __iter__(self) -> Iterator[Pattern]:
        return map(self.pattern, range(len(self)))

    def pattern(self, index: int) -> Pattern:
        """The pattern in one row."""
        return Pattern(self.items_of(index))

    def item_bits(self, positions: Positions) -> np.ndarray:
        """The selectors' bitsets as an array (selectors, words). One about *some* piece has a row a piece."""
        return item_bits(self.items, positions).bits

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
