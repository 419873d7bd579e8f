"""``Selector``: a test that an attribute has, or has not, one of some values. And the attributes' names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from tabiya.ccas.relations import evaluation
from tabiya.ccas.relations.attributes import (
    RelationAttribute,
    mirror_value,
    relation_attribute,
    subject_named,
)
from tabiya.concepts import bitset_kernel
from tabiya.concepts.items import Itemsets
from tabiya.datasets import attributes as attrs
from tabiya.datasets.positions import Positions
from tabiya.errors import InputError


def parse_attribute(text: str) -> str:
    """The printed form of a name, from any letter case. Raises ``InputError``."""
    relation = relation_attribute(text)
    return relation.name if relation else attrs.parse_attribute(text)


def parse_value(attribute: str, text: str) -> str:
    """The printed form of a value. Raises ``InputError``."""
    relation = relation_attribute(attribute)
    return relation.parse_value(text) if relation else attrs.parse_value(attribute, text)


def parse_key(text: str, attributes: Iterable[str]) -> str:
    """The key of a list: an attribute, or a subject such as ``wN`` of which the list has a relation."""
    subject = subject_named(text)
    if subject and any(name.startswith(f"{subject}.") for name in attributes):
        return subject
    return parse_attribute(text)


def is_attribute(name: str) -> bool:
    """Whether a list's key has values of its own, as ``bK`` has and ``wN`` has not."""
    return name in attrs.ORDER or "." in name


def value_order(attribute: str, value: str) -> tuple[int, str]:
    """The sort key that fixes the order of values in a selector."""
    relation = relation_attribute(attribute)
    return (relation.relation.values.index(value), "") if relation else attrs.value_order(attribute, value)


@dataclass(frozen=True)
class Selector:
    """Fields are in printed form and order. ``Selector.of`` gets them there from looser input.

    A relation may have several values at once. It passes if any is listed or, negated, if none is.
    """

    attribute: str
    values: tuple[str, ...]
    negated: bool = False

    @classmethod
    def of(cls, attribute: str, values: str | Iterable[str], *, negated: bool = False) -> "Selector":
        """From names in any letter case. Raises ``InputError`` for an unknown name or value."""
        name = parse_attribute(attribute)
        parsed = {parse_value(name, value) for value in ([values] if isinstance(values, str) else values)}
        if not parsed:
            raise InputError(f"a selector on {name} needs at least one value.")
        return cls(name, tuple(sorted(parsed, key=lambda value: value_order(name, value))), negated)

    @classmethod
    def of_codes(cls, attribute: str, codes: Iterable[int], *, negated: bool = False) -> "Selector":
        """From the one-byte codes that ``Positions.column`` gives."""
        return cls.of(attribute, (attrs.domain(attribute)[code] for code in codes), negated=negated)

    def __str__(self) -> str:
        return f"[{self.attribute}{'!=' if self.negated else '='}{'|'.join(self.values)}]"

    @property
    def relation(self) -> RelationAttribute | None:
        """Its attribute, if that is a relation."""
        return relation_attribute(self.attribute)

    @property
    def variable(self) -> str | None:
        """Its subject, if that means *some* such piece, as ``wN`` does."""
        return self.relation.variable if self.relation else None

    @property
    def is_repeatable(self) -> bool:
        """Whether its attribute may have several values at once, so that a pattern may use it twice."""
        return self.relation is not None and self.relation.relation.several

    @property
    def sort_key(self) -> tuple[int, bool, list[tuple[int, str]]]:
        """Its place in a printed pattern."""
        place = self.relation.order if self.relation else attrs.ORDER[self.attribute]
        return place, self.negated, [value_order(self.attribute, value) for value in self.values]

    @property
    def is_plain(self) -> bool:
        """Whether it names exactly one value."""
        return len(self.values) == 1 and not self.negated

    @property
    def says_absent(self) -> bool:
        """Whether all it says is that a piece is gone, a square empty, or a relation not there."""
        nothing = self.relation.relation.idle if self.relation else (attrs.absent_value(self.attribute),)
        return self.is_plain and self.values[0] in nothing

    def accepts(self, value: str) -> bool:
        """Whether it passes where its attribute has this value alone."""
        return (value in self.values) != self.negated

    def accepted_codes(self) -> np.ndarray:
        """Whether each of the 65 codes passes. Not for ``wX``, ``bX`` or relations, which have none."""
        table = np.full(attrs.ABSENT + 1, self.negated)
        table[[attrs.code_of(self.attribute, value) for value in self.values]] = not self.negated
        return table

    def evaluate(self, positions: Positions) -> np.ndarray:
        """Whether each position passes."""
        if self.relation:
            return Itemsets.each_alone([self]).matches(positions)[0]
        codes, labels = positions.column(self.attribute)
        return np.array([self.accepts(label) for label in labels])[codes]

    @classmethod
    def bitsets(
        cls, items: Sequence["Selector"], positions: Positions, order: np.ndarray
    ) -> list[np.ndarray]:
        """Many selectors at once, as the miner's items: an array (lanes, words) for each."""
        plain = [item for item in items if not item.relation]
        plain_bits = iter(_pack(plain, positions, order)[:, None] if plain else ())
        tests = relation_tests(items)
        relation_bits = iter(evaluation.pack(tests, positions, order) if tests else ())
        return [next(relation_bits if item.relation else plain_bits) for item in items]

    def mirrored(self) -> "Selector":
        """The same test for the other colour."""
        if self.relation:
            name, values = self.relation.mirrored().name, list(map(mirror_value, self.values))
        else:
            name = attrs.mirror_attribute(self.attribute)
            values = [attrs.mirror_value(self.attribute, value) for value in self.values]
        return Selector.of(name, values, negated=self.negated)

    def implies(self, other: "Selector") -> bool:
        """Whether all that passes this selector passes ``other``."""
        if self.attribute != other.attribute:
            return False
        if self.negated:
            return other.negated and set(other.values) <= set(self.values)
        return all(map(other.accepts, self.values)) and not (other.negated and self.is_repeatable)

    def both(self, other: "Selector") -> "Selector":
        """The one selector that says what these two say together, of an attribute that has a single value.

        Raises ``InputError`` if they cannot both hold.
        """
        if self.negated and other.negated:
            return Selector.of(self.attribute, self.values + other.values, negated=True)
        values = [
            value for value in self.values + other.values if self.accepts(value) and other.accepts(value)
        ]
        if not values:
            raise InputError(f"{self} and {other} cannot both hold. To allow either, write [a=x|y].")
        return Selector.of(self.attribute, values)


