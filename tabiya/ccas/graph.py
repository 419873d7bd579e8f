"""The concept graph: which concepts refine each other, and which go together."""

import math
from typing import Any

import networkx as nx
import numpy as np

from tabiya.ccas.concepts import Concepts, MinedConcept
from tabiya.progress import notice
from tabiya.views.graphs import style_graph

MAX_NODES = 2_000  # the layout compares every pair of nodes at each step
PARTNERS = 3  # co-occurrence edges chosen by each concept
MIN_CORRELATION = 0.1
MIN_Z = 4.0  # there are very many pairs, so a correlation must be well beyond chance


def concept_graph(concepts: Concepts, *, seed: int = 0, max_nodes: int | None = None) -> nx.DiGraph:
    """A node for each concept, with community, position, size and colour.

    A ``specialisation`` edge runs from a pattern to one that implies it, with none between them. A
    ``co-occurrence`` edge joins patterns that share no attribute, yet tend to hold together.
    """
    graph = plain_graph(concepts, max_nodes=max_nodes)[0]
    lay_out(graph, seed=seed)
    return graph


def plain_graph(concepts: Concepts, *, max_nodes: int | None = None) -> tuple[nx.DiGraph, Concepts]:
    """The graph before it is laid out, and the concepts that are in it."""
    most = max_nodes or MAX_NODES
    if len(concepts) > most:
        notice(
            f"The graph has the {most:,} most telling of {len(concepts):,} concepts; --max-nodes sets that."
        )
        concepts = concepts[np.sort(np.argsort(-concepts.merits(), kind="stable")[:most])]
    graph = nx.DiGraph()
    ranks = {row: rank for rank, row in enumerate(concepts.ranking().tolist(), 1)}
    for row, concept in enumerate(concepts):
        graph.add_node(concept.id, **_columns(concept), rank=ranks.get(row, 0))
    ids = list(graph)
    for general, specific in _specialisations(concepts):
        kept = (int(concepts.counts[specific]) + 1) / (int(concepts.counts[general]) + 1)
        graph.add_edge(ids[general], ids[specific], relation="specialisation", weight=round(kept, 4))
    for first, second, correlation in _co_occurrences(concepts):
        graph.add_edge(ids[first], ids[second], relation="co-occurrence", weight=round(correlation, 4))
    return graph, concepts


def lay_out(graph: nx.DiGraph, *, seed: int = 0) -> None:
    sizes = {node: math.sqrt(support) for node, support in graph.nodes(data="support", default=0.1)}
    style_graph(graph, sizes, seed=seed)


def _columns(concept: MinedConcept) -> dict[str, Any]:
    low, high = concept.interval or (None, None)
    columns = {
        "label": concept.name,
        "kind": "pattern",
        "pattern": str(concept.pattern),
        "known_as": "; ".join(concept.known_as) or None,
        "description": concept.pattern.describe(),
        "selectors": len(concept.pattern),
        "absent": sum(selector.says_absent for selector in concept.pattern.selectors),
        "count": concept.count,
        "games": concept.games,
        "support": concept.support,
        "lift": concept.lift,
        "score": concept.score,
        "score_low": low,
        "score_high": high,
        "expected_score": concept.evidence.expected_score,
        "lists": " ".join(str(number + 1) for number in concept.lists),
        "odds_ratio": concept.contrast and concept.contrast.odds_ratio,
    }
    return {name: value for name, value in columns.items() if value is not None}


def _specialisations(concepts: Concepts) -> list[list[int]]:
    implies = concepts.patterns.implications()
    np.fill_diagonal(implies, False)
    steps = implies.astype(np.float32)
    return np.argwhere((implies & (steps @ steps == 0)).T).tolist()


def _co_occurrences(concepts: Concepts) -> list[tuple[int, int, float]]:
    matches = concepts.patterns.matches(concepts.sample).astype(np.float32)
    shares = matches.mean(1, dtype=float)
    spread = np.sqrt(np.maximum(shares * (1 - shares), 1e-12))
    correlations = (matches @ matches.T / matches.shape[1] - np.outer(shares, shares)) / np.outer(
        spread, spread
    )
    attributes = concepts.patterns.attribute_table()
    correlations[attributes @ attributes.T > 0] = 0
    least = max(MIN_CORRELATION, MIN_Z / math.sqrt(concepts.sample.game_count))
    pairs = {
        (min(row, other), max(row, other))
        for row, others in enumerate(np.argsort(-correlations, axis=1, kind="stable")[:, :PARTNERS].tolist())
        for other in others
        if correlations[row, other] >= least
    }
    return [(first, second, float(correlations[first, second])) for first, second in sorted(pairs)]
