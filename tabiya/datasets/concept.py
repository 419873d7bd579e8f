"""``Concept``: a named test on a position. Search, trends, graphs and probes take any of them."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np

from tabiya.datasets.positions import Positions


@runtime_checkable
class Concept(Protocol):
    @property
    def id(self) -> str:
        """The same for the same test, in every run and release."""

    @property
    def name(self) -> str:
        """What a person reads."""

    def evaluate(self, positions: Positions) -> np.ndarray:
        """One value a row: a truth value, or a number for a graded concept."""

    def mirrored(self) -> "Concept":
        """The same concept for the other colour."""

    def to_json(self) -> dict[str, Any]:
        """A description whose ``kind`` says which class reads it back."""


def evaluate_all(concepts: Sequence[Concept], positions: Positions) -> list[np.ndarray]:
    """Each concept's values. Those that share a ``family`` are handed to its ``evaluate_many`` together."""
    families: dict[Any, list[int]] = {}
    for index, concept in enumerate(concepts):
        families.setdefault(getattr(concept, "family", None), []).append(index)
    values: dict[int, np.ndarray] = {}
    for family, indices in families.items():
        own = [concepts[index] for index in indices]
        found = family.evaluate_many(own, positions) if family else [one.evaluate(positions) for one in own]
        values.update(zip(indices, found, strict=True))
    return [np.asarray(values[index]) for index in range(len(concepts))]
