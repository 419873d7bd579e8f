"""A map as a picture, as a file for Gephi, and as an interactive page."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import chess
import networkx as nx
import numpy as np

from tabiya.belief_maps.mapping import board_fit, map_to_json, places_of
from tabiya.belief_maps.navigation import KINDS, movers
from tabiya.files import PathLike
from tabiya.views import plots
from tabiya.views.graphs import write_graph
from tabiya.views.pages import write_page

Routes = Mapping[str, list[str] | None]  # by kind
_LETTERS = {"pawn": "P", "knight": "N", "bishop": "B", "rook": "R", "queen": "Q", "king": "K"}


def _draw_map(axes: Any, graph: nx.Graph) -> None:
    from matplotlib.collections import LineCollection

    places, counts = places_of(graph), np.array([count for *_, count in graph.edges(data="count")])
    lines = [(places[a], places[b]) for a, b in graph.edges()]
    axes.add_collection(
        LineCollection(
            lines, colors=[(0, 0, 0, 0.03 + 0.4 * (x / counts.max()) ** 0.5) for x in counts], linewidths=0.6
        )
    )
    for node, viz in graph.nodes(data="viz"):
        axes.scatter(
            *places[node],
            s=viz["size"] ** 2,
            color=[viz["color"][part] / 255 for part in "rgb"],
            alpha=0.45,
            linewidths=0,
            zorder=2,
        )
        axes.annotate(node[:20], places[node], ha="center", va="center", fontsize=7, zorder=5)
    axes.set_aspect("equal")
    axes.axis("off")


def plot_maps(maps: Mapping[str, nx.Graph], path: PathLike) -> None:
    columns = min(len(maps), 3)
    with plots.figure(path, rows=-(-len(maps) // columns), columns=columns, panel=(4.8, 4.4)) as panels:
        for axes in panels.flat:
            axes.axis("off")
        for axes, (title, graph) in zip(panels.flat, maps.items(), strict=False):
            _draw_map(axes, graph)
            axes.set_title(
                title[:40] + (f": fit {fit.fit:.3f}" if (fit := board_fit(graph)) else ""), fontsize=11
            )


def plot_routes(graph: nx.Graph, journeys: Sequence[Routes], path: PathLike) -> None:
    """A row for each journey: on the map, and on a board with the pieces that can make each step."""
    places, on_board = places_of(graph), board_fit(graph) is not None
    with plots.figure(path, rows=len(journeys), columns=1 + on_board, panel=(5, 4.6)) as panels:
        for row, routes in zip(panels, journeys, strict=True):
            _draw_map(row[0], graph)
            if on_board:
                plots.board(row[1])
            for kind, colour in zip(KINDS, plots.COLOURS, strict=False):
                nodes = routes[kind] or []
                row[0].plot(
                    *np.array([places[node] for node in nodes]).reshape(-1, 2).T,
                    color=colour,
                    linewidth=2.5,
                    label=kind,
                    zorder=3,
                )
                for step in pairwise(nodes) if on_board else ():
                    a, b = (
                        np.array(divmod(chess.parse_square(node), 8)[::-1])
                        + (0.08 if kind == "coarse" else -0.08)
                        for node in step
                    )
                    row[1].plot(*zip(a, b, strict=True), "o-", color=colour, linewidth=2, markersize=5)
                    letters = "".join(_LETTERS[piece] for piece in movers(*step)) or "none"
                    box = {"facecolor": "white", "alpha": 0.85, "linewidth": 0, "pad": 1}
                    row[1].annotate(
                        letters,
                        (a + b) / 2,
                        (-14, 12) if kind == "coarse" else (14, -12),
                        textcoords="offset points",
                        ha="center",
                        color=colour,
                        fontsize=8,
                        bbox=box,
                    )
        plots.legend(panels[0, 0])


def write_gephi(graph: nx.Graph, path: PathLike) -> None:
    plain = graph.copy()
    for *_, edge in plain.edges(data=True):
        edge.pop("sentences", None)
        edge["pieces"] = " ".join(edge.get("pieces", ()))
    write_graph(plain, path)


def write_map_page(maps: Mapping[str, nx.Graph], path: PathLike) -> None:
    data = []
    for title, graph in maps.items():
        fit, own = board_fit(graph), map_to_json(graph)
        for edge in own["edges"]:
            edge["movers"] = movers(edge["from"], edge["to"])
        data.append(own | {"title": title, "fit": fit and fit.fit, "angle": fit and fit.diagonal_angle})
    write_page(path, Path(__file__).with_name("map.html"), maps=data)
