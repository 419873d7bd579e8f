"""What a picture and a page both show of a styled graph: names, colours, kinds of edge, and the legend."""

from collections.abc import Hashable, Mapping
from typing import Any

import networkx as nx

MAX_GROUPS = 10  # in the legend
MUTUAL = ("co-occurrence",)  # relations that have no direction, even in a directed graph


def caption(graph: nx.Graph, node: Hashable) -> str:
    attributes = graph.nodes[node]
    return str(attributes.get("caption", attributes.get("label", node)))


def colour(graph: nx.Graph, node: Hashable) -> str:
    channels = graph.nodes[node]["viz"]["color"]
    return "#" + "".join(f"{int(channels[channel]):02x}" for channel in "rgb")


def by_importance(graph: nx.Graph) -> list[Hashable]:
    """The order in which nodes get labels: those with a ``rank`` from 1, then the largest."""

    def key(node: Hashable) -> tuple[float, float]:
        rank = graph.nodes[node].get("rank")
        return rank if isinstance(rank, int) and rank > 0 else len(graph) + 1, -graph.nodes[node]["viz"][
            "size"
        ]

    return sorted(graph, key=key)


def groups(graph: nx.Graph) -> dict[str, str]:
    """The colour of each of the largest groups. A community without a ``group`` is named after its chief."""
    members: dict[Hashable, list[Hashable]] = {}
    for node in by_importance(graph):
        members.setdefault(graph.nodes[node].get("group", graph.nodes[node]["community"]), []).append(node)
    largest = sorted(members, key=lambda group: -len(members[group]))[:MAX_GROUPS]
    chiefs = [nodes[0] for group, nodes in members.items() if group in largest]
    return {
        str(graph.nodes[node].get("group", f"around {caption(graph, node)}")): colour(graph, node)
        for node in chiefs
    }


def has_arrow(graph: nx.Graph, edge: Mapping[str, Any]) -> bool:
    return graph.is_directed() and edge.get("relation") not in MUTUAL


def relations(graph: nx.Graph) -> dict[str, bool]:
    """Whether each ``relation`` among the edges is dashed. Only the first with an arrow is not."""
    names = dict.fromkeys(str(name) for *_, name in graph.edges(data="relation") if name is not None)
    ordered = sorted(names, key=lambda name: name in MUTUAL)[:MAX_GROUPS]
    return {name: number > 0 or name in MUTUAL for number, name in enumerate(ordered)}
