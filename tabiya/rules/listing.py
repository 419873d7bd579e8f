"""Named concepts as a table shows them: a clause for both colours makes one row."""

from collections.abc import Sequence
from dataclasses import dataclass

from tabiya.rules.named import NamedConcept


@dataclass(frozen=True)
class ListedConcept:
    id: str  # with Side and Other for the colours, if it stands for both
    description: str
    implies: tuple[str, ...]


def listed_concepts(concepts: Sequence[NamedConcept]) -> list[ListedConcept]:
    """One row for each clause that first defines some of these concepts."""
    by_clause: dict[tuple[str, int], list[NamedConcept]] = {}
    for concept in concepts:
        by_clause.setdefault((concept.definition.source.name, concept.definition.offset), []).append(concept)
    rows = []
    for first, *twins in by_clause.values():
        ids = [first.id, *sorted(first.family.implications[first.id])]
        if twins:
            ids = [id_.replace("(white)", "(Side)").replace("(black)", "(Other)") for id_ in ids]
        rows.append(ListedConcept(ids[0], first.description, tuple(ids[1:])))
    return rows
