"""The map of structures, for Gephi and for the book's page, with what networks know of them."""

import math
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import networkx as nx

from tabiya.files import PathLike
from tabiya.structures.atlas import Atlas
from tabiya.structures.book import words
from tabiya.views.graph_layout import make_room_for_labels, style_graph
from tabiya.views.graph_scores import NetworkScore, show_scores
from tabiya.views.graphs import graph_view_data, write_graph

MAIN_ROADS = 2  # out of each structure; the page draws other edges only for the chosen one
PLAN_COLOUR = {"r": 170, "g": 165, "b": 155}


NetworkScores = Mapping[str, Sequence[NetworkScore]]  # by the id of a structure or a plan


def write_map(
    atlas: Atlas, path: PathLike, *, plans: bool = False, scores: NetworkScores | None = None
) -> None:
    """Write the map, laid out and coloured, in any format of ``write_graph``. An edge's label is its moves.

    With ``plans``, each plan is a grey node too, with an edge from every structure that has it. Networks'
    ``scores`` become columns, and colour it. Raises ``InputError`` for a suffix that is no graph's.
    """
    write_graph(AtlasMap(atlas, scores or {}).graph(plans=plans), path)


@dataclass(frozen=True)
class AtlasMap:
    """The map of an atlas. It is laid out once, for the page and the file alike."""

    atlas: Atlas
    scores: NetworkScores

    @cached_property
    def _laid_out(self) -> nx.DiGraph:
        return _structures(self.atlas)

    def graph(self, *, plans: bool = False) -> nx.DiGraph:
        """What ``write_map`` writes. A structure's node is its chapter's number."""
        graph = deepcopy(self._laid_out)
        if plans:
            _add_plans(graph, self.atlas)
        nodes = {structure.id: number for number, structure in enumerate(self.atlas, 1)}
        by_node = {nodes.get(key, key): of_concept for key, of_concept in self.scores.items()}
        show_scores(graph, {node: of_concept for node, of_concept in by_node.items() if node in graph})
        return graph

    def view_data(self, opens: Callable[[str], bool]) -> dict[str, Any]:
        """What ``GraphView`` takes, with what ``map.js`` needs. ``opens`` tests a count's key."""
        atlas, graph = self.atlas, self.graph()
        make_room_for_labels(graph)
        data = graph_view_data(graph)
        for node in data["nodes"]:
            structure = atlas[int(node["id"]) - 1]
            node.update(keywords=words.search_words(structure), figures="", games=structure.games)
            node["opens"] = opens(node["id"])
        transitions = {(str(edge.source + 1), str(edge.target + 1)): edge for edge in atlas.transitions}
        main = set()
        for number in map(str, graph):  # the transitions are in order, the commonest first
            main.update([ends for ends in transitions if ends[0] == number][:MAIN_ROADS])
            main.update([ends for ends in transitions if ends[1] == number][:1])
        for edge in data["edges"]:
            transition = transitions[edge["from"], edge["to"]]
            edge.update(
                weight=transition.games,
                games=transition.games,
                moves_games=transition.moves_games,
                opens=opens(f"{edge['from']}-to-{edge['to']}"),
                share=transition.share,
                swaps=transition.swaps_colours,
                mirrored=str(transition.moves.mirrored()),
                minor=(edge["from"], edge["to"]) not in main,
            )
        return data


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
    for edge in atlas.transitions:
        graph.edges[edge.source + 1, edge.target + 1]["moves_games"] = edge.moves_games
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
