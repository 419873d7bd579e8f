"""The probe report: a heat map of concepts by layer, curves with their controls, and boards."""

from pathlib import Path
from typing import Any

import chess
import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.probes.metrics import METRIC_NAMES
from tabiya.probes.targets import VIEWS
from tabiya.views import plots
from tabiya.views.boards import Diagram, heat_diagram
from tabiya.views.pages import write_page

CURVES, ROWS = 12, 400


def _by_target(results: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each target's results by network, with the best of all; ranked by what a network adds."""
    groups: dict[tuple[str, str], dict[str, list[dict[str, Any]]]] = {}
    for row in (row for row in results if row["score"] is not None and row["added"] is not None):
        groups.setdefault((row["target"], row["probe"]), {}).setdefault(row["net"], []).append(row)
    targets = [
        {"nets": nets, "bests": bests, "best": max(bests.values(), key=lambda row: row["added"])}
        for nets in groups.values()
        for bests in [{net: max(rows, key=lambda row: row["score"]) for net, rows in nets.items()}]
    ]
    return sorted(targets, key=lambda one: -one["best"]["added"])


def _panels(path: Path, count: int, **layout: Any) -> Any:
    columns = min(count, 4)
    return plots.figure(path, rows=-(-count // columns), columns=columns, panel=(3.3, 2.5), **layout)


def _finish(panels: Any, targets: list[dict[str, Any]]) -> None:
    for axes, target in zip(panels.flat, targets, strict=False):
        axes.set_title(target["best"]["target"][:38], fontsize=9)
        axes.set_ylabel(target["best"]["metric"].replace("_", " ").replace("r2", "R²").replace("auc", "AUC"))
    for axes in panels.flat[len(targets) :]:
        axes.axis("off")
    plots.legend(panels[0, 0])


def _plot_layers(targets: list[dict[str, Any]], layers: list[str], path: Path) -> None:
    with _panels(path, len(targets)) as panels:
        for axes, target in zip(panels.flat, targets, strict=False):
            for net, rows in target["nets"].items():
                places = [layers.index(row["layer"]) for row in rows]
                low, high = np.array([row["interval"] for row in rows], float).T
                plots.band(axes, places, [row["score"] for row in rows], low, high, label=net)
            axes.axhline(rows[0]["raw_board"], **plots.BASELINE, label="raw board")
            axes.plot(places, [row["random_net"] for row in rows], ".:", color="#555555", label="untrained")
            axes.plot(
                places, [row["shuffled"] for row in rows], ".-", color="#bbbbbb", label="shuffled labels"
            )
            if rows[0]["context"] is not None:
                axes.axhline(
                    rows[0]["context"], color="#7a5195", linestyle="-.", linewidth=1, label="move and opening"
                )
            step = len(layers) // 10 + 1
            axes.set_xticks(range(0, len(layers), step), layers[::step], rotation=45, ha="right", fontsize=8)
            axes.set_ylim(bottom=max(axes.get_ylim()[0], -0.3))
        _finish(panels, targets)


def _plot_alphas(targets: list[dict[str, Any]], path: Path) -> None:
    with _panels(path, len(targets)) as panels:
        for axes, target in zip(panels.flat, targets, strict=False):
            for net, row in target["bests"].items():
                axes.semilogx(
                    list(map(float, row["by_alpha"])), list(row["by_alpha"].values()), ".-", label=net
                )
            axes.xaxis.set_major_formatter(lambda alpha, _: f"{alpha:g}")
            axes.set(xlabel="alpha", ylim=(max(axes.get_ylim()[0], -0.5), None))
        _finish(panels, targets)


def write_report(sections: dict[str, dict[str, Any]], folder: Path) -> None:
    results = sections.get("results", {}).get("results", [])
    targets, layers = _by_target(results), list(dict.fromkeys(row["layer"] for row in results))
    pictures = {}
    if targets:
        _plot_layers(targets[:CURVES], layers, folder / "layers.png")
        pictures["layers"] = folder / "layers.png"
    if tuned := [one for one in targets if one["best"]["by_alpha"]][:CURVES]:
        _plot_alphas(tuned, folder / "alphas.png")
        pictures["alphas"] = folder / "alphas.png"
    write_page(
        folder / "report.html",
        Path(__file__).with_name("report.html"),
        sections=sections,
        targets=targets[:ROWS],
        ranked_for=lambda net: sorted(
            (one for one in targets[:ROWS] if net in one["nets"]), key=lambda one: -one["bests"][net]["added"]
        ),
        all_targets=len(targets),
        layers=layers,
        nets=list(dict.fromkeys(row["net"] for row in results)),
        several_probes=len({row["probe"] for row in results}) > 1,
        pictures=pictures,
        metric_names=METRIC_NAMES,
        views=VIEWS,
        diagram=lambda text: Pattern.parse(text).diagram(),
        position=lambda fen: Diagram(chess.BaseBoard(fen.split()[0]).piece_map()),
        heat=lambda values, text: heat_diagram(values, Pattern.parse(text).diagram().pieces if text else {}),
    )