def relation_tests(selectors: Iterable[Selector]) -> list[evaluation.RelationTest]:
    """Those of the selectors that are on relations, as the relations' code takes them."""
    return [
        evaluation.RelationTest(selector.relation, selector.values, selector.negated)
        for selector in selectors
        if selector.relation
    ]


def merged(selectors: Iterable[Selector]) -> tuple[Selector, ...]:
    """The fewest selectors that say the same, in printed order. Raises ``InputError`` if two contradict."""
    single: dict[str, Selector] = {}
    repeated: set[Selector] = set()
    for selector in selectors:
        if not selector.negated and selector.is_repeatable:
            repeated.add(selector)
        else:
            earlier = single.get(selector.attribute)
            single[selector.attribute] = earlier.both(selector) if earlier else selector
    repeated = {
        single[selector.attribute].both(selector) if selector.attribute in single else selector
        for selector in repeated
    }
    needed = [
        selector
        for selector in repeated
        if not any(other != selector and other.implies(selector) for other in repeated)
    ]
    if not any("." in name for name in single) and not needed:
        return tuple(single[name] for name in sorted(single, key=attrs.ORDER.__getitem__))
    return tuple(sorted([*single.values(), *needed], key=lambda selector: selector.sort_key))


def _pack(tests: Sequence[Selector], positions: Positions, order: np.ndarray) -> np.ndarray:
    """Selectors on pieces and squares, as an array (tests, words). Bit ``i`` is for position ``order[i]``."""
    names = list(dict.fromkeys(test.attribute for test in tests))
    extra_codes: dict[tuple[str, str], int] = {}  # wX and bX have no fixed codes
    wanted = [
        extra_codes.setdefault((test.attribute, value), len(extra_codes) + 1)
        if test.attribute in attrs.EXTRAS
        else attrs.code_of(test.attribute, value)
        for test in tests
        for value in test.values
    ]
    columns = np.empty((len(names), len(positions)), np.uint16)
    for column, name in zip(columns, names, strict=True):
        codes, labels = positions.column(name)
        if name in attrs.EXTRAS:
            codes = np.array([extra_codes.get((name, label), 0) for label in labels])[codes]
        column[:] = codes
    bits = np.empty((-(-len(order) // 64), len(tests)), np.int64)
    bitset_kernel.pack(
        columns,
        order.astype(np.uint32),
        np.array([names.index(test.attribute) for test in tests], np.int64),
        np.cumsum([0, *(len(test.values) for test in tests)]),
        np.array(wanted, np.int64),
        np.array([test.negated for test in tests], bool),
        np.empty((len(names), max(attrs.ABSENT, len(extra_codes)) + 1), np.int64),
        bits,
    )
    return bits.T
