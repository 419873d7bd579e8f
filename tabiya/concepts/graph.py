"""The concept graph: which concepts refine each other, and which go together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from tabiya.concepts.evidence import WHITE
from tabiya.concepts.measured import figures_of
from tabiya.concepts.protocol import Concept, evaluate_all, with_defaults
from tabiya.datasets.positions import Positions

if TYPE_CHECKING:
    import networkx as nx

MAX_NODES = 2_000  # the layout compares every pair of nodes at each step
PARTNERS = 3  # co-occurrence edges chosen by each concept
MIN_CORRELATION = 0.1
MIN_Z = 4.0  # there are very many pairs, so a correlation must be well beyond chance
LEADS_TO, SPECIALISATION, CO_OCCURRENCE = "leads to", "specialisation", "co-occurrence"
LEGEND = "A specialisation runs from a concept to a special case of it."
MEASURED_LEGEND = f"{LEGEND} Co-occurrence joins concepts that tend to hold together."
UNMEASURED_SHARE = 0.1  # for the size of a node


@dataclass(frozen=True, eq=False)
class Nodes:
    """The concepts of a graph, and how they bear on each other."""

    concepts: list[Concept]
    ranking: list[int]  # the rows of the most telling
    implications: np.ndarray  # [i, j] is whether concept i implies concept j
    matches: np.ndarray  # (concepts, positions of the sample)
    sample: Positions
    scorer: str = WHITE  # who White is, where a player's games were turned


def related_concepts(
    nodes: Nodes | None, *, landmarks: Sequence[Concept] = (), positions: Positions | None = None
) -> "nx.DiGraph":
    """The graph, not yet laid out, with a diagram in each node's ``viz``.

    ``landmarks`` are joined by implication alone. They are measured on ``positions``, or the nodes' sample.
    """
    import networkx as nx  # it is slow to import, and every search imports this module

    graph = nx.DiGraph(name="The concept graph", legend=MEASURED_LEGEND if nodes else LEGEND)
    if nodes is not None:
        _add_nodes(graph, nodes)
        positions = positions or nodes.sample
    landmarks = [concept for concept in landmarks if concept.id not in graph]
    for concept in landmarks:
        graph.add_node(concept.id, **_words(concept))
    if positions:
        _measure(graph, landmarks, positions)
    _add_generalisations(graph, landmarks, nodes.concepts if nodes else [])
    return graph


def _measure(graph: "nx.DiGraph", concepts: Sequence[Concept], positions: Positions) -> None:
    """Give each its support and an example. Bare positions say nothing of a concept that needs moves."""
    if positions.games.is_diagram.all():
        concepts = [concept for concept in concepts if not with_defaults(concept).needs_moves()]
    for concept, values in zip(concepts, evaluate_all(concepts, positions), strict=True):
        attributes, rows = graph.nodes[concept.id], np.flatnonzero(values > 0)
        attributes["support"] = len(rows) / len(positions)
        if len(rows):
            attributes["viz"]["diagram"] = with_defaults(concept).illustrate(positions[rows[:1]]).to_json()


def laid_out(graph: "nx.DiGraph", *, seed: int = 0) -> "nx.DiGraph":
    """The same graph, now with positions and communities. The commoner a concept, the larger its disc."""
    from tabiya.views.graph_layout import style_graph

    shares = {
        node: columns.get("support", columns.get("arises", UNMEASURED_SHARE))
        for node, columns in graph.nodes(data=True)
    }
    style_graph(graph, {node: math.sqrt(share) for node, share in shares.items()}, seed=seed)
    graph.graph["legend"] += " The larger a disc, the commoner the concept."
    return graph


def join_landmarks(graph: "nx.DiGraph", nodes: Nodes, landmarks: Sequence[Concept]) -> None:
    """Add co-occurrence edges between the graph's landmarks and the concepts that they hold with."""
    own = {concept.id for concept in nodes.concepts}
    present = [concept for concept in landmarks if concept.id in graph and concept.id not in own]
    concepts = [*nodes.concepts, *present]
    joined = Nodes(
        concepts=concepts,
        ranking=[],
        implications=np.array([[graph.has_edge(b.id, a.id) for b in concepts] for a in concepts], bool),
        matches=np.vstack([nodes.matches, *(holds > 0 for holds in evaluate_all(present, nodes.sample))]),
        sample=nodes.sample,
    )
    for first, second, correlation in _co_occurrences(joined, landmarks=len(present)):
        ends = concepts[first].id, concepts[second].id
        if second >= len(nodes.concepts) and ends[0] in graph and not graph.has_edge(*ends):
            graph.add_edge(*ends, relation=CO_OCCURRENCE, weight=round(correlation, 4))


