"""One game's way through any graph: a numbered path in pictures and pages, and a timeline in Gephi."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import networkx as nx

from tabiya.views.graph_layout import has_arrow

RELATION = "this game"  # of an edge that only the trace has
COLOUR = "#c62828"


@dataclass(frozen=True)
class TraceStep:
    """A game's arrival at a node. Plies count from the start of move 1, so 1 is after White's first move."""

    node: Hashable
    ply: int
    label: str  # such as "12...b5"
    spells: tuple[tuple[int, int], ...] = ()  # the first and last ply of each stay; by default, `ply` alone


def move_time(ply: float) -> float:
    """A ply on Gephi's timeline: 12.0 is White's 12th move, and 12.5 is Black's."""
    return (ply + 1) / 2


def add_trace(graph: nx.Graph, steps: Sequence[TraceStep], *, title: str, last_ply: int) -> None:
    """Mark a game's way, in place. A node may come again. Steps at nodes that the graph lacks are left out.

    A node on the way gets its first ``step``, from 1, and each edge between two steps the number of the
    second. Such an edge is added if the graph lacks it. On the timeline, both last from then until the
    game's ``last_ply``, and the column ``present`` says when the game is at a node. Other times are removed,
    so that the rest of the graph is always in view.
    """
    steps, end = [step for step in steps if step.node in graph], move_time(last_ply + 1)
    for *_, attributes in (*graph.nodes(data=True), *graph.edges(data=True)):
        for name in ("start", "end", "spells"):
            attributes.pop(name, None)
    spells: dict[Hashable, list[tuple[int, int]]] = {}
    for number, step in enumerate(steps, 1):
        attributes = graph.nodes[step.node]
        if step.node not in spells:
            attributes.update(step=number, reached=step.label, start=move_time(step.ply), end=end)
        attributes.setdefault("viz", {}).setdefault("steps", []).append((number, step.label))
        spells.setdefault(step.node, []).extend(step.spells or [(step.ply, step.ply)])
    for node, plies in spells.items():
        graph.nodes[node]["present"] = [(True, move_time(a), move_time(b + 1)) for a, b in _merged(plies)]
    for number, (before, after) in enumerate(pairwise(steps), 2):
        if before.node != after.node:
            _mark_edge(graph, before.node, after.node, number, move_time(after.ply), end)
    graph.graph["trace"] = title


def _mark_edge(
    graph: nx.Graph, source: Hashable, target: Hashable, step: int, start: float, end: float
) -> None:
    if not graph.has_edge(source, target) and graph.has_edge(target, source):
        back = graph.edges[target, source]
        if not has_arrow(graph, back) and "step" not in back:  # it has no direction, so it can be turned
            graph.add_edge(source, target, **back)
            graph.remove_edge(target, source)
    if not graph.has_edge(source, target):
        graph.add_edge(source, target, relation=RELATION, weight=1.0, start=start, end=end)
    edge = graph.edges[source, target]
    edge.setdefault("step", step)
    colour = dict(zip("rgb", bytes.fromhex(COLOUR[1:]), strict=True))
    edge["viz"] = edge.get("viz", {}) | {"color": colour, "minor": False}


def _merged(spells: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Gephi refuses intervals that overlap."""
    merged: list[tuple[int, int]] = []
    for first, last in sorted(spells):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(merged[-1][1], last)
        else:
            merged.append((first, last))
    return merged


def traced_path(graph: nx.Graph) -> list[tuple[Hashable, str]]:
    """The node and the label of each step of the graph's trace; empty if it has none."""
    steps = {
        number: (node, label)
        for node, viz in graph.nodes(data="viz", default={})
        for number, label in viz.get("steps", ())
    }
    return [steps[number] for number in sorted(steps)]
