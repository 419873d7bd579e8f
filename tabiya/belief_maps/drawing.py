"""The pictures of a run: maps, routes, the comparison with people, and the difference of two sources."""

from collections.abc import Mapping, Sequence

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from tabiya.belief_maps.geometry import PIECES, are_squares, file_and_rank
from tabiya.belief_maps.mapping import board_fit, coordinates_of
from tabiya.belief_maps.results import Comparison, Route
from tabiya.files import PathLike
from tabiya.views import plots

DRAWN_DIFFERENCES = 20  # for each source
_LETTERS = dict(zip(PIECES, "PNBRQK", strict=True))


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


def plot_routes(graph: nx.Graph, journeys: Sequence[Sequence[Route]], path: PathLike) -> None:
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


def _draw_route_on_board(axes: Axes, route: Route, colour: str) -> None:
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


def plot_comparison(comparison: Comparison, path: PathLike) -> None:
    """Bars for the model and for people."""
    with plots.figure(path, columns=3) as ((pieces, impossible, files),):
        for axes, names, rows in (
            (pieces, PIECES, comparison.pieces),
            (files, [row.file for row in comparison.columns], comparison.columns),
        ):
            shares = {"model": [row.share for row in rows], "people": [row.human_share for row in rows]}
            plots.bars(axes, names, shares)
        rates = [row.illegal / max(row.count, 1) for row in comparison.pieces]
        plots.bars(impossible, PIECES, {"model": rates})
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
