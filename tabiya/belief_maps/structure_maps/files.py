"""A comparison's files: a page, a picture, GEXF for Gephi, and the JSON that is read back."""

from itertools import product
from pathlib import Path
from typing import Any

import networkx as nx

from tabiya.belief_maps.navigation import KINDS
from tabiya.belief_maps.stages import WRITER
from tabiya.belief_maps.structure_maps.graphs import ALIKE, COLOURS, comparison_graph
from tabiya.belief_maps.structure_maps.picture import plot_comparison
from tabiya.belief_maps.structure_maps.results import FILE_NAME, PEOPLE, AtlasComparison
from tabiya.belief_maps.structure_maps.routes import predecessors
from tabiya.files import PathLike, check_folder, together
from tabiya.progress import task
from tabiya.structures.storage import to_plain
from tabiya.views.graph_layout import make_room_for_labels
from tabiya.views.graph_page import graph_view_data
from tabiya.views.graphs import write_graph
from tabiya.views.pages import write_page

FILES = ("structures.html", "structures.png", FILE_NAME, "structures.gexf")
MAIN_ROADS = 2  # out of each structure; the page draws other edges only for the chosen one


def check_comparison_folder(folder: PathLike) -> None:
    """Raise ``InputError`` now if ``write_comparison`` would refuse this folder."""
    check_folder(folder, WRITER, FILES)


def write_comparison(comparison: AtlasComparison, folder: PathLike) -> list[Path]:
    """Write ``structures.html``, ``.png``, ``.gexf`` and ``.json`` in a folder, and return their paths.

    The page has every map. The picture and the GEXF file set the first model against people. The page's
    further differences are ``structures-2.gexf`` and so on. Raises ``InputError``, with nothing written, if a
    file cannot be written, or is not an earlier comparison's as it was left.
    """
    pairs = _pairs(comparison)
    further = (f"structures-{number}.gexf" for number in range(2, len(pairs) + 1))
    paths = [Path(folder) / name for name in (*FILES, *further)]
    page, picture, record, *graphs = paths
    with together(folder, WRITER, [*FILES, "structures-*.gexf"]), task("Drawing the maps"):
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
    data = to_plain(comparison) | {
        "views": [_view(graph, *pair) for pair, graph in graphs.items()],
        "predecessors": [{kind: predecessors(sample, kind).tolist() for kind in KINDS} for sample in drawn],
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
