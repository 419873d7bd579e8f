"""``Concepts``: the pattern-backed ``ConceptSet`` that a run of the miner returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self, cast, overload

import numpy as np

from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.patterns import Pattern
from tabiya.ccas.ranking import merits, shortlist
from tabiya.ccas.relevance import RelevanceList, RelevanceLists
from tabiya.ccas.selectors import Selector
from tabiya.concepts.measured import Contrast, MeasuredConcept, Naming, figures_of
from tabiya.concepts.protocol import Concept
from tabiya.concepts.sets import ConceptSet, Details
from tabiya.datasets.positions import Positions
from tabiya.views.boards import Diagram


@dataclass(frozen=True, repr=False)
class MinedConcept(MeasuredConcept):
    """A frequent pattern with its figures."""

    @property
    def pattern(self) -> Pattern:
        """The pattern itself."""
        return cast(Pattern, self.concept)

    @property
    def selectors(self) -> tuple[Selector, ...]:
        """The pattern's."""
        return self.pattern.selectors

    def mirrored(self) -> Pattern:
        return self.pattern.mirrored()

    def diagram(self) -> Diagram:
        """The pattern; on its first example if it has relations."""
        return super().diagram() if self.pattern.has_relations else self.pattern.diagram()


@dataclass(frozen=True)
class Held:
    """Details that are already worked out."""

    details: Details

    def __call__(self) -> Details:
        return self.details


@dataclass(frozen=True, eq=False, repr=False)
class Concepts(ConceptSet[MinedConcept]):
    """Mined patterns, commonest first, held as arrays so that 100,000 cost little.

    For positions held in memory, results, next moves and examples are gathered when first asked for.
    """

    patterns: PatternSet
    counts: np.ndarray
    lifts: np.ndarray
    found_by: np.ndarray  # (concepts, lists) bool
    positions: int
    lists: RelevanceLists
    identity: str
    provenance: Mapping[str, Any]
    load_details: Callable[[], Details]
    contrasts: Sequence[Contrast] | None = None
    namings: Sequence[Naming | None] | None = None  # see `name_concepts`

    @classmethod
    def backing(cls, concepts: ConceptSet[Concept], lists: Sequence[Mapping[str, Any]]) -> "Concepts | None":
        """A set that was read from a file, in this form; None unless it holds measured patterns alone."""
        figures = list(filter(None, map(figures_of, concepts)))
        patterns = [measured.concept for measured in figures if isinstance(measured.concept, Pattern)]
        if len(patterns) < len(concepts) or not concepts.positions or not concepts.identity:
            return None
        found_by = np.zeros((len(figures), max(len(lists), 1)), bool)
        for row, measured in zip(found_by, figures, strict=True):
            row[list(measured.lists) or 0] = True
        details = Details([measured.evidence for measured in figures], concepts.baseline, concepts.sample)
        contrasts = [measured.contrast for measured in figures if measured.contrast]
        is_contrasted = "against" in concepts.provenance and len(contrasts) == len(figures)
        return cls(
            patterns=PatternSet.of(patterns),
            counts=np.array([measured.count for measured in figures], np.int64),
            lifts=np.array([measured.lift for measured in figures], float),
            found_by=found_by,
            positions=concepts.positions,
            lists=RelevanceLists(RelevanceList(**entry) for entry in lists),
            identity=concepts.identity,
            provenance=concepts.provenance,
            load_details=Held(details),
            contrasts=contrasts if is_contrasted else None,
            namings=[measured.naming for measured in figures] if concepts.is_named else None,
        )

    @cached_property
    def _details(self) -> Details:
        return self.load_details()

    def __len__(self) -> int:
        return len(self.counts)

    def __reduce__(self) -> tuple[Any, ...]:
        held = replace(self, load_details=Held(self._details))
        return Concepts, tuple(getattr(held, field.name) for field in fields(held))

    @overload
    def __getitem__(self, index: int) -> MinedConcept: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | np.ndarray) -> Self: ...
    def __getitem__(self, index: int | slice | Sequence[int] | np.ndarray) -> Any:
        if isinstance(index, int | np.integer):
            count = int(self.counts[index])
            return MinedConcept(
                concept=self.patterns.pattern(index),
                count=count,
                support=count / self.positions,
                lift=float(self.lifts[index]),
                lists=tuple(np.flatnonzero(self.found_by[index]).tolist()),
                evidence=self._details.evidence[index],
                contrast=self.contrasts[index] if self.contrasts else None,
                naming=self.namings[index] if self.namings else None,
            )
        rows = np.arange(len(self))[index]
        return replace(
            self,
            patterns=self.patterns.take(rows),
            counts=self.counts[rows],
            lifts=self.lifts[rows],
            found_by=self.found_by[rows],
            load_details=lambda: replace(
                self._details, evidence=[self._details.evidence[row] for row in rows]
            ),
            contrasts=None if self.contrasts is None else [self.contrasts[row] for row in rows],
            namings=None if self.namings is None else [self.namings[row] for row in rows],
        )

    def __contains__(self, item: object) -> bool:
        wanted = getattr(item, "pattern", item)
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

    @property
    def is_named(self) -> bool:
        return bool(self.namings)

    def given_names(self) -> Sequence[Naming | None]:
        return self.namings or [None] * len(self)

    def named(self, namings: Sequence[Naming | None]) -> Self:
        return replace(self, namings=list(namings))

    def bare(self) -> list[Concept]:
        return list(self.patterns)

    def itemsets(self) -> PatternSet:
        return self.patterns

    def implications(self) -> np.ndarray:
        return self.patterns.implications()

    def specific_mask(self) -> np.ndarray:
        """Which patterns no other of the same list implies: the most important ones, for Heeffer."""
        kept = np.zeros(len(self), bool)
        for column in self.found_by.T:
            rows = np.flatnonzero(column)
            kept[rows[self.patterns.take(rows).most_specific()]] = True
        return kept

    def merits(self) -> np.ndarray:
        """Bits a position that knowing each concept saves, discounted for selectors that show nothing.

        Against another selection, the strength of the difference takes the place of the bits.
        """
        if self.contrasts is not None:
            strength = -np.log(np.array([contrast.p_value for contrast in self.contrasts]) + 1e-300)
            return strength * (1 - 0.01 * self.patterns.lengths)
        return merits(self.patterns, self.counts / self.positions, self.lifts, self.found_by)

    def ranking(self, count: int = 24, *, sample: Positions | None = None) -> np.ndarray:
        """The rows of the most telling concepts, without near-duplicates.

        With a ``sample`` to measure overlaps on, no results or examples need be gathered.
        """
        return shortlist(self.patterns, self.merits(), sample or self.sample, count)
