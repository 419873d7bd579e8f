"""A styled graph as a picture. Lengths are in points, so that labels can be measured beforehand."""

import textwrap
from collections.abc import Hashable

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection, PolyCollection
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import Circle
from matplotlib.textpath import text_to_path

from tabiya.files import PathLike
from tabiya.views import plots
from tabiya.views.graph_layout import (
    by_importance,
    caption,
    dashed_relations,
    has_arrow,
    label_lines,
    legend_groups,
    node_colour,
    separate_boxes,
)

ALL_LABELLED = 60  # of more nodes than this, only those labels are drawn that fit
MAX_LABELS = 150
PAGE = np.array([860.0, 560.0])
FONT_SIZE, LINE_HEIGHT, MARGIN = 9, 11, 14
EDGE_COLOUR = "#8a857a"


def draw_graph(graph: nx.Graph, path: PathLike) -> None:
    """No label overlaps another. In a small graph, nodes move as far as their labels need."""
    nodes = by_importance(graph)
    styles = [graph.nodes[node]["viz"] for node in nodes]
    points = np.array([[viz["position"][axis] for axis in "xy"] for viz in styles], float).reshape(-1, 2)
    scale = (PAGE / np.maximum(np.ptp(points, axis=0), 1e-9)).min() if len(nodes) > 1 else 1
    points *= scale
    radii = np.array([viz["size"] for viz in styles], float) * min(scale, 0.7)
    labels = [label_lines(caption(graph, node)) for node in nodes[:MAX_LABELS]]
    with plots.figure(path) as ((axes,),):
        sizes = np.array([_measure(lines) for lines in labels]).reshape(-1, 2)
        if len(nodes) <= ALL_LABELLED:
            points = _with_room(points, radii, sizes)
        centres = points[: len(labels)] - np.outer(radii[: len(labels)] + sizes[:, 1] / 2, [0, 1])
        _draw_edges(axes, graph, dict(zip(nodes, points, strict=True)), centres, sizes)
        discs = [Circle((x, y), radius) for (x, y), radius in zip(points, radii, strict=True)]
        colours = [node_colour(graph, node) for node in nodes]
        axes.add_collection(PatchCollection(discs, facecolors=colours, edgecolors="white", zorder=2))
        backing = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 0.5}
        for row in _those_that_fit(centres, sizes):
            x, y = centres[row]
            axes.text(x, y, "\n".join(labels[row]), size=FONT_SIZE, ha="center", va="center", bbox=backing)
        corners = [points - radii[:, None], points + radii[:, None], centres - sizes / 2, centres + sizes / 2]
        _frame(axes, graph, np.vstack(corners) if nodes else np.zeros((1, 2)))


def _measure(lines: list[str]) -> tuple[float, float]:
    font = FontProperties(size=FONT_SIZE)
    widths = [text_to_path.get_text_width_height_descent(line, font, ismath=False)[0] for line in lines]
    return 1.05 * max(widths) + 6, LINE_HEIGHT * len(lines) + 4


def _with_room(points: np.ndarray, radii: np.ndarray, label_sizes: np.ndarray) -> np.ndarray:
    widths, heights = label_sizes.T
    boxes = np.column_stack([np.maximum(widths, 2 * radii), heights + 2 * radii]) + 4
    drops = np.outer(heights / 2, [0, 1])
    return separate_boxes(points - drops, boxes) + drops


def _those_that_fit(centres: np.ndarray, sizes: np.ndarray) -> list[int]:
    kept: list[int] = []
    for row, (centre, size) in enumerate(zip(centres, sizes, strict=True)):
        if not (abs(centres[kept] - centre) < (sizes[kept] + size) / 2).all(1).any():
            kept.append(row)
    return kept


def _draw_edges(
    axes: Axes, graph: nx.Graph, points: dict[Hashable, np.ndarray], labels: np.ndarray, sizes: np.ndarray
) -> None:
    """An arrowhead stands near its edge's middle, clear of the labels with these centres and sizes."""
    dashed, is_small = dashed_relations(graph), len(graph) <= ALL_LABELLED
    lines, dashes, heads = [], [], []
    for source, target, edge in graph.edges(data=True):
        start, end = points[source], points[target]
        lines.append([start, end])
        dashes.append("--" if dashed.get(str(edge.get("relation"))) else "-")
        if is_small and has_arrow(graph, edge) and source != target:
            along = (end - start) / np.hypot(*(end - start))
            places = start + np.outer([0.5, 0.6, 0.4, 0.7, 0.3], end - start)
            is_hidden = (abs(places[:, None] - labels) < sizes / 2 + 3).all(2).any(1)
            tip = places[is_hidden.argmin()] + 4 * along
            across = np.array([-along[1], along[0]])
            heads.append([tip, tip - 8 * along + 3 * across, tip - 8 * along - 3 * across])
    alpha, width = (0.7, 0.7) if is_small else (0.2, 0.4)
    axes.add_collection(
        LineCollection(
            lines, colors=EDGE_COLOUR, alpha=alpha, linewidths=width, linestyles=dashes or "-", zorder=1
        )
    )
    axes.add_collection(PolyCollection(heads, facecolors=EDGE_COLOUR, zorder=1))


def _frame(axes: Axes, graph: nx.Graph, corners: np.ndarray) -> None:
    """Size the figure so that a unit is a point, with the legend below the graph."""
    entries = [
        Line2D(
            [], [], marker="o", linestyle="", color=colour, label=textwrap.shorten(name, 50, placeholder="…")
        )
        for name, colour in legend_groups(graph).items()
    ]
    entries += [
        Line2D([], [], linestyle="--" if dashed else "-", color=EDGE_COLOUR, linewidth=1, label=name)
        for name, dashed in dashed_relations(graph).items()
    ]
    note = textwrap.wrap(str(graph.graph.get("legend", "")), 150)
    legend_height = 16 * -(-len(entries) // 3) + 12 * len(note) + 2 * MARGIN
    low, high = corners.min(0) - (MARGIN, legend_height), corners.max(0) + MARGIN
    spare = max(PAGE[0] - (high - low)[0], 0) / 2
    axes.set(xlim=(low[0] - spare, high[0] + spare), ylim=(low[1], high[1]))
    axes.axis("off")
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.set_layout_engine("none")
    figure.set_size_inches((high[0] - low[0] + 2 * spare) / 72, (high[1] - low[1]) / 72)
    axes.set_position((0, 0, 1, 1))
    if entries:
        axes.legend(
            handles=entries, loc="lower center", ncols=3, fontsize=9, title="\n".join(note), title_fontsize=9
        )
