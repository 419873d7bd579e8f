"""``Concept``: a named test on a position in its game. ``BaseConcept`` has the optional members."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any, Protocol, Self, runtime_checkable

import chess
import numpy as np

from tabiya.datasets.decisions import Decisions
from tabiya.datasets.filters import Plies
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.views.boards import Diagram


@runtime_checkable
class Concept(Protocol):
    """The five members that every concept needs. It may also have any method of ``BaseConcept``."""

    @property
    def id(self) -> str:
        """The same for the same test, in every run and release."""

    @property
    def name(self) -> str:
        """What a person reads."""

    def evaluate(self, positions: Positions) -> np.ndarray:
        """One value a row: a truth value, or a number for a graded concept, which holds above zero."""

    def mirrored(self) -> "Concept":
        """The same concept for the other colour."""

    def to_json(self) -> dict[str, Any]:
        """A description whose ``kind`` says which class reads it back."""


class BaseConcept(ABC):
    """All that is asked of a concept. A subclass gives the members of ``Concept``; the rest have defaults."""

    @property
    @abstractmethod
    def id(self) -> str:
        """The same for the same test, in every run and release."""

    @property
    @abstractmethod
    def name(self) -> str:
        """What a person reads."""

    @abstractmethod
    def evaluate(self, positions: Positions) -> np.ndarray:
        """One value a row: a truth value, or a number for a graded concept, which holds above zero."""

    @abstractmethod
    def mirrored(self) -> Concept:
        """The same concept for the other colour."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """A description whose ``kind`` says which class reads it back."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """The concept that ``to_json`` described. By default, a dataclass takes its fields from it."""
        return from_fields(cls, data)

    def bare(self) -> Concept:
        """The test alone, without any figures or names that were added to it."""
        return self

    def describe(self) -> str:
        """The concept as an English sentence. By default, its name."""
        return self.name

    def caption(self) -> str:
        """What a player would say on seeing its diagram. By default, its name."""
        return self.name

    def placings(self) -> dict[int, chess.Piece]:
        """The pieces that it puts on definite squares, by which a search for "Nc3" finds it."""
        return {}

    def notation(self) -> str:
        """How it is written down, such as ``[bK=g8]``. By default, its id."""
        return self.id

    def diagram(self) -> Diagram:
        """The pieces, arrows and squares that it fixes. By default there are none."""
        return Diagram()

    def illustrate(self, example: Positions) -> Diagram:
        """The concept in one position where it holds. By default, its diagram, or else that board."""
        return self.diagram() or Diagram(example.board(0).piece_map())

    def parts(self) -> tuple[Concept, ...]:
        """The tests that it joins: it holds where they all hold. Empty unless it is a conjunction."""
        return ()

    def size(self) -> int:
        """How many simple tests it is made of."""
        return len(self.parts()) or 1

    def implies(self, other: Concept) -> bool:
        """Whether ``other`` is sure to hold wherever this holds. False where that is not known."""
        return self.id == other.id

    def generalisations(self) -> tuple[str, ...]:
        """The ids of other concepts that it is known to imply, for the graph."""
        return ()

    def absences(self) -> int:
        """How many of its parts say only that something is not there."""
        return 0

    def topics(self) -> frozenset[str]:
        """What it speaks of. Concepts that share a topic are not reported as going together."""
        return frozenset()

    def prolog_goal(self) -> str | None:
        """A goal about the position ``P`` that succeeds where it holds; None if Prolog cannot say it."""
        return None

    def prolog_definitions(self) -> tuple[str, ...]:
        """The clauses, beyond the library's, that ``prolog_goal`` needs."""
        return ()

    def needs_moves(self) -> bool:
        """Whether it looks at the moves before or after a position, and not at the board alone."""
        return False

    def looks_ahead(self) -> bool:
        """Whether it looks at the moves still to come. ``Decisions`` refuses such a concept."""
        return False

    def at_once(self) -> Concept:
        """The same test, in which a pawn structure counts as soon as it is on the board.

        In a game a structure must otherwise stand, and that depends on the moves still to come.
        """
        return self.bare()

    def owner(self) -> str | None:
        """``"white"`` or ``"black"``, if it is something that this side plays or has."""
        return None

    def by_side(self) -> tuple[Concept, Concept] | None:
        """For a concept of either colour: the same as White plays it, and as Black does."""
        return None

    def scan(self, games: GameTable, plies: Plies, identity: str) -> np.ndarray | None:
        """Whether it holds at each chosen ply, game after game; None where ``evaluate`` is as quick."""
        return None

    def scan_moves(self, decisions: Decisions, as_white: bool) -> np.ndarray | None:
        """What ``decisions.evaluate`` gives, worked out more quickly; None if there is no quicker way."""
        return None

    def _repr_svg_(self) -> str | None:
        diagram = self.diagram()
        return diagram.svg(title=self.notation()) if diagram else None


def from_fields(cls: Any, data: Mapping[str, Any]) -> Any:
    """An instance of a dataclass from those keys that are its fields, or of any other class from nothing."""
    names = [field.name for field in fields(cls) if field.init] if is_dataclass(cls) else []
    return cls(**{name: data[name] for name in names if name in data})


class _WithDefaults(BaseConcept):
    """A concept of any class, with the methods that it lacks."""

    def __init__(self, concept: Concept) -> None:
        self._concept = concept
        for name in vars(BaseConcept):
            if not name.startswith("_") and callable(method := getattr(concept, name, None)):
                vars(self)[name] = method

    @property
    def id(self) -> str:
        return self._concept.id

    @property
    def name(self) -> str:
        return self._concept.name

    def evaluate(self, positions: Positions) -> np.ndarray:
        return self._concept.evaluate(positions)

    def mirrored(self) -> Concept:
        return self._concept.mirrored()

    def to_json(self) -> dict[str, Any]:
        return self._concept.to_json()

    def bare(self) -> Concept:
        return self._concept


def with_defaults(concept: Concept) -> BaseConcept:
    """The concept itself if it is a ``BaseConcept``, or else a wrapper that adds the missing methods."""
    return concept if isinstance(concept, BaseConcept) else _WithDefaults(concept)


def evaluate_all(concepts: Sequence[Concept], positions: Positions) -> list[np.ndarray]:
    """Each concept's values. Those that share a ``family`` are handed to its ``evaluate_many`` together."""
    concepts = [concept.bare() if isinstance(concept, BaseConcept) else concept for concept in concepts]
    families: dict[Any, list[int]] = {}
    for index, concept in enumerate(concepts):
        families.setdefault(getattr(concept, "family", None), []).append(index)
    values: dict[int, np.ndarray] = {}
    for family, indices in families.items():
        members = [concepts[index] for index in indices]
        if family is None:
            found = [concept.evaluate(positions) for concept in members]
        else:
            found = family.evaluate_many(members, positions)
        values.update(zip(indices, found, strict=True))
    return [np.asarray(values[index]) for index in range(len(concepts))]
