"""Mined concepts, and the collection that a run of the miner returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np

from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.patterns import Pattern
from tabiya.ccas.ranking import shortlist
from tabiya.ccas.relevance import RelevanceLists
from tabiya.concepts.evidence import Evidence, Example, NextMove
from tabiya.concepts.protocol import BaseConcept
from tabiya.datasets.positions import Positions
from tabiya.files import PathLike
from tabiya.views.boards import Diagram

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd


@dataclass(frozen=True)
class Contrast:
    """A concept's place in a second selection. Shares and the test count games, not positions."""

    count: int
    support: float
    games: int
    share: float  # of the first selection's games
    other_share: float
    odds_ratio: float
    p_value: float  # Fisher's exact test, two-sided
    q_value: float  # Benjamini-Hochberg, over every pattern that could have been reported


class Naming(NamedTuple):
    """What a pattern is called, from the named concepts that it implies."""

    name: str
    known_as: tuple[str, ...]  # the names of the most telling of them
    implies: tuple[str, ...]  # the ids of all of them


@dataclass(frozen=True, repr=False)
class MinedConcept(BaseConcept):
    """A frequent pattern with its figures. It is a ``Concept``, and draws itself in a notebook."""

    pattern: Pattern
    count: int
    support: float
    lift: float  # support, over what the selectors would give if they were independent
    lists: tuple[int, ...]  # which relevance lists found it, from 0
    evidence: Evidence
    contrast: Contrast | None = None
    naming: Naming | None = None

    def __repr__(self) -> str:
        return f"<{self.pattern}: {self.count:,} positions, support {self.support:.3f}>"

    def describe(self) -> str:
        return self.pattern.describe()

    def notation(self) -> str:
        return self.pattern.notation()

    def parts(self) -> tuple[Pattern, ...]:
        return self.pattern.parts()

    def diagram(self) -> Diagram:
        return self.pattern.diagram()

    @property
    def id(self) -> str:
        return self.pattern.id

    @property
    def name(self) -> str:
        return (self.naming or self.pattern).name

    @property
    def known_as(self) -> tuple[str, ...]:
        return self.naming.known_as if self.naming else ()

    @property
    def games(self) -> int:
        return self.evidence.results.total

    @property
    def score(self) -> float | None:
        """White's score in the games that show it."""
        return self.evidence.results.score

    @property
    def interval(self) -> tuple[float, float] | None:
        return self.evidence.results.interval

    @property
    def next_moves(self) -> tuple[NextMove, ...]:
        return self.evidence.next_moves

    @property
    def examples(self) -> tuple[Example, ...]:
        return self.evidence.examples

    def evaluate(self, positions: Positions) -> np.ndarray:
        return self.pattern.evaluate(positions)

    def mirrored(self) -> Pattern:
        return self.pattern.mirrored()

    def to_json(self) -> dict[str, Any]:
        names = {"name": self.name, "known_as": self.known_as} if self.naming else {}
        return (
            self.pattern.to_json() | names | {"count": self.count, "support": self.support, "lift": self.lift}
        )


@dataclass(frozen=True)
class Details:
    """What costs more to work out than the counts do."""

    evidence: Sequence[Evidence]
    baseline: Evidence
    sample: Positions


