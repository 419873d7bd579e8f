"""Laying out and colouring a graph, and writing it for Gephi or as a picture."""

import colorsys
import re
import xml.etree.ElementTree as ET
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from tabiya.errors import InputError
from tabiya.files import PathLike, atomic_path, write_text
from tabiya.progress import task

SUFFIXES = (".gexf", ".graphml", ".png", ".svg", ".pdf")
SMALLEST, LARGEST = 3.0, 22.0  # node radii, in the units of the layout

_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def style_graph(
    graph: Any, sizes: Mapping[Hashable, float], *, seed: int = 0, places: np.ndarray | None = None
) -> None:
    """Give each node a ``community``, and a ``viz`` entry with its position, size and colour.

    ``places`` are used as they are; without them the graph is laid out.
    """
    if not len(graph):
        return
    nodes = list(graph)
    plain = nx.convert_node_labels_to_integers(
        graph
    ).to_undirected()  # numbers: sets of text have no fixed order
    groups = (
        nx.community.louvain_communities(plain, seed=seed) if plain.size("weight") else [{n} for n in plain]
    )
    groups = sorted(groups, key=lambda group: (-len(group), min(group)))
    largest = max(sizes.values()) or 1
    radii = np.array([SMALLEST + (LARGEST - SMALLEST) * sizes[node] / largest for node in nodes])
    if places is None:
        with task("Laying out the graph"):
            places = _spread(force_layout(plain, groups, seed=seed), radii)
    for community, group in enumerate(groups):
        for index in group:
            x, y = places[index].round(2).tolist()
            viz = {"position": {"x": x, "y": y, "z": 0.0}, "size": round(float(radii[index]), 2)}
            graph.nodes[nodes[index]].update(community=community, viz=viz | {"color": _colour(community)})


def force_layout(graph: Any, groups: list[set[int]], *, seed: int) -> np.ndarray:
    """ForceAtlas2 places for the nodes 0 … n-1. Each group starts out together, which saves many steps."""
    rng = np.random.default_rng(seed)
    start = rng.normal(size=(len(graph), 2))
    for group in groups:
        start[sorted(group)] += 4 * rng.normal(size=2)
    if len(graph) < 2:
        return start
    start *= np.sqrt(len(graph))
    steps = int(np.clip(6e7 / len(graph) ** 2, 40, 300))
    places = nx.forceatlas2_layout(
        graph, dict(enumerate(start)), max_iter=steps, gravity=2, weight="weight", seed=seed
    )
    return np.array([places[node] for node in range(len(graph))], float)


def _spread(places: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Centre and scale a layout to suit the node sizes, and push apart the nodes that overlap."""
    from scipy.spatial import KDTree

    places = places - np.median(places, axis=0)
    reach = np.quantile(np.hypot(*places.T), 0.9)
    beyond = np.maximum(
        np.hypot(*places.T) / max(reach, 1e-9), 1
    )  # small islands drift far out: draw them in
    places *= ((1 + 0.3 * np.tanh((beyond - 1) / 0.3)) / beyond)[:, None]
    places *= 5 * np.sqrt((radii**2).sum()) / max(reach, 1e-9)
    for _ in range(50):
        a, b = KDTree(places).query_pairs(2.2 * radii.max(), output_type="ndarray").T
        offsets = places[a] - places[b] + 1e-6
        distances = np.hypot(*offsets.T)
        pushes = offsets * (np.maximum(1.1 * (radii[a] + radii[b]) - distances, 0) / distances / 2)[:, None]
        np.add.at(places, a, pushes)
        np.subtract.at(places, b, pushes)
    return places


def _colour(community: int) -> dict[str, int]:
    """Hues a golden angle apart, so that the largest communities differ most."""
    shade = colorsys.hls_to_rgb((0.56 + 0.382 * community) % 1, (0.45, 0.58, 0.38)[community % 3], 0.62)
    return dict(zip("rgb", (round(255 * part) for part in shade), strict=True))


def write_graph(graph: Any, path: PathLike) -> None:
    """Write a styled graph as GEXF, GraphML or a picture, as the suffix says."""
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"a graph's name must end in one of {', '.join(SUFFIXES)}.", path=path)
    clean = _fit_for_xml(graph)
    if suffix == ".gexf":
        write_text(path, gexf_text(graph))
    elif suffix == ".graphml":
        for _, columns in clean.nodes(data=True):
            viz = columns.pop("viz")  # Gephi reads these column names as styling
            columns.update(viz["color"], x=viz["position"]["x"], y=viz["position"]["y"], size=viz["size"])
        with atomic_path(path) as temporary:
            nx.write_graphml_xml(clean, temporary, named_key_ids=True)
    else:
        _draw(clean, path)


def _fit_for_xml(graph: Any) -> Any:
    clean = nx.relabel_nodes(graph, lambda node: _NOT_XML.sub("?", str(node)))
    for *_, columns in (*clean.nodes(data=True), *clean.edges(data=True)):
        columns.update(
            {name: _NOT_XML.sub("", text) for name, text in columns.items() if isinstance(text, str)}
        )
    return clean


def gexf_text(graph: Any) -> str:
    writer = nx.readwrite.gexf.GEXFWriter(_fit_for_xml(graph), version="1.2draft")
    for element in writer.xml.iter():
        if element.tag.endswith("}color"):
            element.attrib.pop("a", None)  # Gephi Lite draws a colour with alpha as grey
    ET.indent(writer.xml)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ET.tostring(writer.xml, encoding="unicode") + "\n"


def _draw(graph: Any, path: PathLike) -> None:
    """Labels go on the largest node of each of the largest communities."""
    from matplotlib.collections import LineCollection, PatchCollection
    from matplotlib.patches import Circle

    from tabiya.views import plots

    viz = dict(graph.nodes(data="viz"))
    places = {node: (style["position"]["x"], style["position"]["y"]) for node, style in viz.items()}
    colours = [[style["color"][part] / 255 for part in "rgb"] for style in viz.values()]
    with plots.figure(path, panel=(11, 9)) as ((axes,),):
        lines = [(places[a], places[b]) for a, b in graph.edges()]
        axes.add_collection(LineCollection(lines, colors="#00000018", linewidths=0.5))
        discs = [Circle(places[node], style["size"]) for node, style in viz.items()]
        axes.add_collection(PatchCollection(discs, facecolors=colours, zorder=2))
        heads = {
            graph.nodes[node]["community"]: node for node in sorted(viz, key=lambda node: viz[node]["size"])
        }
        span = np.ptp([(0, 0), *places.values()], axis=0).max()
        labelled: list[np.ndarray] = []
        for node in (heads[community] for community in sorted(heads)[:20]):
            place = np.array(places[node])
            while any((abs(place - other) < span * np.array([0.2, 0.02])).all() for other in labelled):
                place[1] += 0.01 * span
            labelled.append(place)
            box = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
            text = graph.nodes[node].get("label", node)
            axes.annotate(text, place, (0, 8), textcoords="offset points", ha="center", bbox=box)
        axes.autoscale()
        axes.set_aspect("equal")
        axes.axis("off")
