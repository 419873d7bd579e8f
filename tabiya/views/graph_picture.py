"""A styled graph as a picture."""

import networkx as nx
import numpy as np
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.patches import Circle

from tabiya.files import PathLike
from tabiya.views import plots

MAX_LABELS = 20


def draw_graph(graph: nx.Graph, path: PathLike) -> None:
    """Labels go on the largest node of each of the first communities, which are the largest."""
    styles = dict(graph.nodes(data="viz"))
    points = {node: (style["position"]["x"], style["position"]["y"]) for node, style in styles.items()}
    colours = [[style["color"][channel] / 255 for channel in "rgb"] for style in styles.values()]
    by_size = sorted(styles, key=lambda node: styles[node]["size"])
    largest = {graph.nodes[node]["community"]: node for node in by_size}
    label_size = np.ptp([(0, 0), *points.values()], axis=0).max() * np.array([0.2, 0.02])
    with plots.figure(path, panel=(11, 9)) as ((axes,),):
        lines = [(points[a], points[b]) for a, b in graph.edges()]
        axes.add_collection(LineCollection(lines, colors="#00000018", linewidths=0.5))
        discs = [Circle(points[node], style["size"]) for node, style in styles.items()]
        axes.add_collection(PatchCollection(discs, facecolors=colours, zorder=2))
        labelled: list[np.ndarray] = []
        for community in sorted(largest)[:MAX_LABELS]:
            node = largest[community]
            point = np.array(points[node], float)
            while any((abs(point - other) < label_size).all() for other in labelled):
                point[1] += label_size[1] / 2
            labelled.append(point)
            box = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
            text = graph.nodes[node].get("label", node)
            axes.annotate(text, point, (0, 8), textcoords="offset points", ha="center", bbox=box)
        axes.autoscale()
        axes.set_aspect("equal")
        axes.axis("off")
