"""How often each attribute takes each value, and the nilpatterns: the values that are frequent.

The miner tries these values as selectors and, on request, wider ones.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import TYPE_CHECKING

import chess
import numpy as np

from tabiya.ccas.prolog_text import value_term
from tabiya.ccas.relations.attributes import RelationAttribute, relation_attribute
from tabiya.ccas.relations.definitions import KINDS
from tabiya.ccas.selectors import Selector, value_order
from tabiya.concepts.items import Itemsets, min_count, sizes
from tabiya.datasets import attributes as attrs
from tabiya.datasets.positions import Positions

if TYPE_CHECKING:
    import pandas as pd

RELATION_BATCH = 1 << 16  # positions whose bitsets, one for each value of each piece, are held at once

WIDENINGS = ("or", "not")
MINOR_SHARE = 0.1  # of the commoner value: below this, a disjunction only restates that value
NEGATED_SHARE = 0.25  # a value is worth denying only if it is expected this often


@dataclass
class ValueCounts:
    """How many positions have each value. Counts of separate positions add up."""

    positions: int = 0
    counts: dict[str, Counter[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, positions: Positions, attributes: Iterable[str]) -> "ValueCounts":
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

    def __add__(self, other: "ValueCounts") -> "ValueCounts":
        names = self.counts | other.counts
        counts = {
            name: self.counts.get(name, Counter()) + other.counts.get(name, Counter()) for name in names
        }
        return ValueCounts(self.positions + other.positions, counts)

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

    def __init__(self, value_counts: ValueCounts, min_support: float | str) -> None:
        least = min_count(min_support, value_counts.positions)
        self.positions = value_counts.positions
        self._values = {name: value_counts.ranked(name, least) for name in value_counts.counts}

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


def _are_neighbours(attribute: str, first: str, second: str) -> bool:
    """Whether a player would take two values for variants of one idea."""
    if relation := relation_attribute(attribute):
        return _are_neighbouring_relations(relation, first, second)
    here, there = attrs.placed(attribute, first), attrs.placed(attribute, second)
    if attribute in attrs.EXTRAS or len(here) != 1 or len(there) != 1:
        return False
    if attrs.is_square(attribute):
        return first[0] == second[0]
    knight = attribute[-1] == "N"
    return chess.square_distance(*here, *there) <= 1 + knight


def _are_neighbouring_relations(attribute: RelationAttribute, first: str, second: str) -> bool:
    relation, pair = attribute.relation, {first, second}
    if pair <= set(attrs.SQUARES):
        steps = chess.square_distance(chess.parse_square(first), chess.parse_square(second))
        return not relation.several and steps <= 1 + attribute.subject.endswith("N")
    if pair <= set(KINDS[1:]):
        return first[0] == second[0] and {first[1], second[1]} in ({"N", "B"}, {"R", "Q"}, {"Q", "K"})
    if relation.banded:
        return abs(relation.labels.index(first) - relation.labels.index(second)) == 1
    return pair == {"open", "half_open"}


def selectors_for(
    attribute: str, value_counts: ValueCounts, least: int, widen: Collection[str] = ()
) -> list[Selector]:
    """The selectors on ``attribute`` that at least ``least`` positions pass; for a relation, that may."""
    ranked = value_counts.ranked(attribute)
    found = [Selector(attribute, (value,)) for value, count in ranked if count >= least]
    if "or" in widen:
        for (first, more), (second, fewer) in combinations(ranked, 2):
            if (
                more + fewer >= least
                and fewer >= MINOR_SHARE * more
                and _are_neighbours(attribute, first, second)
            ):
                found.append(Selector.of(attribute, (first, second)))
    if "not" in widen and len(ranked) > 2:  # of two values, denying one is naming the other
        for value, count in ranked:
            may_be_frequent = (
                value_counts.positions - count >= least or Selector(attribute, (value,)).variable
            )
            if count >= NEGATED_SHARE * value_counts.positions and may_be_frequent:
                found.append(Selector(attribute, (value,), negated=True))
    return found
