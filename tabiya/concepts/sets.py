"""``ConceptSet``: concepts of any kinds, with their evidence and their names."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, overload

import numpy as np

from tabiya.concepts import entries
from tabiya.concepts.cards import MAX_CARDS, Card, write_cards
from tabiya.concepts.evidence import Evidence, Example, Results
from tabiya.concepts.graph import MAX_NODES, Nodes, laid_out, related_concepts
from tabiya.concepts.inputs import PositionsLike, as_positions
from tabiya.concepts.items import Itemsets, unpacked
from tabiya.concepts.kinds import ConceptsLike, as_concept, listed_concepts
from tabiya.concepts.measured import MeasuredConcept, Naming, figures_of
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.concepts.report import concept_frame
from tabiya.concepts.shortlist import CANDIDATES, SHORTLIST, shortlist
from tabiya.concepts.tallies import PositionBlock, draw_sample, for_its_side, gather_evidence
from tabiya.datasets.filters import player_side, scorer
from tabiya.datasets.positions import Positions
from tabiya.datasets.snapshots import positions_from_json, positions_of, positions_to_json
from tabiya.datasets.where import for_player
from tabiya.errors import EmptySelectionError
from tabiya.files import PathLike, write_csv
from tabiya.progress import notice
from tabiya.schema import from_plain, to_plain
from tabiya.stored import envelope, write_json

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

KIND, VERSION = "concepts", 4
SAMPLE = 5_000

C = TypeVar("C", bound=Concept, covariant=True)


@dataclass(frozen=True)
class Details:
    """What costs more to work out than the counts do."""

    evidence: Sequence[Evidence]
    baseline: Evidence
    sample: Positions


class ConceptSet(Sequence[C], Generic[C]):
    """Concepts of any kinds, saved, drawn and graphed together.

    A set holds its concepts as they are, and ``measured`` gives each its figures in some positions. Index it
    with a number, a slice, a mask or row numbers.

    Args:
        concepts: One concept or several, of any kinds. Text is read as a pattern.
        positions: How many positions they were measured on, if they have figures already.
        identity: How pieces were named in those positions: ``"diagram"`` or ``"tracked"``.
        provenance: The input and the settings, for stored files.
        details: The baseline and a sample of those positions.

    Example:
        positions = tabiya.sample_games().positions(move=21)
        concepts = tabiya.ConceptSet(["[bK=g8]", "[wR.file=open]"]).measured(positions)
        print(concepts.to_frame()[["pattern", "support", "score"]])
    """

    positions: int  # how many they were measured on; 0 if they were not
    identity: str | None  # of those positions
    provenance: Mapping[str, Any]  # the input and the settings
    lists: Sequence[Any]  # the relevance lists that found them

    def __init__(
        self,
        concepts: Iterable[C] | ConceptsLike,
        *,
        positions: int = 0,
        identity: str | None = None,
        provenance: Mapping[str, Any] | None = None,
        details: Details | None = None,
    ) -> None:
        self._concepts: list[Any] = listed_concepts(concepts)
        self.lists = ()
        self.positions, self.identity, self.provenance = positions, identity, provenance or {}
        self._given_details = details

    @cached_property
    def _details(self) -> Details:
        return self._given_details or Details((), Evidence(Results()), positions_of([]))

    @staticmethod
    def holding(concepts: ConceptsLike) -> "ConceptSet[Any]":
        """One concept or several as a set, with their figures. A set is returned as it is."""
        return concepts if isinstance(concepts, ConceptSet) else ConceptSet(concepts)

    def _like(self, concepts: Iterable[Any]) -> "ConceptSet[Any]":
        return ConceptSet(
            concepts,
            positions=self.positions,
            identity=self.identity,
            provenance=self.provenance,
            details=self._details,
        )

    def __len__(self) -> int:
        return len(self._concepts)

    def __iter__(self) -> Iterator[C]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        measured = f" from {self.positions:,} positions" if self.positions else ""
        return f"<{type(self).__name__}: {len(self):,}{measured}>"

    @overload
    def __getitem__(self, index: int) -> C: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | np.ndarray) -> Self: ...
    def __getitem__(self, index: int | slice | Sequence[int] | np.ndarray) -> Any:
        if isinstance(index, int | np.integer):
            return self._concepts[index]
        return self._like(self._concepts[row] for row in np.arange(len(self))[index])

    def __add__(self, others: Iterable[Concept]) -> "ConceptSet[Concept]":
        """These and the others, each with the figures that it has."""
        return self._like([*self, *others])

    def __radd__(self, others: list[Concept]) -> list[Concept]:
        return [*others, *self]

    @property
    def baseline(self) -> Evidence:
        """Results over the whole selection."""
        return self._details.baseline

    @property
    def sample(self) -> Positions:
        """Up to 5,000 of the positions, on which overlaps between concepts are measured."""
        return self._details.sample

    @property
    def is_named(self) -> bool:
        """Whether names have been given, as by ``name_concepts``."""
        return any(self.given_names())

    def given_names(self) -> Sequence[Naming | None]:
        """For each concept, the name that it was given, if any."""
        return [measured.naming if measured else None for measured in map(figures_of, self)]

    def measured(self, positions: PositionsLike) -> "ConceptSet[MeasuredConcept]":
        """Each concept with its count, results, next moves and examples in these positions. Names stay.

        Games give every position.
        """
        positions = as_positions(positions)
        if not len(positions):
            raise EmptySelectionError("there is no position to work on.")
        block, whose = PositionBlock(positions), player_side(positions.origin)
        bare = [for_player(as_concept(concept), whose) for concept in self]
        looks_ahead = any(with_defaults(concept).looks_ahead() for concept in bare)
        counts, evidence, baseline = gather_evidence(
            Itemsets.each_alone(bare), block, looks_ahead=looks_ahead
        )
        sample = draw_sample(block, SAMPLE)
        concepts = [
            MeasuredConcept(
                concept=concept,
                count=count,
                support=count / len(positions),
                lift=_lift(concept, sample),
                lists=(),
                evidence=for_its_side(concept, found, block.positions),
                naming=naming,
            )
            for naming, concept, count, found in zip(
                self.given_names(), bare, counts.tolist(), evidence, strict=True
            )
        ]
        return ConceptSet(
            concepts,
            positions=len(positions),
            identity=positions.identity,
            provenance=positions.origin,
            details=Details((), baseline, sample),
        )

    def named(self, namings: Sequence[Naming | None]) -> Self:
        """The same concepts under these names, one for each. Only a measured concept takes one."""
        pairs = zip(self, map(figures_of, self), namings, strict=True)
        renamed: Any = self._like(
            replace(measured, naming=naming) if measured else concept for concept, measured, naming in pairs
        )
        return renamed

    def bare(self) -> list[Concept]:
        """The concepts without their figures and names."""
        return list(map(as_concept, self))

    def itemsets(self) -> Itemsets:
        """The concepts in the form that gives their bitsets."""
        return Itemsets.each_alone(self.bare())

    def evaluate(self, positions: PositionsLike) -> np.ndarray:
        """Truth values as an array (positions, concepts). Games give every position."""
        return self.itemsets().matches(as_positions(positions)).T

    def implications(self) -> np.ndarray:
        """``[i, j]`` is whether concept i is sure to imply concept j."""
        concepts = list(map(with_defaults, self.bare()))
        table = [[concept.implies(other.bare()) for other in concepts] for concept in concepts]
        return np.array(table, bool).reshape(len(self), len(self))

    def specific_mask(self) -> np.ndarray:
        """Which concepts no other one implies."""
        return self.implications().sum(0) == 1

    def most_specific(self) -> Self:
        """Those of ``specific_mask``."""
        return self[self.specific_mask()]

    def merits(self) -> np.ndarray:
        """The number by which each is ranked, the highest first.

        A mined concept keeps the one that it was mined with. Any other follows those, by the bits a position
        that its parts save together, and then by its support.
        """
        return np.array([_merit(measured) if measured else 0.0 for measured in map(figures_of, self)])

    def by_merit(self) -> np.ndarray:
        """All the rows, the best first."""
        return np.argsort(-self.merits(), kind="stable")

    def ranking(self, count: int = SHORTLIST, *, sample: Positions | None = None) -> np.ndarray:
        """The rows of the concepts that are shown first: the best, less those that repeat a better one.

        Overlaps are measured on ``sample``, or else on the set's own.
        """
        rows, sample = self.by_merit()[:CANDIDATES], sample or self.sample
        return (
            rows[shortlist(self.itemsets().take(rows).bits(sample), count)] if len(sample) else rows[:count]
        )

    def top(self, count: int = SHORTLIST) -> Self:
        """Those of ``ranking``. Concepts that were never measured cannot be ranked, and are all kept."""
        return self[self.ranking(count)] if self.positions else self

    def shown_order(self, count: int) -> list[int]:
        """The first ``count`` rows of a page: the ``ranking``, and when that runs out, those passed over."""
        ranked = [*self.ranking(), *self.ranking(count)] if self.positions else []
        return list(dict.fromkeys(map(int, [*ranked, *self.by_merit()[:count]])))[:count]

    def to_frame(self) -> "pd.DataFrame":
        """One row a concept, with its figures."""
        return concept_frame(list(self), self.baseline, named=self.is_named, provenance=self.provenance)

    def to_json(self) -> dict[str, Any]:
        """What ``save`` writes as JSON."""
        examples: dict[Example, int] = {}
        definitions: dict[str, int] = {}
        needs_moves = any(with_defaults(concept).needs_moves() for concept in self.bare())
        return {
            **envelope(KIND, VERSION, self.provenance),
            "identity": self.identity,
            "positions": self.positions,
            "joined": self._is_joined(),
            "baseline": entries.evidence_to_json(self.baseline),
            "lists": to_plain(list(self.lists)),
            "concepts": [entries.stored_entry(concept, examples, definitions) for concept in self],
            "definitions": list(definitions),
            "examples": to_plain(list(examples)),
            "sample": positions_to_json(self.sample, moves=needs_moves),
        }

    def _is_joined(self) -> bool:
        """Whether some of the concepts were measured on other positions than the set's."""
        return any(
            measured.games > self.baseline.results.total
            or not math.isclose(measured.support * self.positions, measured.count)
            for measured in filter(None, map(figures_of, self))
        )

    @staticmethod
    def from_json(data: Mapping[str, Any]) -> "ConceptSet[Concept]":
        """What ``to_json`` gave, in any version. Raises ``ValueError`` or the like if it is damaged."""
        file = from_plain(data, entries.ConceptFile)
        concepts, baseline = file.read(data["concepts"])
        sample = positions_from_json(data["sample"], file.identity or "diagram")
        return ConceptSet(
            concepts,
            positions=file.positions,
            identity=file.identity,
            provenance=file.made,
            details=Details((), baseline, sample),
        )

    def save(self, path: PathLike) -> None:
        """Write JSON, CSV or the HTML report, as the suffix says. Only JSON can be read back."""
        suffix = Path(path).suffix.lower()
        if suffix == ".csv":
            write_csv(path, self.to_frame())
        elif suffix in (".html", ".htm"):
            write_cards(path, self._cards(), concepts=self)
        else:
            write_json(path, self.to_json())

    def _cards(self) -> list[Card]:
        first = len(self.ranking()) if self.positions else len(self)
        rows = self.shown_order(MAX_CARDS)
        shown = zip(self[rows], self.specific_mask()[rows].tolist(), strict=True)
        return [
            Card(concept, ranked=order < first, specific=specific)
            for order, (concept, specific) in enumerate(shown)
        ]

    def graph_nodes(self, max_nodes: int | None = None) -> Nodes:
        """The first ``max_nodes`` concepts, and how they bear on each other."""
        kept, most = self, max_nodes or MAX_NODES
        if len(self) > most:
            notice(f"The graph has the first {most:,} of {len(self):,} concepts; `max_nodes` sets that.")
            kept = self[np.sort(self.by_merit()[:most])]
        bits = kept.itemsets().bits(kept.sample) if len(kept.sample) else np.zeros((len(kept), 0), np.int64)
        return Nodes(
            concepts=list(kept),
            ranking=kept.ranking().tolist(),
            implications=kept.implications(),
            matches=unpacked(bits, len(kept.sample)),
            sample=kept.sample,
            scorer=scorer(self.provenance),
        )

    def graph(self, *, seed: int = 0, max_nodes: int | None = None) -> "nx.DiGraph":
        """A node for each concept, laid out, with its community, size and colour.

        A ``specialisation`` edge runs from a concept to one that implies it, with none between them. A
        ``co-occurrence`` edge joins concepts that share no topic, yet tend to hold together.
        """
        return laid_out(related_concepts(self.graph_nodes(max_nodes)), seed=seed)


def _merit(measured: MeasuredConcept) -> float:
    if measured.merit is not None:
        return measured.merit
    bits = measured.support * (math.log2(max(measured.lift, 1)) + 1e-9)
    return bits / (1 + bits)


def _lift(concept: Concept, sample: Positions) -> float:
    parts = with_defaults(concept).parts()
    if len(parts) < 2:
        return 1.0
    whole, *shares = Itemsets.each_alone([concept, *parts]).matches(sample).mean(1).tolist()
    return float(whole / np.prod(shares)) if whole else 0.0
