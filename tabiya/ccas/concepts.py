"""``Concepts``: the set of patterns that the miner returns, how they are ranked, and reading them back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self, cast, overload

import numpy as np

from tabiya.ccas.patterns import Pattern, PatternSet
from tabiya.ccas.relevance import RelevanceList, RelevanceLists
from tabiya.ccas.selectors import Selector
from tabiya.concepts.items import sizes
from tabiya.concepts.measured import Contrast, MeasuredConcept, Naming, figures_of
from tabiya.concepts.protocol import Concept
from tabiya.concepts.sets import KIND, SAME_POSITIONS, VERSION, ConceptSet, Details
from tabiya.datasets.positions import Positions
from tabiya.files import PathLike
from tabiya.schema import from_plain
from tabiya.stored import read_json, reading
from tabiya.views.boards import Diagram

CANDIDATES = 20_000
PAWN_TARGET = 0.1
LIST_LEVELLING = 0.95  # 0 would rank by bits alone, and 1 would tie the best of every list
_THREATS = (".threatens", ".xrays", ".uncovers")
SAME_SELECTORS = 0.6  # share of a pattern's selectors that a better one has too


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
            lists=RelevanceLists(from_plain(lists, list[RelevanceList])),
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


def _telling(selector: Selector) -> float:
    """1 for a selector that shows something, 0 for one that does not, and little for a threat to a pawn."""
    if not selector.is_plain or selector.says_absent:
        return 0
    return PAWN_TARGET if selector.attribute.endswith(_THREATS) and selector.values[0][1:] == "P" else 1


def merits(patterns: PatternSet, supports: np.ndarray, lifts: np.ndarray, found_by: np.ndarray) -> np.ndarray:
    """Bits a position that knowing each pattern saves, discounted for selectors that show nothing.

    Lists of relations differ a hundredfold in the bits that they can save: a fork is rare, and a rook on an
    open file is not. So those are measured mostly against the best of their own list.
    """
    shown = patterns.total(list(map(_telling, patterns.selectors)))
    bits = supports * np.log2(np.maximum(lifts, 1))
    scores = (bits + 1e-9 * supports) * ((shown + 0.1) / patterns.lengths) ** 2
    if not any(selector.relation for selector in patterns.selectors):
        return scores
    best = np.where(found_by, scores[:, None], 0).max(0, initial=1e-12)
    return scores / np.where(found_by, best, np.inf).min(1) ** LIST_LEVELLING


def shortlist(patterns: PatternSet, merits: np.ndarray, sample: Positions, count: int) -> np.ndarray:
    """The rows with the most merit, passing over each that repeats a better one.

    A pattern repeats another if they match mostly the same positions, if one implies the other, or if the
    other holds most of its selectors.
    """
    rows = np.argsort(-merits, kind="stable")[:CANDIDATES]
    candidates = patterns.take(rows)
    bits = candidates.bits(sample)
    counts = sizes(bits)
    alive, chosen = np.ones(len(rows), bool), list[int]()
    while alive.any() and len(chosen) < count:
        best = int(alive.argmax())
        chosen.append(best)
        both = sizes(bits & bits[best])
        shared = (np.isin(candidates.members, candidates.members[best]) & (candidates.members >= 0)).sum(1)
        alive &= both <= SAME_POSITIONS * (counts + counts[best] - both)
        alive &= (shared <= SAME_SELECTORS * candidates.lengths) & (shared < candidates.lengths[best])
    return rows[chosen]


def read_concepts(path: PathLike) -> ConceptSet[Any]:
    """What ``ConceptSet.save`` wrote as JSON. Mined patterns come back as ``Concepts``."""
    data = read_json(path, what="a concept file from 'tabiya mine -o'", versions={KIND: VERSION})
    with reading(path):
        concepts = ConceptSet.from_json(data)
        mined = Concepts.backing(concepts, data["lists"])
        return concepts if mined is None else mined
