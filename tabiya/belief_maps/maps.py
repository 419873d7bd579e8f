"""The map: squares or other places are nodes, moves are edges, and ForceAtlas2 decides where each lies."""

from collections.abc import Mapping
from dataclasses import dataclass

import networkx as nx
import numpy as np
import pandas as pd
import scipy

from tabiya.belief_maps.moves import Moves, are_squares, as_move_table, file_and_rank
from tabiya.errors import EmptySelectionError, InputError, LimitError, clipped
from tabiya.language.settings import check_numbers
from tabiya.progress import notice, task
from tabiya.views.graph_layout import style_graph

WEIGHTINGS = {"sqrt": 0.5, "none": 0.0, "count": 1.0}  # the power of an edge's count
MAX_NODES = 500
MAX_GROUPS = 24  # maps for the values of one column
RESTARTS = 6  # a layout can settle with a twist in it, so the best of several is kept
SENTENCES = 4  # kept for each edge


@dataclass(frozen=True)
class BoardFit:
    """How like the real board a map is.

    ``fit`` is one minus the Procrustes disparity: 1 for the board itself, near 0 for a random layout.
    ``diagonal_angle`` is between the long diagonals, in degrees: 90 on a board, None if a corner is missing.
    """

    fit: float
    diagonal_angle: float | None


@dataclass(frozen=True)
class MapSummary:
    """One map, by its title. The last two are as in ``BoardFit``, or None if the nodes are not squares."""

    map: str
    nodes: int
    edges: int
    board_fit: float | None
    diagonal_angle: float | None


def check_weights(weights: str) -> None:
    if weights not in WEIGHTINGS:
        raise InputError(f"`weights` must be one of {', '.join(WEIGHTINGS)}, not '{clipped(str(weights))}'.")


def check_column(moves: pd.DataFrame, by: str | None) -> None:
    if by and by not in moves:
        raise InputError(f"the moves have no column '{clipped(by)}'. They have: {', '.join(moves)}.")


def move_graph(moves: pd.DataFrame, *, weights: str = "sqrt", min_count: int = 1) -> nx.Graph:
    """The map before it is laid out. An edge stays only if it is part of a triangle."""
    check_weights(weights)
    graph = nx.Graph()
    origins, targets, texts = (moves[name].tolist() for name in ("from", "to", "text"))
    pieces = moves["piece"].tolist() if "piece" in moves else [None] * len(moves)
    for origin, target, text, piece in zip(origins, targets, texts, pieces, strict=True):
        if origin == target:
            continue
        if not graph.has_edge(origin, target):
            graph.add_edge(origin, target, count=0, sentences=[], pieces={})
        edge = graph.edges[origin, target]
        edge["count"] += 1
        if isinstance(piece, str):
            edge["pieces"][piece] = edge["pieces"].get(piece, 0) + 1
        if text and len(edge["sentences"]) < SENTENCES and text not in edge["sentences"]:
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
            f"the map has {len(graph):,} places, over the limit of {MAX_NODES}. Raise `min_count`."
        )
    for *_, edge in graph.edges(data=True):
        edge["weight"] = edge["count"] ** WEIGHTINGS[weights]
    return graph


def _layout(adjacency: np.ndarray, seed: int) -> np.ndarray:
    """Coordinates from a matrix of edge weights. It is given no names, so it cannot know the board."""
    rng = np.random.default_rng(seed)
    graph = nx.from_numpy_array(adjacency / adjacency[adjacency > 0].mean())

    def attempt() -> np.ndarray:
        start = dict(enumerate(rng.normal(size=(len(graph), 2)) * len(graph) ** 0.5))
        layout = nx.forceatlas2_layout(graph, start, max_iter=400, weight="weight", seed=seed)
        return np.array([layout[node] for node in graph], float)

    def normalised_edge_length(coordinates: np.ndarray) -> float:
        """The edges' weighted mean length, over the geometric mean of the distances between all nodes."""
        distances = scipy.spatial.distance.pdist(coordinates) + 1e-9
        mean_length = np.average(distances, weights=scipy.spatial.distance.squareform(adjacency))
        return float(mean_length / np.exp(np.log(distances).mean()))

    attempts = RESTARTS if len(graph) <= 100 else 2
    return min((attempt() for _ in range(attempts)), key=normalised_edge_length)


def _board_coordinates(graph: nx.Graph) -> np.ndarray | None:
    if len(graph) < 3 or not are_squares(graph):
        return None
    return np.array([file_and_rank(node) for node in graph], float)


