"""Giving a graph's nodes their positions, sizes and colours."""

import colorsys
from collections.abc import Hashable, Mapping

import networkx as nx
import numpy as np
import scipy

from tabiya.progress import task

MIN_RADIUS, MAX_RADIUS = 3.0, 22.0  # of a node, in the units of the layout


def style_graph(
    graph: nx.Graph, sizes: Mapping[Hashable, float], *, seed: int = 0, coordinates: np.ndarray | None = None
) -> None:
    """Give each node a Louvain ``community``, and a ``viz`` entry with its position, size and colour.

    ``coordinates``, a row for each node, are used as they are. Without them ForceAtlas2 lays the graph out.
    """
    if not len(graph):
        return
    nodes = list(graph)
    numbered = nx.convert_node_labels_to_integers(graph).to_undirected()  # a set of text has no fixed order
    if numbered.size("weight"):
        communities = nx.community.louvain_communities(numbered, seed=seed)
    else:
        communities = [{node} for node in numbered]
    communities.sort(key=lambda members: (-len(members), min(members)))
    largest = max(sizes.values()) or 1
    radii = np.array([MIN_RADIUS + (MAX_RADIUS - MIN_RADIUS) * sizes[node] / largest for node in nodes])
    if coordinates is None:
        with task("Laying out the graph"):
            coordinates = _separate(_force_layout(numbered, communities, seed), radii)
    for community, members in enumerate(communities):
        for index in members:
            x, y = coordinates[index].round(2).tolist()
            viz = {
                "position": {"x": x, "y": y, "z": 0.0},
                "size": round(float(radii[index]), 2),
                "color": _colour(community),
            }
            graph.nodes[nodes[index]].update(community=community, viz=viz)


def _force_layout(graph: nx.Graph, communities: list[set[int]], seed: int) -> np.ndarray:
    """ForceAtlas2 for the nodes 0 … n-1. Each community starts out together, which saves many steps."""
    rng = np.random.default_rng(seed)
    start = rng.normal(size=(len(graph), 2))
    for members in communities:
        start[sorted(members)] += 4 * rng.normal(size=2)
    if len(graph) < 2:
        return start
    start *= np.sqrt(len(graph))
    steps = int(np.clip(6e7 / len(graph) ** 2, 40, 300))
    layout = nx.forceatlas2_layout(
        graph, dict(enumerate(start)), max_iter=steps, gravity=2, weight="weight", seed=seed
    )
    return np.array([layout[node] for node in range(len(graph))], float)


def _separate(coordinates: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Centre and scale a layout to suit the node sizes, and push apart the nodes that overlap."""
    points = coordinates - np.median(coordinates, axis=0)
    extent = max(np.quantile(np.hypot(*points.T), 0.9), 1e-9)
    # Small components drift far out, so they are drawn in.
    excess = np.maximum(np.hypot(*points.T) / extent, 1)
    points *= ((1 + 0.3 * np.tanh((excess - 1) / 0.3)) / excess)[:, None]
    points *= 5 * np.sqrt((radii**2).sum()) / extent
    for _ in range(50):
        a, b = scipy.spatial.KDTree(points).query_pairs(2.2 * radii.max(), output_type="ndarray").T
        offsets = points[a] - points[b] + 1e-6
        distances = np.hypot(*offsets.T)
        overlaps = np.maximum(1.1 * (radii[a] + radii[b]) - distances, 0)
        pushes = offsets * (overlaps / distances / 2)[:, None]
        np.add.at(points, a, pushes)
        np.subtract.at(points, b, pushes)
    return points


def _colour(community: int) -> dict[str, int]:
    """Hues a golden angle apart, so that the largest communities differ most."""
    hue, lightness = (0.56 + 0.382 * community) % 1, (0.45, 0.58, 0.38)[community % 3]
    channels = colorsys.hls_to_rgb(hue, lightness, 0.62)
    return {name: round(255 * channel) for name, channel in zip("rgb", channels, strict=True)}
