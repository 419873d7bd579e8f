"""A map's files: an interactive page, a picture, GEXF for Gephi, and the JSON that is read back."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import networkx as nx

from tabiya.belief_maps.drawing import plot_maps
from tabiya.belief_maps.geometry import pieces_that_could_move
from tabiya.belief_maps.mapping import board_fit, coordinates_of
from tabiya.belief_maps.stages import WRITER
from tabiya.files import PathLike, together
from tabiya.stored import envelope, read_json, reading, write_json
from tabiya.views.graph_page import graph_view_data
from tabiya.views.graphs import write_graph
from tabiya.views.pages import write_page

KIND, VERSION = "belief-map", 1
DRAWN_LINKS = 350  # the commonest, until a place is chosen


def map_names(stem: str = "map") -> list[str]:
    """The files that ``save_maps`` writes."""
    return [f"{stem}{ending}" for ending in (".html", ".png", ".json", ".gexf", "-*.gexf")]


def save_maps(
    maps: Mapping[str, nx.Graph],
    folder: Path,
    *,
    stem: str = "map",
    provenance: Mapping[str, Any] | None = None,
) -> None:
    """The page and the picture hold all the maps. Each has a GEXF file, and the JSON holds the first."""
    with together(folder, WRITER, map_names(stem)):
        for number, graph in enumerate(maps.values(), 1):
            _write_gexf(graph, folder / (f"{stem}.gexf" if number == 1 else f"{stem}-{number}.gexf"))
        write_map_page(maps, folder / f"{stem}.html")
        plot_maps(maps, folder / f"{stem}.png")
        write_json(
            folder / f"{stem}.json",
            envelope(KIND, VERSION, provenance or {}) | _to_json(next(iter(maps.values()))),
        )


def read_map(path: PathLike) -> nx.Graph:
    """The map in a JSON file that ``save_maps`` wrote."""
    graph = nx.Graph()
    with reading(path):
        data = read_json(path, what="a map from 'tabiya belief map'", versions={KIND: VERSION})
        for node in data["nodes"]:
            graph.add_node(node["id"], uses=node["uses"], viz=node["viz"], label=node["label"])
        for edge in data["edges"]:
            graph.add_edge(
                edge["from"],
                edge["to"],
                count=edge["count"],
                pieces=edge["pieces"],
                sentences=edge["sentences"],
            )
        coordinates_of(graph)  # a damaged file fails here, where the error can name it
    return graph


def write_map_page(maps: Mapping[str, nx.Graph], path: PathLike) -> None:
    """One page, with a menu of the maps."""
    write_page(path, Path(__file__).with_name("map.html"), maps=[_view(*entry) for entry in maps.items()])


def _view(title: str, graph: nx.Graph) -> dict[str, Any]:
    """What ``GraphView`` takes, with what ``map.js`` shows of each link."""
    view, fit = graph_view_data(graph), board_fit(graph)
    counts = sorted((count for *_, count in graph.edges(data="count")), reverse=True)
    least = counts[:DRAWN_LINKS][-1]
    for edge, (origin, target, link) in zip(view["edges"], graph.edges(data=True), strict=True):
        edge.update({name: link[name] for name in ("count", "pieces", "sentences")})
        edge.update(
            movers={
                origin: pieces_that_could_move(origin, target),
                target: pieces_that_could_move(target, origin),
            },
            remark=f"({link['count']:,} times)",
            minor=link["count"] < least,
        )
    note = "The larger a disc, the more its place is named. The rarer links show when a place is chosen."
    return view | {"title": title, "note": note, "fit": fit and fit.fit, "angle": fit and fit.diagonal_angle}


def _write_gexf(graph: nx.Graph, path: PathLike) -> None:
    """Without the sentences, which would swamp Gephi's table of edges."""
    brief = graph.copy()
    for *_, edge in brief.edges(data=True):
        del edge["sentences"]
        edge["pieces"] = " ".join(edge["pieces"])
    write_graph(brief, path)


def _to_json(graph: nx.Graph) -> dict[str, Any]:
    return {
        "nodes": [{"id": node, **data} for node, data in graph.nodes(data=True)],
        "edges": [{"from": a, "to": b, **data} for a, b, data in graph.edges(data=True)],
    }