def belief_map(moves: Moves, *, weights: str = "sqrt", min_count: int = 1, seed: int = 0) -> nx.Graph:
    """The graph of the places that moves join, laid out by ForceAtlas2 without knowing their names.

    ``moves`` is a table with the columns ``from`` and ``to`` (``text`` and ``piece`` are used if present),
    or what ``read_moves`` gives. An edge stays if it is used ``min_count`` times and is part of a triangle.
    It pulls by the square root of its count, by its "count", or with "none" like any other. A map of squares
    is then rotated or reflected, as a whole, to put a1 at the lower left.

    Nodes have ``uses``, ``community`` and ``viz``; edges have ``count``, ``weight``, ``pieces`` and a few
    ``sentences``. Raises ``EmptySelectionError`` if no edge stays, and ``LimitError`` past 500 nodes.
    """
    check_numbers(min_count=min_count, seed=seed)
    graph = move_graph(as_move_table(moves), weights=weights, min_count=min_count)
    coordinates = _layout(nx.to_numpy_array(graph), seed)
    coordinates -= coordinates.mean(0)
    coordinates *= 37 * len(graph) ** 0.5 / np.sqrt((coordinates**2).sum(1).mean())  # room for the nodes
    if (board := _board_coordinates(graph)) is not None:
        rotation, _ = scipy.linalg.orthogonal_procrustes(coordinates, board - board.mean(0))
        coordinates = coordinates @ rotation
    nx.set_node_attributes(graph, {node: node for node in graph}, "label")
    sizes = {node: uses**0.5 for node, uses in graph.nodes(data="uses")}
    style_graph(graph, sizes, seed=seed, coordinates=coordinates)
    return graph


def belief_maps(
    tables: Mapping[str, pd.DataFrame],
    *,
    by: str | None = None,
    weights: str = "sqrt",
    min_count: int = 1,
    seed: int = 0,
) -> dict[str, nx.Graph]:
    """A map of each table, by title; with ``by``, also one for each value of that column in the first.

    A later table that gives no map is left out, with a notice.
    """
    first = next(iter(tables.values()))
    check_column(first, by)
    groups = list(first.groupby(by, sort=False))[:MAX_GROUPS] if by else []
    titled = {**tables, **{f"{by} {value}": group for value, group in groups}}
    maps: dict[str, nx.Graph] = {}
    with task("Mapping", len(titled)) as advance:
        for title, moves in titled.items():
            try:
                maps[title] = belief_map(moves, weights=weights, min_count=min_count, seed=seed)
            except EmptySelectionError as error:
                if not maps:
                    raise
                notice(f"{title}: {error}")
            advance(1)
    return maps


def coordinates_of(graph: nx.Graph) -> dict[str, np.ndarray]:
    """Each node's x and y."""
    coordinates = {}
    for node, viz in graph.nodes(data="viz"):
        if not viz or "position" not in viz:
            raise InputError(f"'{clipped(str(node))}' has no position: the graph must be a laid-out map.")
        coordinates[node] = np.array([viz["position"]["x"], viz["position"]["y"]])
    return coordinates


def board_fit(graph: nx.Graph) -> BoardFit | None:
    """How like the real board a map is; None unless its nodes are three or more squares.

    Raises ``InputError`` if the graph is not laid out, as ``belief_map`` lays it out.
    """
    if (board := _board_coordinates(graph)) is None:
        return None
    coordinates = coordinates_of(graph)
    angle = None
    if {"a1", "h8", "a8", "h1"} <= set(coordinates):
        x, y = np.array([coordinates["h8"] - coordinates["a1"], coordinates["a8"] - coordinates["h1"]]).T
        angle = abs(float(np.angle(complex(x[1], y[1]) / complex(x[0], y[0]), deg=True)))
    *_, disparity = scipy.spatial.procrustes(board, np.array(list(coordinates.values())))
    return BoardFit(1 - float(disparity), angle)


def summarise(maps: Mapping[str, nx.Graph]) -> list[MapSummary]:
    """The size and board fit of each map."""
    summaries = []
    for title, graph in maps.items():
        fit = board_fit(graph)
        score, angle = (fit.fit, fit.diagonal_angle) if fit else (None, None)
        summaries.append(MapSummary(title, len(graph), graph.size(), score, angle))
    return summaries


def shuffled(moves: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The control: each square is used as often, but a move's end has nothing to do with its start.

    Nobody said these moves, so they have no sentences and no pieces.
    """
    targets = np.random.default_rng(seed).permutation(moves["to"].to_numpy())
    return moves[["from"]].assign(to=targets, text="")
