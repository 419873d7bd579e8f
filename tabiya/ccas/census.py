"""How often each attribute takes each value, and the nilpatterns: the values that are frequent."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from tabiya.ccas.prolog_text import value_term
from tabiya.ccas.relations.attributes import relation_attribute
from tabiya.ccas.selectors import Selector, value_order
from tabiya.concepts.items import Itemsets, sizes
from tabiya.concepts.support import min_count
from tabiya.datasets.positions import Positions

if TYPE_CHECKING:
    import pandas as pd


RELATION_BATCH = 1 << 16  # positions whose bitsets, one for each value of each piece, are held at once


@dataclass
class Census:
    """How many positions have each value. Censuses of separate positions add up."""

    positions: int = 0
    counts: dict[str, Counter[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, positions: Positions, attributes: Iterable[str]) -> "Census":
        counts, relations = {}, list[Selector]()
        for name in attributes:
            if relation := relation_attribute(name):
                counts[name] = Counter[str]()
                relations += [Selector(name, (value,)) for value in relation.values]
                continue
            codes, labels = positions.column(name)
            found = np.bincount(codes).tolist()
            counts[name] = Counter(
                {label: count for label, count in zip(labels, found, strict=False) if count}
            )
        for batch in positions.batches(RELATION_BATCH) if relations else ():
            passing = sizes(Itemsets.each_alone(relations).bits(batch)).tolist()
            for selector, count in zip(relations, passing, strict=True):
                if count:
                    counts[selector.attribute][selector.values[0]] += count
        return cls(len(positions), counts)

    def __add__(self, other: "Census") -> "Census":
        names = self.counts | other.counts
        counts = {
            name: self.counts.get(name, Counter()) + other.counts.get(name, Counter()) for name in names
        }
        return Census(self.positions + other.positions, counts)

    def ranked(self, attribute: str, least: int = 1) -> list[tuple[str, int]]:
        """The values seen at least ``least`` times, commonest first."""
        frequent = (item for item in self.counts[attribute].items() if item[1] >= least)
        return sorted(frequent, key=lambda item: (-item[1], value_order(attribute, item[0])))

    def count(self, selector: Selector) -> int:
        """How many positions pass. For a relation this is exact only if the selector names one value."""
        named = sum(self.counts[selector.attribute][value] for value in selector.values)
        return self.positions - named if selector.negated else named


class Nilpatterns(Mapping[str, list[tuple[str, int]]]):
    """For each attribute, its frequent values with their counts, commonest first."""

    def __init__(self, census: Census, min_support: float | str) -> None:
        least = min_count(min_support, census.positions)
        self.positions = census.positions
        self._values = {name: census.ranked(name, least) for name in census.counts}

    def __getitem__(self, attribute: str) -> list[tuple[str, int]]:
        return self._values[attribute]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def to_prolog(self) -> str:
        """Heeffer's facts, such as ``nilpattern(wK,[g1,h1,h2]).``"""
        terms = {
            name: ",".join(value_term(name, value) for value, _ in values) for name, values in self.items()
        }
        return "".join(f"nilpattern({name},[{values}]).\n" for name, values in terms.items())

    def to_frame(self) -> "pd.DataFrame":
        """One row for each attribute and value."""
        import pandas as pd

        rows = [(name, *item, item[1] / self.positions) for name, items in self.items() for item in items]
        return pd.DataFrame(rows, columns=["attribute", "value", "count", "support"])
