"""The atlas's structures, as the page asks for them: a pattern that must stand."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.concepts.protocol import BaseConcept, Concept, with_defaults
from tabiya.datasets.positions import Positions
from tabiya.structures.structures import Structure
from tabiya.views.boards import Diagram

STANDING = "standing:"  # before a pattern
WHITES_PART = "the side with White's part"  # whom a structure of both colours is scored for


def structure_of(text: str, either: bool = False) -> Concept:
    """The structure that ``STANDING`` and a pattern stand for; with ``either``, in both colours."""
    pattern = Pattern.parse(text.removeprefix(STANDING))
    structure = Structure.from_json({"pattern": str(pattern), "name": pattern.name})
    return _InBothColours(structure) if either else structure


@dataclass(frozen=True)
class _InBothColours(BaseConcept):
    structure: BaseConcept

    @property
    def id(self) -> str:
        return f"either-{self.structure.id}"

    @property
    def name(self) -> str:
        return self.structure.name

    def by_side(self) -> tuple[Concept, Concept]:
        return self.structure, self.structure.mirrored()

    def evaluate(self, positions: Positions) -> np.ndarray:
        return np.logical_or(*(form.evaluate(positions) for form in self.by_side()))

    def mirrored(self) -> Concept:
        return self

    def to_json(self) -> dict[str, Any]:
        return self.structure.to_json()

    def describe(self) -> str:
        return f"{self.structure.describe()} Or the same with the colours reversed."

    def illustrate(self, example: Positions) -> Diagram:
        form = self.structure if self.structure.evaluate(example)[0] else self.structure.mirrored()
        return with_defaults(form).diagram()
