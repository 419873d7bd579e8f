"""``MeasuredConcept``: a concept of any kind, with its figures in some selection of positions."""

import re
from dataclasses import dataclass
from typing import Any

import chess
import numpy as np

from tabiya.concepts.evidence import Evidence, Example, NextMove
from tabiya.concepts.protocol import BaseConcept, Concept, with_defaults
from tabiya.concepts.shortlist import Peculiarity
from tabiya.datasets.filters import Plies
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.schema import Count, Fraction, Ratio
from tabiya.views.boards import Diagram


@dataclass(frozen=True)
class Contrast:
    """A concept's place in a second selection. Shares and the test count games, not positions."""

    count: Count
    support: Fraction
    games: Count
    share: Fraction  # of the first selection's games
    other_share: Fraction
    odds_ratio: Ratio
    p_value: Fraction  # Fisher's exact test, two-sided
    q_value: Fraction  # Benjamini-Hochberg, over every pattern that could have been reported


@dataclass(frozen=True)
class Naming:
    """What a concept is called, from the named concepts that it implies."""

    name: str
    known_as: tuple[str, ...]  # the names of the most specific of them
    implies: tuple[str, ...] = ()  # the ids of all of them

    def title(self, caption: str) -> str:
        """This name if it names the whole concept, and says more than the concept's caption; else that."""
        is_partial = self.known_as and self.name not in self.known_as
        adds_words = set(re.findall(r"\w+", self.name.casefold())) - set(
            re.findall(r"\w+", caption.casefold())
        )
        return self.name if adds_words and not is_partial else caption


@dataclass(frozen=True, repr=False)
class MeasuredConcept(BaseConcept):
    """A concept with its figures. It answers as that concept does, and draws itself in a notebook."""

    concept: Concept
    count: Count  # of the positions in which it holds
    support: Fraction  # their share
    lift: Ratio  # support, over what its parts would give if they were independent; 1 without parts
    lists: tuple[Count, ...]  # which relevance lists found it, from 0
    evidence: Evidence
    contrast: Contrast | None = None
    naming: Naming | None = None
    peculiarity: Peculiarity | None = None  # of a mined concept
    merit: Ratio | None = None  # of a mined concept: see `shortlist.merits`

    def __repr__(self) -> str:
        return f"<{self.notation()}: {self.count:,} positions, support {self.support:.3f}>"

    @property
    def _full(self) -> BaseConcept:
        return with_defaults(self.concept)

    @property
    def id(self) -> str:
        return self.concept.id

    @property
    def name(self) -> str:
        """The name that it was given, or else the concept's own."""
        return (self.naming or self.concept).name

    @property
    def known_as(self) -> tuple[str, ...]:
        """The names of the most specific named concepts that it implies."""
        return self.naming.known_as if self.naming else ()

    @property
    def games(self) -> int:
        """How many games show it."""
        return self.evidence.results.total

    @property
    def score(self) -> float | None:
        """The score of ``score_for`` in the games that show it; None if none of them was finished."""
        return self.evidence.results.score

    @property
    def score_for(self) -> str:
        """``"White"``, or for a concept of either colour ``"the side that plays it"``."""
        return self.evidence.results.side

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% interval of ``score``."""
        return self.evidence.results.interval

    @property
    def next_moves(self) -> tuple[NextMove, ...]:
        """The five moves that most games play where it holds."""
        return self.evidence.next_moves

    @property
    def examples(self) -> tuple[Example, ...]:
        """Up to five positions that show it, from the strongest games."""
        return self.evidence.examples

    def bare(self) -> Concept:
        return self.concept

    def evaluate(self, positions: Positions) -> np.ndarray:
        return self.concept.evaluate(positions)

    def mirrored(self) -> Concept:
        return self.concept.mirrored()

    def to_json(self) -> dict[str, Any]:
        names = {"name": self.name, "known_as": self.known_as} if self.naming else {}
        figures = {"count": self.count, "support": self.support, "lift": self.lift}
        return self.concept.to_json() | names | figures

    def describe(self) -> str:
        return self._full.describe()

    @property
    def title(self) -> str:
        """What heads its card: a name that was given to the whole of it, or else its caption."""
        return self.naming.title(self.caption()) if self.naming else self.caption()

    def caption(self) -> str:
        return self._full.caption()

    def placings(self) -> dict[int, chess.Piece]:
        return self._full.placings()

    def notation(self) -> str:
        return self._full.notation()

    def diagram(self) -> Diagram:
        """The concept drawn on its first example."""
        return self.illustrate(self.examples[0].position()) if self.examples else self._full.diagram()

    def illustrate(self, example: Positions) -> Diagram:
        return self._full.illustrate(example)

    def parts(self) -> tuple[Concept, ...]:
        return self._full.parts()

    def size(self) -> int:
        return self._full.size()

    def absences(self) -> int:
        return self._full.absences()

    def implies(self, other: Concept) -> bool:
        return self._full.implies(with_defaults(other).bare())

    def generalisations(self) -> tuple[str, ...]:
        return self.naming.implies if self.naming else self._full.generalisations()

    def topics(self) -> frozenset[str]:
        return self._full.topics()

    def prolog_goal(self) -> str | None:
        return self._full.prolog_goal()

    def prolog_definitions(self) -> tuple[str, ...]:
        return self._full.prolog_definitions()

    def needs_moves(self) -> bool:
        return self._full.needs_moves()

    def looks_ahead(self) -> bool:
        return self._full.looks_ahead()

    def at_once(self) -> Concept:
        return self._full.at_once()

    def owner(self) -> str | None:
        return self._full.owner()

    def by_side(self) -> tuple[Concept, Concept] | None:
        return self._full.by_side()

    def scan(self, games: GameTable, plies: Plies, identity: str) -> np.ndarray | None:
        return self._full.scan(games, plies, identity)


def figures_of(concept: Concept) -> MeasuredConcept | None:
    """The concept, if it has been measured."""
    return concept if isinstance(concept, MeasuredConcept) else None
