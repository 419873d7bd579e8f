"""``Selector``: one attribute's value is, or is not, among some values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from tabiya.ccas import packing
from tabiya.datasets import attributes as attrs
from tabiya.datasets.positions import Positions
from tabiya.errors import InputError


@dataclass(frozen=True)
class Selector:
    """Fields are in printed form and order. ``Selector.of`` gets them there from looser input."""

    attribute: str
    values: tuple[str, ...]
    negated: bool = False

    @classmethod
    def of(cls, attribute: str, values: str | Iterable[str], *, negated: bool = False) -> "Selector":
        name = attrs.parse_attribute(attribute)
        parsed = {
            attrs.parse_value(name, value) for value in ([values] if isinstance(values, str) else values)
        }
        if not parsed:
            raise InputError(f"a selector on {name} needs at least one value.")
        return cls(name, tuple(sorted(parsed, key=lambda value: attrs.value_order(name, value))), negated)

    @classmethod
    def of_codes(cls, attribute: str, codes: Iterable[int], *, negated: bool = False) -> "Selector":
        return cls.of(attribute, (attrs.domain(attribute)[code] for code in codes), negated=negated)

    def __str__(self) -> str:
        return f"[{self.attribute}{'!=' if self.negated else '='}{'|'.join(self.values)}]"

    @property
    def sort_key(self) -> tuple[int, bool, list[tuple[int, str]]]:
        values = [attrs.value_order(self.attribute, value) for value in self.values]
        return attrs.ORDER[self.attribute], self.negated, values

    @property
    def is_plain(self) -> bool:
        """Whether it names exactly one value."""
        return len(self.values) == 1 and not self.negated

    @property
    def says_absent(self) -> bool:
        return self.is_plain and self.values[0] == attrs.absent_value(self.attribute)

    def accepts(self, value: str) -> bool:
        return (value in self.values) != self.negated

    def accepted_codes(self) -> np.ndarray:
        """Whether each of the 65 codes passes. Not for ``wX`` and ``bX``, which have no fixed codes."""
        table = np.full(attrs.ABSENT + 1, self.negated)
        table[[attrs.code_of(self.attribute, value) for value in self.values]] = not self.negated
        return table

    def evaluate(self, positions: Positions) -> np.ndarray:
        codes, labels = positions.column(self.attribute)
        return np.array([self.accepts(label) for label in labels])[codes]

    @classmethod
    def bitsets(
        cls, items: Sequence["Selector"], positions: Positions, order: np.ndarray
    ) -> list[np.ndarray]:
        """Many selectors at once, as the miner's items. See ``concepts.items.Item``."""
        tests = [packing.Test(item.attribute, item.values, item.negated) for item in items]
        return list(packing.pack(tests, positions, order)[:, None])

    def mirrored(self) -> "Selector":
        values = (attrs.mirror_value(self.attribute, value) for value in self.values)
        return Selector.of(attrs.mirror_attribute(self.attribute), values, negated=self.negated)

    def implies(self, other: "Selector") -> bool:
        """Whether every value that passes this selector passes ``other``."""
        if self.attribute != other.attribute:
            return False
        if self.negated:
            return other.negated and set(other.values) <= set(self.values)
        return all(map(other.accepts, self.values))

    def both(self, other: "Selector") -> "Selector":
        """The one selector that says what these two, on one attribute, say together."""
        if self.negated and other.negated:
            return Selector.of(self.attribute, self.values + other.values, negated=True)
        values = [
            value for value in self.values + other.values if self.accepts(value) and other.accepts(value)
        ]
        if not values:
            raise InputError(f"{self} and {other} cannot both hold. To allow either, write [a=x|y].")
        return Selector.of(self.attribute, values)