def _add_nodes(graph: "nx.DiGraph", nodes: Nodes) -> None:
    ranks = {row: rank for rank, row in enumerate(nodes.ranking, 1)}
    for row, concept in enumerate(nodes.concepts):
        graph.add_node(
            concept.id, **_words(concept), **_figures(concept, nodes.scorer), rank=ranks.get(row, 0)
        )
    ids = [concept.id for concept in nodes.concepts]
    for general, specific in _specialisations(nodes.implications):
        few, many = (graph.nodes[ids[row]].get("count", 0) for row in (specific, general))
        weight = max(round(min((few + 1) / (many + 1), 1), 4), 0.0001)
        graph.add_edge(ids[general], ids[specific], relation=SPECIALISATION, weight=weight)
    for first, second, correlation in _co_occurrences(nodes):
        graph.add_edge(ids[first], ids[second], relation=CO_OCCURRENCE, weight=round(correlation, 4))


def _add_generalisations(
    graph: "nx.DiGraph", landmarks: Sequence[Concept], others: Sequence[Concept]
) -> None:
    """Edges to the landmarks: from each other, and from the most general of the others that imply them."""
    full = list(map(with_defaults, landmarks))
    links = [(concept.id, general) for concept in full for general in concept.generalisations()]
    implications = np.array([[concept.implies(other) for other in landmarks] for concept in full], bool)
    if landmarks:
        links += [
            (full[specific].id, full[general].id) for general, specific in _specialisations(implications)
        ]
    implied = {concept.id: set(with_defaults(concept).generalisations()) for concept in others}
    for concept_id, generals in implied.items():
        edges = graph.in_edges(concept_id, "relation")
        inherited = [implied[parent] for parent, _, relation in edges if relation == SPECIALISATION]
        links += [(concept_id, general) for general in sorted(generals.difference(*inherited))]
    for specific, general in links:
        if general in graph and not graph.has_edge(general, specific):
            graph.add_edge(general, specific, relation=SPECIALISATION, weight=1.0)


def _words(concept: Concept) -> dict[str, Any]:
    full = with_defaults(concept)
    return {
        "label": full.name,
        "kind": str(full.to_json().get("kind", "")),
        "pattern": full.notation(),
        "description": full.describe(),
        "viz": {"diagram": full.diagram().to_json()},
    }


def _figures(concept: Concept, scorer: str) -> dict[str, Any]:
    measured = figures_of(concept)
    if measured is None:
        return {}
    low, high = measured.interval or (None, None)
    side = scorer if measured.score_for == WHITE else measured.score_for
    columns = {
        "known_as": "; ".join(measured.known_as) or None,
        "selectors": measured.size(),
        "absent": measured.absences(),
        "count": measured.count,
        "games": measured.games,
        "support": measured.support,
        "lift": measured.lift,
        "score": measured.score,
        "score_for": None if measured.score is None else side,
        "score_low": low,
        "score_high": high,
        "expected_score": measured.evidence.expected_score,
        "lists": " ".join(str(number + 1) for number in measured.lists),
        "odds_ratio": measured.contrast and measured.contrast.odds_ratio,
    }
    return {name: value for name, value in columns.items() if value is not None}


def _specialisations(implications: np.ndarray) -> list[list[int]]:
    """Pairs of rows, the general one first, with no concept between them."""
    strict = implications & ~np.eye(len(implications), dtype=bool)
    steps = strict.astype(np.float32)
    return np.argwhere((strict & (steps @ steps == 0)).T).tolist()


def _share_a_topic(concepts: Sequence[Concept]) -> np.ndarray:
    topics = [{concept.id, *with_defaults(concept).topics()} for concept in concepts]
    columns = {topic: column for column, topic in enumerate(set[str]().union(*topics))}
    table = np.zeros((len(concepts), len(columns)), np.float32)
    for row, spoken_of in zip(table, topics, strict=True):
        row[[columns[topic] for topic in spoken_of]] = 1
    return table @ table.T > 0


def _co_occurrences(nodes: Nodes, landmarks: int = 0) -> list[tuple[int, int, float]]:
    """Pairs of rows, with their correlation. The last ``landmarks`` rows may share a topic with others."""
    if not nodes.matches.size:
        return []
    matches = nodes.matches.astype(np.float32)
    shares = matches.mean(1, dtype=float)
    spread = np.sqrt(np.maximum(shares * (1 - shares), 1e-12))
    covariances = matches @ matches.T / matches.shape[1] - np.outer(shares, shares)
    correlations = covariances / np.outer(spread, spread)
    own = slice(len(nodes.concepts) - landmarks)
    correlations[own, own][_share_a_topic(nodes.concepts[own])] = 0
    correlations[nodes.implications | nodes.implications.T] = 0
    least = max(MIN_CORRELATION, MIN_Z / math.sqrt(nodes.sample.game_count))
    partners = np.argsort(-correlations, axis=1, kind="stable")[:, :PARTNERS].tolist()
    pairs = {
        (min(row, other), max(row, other))
        for row, others in enumerate(partners)
        for other in others
        if correlations[row, other] >= least
    }
    return [(first, second, float(correlations[first, second])) for first, second in sorted(pairs)]
