"""Concepts that are made of others, of any kinds: ``Conjunction``, ``Disjunction`` and ``Upcoming``."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabiya.concepts.kinds import concept_from_json
from tabiya.concepts.protocol import BaseConcept, Concept, evaluate_all, with_defaults
from tabiya.datasets.decisions import Decisions
from tabiya.datasets.positions import Positions
from tabiya.errors import InputError, clipped
from tabiya.views.boards import Diagram


@dataclass(frozen=True)
class Conjunction(BaseConcept):
    """Holds where each of its ``concepts`` holds. ``combine`` finds the frequent ones."""

    concepts: tuple[Concept, ...]

    @property
    def _members(self) -> list[BaseConcept]:
        return list(map(with_defaults, self.concepts))

    @property
    def id(self) -> str:
        ids = " ".join(sorted(concept.id for concept in self.concepts))
        return "c" + hashlib.sha256(ids.encode()).hexdigest()[:12]

    @property
    def name(self) -> str:
        return " + ".join(concept.name for concept in self.concepts)

    def evaluate(self, positions: Positions) -> np.ndarray:
        return np.logical_and.reduce([values > 0 for values in evaluate_all(self.concepts, positions)])

    def scan_moves(self, decisions: Decisions, as_white: bool) -> np.ndarray:
        return np.logical_and.reduce(
            [decisions.evaluate(part, as_white=as_white) > 0 for part in self.concepts]
        )

    def mirrored(self) -> "Conjunction":
        return Conjunction(tuple(concept.mirrored() for concept in self.concepts))

    def to_json(self) -> dict[str, Any]:
        parts = [concept.to_json() for concept in self.concepts]
        return {"kind": "conjunction", "id": self.id, "name": self.name, "parts": parts}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Conjunction":
        shared = {"definitions": data.get("definitions", ())}
        return cls(tuple(concept_from_json(shared | part) for part in data["parts"]))

    def describe(self) -> str:
        return " ".join(member.describe().rstrip(".") + "." for member in self._members)

    def notation(self) -> str:
        return " & ".join(member.notation() for member in self._members)

    def diagram(self) -> Diagram:
        return Diagram.overlaid(member.diagram() for member in self._members)

    def illustrate(self, example: Positions) -> Diagram:
        return Diagram.overlaid(member.illustrate(example) for member in self._members)

    def parts(self) -> tuple[Concept, ...]:
        return self.concepts

    def implies(self, other: Concept) -> bool:
        def follows(wanted: Concept) -> bool:
            return any(member.implies(wanted) for member in self._members)

        parts = with_defaults(other).parts()
        return follows(other) or (bool(parts) and all(map(follows, parts)))

    def topics(self) -> frozenset[str]:
        return frozenset().union(*({member.id, *member.topics()} for member in self._members))

    def prolog_goal(self) -> str | None:
        goals = [member.prolog_goal() for member in self._members]
        return None if None in goals else f"({', '.join(map(str, goals))})"

    def prolog_definitions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(text for member in self._members for text in member.prolog_definitions()))

    def needs_moves(self) -> bool:
        return any(member.needs_moves() for member in self._members)

    def looks_ahead(self) -> bool:
        return any(member.looks_ahead() for member in self._members)

    def at_once(self) -> "Conjunction":
        return Conjunction(tuple(member.at_once() for member in self._members))

    def by_side(self) -> tuple[Concept, Concept] | None:
        """It belongs to the side that plays the first of its concepts that is of either colour."""
        for index, member in enumerate(self._members):
            if sides := member.by_side():
                before, after = self.concepts[:index], self.concepts[index + 1 :]
                return Conjunction((*before, sides[0], *after)), Conjunction((*before, sides[1], *after))
        return None


@dataclass(frozen=True)
class Disjunction(BaseConcept):
    """Holds where any of its ``concepts`` holds or, ``negated``, where none does."""

    concepts: tuple[Concept, ...]
    negated: bool = False

    @property
    def _members(self) -> list[BaseConcept]:
        return list(map(with_defaults, self.concepts))

    @property
    def id(self) -> str:
        ids = " ".join([str(self.negated), *sorted(concept.id for concept in self.concepts)])
        return "d" + hashlib.sha256(ids.encode()).hexdigest()[:12]

    @property
    def name(self) -> str:
        names = " or ".join(concept.name for concept in self.concepts)
        return f"not ({names})" if self.negated else names

    def evaluate(self, positions: Positions) -> np.ndarray:
        holds = np.logical_or.reduce([values > 0 for values in evaluate_all(self.concepts, positions)])
        return holds != self.negated

    def mirrored(self) -> "Disjunction":
        return Disjunction(tuple(concept.mirrored() for concept in self.concepts), self.negated)

    def to_json(self) -> dict[str, Any]:
        words = {"kind": "disjunction", "id": self.id, "name": self.name}
        return words | {"negated": self.negated, "parts": [concept.to_json() for concept in self.concepts]}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Disjunction":
        if not data["parts"]:
            raise ValueError("'parts' must list some concepts")
        return cls(Conjunction.from_json(data).concepts, bool(data["negated"]))

    def notation(self) -> str:
        choices = " or ".join(member.notation() for member in self._members)
        return f"not ({choices})" if self.negated else f"({choices})"

    def size(self) -> int:
        return sum(member.size() for member in self._members)

    def topics(self) -> frozenset[str]:
        return Conjunction(self.concepts).topics()

    def prolog_goal(self) -> str | None:
        goals = [member.prolog_goal() for member in self._members]
        negation = "\\+" if self.negated else "\\+ \\+"  # twice, so that it succeeds only once
        return None if None in goals else f"{negation} ({' ; '.join(f'({goal})' for goal in goals)})"

    def prolog_definitions(self) -> tuple[str, ...]:
        return Conjunction(self.concepts).prolog_definitions()

    def needs_moves(self) -> bool:
        return any(member.needs_moves() for member in self._members)

    def looks_ahead(self) -> bool:
        return any(member.looks_ahead() for member in self._members)

    def at_once(self) -> "Disjunction":
        return Disjunction(tuple(member.at_once() for member in self._members), self.negated)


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
