"""What a run draws and writes: a map's page, picture, GEXF and JSON, its routes, and the charts."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from tabiya.belief_maps.figures import MoveComparison
from tabiya.belief_maps.maps import board_fit, coordinates_of
from tabiya.belief_maps.moves import are_squares, file_and_rank, pieces_that_could_move
from tabiya.belief_maps.routes import MapRoute
from tabiya.files import PathLike, together
from tabiya.language.folders import WRITER
from tabiya.language.narratives import PIECE_NAMES
from tabiya.stored import envelope, read_json, reading, write_json
from tabiya.views import plots
from tabiya.views.graphs import graph_view_data, write_graph
from tabiya.views.pages import write_page

KIND, VERSION = "belief-map", 1
DRAWN_LINKS = 350  # the commonest, until a place is chosen
DRAWN_DIFFERENCES = 20  # for each source
_LETTERS = dict(zip(PIECE_NAMES, "PNBRQK", strict=True))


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


def _draw_map(axes: Axes, graph: nx.Graph) -> None:
    coordinates = coordinates_of(graph)
    counts = np.array([count for *_, count in graph.edges(data="count")])
    lines = [(coordinates[a], coordinates[b]) for a, b in graph.edges()]
    shades = [(0, 0, 0, 0.03 + 0.4 * (count / counts.max()) ** 0.5) for count in counts]
    axes.add_collection(LineCollection(lines, colors=shades, linewidths=0.6))
    for node, viz in graph.nodes(data="viz"):
        x, y = coordinates[node]
        colour = [viz["color"][channel] / 255 for channel in "rgb"]
        axes.scatter(x, y, s=viz["size"] ** 2, color=colour, alpha=0.45, linewidths=0, zorder=2)
        axes.annotate(node[:20], (x, y), ha="center", va="center", fontsize=7, zorder=5)
    axes.set_aspect("equal")
    axes.axis("off")


def plot_maps(maps: Mapping[str, nx.Graph], path: PathLike) -> None:
    """Three maps to a row, each with its title and board fit."""
    columns = min(len(maps), 3)
    with plots.figure(path, rows=-(-len(maps) // columns), columns=columns, panel=(4.8, 4.4)) as panels:
        for axes in panels.flat:
            axes.axis("off")
        for axes, (title, graph) in zip(panels.flat, maps.items(), strict=False):
            _draw_map(axes, graph)
            fit = board_fit(graph)
            axes.set_title(f"{title[:40]}: fit {fit.fit:.3f}" if fit else title[:40], fontsize=11)


def plot_routes(graph: nx.Graph, journeys: Sequence[Sequence[MapRoute]], path: PathLike) -> None:
    """A row for each journey: on the map, and on a board with the pieces that can make each step."""
    coordinates, on_board = coordinates_of(graph), board_fit(graph) is not None
    with plots.figure(path, rows=len(journeys), columns=2 if on_board else 1, panel=(5, 4.6)) as panels:
        for row, routes in zip(panels, journeys, strict=True):
            _draw_map(row[0], graph)
            if on_board:
                plots.board(row[1])
            for route, colour in zip(routes, plots.COLOURS, strict=False):
                x, y = np.array([coordinates[node] for node in route.path or ()]).reshape(-1, 2).T
                row[0].plot(x, y, color=colour, linewidth=2.5, label=route.kind, zorder=3)
                if on_board:
                    _draw_route_on_board(row[1], route, colour)
        plots.legend(panels[0, 0])


def _draw_route_on_board(axes: Axes, route: MapRoute, colour: str) -> None:
    # The two kinds are moved apart, so that a step which they share shows both.
    shift, label_offset = (0.08, (-14, 12)) if route.kind == "coarse" else (-0.08, (14, -12))
    for step in route.steps or ():
        x, y = np.array([file_and_rank(step.origin), file_and_rank(step.target)]).T + shift
        axes.plot(x, y, "o-", color=colour, linewidth=2, markersize=5)
        axes.annotate(
            "".join(_LETTERS[piece] for piece in step.pieces) or "none",
            (x.mean(), y.mean()),
            label_offset,
            textcoords="offset points",
            ha="center",
            color=colour,
            fontsize=8,
            bbox={"facecolor": "white", "alpha": 0.85, "linewidth": 0, "pad": 1},
        )


def plot_move_shares(comparison: MoveComparison, path: PathLike) -> None:
    """Bars for the model and for people."""
    with plots.figure(path, columns=3) as ((pieces, impossible, files),):
        for axes, names, rows in (
            (pieces, PIECE_NAMES, comparison.pieces),
            (files, [row.file for row in comparison.columns], comparison.columns),
        ):
            shares = {"model": [row.share for row in rows], "people": [row.human_share for row in rows]}
            plots.bars(axes, names, shares)
        rates = [row.illegal / max(row.count, 1) for row in comparison.pieces]
        plots.bars(impossible, PIECE_NAMES, {"model": rates})
        pieces.set_title("moves by piece", fontsize=10)
        impossible.set_title("share of each piece's moves that are impossible", fontsize=10)
        files.set_title("moves by the file reached", fontsize=10)
        plots.percent(pieces, impossible, files)
        plots.legend(pieces)


def plot_difference(frame: pd.DataFrame, titles: tuple[str, str], path: PathLike) -> None:
    """The moves that each source has more of: arrows on a board, or bars if the nodes are not squares."""
    on_board = are_squares([*frame["from"], *frame["to"]])
    sides = frame[frame["z"] > 0][:DRAWN_DIFFERENCES], frame[frame["z"] < 0][::-1][:DRAWN_DIFFERENCES]
    with plots.figure(path, columns=2, panel=(5, 4.6)) as (panels,):
        for axes, rows, title, colour in zip(panels, sides, titles, plots.COLOURS, strict=False):
            axes.set_title(f"more in {title[:40]}", fontsize=11)
            if not on_board:
                axes.barh((rows["from"] + " → " + rows["to"])[::-1], rows["z"].abs()[::-1], color=colour)
                axes.set_xlabel("z")
                continue
            plots.board(axes)
            strengths = rows["z"].abs() / frame["z"].abs().max()
            for origin, target, strength in zip(rows["from"], rows["to"], strengths, strict=True):
                arrow = {"arrowstyle": "-|>", "color": colour, "linewidth": 0.5 + 4 * strength}
                axes.annotate("", file_and_rank(target), file_and_rank(origin), arrowprops=arrow)
