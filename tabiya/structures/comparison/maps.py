"""A comparison's maps, all on one layout: as networkx graphs, a picture, a page, and GEXF for Gephi."""

import math
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from tabiya.files import PathLike, check_folder, together
from tabiya.progress import task
from tabiya.structures.book.words import pawns
from tabiya.structures.comparison.records import (
    FILE_NAME,
    PEOPLE,
    AtlasComparison,
    ComparedSample,
    Link,
    ShareDifference,
)
from tabiya.structures.comparison.routes import ROUTE_KINDS, predecessors
from tabiya.views import plots
from tabiya.views.graph_layout import (
    MAX_RADIUS,
    colour_groups,
    make_room_for_labels,
    node_colour,
    style_graph,
)
from tabiya.views.graphs import graph_view_data, write_graph
from tabiya.views.pages import write_page

WRITER = "belief"  # the owner of these files, which a run writes among its own
COMPARISON_FILES = ("structures.html", "structures.png", FILE_NAME, "structures.gexf")
MAIN_ROADS = 2  # out of each structure; the page draws other edges only for the chosen one
ALIKE = "alike"
COLOURS = {"invents": "#b2182b", "more": "#ef8a62", ALIKE: "#c4bfb2", "less": "#67a9cf", "lacks": "#2166ac"}
REACHED, UNREACHED = "reached", "never reached"
SMALLEST = 2.5  # radius
COLUMNS = 3
NAMED = 7  # structures on each map
EDGES = 150  # the commonest changes


def comparison_graph(
    comparison: AtlasComparison, name: str | None = None, against: str | None = PEOPLE
) -> nx.DiGraph:
    """The map of one sample (by default the first model) set against another, or alone if that is None.

    Nodes are numbered from 1. Each has ``label``, ``pattern``, ``fen``, every sample's games and share (as
    "games: people" and "share: people"), and ``viz``. A disc's area is its share, or the larger of the two.
    Its ``group`` and colour are the verdict, with ``log2_ratio`` and, if they differ, ``q_value``. An edge is
    a change of structure, with its ``label`` of moves, both samples' games and shares, and a ``verdict``.
    Raises ``InputError`` for two samples that were not set against each other.
    """
    sample = comparison.sample(name)
    shown, differences = [sample], {}
    if against is not None:
        shown.append(comparison.sample(against))
        differences = {
            (difference.structure, difference.detail): difference
            for difference in comparison.contrast(sample.name, against).differences
            if difference.kind != "plan"
        }
    graph: nx.DiGraph[int] = nx.DiGraph(name=" against ".join(sample.name for sample in shown))
    _add_structures(graph, comparison, shown, differences)
    _add_changes(graph, shown, differences)
    drawn = [sample for sample in comparison.samples if sample.role != "baseline" or sample in shown]
    largest = max(max(sample.structure_games) / sample.games for sample in drawn)
    positions = np.array([structure.position for structure in comparison.structures])
    style_graph(graph, dict.fromkeys(graph, 1), coordinates=positions)
    for number, viz in graph.nodes(data="viz"):  # one scale serves every map of the comparison
        share = max(sample.structure_games[number - 1] / sample.games for sample in shown)
        viz["size"] = round(max(MAX_RADIUS * math.sqrt(share / largest), SMALLEST), 2)
    colour_groups(graph, COLOURS | {REACHED: "#1f6f8b", UNREACHED: COLOURS[ALIKE]})
    return graph


def _add_structures(
    graph: nx.DiGraph,
    comparison: AtlasComparison,
    shown: Sequence[ComparedSample],
    differences: dict[tuple[int, int | None], ShareDifference],
) -> None:
    clearest = [place for place, detail in differences if detail is None]  # these are labelled first
    for place, structure in enumerate(comparison.structures):
        graph.add_node(
            place + 1,
            label=structure.name,
            description=pawns(structure.pattern, structure.fen),
            pattern=str(structure.pattern),
            fen=structure.fen,
        )
        node = graph.nodes[place + 1]
        for sample in comparison.samples:
            node[f"games: {sample.name}"] = sample.structure_games[place]
            node[f"share: {sample.name}"] = sample.structure_games[place] / sample.games
        if len(shown) == 1:
            node["group"] = REACHED if shown[0].structure_games[place] else UNREACHED
            continue
        first, second = ((sample.structure_games[place] + 0.5) / sample.games for sample in shown)
        node.update(group=ALIKE, log2_ratio=math.log2(first / second))
        if difference := differences.get((place, None)):
            node.update(group=difference.verdict, q_value=difference.q_value, rank=clearest.index(place) + 1)


