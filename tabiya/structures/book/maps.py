"""The map of structures, for Gephi and for the book's page, with what networks know of them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import networkx as nx

from tabiya.files import PathLike
from tabiya.structures.atlas import Atlas
from tabiya.structures.book import words
from tabiya.views.graph_layout import make_room_for_labels, style_graph
from tabiya.views.graphs import graph_view_data, write_graph

MAIN_ROADS = 2  # out of each structure; the page draws other edges only for the chosen one
PLAN_COLOUR = {"r": 170, "g": 165, "b": 155}


@dataclass(frozen=True, kw_only=True)
class NetworkScore:
    """How well a probe reads one concept from a network's best layer, beside the best control."""

    net: str
    layer: str
    metric: str
    score: float
    baseline: float
    added: float
    interval: tuple[float, float] | None  # of `added`

    @property
    def is_clear(self) -> bool:
        """Whether the interval is above zero."""
        return self.interval is not None and self.interval[0] > 0

    def columns(self) -> dict[str, float | str]:
        """As a graph's columns, each named after the network."""
        names = ("score", "baseline", "added", "layer", "metric")
        figures = {name: getattr(self, name) for name in names}
        if self.interval:
            figures |= {"added low": self.interval[0], "added high": self.interval[1]}
        return {f"{self.net} {name}": value for name, value in figures.items()}


NetworkScores = Mapping[str, Sequence[NetworkScore]]  # by the id of a structure or a plan


def write_map(
    atlas: Atlas, path: PathLike, *, plans: bool = False, scores: NetworkScores | None = None
) -> None:
    """Write the map, laid out and coloured, in any format of ``write_graph``. An edge's label is its moves.

    With ``plans``, each plan is a grey node too, with an edge from every structure that has it. Networks'
    ``scores`` become columns. Raises ``InputError`` for a suffix that is no graph's.
    """
    graph = _structures(atlas)
    if plans:
        _add_plans(graph, atlas)
    nodes = {structure.id: number for number, structure in enumerate(atlas, 1)}
    for key, of_concept in (scores or {}).items():
        if (node := nodes.get(key, key)) in graph:
            for score in of_concept:
                graph.nodes[node].update(score.columns())
    write_graph(graph, path)


def _structures(atlas: Atlas) -> nx.DiGraph:
    graph = nx.relabel_nodes(atlas.graph(), lambda place: place + 1)
    graph.name = words.title(atlas)
    graph.graph["legend"] = "The larger a disc, the more games. An arrow is a change that games really make."
    for number, structure in enumerate(atlas, 1):
        graph.nodes[number].update(
            kind="structure",
            description=words.pawns(structure.pattern, structure.fen),
            share=structure.share,
            fen=structure.fen,
        )
        graph.nodes[number]["viz"]["diagram"] = structure.diagram().to_json()
    return graph


def _add_plans(graph: nx.DiGraph, atlas: Atlas) -> None:
    nx.set_edge_attributes(graph, "transition", "relation")
    for number, structure in enumerate(atlas, 1):
        for plan in structure.plans:
            games = graph.nodes[plan.id]["games"] if plan.id in graph else 0
            graph.add_node(plan.id, label=str(plan), kind="plan", description=plan.describe(), side=plan.side)
            graph.nodes[plan.id]["games"] = games + plan.games
            graph.add_edge(
                number,
                plan.id,
                label=str(plan),
                relation="plan",
                games=plan.games,
                share=plan.share,
                weight=plan.share,
            )
    is_plan = {node: kind == "plan" for node, kind in graph.nodes(data="kind")}
    sizes = {
        node: math.sqrt(games) / (4 if is_plan[node] else 1) for node, games in graph.nodes(data="games")
    }
    style_graph(graph, sizes)
    for node, viz in graph.nodes(data="viz"):
        if is_plan[node]:
            viz["color"] = dict(PLAN_COLOUR)


def map_view_data(atlas: Atlas) -> dict[str, Any]:
    """What ``GraphView`` takes, with what ``book.js`` needs to find routes."""
    graph = _structures(atlas)
    make_room_for_labels(graph)
    data = graph_view_data(graph)
    for node in data["nodes"]:
        structure = atlas[int(node["id"]) - 1]
        node["keywords"] = " ".join(
            [*(opening.name for opening in structure.openings), *map(str, structure.plans)]
        )
        node["figures"] = f"{structure.games:,} games."
    transitions = {(str(edge.source + 1), str(edge.target + 1)): edge for edge in atlas.transitions}
    main = set()
    for number in map(str, graph):  # the transitions are in order, the commonest first
        main.update([ends for ends in transitions if ends[0] == number][:MAIN_ROADS])
        main.update([ends for ends in transitions if ends[1] == number][:1])
    for edge in data["edges"]:
        transition = transitions[edge["from"], edge["to"]]
        edge.update(
            weight=transition.games,
            remark=f"({transition.games:,} games)",
            share=transition.share,
            swaps=transition.swaps_colours,
            mirrored=str(transition.moves.mirrored()),
            minor=(edge["from"], edge["to"]) not in main,
        )
    return data
