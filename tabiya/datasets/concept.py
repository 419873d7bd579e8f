"""``Concept``: a named test on a position. Search, trends, graphs and probes take any of them."""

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