def _add_changes(
    graph: nx.DiGraph,
    shown: Sequence[ComparedSample],
    differences: dict[tuple[int, int | None], ShareDifference],
) -> None:
    changes: list[dict[tuple[int, int], Link]] = [
        {(link.source, link.target): link for link in sample.links if link.changes} for sample in shown
    ]
    for (source, target), link in (changes[-1] | changes[0]).items():
        games = [links[source, target].changes if (source, target) in links else 0 for links in changes]
        often = max(count / sample.games for count, sample in zip(games, shown, strict=True))
        graph.add_edge(source + 1, target + 1, label=str(link.moves), weight=round(50 * math.sqrt(often), 3))
        edge = graph.edges[source + 1, target + 1]
        for count, sample in zip(games, shown, strict=True):
            edge[f"games: {sample.name}"] = count
            edge[f"share: {sample.name}"] = count / max(sample.structure_games[source], 1)
        if len(shown) > 1:
            difference = differences.get((source, target))
            edge["verdict"] = difference.verdict if difference else ALIKE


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
        c=[node_colour(graph, node) for node in graph],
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


def _draw_shares(axes: Axes, comparison: AtlasComparison, sample: ComparedSample) -> None:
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


def check_comparison_folder(folder: PathLike) -> None:
    """Raise ``InputError`` now if ``write_comparison`` would refuse this folder."""
    check_folder(folder, WRITER, COMPARISON_FILES)


def write_comparison(comparison: AtlasComparison, folder: PathLike) -> list[Path]:
    """Write ``structures.html``, ``.png``, ``.gexf`` and ``.json`` in a folder, and return their paths.

    The page has every map. The picture and the GEXF file set the first model against people. The page's
    further differences are ``structures-2.gexf`` and so on. Raises ``InputError``, with nothing written, if a
    file cannot be written, or is not an earlier comparison's as it was left.
    """
    pairs = _pairs(comparison)
    further = (f"structures-{number}.gexf" for number in range(2, len(pairs) + 1))
    paths = [Path(folder) / name for name in (*COMPARISON_FILES, *further)]
    page, picture, record, *graphs = paths
    with together(folder, WRITER, [*COMPARISON_FILES, "structures-*.gexf"]), task("Drawing the maps"):
        comparison.save(record)
        write_comparison_page(comparison, page)
        plot_comparison(comparison, picture)
        for pair, path in zip(pairs, graphs, strict=True):
            write_graph(comparison_graph(comparison, *pair), path)
    return paths


def _pairs(comparison: AtlasComparison) -> list[tuple[str, str]]:
    """The names of each model, and of what it is set against."""
    return [
        (contrast.name, contrast.against)
        for contrast in comparison.contrasts
        if comparison.sample(contrast.name).role == "model"
    ]


def write_comparison_page(comparison: AtlasComparison, path: PathLike) -> None:
    drawn = [sample for sample in comparison.samples if sample.role != "baseline"]
    views = [*_pairs(comparison), *((sample.name, None) for sample in drawn)]
    graphs = {names: comparison_graph(comparison, *names) for names in views}
    spread = comparison_graph(comparison)
    make_room_for_labels(spread)
    for graph in graphs.values():
        for node, viz in graph.nodes(data="viz"):
            viz["position"] = spread.nodes[node]["viz"]["position"]
    data = comparison.to_json() | {
        "views": [_view(graph, *pair) for pair, graph in graphs.items()],
        "predecessors": [
            {kind: predecessors(sample, kind).tolist() for kind in ROUTE_KINDS} for sample in drawn
        ],
    }
    template = Path(__file__).with_name("templates") / "structures.html"
    write_page(path, template, comparison=comparison, data=data, people=PEOPLE)


def _view(graph: nx.DiGraph, name: str, against: str | None) -> dict[str, Any]:
    """What ``GraphView`` takes, with the names of the one or two samples."""
    view = graph_view_data(graph)
    main: set[tuple[int, int]] = set()
    for node, who in product(graph, filter(None, (name, against))):
        onward = sorted(graph.out_edges(node, data=f"games: {who}"), key=lambda edge: -edge[2])
        roads = onward[: MAIN_ROADS if who == name else 1]
        main.update((source, target) for source, target, games in roads if games > 1)
    for edge in view["edges"]:
        ends = int(edge["from"]), int(edge["to"])
        counts = graph.edges[ends]
        verdict = counts.get("verdict", ALIKE)
        shares = (f"{who} {counts[f'share: {who}']:.1%}" for who in (name, against) if who)
        edge["remark"] = f"({', '.join(shares)}{'' if verdict == ALIKE else f': {verdict}'})"
        edge["dashed"] = not counts[f"games: {name}"]
        edge["minor"] = ends not in main and verdict == ALIKE
    view["note"] = "A disc's area is its share of games. An arrow is a change of structure."
    if against:
        groups = dict(view["groups"])
        words = {"invents": "invents it", "more": "has more", "less": "has less", "lacks": "lacks it"}
        view["groups"] = [
            (f"{name} {words[verdict]}" if verdict in words else "no clear difference", colour)
            for verdict, colour in COLOURS.items()
            if verdict in groups
        ]
        view["note"] += f" A dashed one is in no game of {name}."
    return view | {"name": name, "against": against}
