"""How a graph looks: its nodes' positions, sizes and colours, its labels, and its legend."""

import colorsys
import math
import textwrap
from collections.abc import Hashable, Mapping
from typing import Any

import networkx as nx
import numpy as np
import scipy

from tabiya.progress import task

MIN_RADIUS, MAX_RADIUS = 3.0, 22.0  # of a node, in the units of the layout
LABEL_WIDTH, LABEL_LINES = 24, 2  # characters in a line, and lines

MAX_GROUPS = 10  # in the legend
MUTUAL = ("co-occurrence", "overlap")  # relations that have no direction, even in a directed graph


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
            attributes = graph.nodes[nodes[index]]
            attributes.update(community=community, viz=attributes.get("viz", {}) | viz)


def colour_groups(graph: nx.Graph, colours: Mapping[str, str]) -> None:
    """Colour the nodes by their ``group``, given each one's colour, such as "#0072b2", in legend order."""
    for _, attributes in graph.nodes(data=True):
        channels = bytes.fromhex(colours[attributes["group"]].removeprefix("#"))
        attributes.setdefault("viz", {}).update(
            color=dict(zip("rgb", channels, strict=True)), legend=list(colours).index(attributes["group"])
        )


def add_remark(graph: nx.Graph, node: Hashable, sentence: str) -> None:
    """Add a sentence to what a page says of the node."""
    viz = graph.nodes[node].setdefault("viz", {})
    viz["remarks"] = [*viz.get("remarks", ()), sentence]


def label_lines(label: str) -> list[str]:
    """A label as it is drawn: wrapped, and cut after two lines."""
    lines = textwrap.wrap(label, LABEL_WIDTH, max_lines=LABEL_LINES, placeholder="…", break_on_hyphens=False)
    return lines or [""]


def fits_label(label: str) -> bool:
    """Whether ``label_lines`` keeps all of it."""
    return len(textwrap.wrap(label, LABEL_WIDTH, break_on_hyphens=False)) <= LABEL_LINES


def make_room_for_labels(graph: nx.Graph) -> None:
    """Spread a styled graph over a page, with room for a label under each node. Neighbours stay near."""
    if len(graph) < 2:
        return
    styles = [viz for _, viz in graph.nodes(data="viz")]
    labels = [label_lines(str(label)) for _, label in graph.nodes(data="label", default="")]
    boxes = np.array(
        [
            (max(7 * max(map(len, lines)), 2 * viz["size"]) + 16, 15 * len(lines) + 2 * viz["size"] + 16)
            for lines, viz in zip(labels, styles, strict=True)
        ]
    )
    points = np.array([[viz["position"]["x"], viz["position"]["y"]] for viz in styles])
    points -= points.mean(0)
    points = points @ np.linalg.svd(points, full_matrices=False)[2].T  # the longer side lies flat
    evened = points.argsort(0).argsort(0) / (len(points) - 1)  # a force layout is crowded in the middle
    points = (points - points.min(0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
    page = np.sqrt(1.9 * boxes.prod(1).sum() * np.array([1.5, 1 / 1.5]))
    points = separate_boxes((0.3 * points + 0.7 * evened - 0.5) * page, boxes)
    for viz, (x, y), lines in zip(styles, points.tolist(), labels, strict=True):
        viz["position"].update(x=round(x, 2), y=round(y + 7.5 * len(lines), 2))


def separate_boxes(centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """New centres at which no two of these boxes, each a width and a height, overlap."""
    points = centres + np.random.default_rng(0).normal(scale=1e-3, size=centres.shape)
    a, b = np.triu_indices(len(points), 1)
    step = 0
    while True:
        offsets = points[a] - points[b]
        overlaps = (sizes[a] + sizes[b]) / 2 - abs(offsets)  # (pairs, 2)
        clashing = (overlaps > 0).all(1)
        if not clashing.any():
            return points
        shorter_way = np.eye(2)[overlaps[clashing].argmin(1)]
        pushes = shorter_way * np.sign(offsets[clashing]) * (overlaps[clashing] / 2 + 1)
        np.add.at(points, a[clashing], pushes)
        np.subtract.at(points, b[clashing], pushes)
        step += 1
        if step > 100:  # they are jammed, and need more room
            points *= 1.005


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


def caption(graph: nx.Graph, node: Hashable) -> str:
    attributes = graph.nodes[node]
    return str(attributes.get("caption", attributes.get("label", node)))


def node_colour(graph: nx.Graph, node: Hashable) -> str:
    channels = graph.nodes[node]["viz"]["color"]
    return "#" + "".join(f"{int(channels[channel]):02x}" for channel in "rgb")


def by_importance(graph: nx.Graph) -> list[Hashable]:
    """The order in which nodes get labels: a trace's, those with a ``rank`` from 1, then the largest."""

    def key(node: Hashable) -> tuple[bool, float, float]:
        rank, viz = graph.nodes[node].get("rank"), graph.nodes[node]["viz"]
        return "steps" not in viz, rank if isinstance(rank, int) and rank > 0 else math.inf, -viz["size"]

    return sorted(graph, key=key)


def legend_groups(graph: nx.Graph) -> dict[str, str]:
    """The colour of each of the largest groups. A community without a ``group`` is named after its chief."""
    members: dict[Hashable, list[Hashable]] = {}
    for node in by_importance(graph):
        members.setdefault(graph.nodes[node].get("group", graph.nodes[node]["community"]), []).append(node)
    largest = sorted(members, key=lambda group: -len(members[group]))[:MAX_GROUPS]
    chiefs = [nodes[0] for group, nodes in members.items() if group in largest]
    chiefs.sort(key=lambda node: graph.nodes[node]["viz"].get("legend", 0))
    return {
        str(graph.nodes[node].get("group", f"around {caption(graph, node)}")): node_colour(graph, node)
        for node in chiefs
    }


def legend_note(graph: nx.Graph) -> str:
    """The sentences that explain the graph and its colours."""
    return " ".join(str(graph.graph[name]) for name in ("legend", "coloured_by") if name in graph.graph)


def is_minor(edge: Mapping[str, Any]) -> bool:
    """Whether a picture leaves the edge out, and a page draws it only for the chosen node."""
    return isinstance(viz := edge.get("viz"), Mapping) and bool(viz.get("minor"))


def has_arrow(graph: nx.Graph, edge: Mapping[str, Any]) -> bool:
    return graph.is_directed() and edge.get("relation") not in MUTUAL


def dashed_relations(graph: nx.Graph) -> dict[str, bool]:
    """Whether each ``relation`` among the edges is dashed. Only the first with an arrow is not.

    If the graph names a ``main_relation``, that is the one.
    """
    names = dict.fromkeys(str(name) for *_, name in graph.edges(data="relation") if name is not None)
    main = graph.graph.get("main_relation")
    ordered = sorted(names, key=lambda name: (name in MUTUAL, name != main))[:MAX_GROUPS]
    return {
        name: name != main if main else number > 0 or name in MUTUAL for number, name in enumerate(ordered)
    }
