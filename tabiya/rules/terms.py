"""Positions and patterns as Prolog terms, with what Prolog cannot work out from a board, such as moves."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.prolog_text import atom, value_term
from tabiya.ccas.relations.attributes import MOVES, RelationAttribute
from tabiya.ccas.selectors import Selector
from tabiya.concepts.items import Itemsets
from tabiya.concepts.protocol import Concept
from tabiya.datasets import attributes as attrs
from tabiya.datasets.positions import Positions
from tabiya.rules.swipl import PROLOG_FILES

NAMES = (*attrs.ATTRIBUTES, *attrs.EXTRAS)
_RIGHTS = ("white-kingside", "white-queenside", "black-kingside", "black-queenside")
_RIGHTS_TEXT = [",".join(right for bit, right in enumerate(_RIGHTS) if code >> bit & 1) for code in range(16)]

_term = cache(value_term)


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

    concepts: dict[int, Concept] = field(default_factory=dict)  # the fact is the number of each that holds
    attributes: list[RelationAttribute] = field(default_factory=list)  # the fact is Attribute-Labels

    def goal(self, concept: Concept) -> str:
        """Add a concept, and give the goal about ``P`` that succeeds where it holds."""
        self.concepts[len(self.concepts)] = concept
        return f"given(P, {len(self.concepts) - 1})"

    def only(self, numbers: Iterable[int]) -> "Handed":
        """The same facts, of which no other concept is tested."""
        kept = sorted(self.concepts.keys() & numbers)
        return Handed({number: self.concepts[number] for number in kept}, self.attributes)

    @cached_property
    def _itemsets(self) -> Itemsets:
        tests = [*self.concepts.values()] + [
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
        numbers, start = list(map(str, self.concepts)), len(self.concepts)
        for test, row in np.argwhere(matches[:start]).tolist():
            facts[row].append(numbers[test])
        for attribute in self.attributes:
            labels = np.array(list(map(atom, attribute.values)))
            for found, holds in zip(facts, matches[start : start + len(labels)].T, strict=True):
                found.append(f"{atom(attribute.name)}-[{','.join(labels[holds])}]")
            start += len(labels)
        return [f"[{','.join(found)}]" for found in facts]


@cache
def _terms(attribute: str, labels: tuple[str, ...], mirrored: bool) -> np.ndarray:
    values = (attrs.mirror_value(attribute, label) if mirrored else label for label in labels)
    return np.array([_term(attribute, value) for value in values], object)


def instance_terms(
    positions: Positions, *, first: int = 0, mirrored: bool = False, handed: Handed | None = None
) -> list[str]:
    """``instance(Number, Game, Move, Turn, Rights, Values)`` for each; ``mirrored`` swaps the colours.

    What is ``handed`` over comes as one more argument.
    """
    columns = []
    for name in map(attrs.mirror_attribute, NAMES) if mirrored else NAMES:
        codes, labels = positions.column(name)
        columns.append(_terms(name, labels, mirrored)[codes].tolist())
    rights = positions.castling >> 2 | (positions.castling & 3) << 2 if mirrored else positions.castling
    others = (
        positions.game,
        positions.move_number,
        positions.white_to_move != mirrored,
        rights,
        positions.en_passant,
    )
    rows = zip(*(column.tolist() for column in others), zip(*columns, strict=True), strict=True)
    terms = [
        _instance(number, game, move, white, code, behind, row)
        for number, (game, move, white, code, behind, row) in enumerate(rows, first)
    ]
    if handed and (facts := handed.terms(positions, mirrored=mirrored)):
        return [f"{term.removesuffix(')')},{given})" for term, given in zip(terms, facts, strict=True)]
    return terms


def made_up_instance(values: Mapping[str, str], move: int, white: bool, rights: int) -> str:
    return _instance(0, 0, move, white, rights, -1, [_term(name, values[name]) for name in NAMES])


def _instance(
    number: int, game: int, move: int, white: bool, rights: int, behind: int, row: Sequence[str]
) -> str:
    turn = "white" if white else "black"
    allowed = _RIGHTS_TEXT[rights]
    if behind >= 0:
        allowed = f"{allowed},{turn}-en_passant({attrs.SQUARES[behind][0]})".lstrip(",")
    return f"instance({number},{game},{move},{turn},[{allowed}],[{','.join(row)}])"


def _selector_goal(selector: Selector) -> str:
    values = [_term(selector.attribute, value) for value in selector.values]
    goal = (
        f"at(P, {selector.attribute}, {values[0]})"
        if len(values) == 1
        else f"at_any(P, {selector.attribute}, [{', '.join(values)}])"
    )
    return f"\\+ {goal}" if selector.negated else goal


def pattern_goal(pattern: Pattern) -> str:
    """The goal, about ``P``, that succeeds where a pattern matches, as a person would write it."""
    return pattern.prolog_goal() if pattern.has_relations else pattern_body(pattern)


def pattern_body(pattern: Pattern) -> str:
    """What ``pattern/2`` runs for a pattern that Prolog can judge from the board."""
    goals, tests = [], dict[str, list[str]]()
    for selector in pattern.selectors:
        if attribute := selector.relation:
            sign = "\\=" if selector.negated else "="
            test = f"{attribute.relation.name}{sign}[{','.join(map(atom, selector.values))}]"
            tests.setdefault(attribute.subject, []).append(test)
        else:
            goals.append(_selector_goal(selector))
    goals += [f"satisfies(P, {subject}, [{', '.join(listed)}])" for subject, listed in tests.items()]
    return ", ".join(goals)