@dataclass(frozen=True, eq=False, repr=False)
class Concepts(Sequence[MinedConcept]):
    """Mined concepts, commonest first. Index with a number, a slice, a mask or row numbers.

    For positions held in memory, results, next moves and examples are gathered when first asked for.
    """

    patterns: PatternSet
    counts: np.ndarray
    lifts: np.ndarray
    found_by: np.ndarray  # (concepts, lists) bool
    positions: int
    lists: RelevanceLists
    identity: str
    made: Mapping[str, Any]
    load_details: Callable[[], Details]
    contrasts: Sequence[Contrast] | None = None
    namings: Sequence[Naming | None] | None = None  # see `tabiya.name_concepts`

    @cached_property
    def _details(self) -> Details:
        return self.load_details()

    @property
    def baseline(self) -> Evidence:
        """Results over the whole selection."""
        return self._details.baseline

    @property
    def sample(self) -> Positions:
        """Up to 5,000 of the positions, on which overlaps between concepts are measured."""
        return self._details.sample

    def __len__(self) -> int:
        return len(self.counts)

    def __repr__(self) -> str:
        return f"<Concepts: {len(self):,} from {self.positions:,} positions>"

    def __reduce__(self) -> tuple[Any, ...]:
        fields = (
            self.patterns,
            self.counts,
            self.lifts,
            self.found_by,
            self.positions,
            self.lists,
            self.identity,
        )
        return Concepts, (*fields, self.made, Held(self._details), self.contrasts, self.namings)

    @overload
    def __getitem__(self, index: int) -> MinedConcept: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | np.ndarray) -> "Concepts": ...
    def __getitem__(self, index: int | slice | Sequence[int] | np.ndarray) -> "MinedConcept | Concepts":
        if isinstance(index, int | np.integer):
            count, lists = int(self.counts[index]), tuple(np.flatnonzero(self.found_by[index]).tolist())
            figures = count, count / self.positions, float(self.lifts[index]), lists
            contrast = self.contrasts[index] if self.contrasts else None
            naming = self.namings[index] if self.namings else None
            return MinedConcept(
                self.patterns.pattern(index), *figures, self._details.evidence[index], contrast, naming
            )
        rows = np.arange(len(self))[index]

        def details() -> Details:
            return Details([self._details.evidence[row] for row in rows], self.baseline, self.sample)

        columns = self.patterns.take(rows), self.counts[rows], self.lifts[rows], self.found_by[rows]
        contrasts = None if self.contrasts is None else [self.contrasts[row] for row in rows]
        namings = None if self.namings is None else [self.namings[row] for row in rows]
        shared = self.positions, self.lists, self.identity, self.made
        return Concepts(*columns, *shared, details, contrasts, namings)

    def __contains__(self, item: object) -> bool:
        wanted = item.pattern if isinstance(item, MinedConcept) else item
        return isinstance(wanted, str | Pattern) and self._row_of(wanted) is not None

    @cached_property
    def _rows(self) -> dict[Pattern, int]:
        return {pattern: row for row, pattern in enumerate(self.patterns)}

    def _row_of(self, pattern: str | Pattern) -> int | None:
        return self._rows.get(Pattern.parse(pattern) if isinstance(pattern, str) else pattern)

    def get(self, pattern: str | Pattern) -> MinedConcept | None:
        """The concept with this pattern, if it was found."""
        row = self._row_of(pattern)
        return None if row is None else self[row]

    def most_specific(self) -> "Concepts":
        """Those that no other concept of the same list implies: the paper's most important patterns."""
        return self[self.specific_mask()]

    def specific_mask(self) -> np.ndarray:
        kept = np.zeros(len(self), bool)
        for column in self.found_by.T:
            rows = np.flatnonzero(column)
            kept[rows[self.patterns.take(rows).most_specific()]] = True
        return kept

    def ranking(self, count: int = 24, *, sample: Positions | None = None) -> np.ndarray:
        """The rows of the most telling concepts, without near-duplicates. See ``ranking.shortlist``.

        With a ``sample`` to measure overlaps on, no results or examples need be gathered.
        """
        return shortlist(self.patterns, self.merits(), sample or self.sample, count)

    def top(self, count: int = 24) -> "Concepts":
        return self[self.ranking(count)]

    def merits(self) -> np.ndarray:
        """Bits a position that knowing each concept saves, discounted for selectors that show no piece.

        Against another selection, the strength of the difference takes the place of the bits.
        """
        shown = self.patterns.total([one.is_plain and not one.says_absent for one in self.patterns.selectors])
        if self.contrasts is not None:
            strength = -np.log(np.array([contrast.p_value for contrast in self.contrasts]) + 1e-300)
            return strength * (1 - 0.01 * self.patterns.lengths)
        bits = self.counts / self.positions * np.log2(np.maximum(self.lifts, 1))
        return (bits + 1e-9 * self.counts / self.positions) * ((shown + 0.1) / self.patterns.lengths) ** 2

    def evaluate(self, positions: Positions) -> np.ndarray:
        """Truth values as an array (positions, concepts)."""
        return self.patterns.matches(positions).T

    def to_frame(self) -> "pd.DataFrame":
        from tabiya.ccas.concept_files import concept_frame

        return concept_frame(self)

    def save(self, path: PathLike) -> None:
        """Write JSON, CSV or the HTML report, as the suffix says. Only JSON can be read back."""
        from tabiya.ccas.concept_files import save_concepts

        save_concepts(self, path)

    def graph(self, *, seed: int = 0, max_nodes: int | None = None) -> "nx.DiGraph":
        """The laid-out concept graph. See ``graph.concept_graph``."""
        from tabiya.ccas.graph import concept_graph

        return concept_graph(self, seed=seed, max_nodes=max_nodes)


@dataclass(frozen=True)
class Held:
    """Details that are already worked out."""

    details: Details

    def __call__(self) -> Details:
        return self.details
