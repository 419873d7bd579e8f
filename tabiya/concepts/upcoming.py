"""``Upcoming``: a concept that the next move brings about."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabiya.concepts.kinds import concept_from_json
from tabiya.concepts.protocol import BaseConcept, Concept, with_defaults
from tabiya.datasets.positions import Positions
from tabiya.errors import InputError, clipped
from tabiya.views.boards import Diagram


@dataclass(frozen=True)
class Upcoming(BaseConcept):
    """Holds where ``side`` is to move, and ``concept`` holds after the move that was played.

    A concept about the board alone must not hold yet. It never holds at a bare FEN, or at a game's end.
    It has no Prolog goal.
    """

    concept: Concept
    side: str = "white"  # or "black"

    def __post_init__(self) -> None:
        if self.side not in ("white", "black"):
            raise InputError(f"`side` must be white or black, not '{clipped(str(self.side))}'.")

    @property
    def id(self) -> str:
        return f"next-{self.side}-{self.concept.id}"

    @property
    def name(self) -> str:
        return f"{self.side.title()}'s next move: {self.concept.name.removeprefix('move: ')}"

    def evaluate(self, positions: Positions) -> np.ndarray:
        rows = np.flatnonzero(
            (positions.white_to_move == (self.side == "white")) & (positions.move_codes() > 0)
        )
        holds = np.zeros(len(positions), bool)
        if len(rows):
            holds[rows] = self.concept.evaluate(positions[rows].shifted(1)) > 0
            if not with_defaults(self.concept).needs_moves():
                holds[rows] &= ~(self.concept.evaluate(positions[rows]) > 0)
        return holds

    def mirrored(self) -> "Upcoming":
        return Upcoming(self.concept.mirrored(), "black" if self.side == "white" else "white")

    def to_json(self) -> dict[str, Any]:
        words = {"kind": "upcoming", "id": self.id, "name": self.name}
        return words | {"side": self.side, "brings_about": self.concept.to_json()}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Upcoming":
        shared = {"definitions": data.get("definitions", ())}
        return cls(concept_from_json(shared | data["brings_about"]), data["side"])

    def describe(self) -> str:
        return f"{self.side.title()} is about to move, and then: {with_defaults(self.concept).describe()}"

    def notation(self) -> str:
        return f"after {self.side.title()}'s move, {with_defaults(self.concept).notation()}"

    def diagram(self) -> Diagram:
        return with_defaults(self.concept).diagram()

    def illustrate(self, example: Positions) -> Diagram:
        """The concept in the position after the move."""
        return with_defaults(self.concept).illustrate(example.shifted(1))

    def topics(self) -> frozenset[str]:
        return with_defaults(self.concept).topics()

    def needs_moves(self) -> bool:
        return True

    def looks_ahead(self) -> bool:
        return True

    def owner(self) -> str:
        return self.side
