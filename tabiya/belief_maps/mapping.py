"""The map: places are nodes, moves are edges, and ForceAtlas2 decides where each lies."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import chess
import networkx as nx
import numpy as np

from tabiya.errors import EmptySelectionError, InputError, LimitError
from tabiya.views.graphs import style_graph

if TYPE_CHECKING:
    import pandas as pd

WEIGHTINGS = {"sqrt": 0.5, "none": 0.0, "count": 1.0}  # the power of an edge's count
MAX_NODES = 500
STARTS = 6  # a layout can settle with a twist in it, so the least strained of several is kept
SENTENCES = 4  # kept for each edge


@dataclass(frozen=True)
class BoardFit:
    fit: float  # one minus the Procrustes disparity to the real board
    diagonal_angle: float | None  # in degrees; 90 on a real board


def move_graph(moves: "pd.DataFrame", *, weights: str = "sqrt", min_count: int = 1) -> nx.Graph:
    """An edge stays only if it is in a cycle of three: its ends have a neighbour in common."""
    if weights not in WEIGHTINGS:
        raise InputError(f"weights must be one of {', '.join(WEIGHTINGS)}, not '{weights}'.")
    graph, pieces = nx.Graph(), moves["piece"].tolist() if "piece" in moves else [None] * len(moves)
    for origin, target, text, piece in zip(
        *(moves[name].tolist() for name in ("from", "to", "text")), pieces, strict=True
    ):
        if origin != target:
            if not graph.has_edge(origin, target):
                graph.add_edge(origin, target, count=0, sentences=[], pieces={})
            edge = graph.edges[origin, target]
            edge["count"] += 1
            if isinstance(piece, str):
                edge["pieces"][piece] = edge["pieces"].get(piece, 0) + 1
            if len(edge["sentences"]) < SENTENCES and text not in edge["sentences"]:
                edge["sentences"].append(text)
    nx.set_node_attributes(graph, dict(graph.degree(weight="count")), "uses")
    graph.remove_edges_from([(a, b) for a, b, count in graph.edges(data="count") if count < min_count])
    graph.remove_edges_from([(a, b) for a, b in graph.edges if graph[a].keys().isdisjoint(graph[b])])
    graph.remove_nodes_from(list(nx.isolates(graph)))
    if not len(graph):
        raise EmptySelectionError(
            f"there is nothing to map: no three of these {len(moves):,} moves form a cycle."
        )
    if len(graph) > MAX_NODES:
        raise LimitError(
            f"the map has {len(graph):,} places, over the limit of {MAX_NODES}. Raise --min-count."
        )
    nx.set_edge_attributes(
        graph, {(a, b): count ** WEIGHTINGS[weights] for a, b, count in graph.edges(data="count")}, "weight"
    )
    return graph


def blind_layout(strengths: np.ndarray, seed: int) -> np.ndarray:
    """Places from a matrix of edge weights. It is given no names, so it cannot know the board."""
    from scipy.spatial.distance import pdist, squareform

    rng, graph = np.random.default_rng(seed), nx.from_numpy_array(strengths / strengths[strengths > 0].mean())

    def attempt() -> np.ndarray:
        start = dict(enumerate(rng.normal(size=(len(graph), 2)) * len(graph) ** 0.5))
        found = nx.forceatlas2_layout(graph, start, max_iter=400, weight="weight", seed=seed)
        return np.array([found[node] for node in graph], float)

    def strain(places: np.ndarray) -> float:
        """The edges' mean length, over the typical distance between any two nodes."""
        distances = pdist(places) + 1e-9
        return float(np.average(distances, weights=squareform(strengths)) / np.exp(np.log(distances).mean()))

    return min((attempt() for _ in range(STARTS if len(graph) <= 100 else 2)), key=strain)


def _real_places(names: list[str]) -> np.ndarray | None:
    if len(names) < 3 or not set(names) <= set(chess.SQUARE_NAMES):
        return None
    return np.array([divmod(chess.parse_square(name), 8)[::-1] for name in names], float)


def belief_map(
    moves: "pd.DataFrame", *, weights: str = "sqrt", min_count: int = 1, seed: int = 0
) -> nx.Graph:
    """The laid-out graph. A map of squares is then turned, as a whole, to put a1 at the lower left."""
    from scipy.linalg import orthogonal_procrustes

    graph = move_graph(moves, weights=weights, min_count=min_count)
    places = blind_layout(nx.to_numpy_array(graph), seed)
    places -= places.mean(0)
    places *= 37 * len(graph) ** 0.5 / np.sqrt((places**2).sum(1).mean())
    if (real := _real_places(list(graph))) is not None:
        places = places @ orthogonal_procrustes(places, real - real.mean(0))[0]
    nx.set_node_attributes(graph, {node: node for node in graph}, "label")
    style_graph(graph, {node: uses**0.5 for node, uses in graph.nodes(data="uses")}, seed=seed, coordinates=places)
    return graph


def places_of(graph: nx.Graph) -> dict[str, np.ndarray]:
    return {
        node: np.array([viz["position"]["x"], viz["position"]["y"]]) for node, viz in graph.nodes(data="viz")
    }


def board_fit(graph: nx.Graph) -> BoardFit | None:
    """None unless every node is a square."""
    from scipy.spatial import procrustes

    places = places_of(graph)
    if (real := _real_places(list(places))) is None:
        return None
    angle = None
    if {"a1", "h8", "a8", "h1"} <= set(places):
        first, second = (complex(*places[b] - places[a]) for a, b in (("a1", "h8"), ("h1", "a8")))
        angle = abs(float(np.angle(second / first, deg=True)))
    return BoardFit(1 - float(procrustes(real, np.array(list(places.values())))[2]), angle)


def shuffled(moves: "pd.DataFrame", seed: int) -> "pd.DataFrame":
    """The control: each square is used as often, but a move's end has nothing to do with its start."""
    return moves.assign(to=np.random.default_rng(seed).permutation(moves["to"].to_numpy()))


def map_to_json(graph: nx.Graph) -> dict[str, Any]:
    return {
        "nodes": [{"id": node, **data} for node, data in graph.nodes(data=True)],
        "edges": [{"from": a, "to": b, **data} for a, b, data in graph.edges(data=True)],
    }


def map_from_json(data: dict[str, Any]) -> nx.Graph:
    graph = nx.Graph()
    graph.add_nodes_from(
        (node["id"], {name: node[name] for name in ("uses", "viz", "label")}) for node in data["nodes"]
    )
    graph.add_edges_from(
        (edge["from"], edge["to"], {name: edge[name] for name in ("count", "pieces", "sentences")})
        for edge in data["edges"]
    )
    places_of(graph)  # fails here, if it is damaged
    return graph
