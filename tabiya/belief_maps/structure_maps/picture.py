"""The first model's map beside people's, their difference, and every sample's shares against people's."""

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from tabiya.belief_maps.structure_maps.graphs import COLOURS, comparison_graph
from tabiya.belief_maps.structure_maps.results import PEOPLE, AtlasComparison, Sample
from tabiya.files import PathLike
from tabiya.views import graph_legend, plots

COLUMNS = 3
NAMED = 7  # structures on each map
EDGES = 150  # the commonest changes


def plot_comparison(comparison: AtlasComparison, path: PathLike) -> None:
    model, others = comparison.sample().name, comparison.samples[1:]
    graphs = [
        comparison_graph(comparison, *names) for names in ((PEOPLE, None), (model, None), (model, PEOPLE))
    ]
    with plots.figure(path, rows=2, columns=COLUMNS * len(others), panel=(4.6 / len(others), 4)) as panels:
        drawing, grid = panels[0, 0].get_figure(), panels[0, 0].get_gridspec()
        for axes in panels.flat:
            axes.remove()
        grid.set_height_ratios([4.4, min(3.4, 13 / len(others))])
        for column, graph in enumerate(graphs):
            axes = drawing.add_subplot(grid[0, column * len(others) : (column + 1) * len(others)])
            _draw_map(axes, graph)
        keys = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in COLOURS.values()]
        axes.legend(keys, COLOURS, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=5, columnspacing=0.3)
        for column, sample in enumerate(others):
            axes = drawing.add_subplot(grid[1, column * COLUMNS : (column + 1) * COLUMNS])
            _draw_shares(axes, comparison, sample)


def _draw_map(axes: Axes, graph: nx.DiGraph) -> None:
    styles = dict(graph.nodes(data="viz"))
    points = {node: (viz["position"]["x"], viz["position"]["y"]) for node, viz in styles.items()}
    edges = sorted(graph.edges(data="weight"), key=lambda edge: -edge[2])[:EDGES]
    lines, widths = [(points[a], points[b]) for a, b, _ in edges], [0.4 * weight for *_, weight in edges]
    axes.add_collection(LineCollection(lines, colors="#b9b3a5", linewidths=widths, alpha=0.6, zorder=1))
    x, y = np.array(list(points.values())).T
    axes.scatter(
        x,
        y,
        s=[1.2 * viz["size"] ** 2 for viz in styles.values()],
        c=[graph_legend.colour(graph, node) for node in graph],
        edgecolors="white",
        linewidths=0.5,
    )
    # A difference names the structures that differ most clearly, and one sample's map its commonest.
    order = sorted(graph, key=lambda node: (graph.nodes[node].get("q_value", 1), -styles[node]["size"]))
    room = 0.4 * np.ptp(x), 0.06 * np.ptp(y)
    named: list[tuple[float, float]] = []
    for node in order:
        if len(named) < NAMED and not any((abs(np.subtract(points[node], at)) < room).all() for at in named):
            named.append(points[node])
            backing = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.6}
            name = graph.nodes[node]["label"].partition(":")[0]
            below = (0, -0.55 * styles[node]["size"] - 8)
            axes.annotate(
                name, points[node], below, textcoords="offset points", ha="center", size=7.5, bbox=backing
            ).set_in_layout(False)
    axes.margins(x=0.12)
    axes.set_title(graph.name[:50], fontsize=11)
    axes.axis("off")


def _draw_shares(axes: Axes, comparison: AtlasComparison, sample: Sample) -> None:
    is_common = [structure.is_common for structure in comparison.structures]
    x, y = (
        100 * np.array(counted.structure_games)[is_common] / counted.games
        for counted in (comparison.sample(PEOPLE), sample)
    )
    axes.scatter(x, y, s=12, alpha=0.7, linewidths=0, clip_on=False)
    axes.axline((0, 0), slope=1, **plots.BASELINE)
    r = comparison[sample.name].structure_r
    axes.set_title(sample.name[:30] + (f"\nr = {r.mean:.2f}" if r else ""), fontsize=11)
    axes.set(xlim=(0, 1.05 * x.max()), ylim=(0, 1.05 * max(x.max(), y.max())))
    axes.set(xlabel="% of people's games", ylabel="% of its games")
