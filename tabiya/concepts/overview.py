"""The overview of a concept graph: a few dozen nodes that hang together, and the edges worth drawing."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from typing import Any

import networkx as nx

from tabiya.concepts.graph import LEADS_TO
from tabiya.concepts.protocol import Concept, with_defaults

# How many of each kind to show, in proportion. Any other kind has 2.
PORTIONS = {"structure": 3.0, "plan": 4.0, "set-up": 1.0, "typical combination": 1.0, "pattern": 2.5}
WANTED_SHARE = 2 / 3  # of the places, that the `wanted` nodes may take whether or not they are joined
NEW_KIND = 2.0  # how much better a node is, if it is joined to a kind that is not yet shown
EDGES_A_NODE = 1.35
OVERLAP, OVERLAP_WEIGHT = "overlap", 0.1


def join_by_parts(graph: nx.DiGraph, concepts: Sequence[Concept]) -> None:
    """Join the graph's components by concepts that share a part. Earlier ``concepts`` are preferred."""
    parts = [{part.id: part for part in with_defaults(concept).parts()} for concept in concepts]
    components = nx.utils.UnionFind()
    for ends in graph.edges:
        components.union(*ends)
    for first, second in sorted(combinations(range(len(concepts)), 2), key=sum):
        ends, shared = (concepts[first].id, concepts[second].id), sorted(parts[first].keys() & parts[second])
        if shared and components[ends[0]] != components[ends[1]]:
            components.union(*ends)
            words = f"both have {parts[first][shared[0]].name}"
            graph.add_edge(*ends, relation=OVERLAP, weight=OVERLAP_WEIGHT, description=words)


def overview_nodes(
    graph: nx.DiGraph,
    ranks: Mapping[str, int],
    count: int,
    *,
    required: Collection[str] = (),
    wanted: Collection[str] = (),
) -> list[str]:
    """Up to ``count`` of the nodes in ``ranks``, each joined to an earlier one wherever that is possible.

    The ``required`` come first, and then the ``wanted``. Kinds take turns, and each gives the node that is
    best joined and has the best rank. A node with a ``setting`` comes only after that node. One that is
    joined to nothing is shown only to fill half of the places.
    """
    links: dict[str, dict[str, float]] = {node: {} for node in ranks}
    for a, b, edge in graph.subgraph(ranks).edges(data=True):
        links[a][b] = links[b][a] = max(_worth(edge), links[a].get(b, 0))
    kinds, settings = dict(graph.nodes(data="kind")), dict(graph.nodes(data="setting"))
    sizes = {
        node: len(part) for part in nx.weakly_connected_components(graph.subgraph(ranks)) for node in part
    }
    chosen = [node for node in required if node in ranks][:count]
    while len(chosen) < min(count, len(ranks)):
        components = nx.weakly_connected_components(graph.subgraph(chosen))
        part_of = {node: number for number, nodes in enumerate(components) for node in nodes}
        free = [node for node in ranks if node not in part_of and settings[node] in (None, *part_of)]
        joins = {node: {part_of[other] for other in links[node] if other in part_of} for node in free}
        candidates = (
            [node for node in free if node in wanted and len(chosen) < WANTED_SHARE * count]
            or [node for node in free if len(joins[node]) > 1]
            or [node for node in free if joins[node]]
            or _of_the_largest(free, sizes)
        )
        is_last_place = len(chosen) + 1 == count  # so a new component would stay a single node
        is_lone = not any(
            joins[node] or node in wanted or (links[node] and not is_last_place) for node in candidates
        )
        if not candidates or (is_lone and 2 * len(chosen) >= count):
            break
        shown, crowds = Counter(kinds[node] for node in chosen), Counter(settings[node] for node in chosen)
        merits = {}
        for node in candidates:
            turn = (shown[kinds[node]] + 0.5) / PORTIONS.get(kinds[node], 2.0)
            joined = sorted(worth for other, worth in links[node].items() if other in part_of)[-2:]
            crowd = crowds[settings[node]] if settings[node] else 0
            reach = sum(joined) + 0.01 * (1 + sum(links[node].values()) ** 0.5)
            merit = reach / ((ranks[node] + 3) * (1 + crowd))
            opens_a_kind = any(not shown[kinds[other]] for other in links[node])
            merits[node] = -turn, node in wanted, merit * (NEW_KIND if opens_a_kind else 1)
        chosen.append(max(candidates, key=merits.__getitem__))
    return chosen


def _of_the_largest(nodes: list[str], sizes: Mapping[str, int]) -> list[str]:
    """Those that lie in the largest component, by ``sizes``."""
    largest = max(map(sizes.__getitem__, nodes), default=0)
    return [node for node in nodes if sizes[node] == largest]


def _worth(edge: Mapping[str, Any]) -> float:
    """Any lead is worth more than any other edge."""
    return 0.3 + edge["weight"] ** 0.5 if edge["relation"] == LEADS_TO else 0.25 * min(edge["weight"], 1)


def mark_minor_edges(graph: nx.DiGraph) -> None:
    """Mark as ``minor`` all but a few edges for each node. Those that remain join all that was joined.

    A trace stays, and so does the edge from a setting to what belongs to it.
    """

    def is_needed(source: str, target: str) -> bool:
        return "step" in graph.edges[source, target] or graph.nodes[target].get("setting") == source

    edges = sorted(graph.edges, key=lambda ends: (not is_needed(*ends), -_worth(graph.edges[ends])))
    parts, kept = nx.utils.UnionFind(), set()
    for source, target in edges:
        if is_needed(source, target) or parts[source] != parts[target]:
            parts.union(source, target)
            kept.add((source, target))
    for source, target in edges:
        if len(kept) < EDGES_A_NODE * len(graph) and (target, source) not in kept:
            kept.add((source, target))
    for source, target, edge in graph.edges(data=True):
        edge["viz"] = edge.get("viz", {}) | {"minor": (source, target) not in kept}
