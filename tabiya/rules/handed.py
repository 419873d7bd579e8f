"""What Prolog cannot work out from a board, and is handed with each position: moves and plans."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.prolog_text import atom
from tabiya.ccas.relations.attributes import MOVES, RelationAttribute
from tabiya.ccas.selectors import Selector
from tabiya.concepts.items import Itemsets
from tabiya.concepts.protocol import Concept
from tabiya.datasets.positions import Positions
from tabiya.rules.engine import PROLOG_FILES


@cache
def _relations_in_prolog() -> frozenset[str]:
    text = (PROLOG_FILES / "relations.pl").read_text(encoding="utf-8")
    return frozenset(re.findall(r"\w+", " ".join(re.findall(r"_relations\(\[(.*?)\]", text, re.DOTALL))))


def is_handed(attribute: RelationAttribute) -> bool:
    """Whether it is of a move, or is a relation that ``relations.pl`` does not define."""
    return attribute.subject in MOVES or attribute.relation.name not in _relations_in_prolog()


def has_handed_part(concept: Concept) -> bool:
    """Whether it is a pattern with a selector that Prolog cannot judge."""
    relations = (selector.relation for selector in getattr(concept, "selectors", ()))
    return any(map(is_handed, filter(None, relations)))


def itemsets_of(tests: Sequence[Any]) -> Itemsets:
    """Concepts of any kinds, in the form that packs the selectors of all the patterns in one pass."""
    numbers: dict[Any, int] = {}
    rows = [
        [numbers.setdefault(item, len(numbers)) for item in getattr(test, "selectors", [test])]
        for test in tests
    ]
    members = np.full((len(rows), max(map(len, rows), default=1)), -1, np.int32)
    for target, row in zip(members, rows, strict=True):
        target[: len(row)] = row
    return Itemsets(tuple(numbers), members)


@dataclass
class Handed:
    """The facts that a program needs. Add them all before asking for ``terms``."""

    concepts: list[Concept] = field(default_factory=list)  # the fact is the number of each that holds
    attributes: list[RelationAttribute] = field(default_factory=list)  # the fact is Attribute-Labels

    def goal(self, concept: Concept) -> str:
        """Add a concept, and give the goal about ``P`` that succeeds where it holds."""
        self.concepts.append(concept)
        return f"given(P, {len(self.concepts) - 1})"

    @cached_property
    def _itemsets(self) -> Itemsets:
        tests = self.concepts + [
            Pattern([Selector(attribute.name, (value,))])
            for attribute in self.attributes
            for value in attribute.values
        ]
        return itemsets_of([*tests, *(test.mirrored() for test in tests)])

    def terms(self, positions: Positions, *, mirrored: bool = False) -> list[str] | None:
        """``Facts-SwappedFacts`` for each position; None if there is nothing to hand over."""
        if not self.concepts and not self.attributes:
            return None
        facts, swapped = map(self._lists, np.split(self._itemsets.matches(positions), 2))
        if mirrored:
            facts, swapped = swapped, facts
        return [f"{first}-{second}" for first, second in zip(facts, swapped, strict=True)]

    def _lists(self, matches: np.ndarray) -> list[str]:
        """``matches`` is an array (tests, positions)."""
        facts: list[list[str]] = [[] for _ in range(matches.shape[1])]
        start = len(self.concepts)
        for number, row in np.argwhere(matches[:start]).tolist():
            facts[row].append(str(number))
        for attribute in self.attributes:
            labels = np.array(list(map(atom, attribute.values)))
            for found, holds in zip(facts, matches[start : start + len(labels)].T, strict=True):
                found.append(f"{atom(attribute.name)}-[{','.join(labels[holds])}]")
            start += len(labels)
        return [f"[{','.join(found)}]" for found in facts]
