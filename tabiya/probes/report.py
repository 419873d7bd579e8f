"""The probe report: a heat map of concepts by layer, curves with their controls, and boards."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import chess
import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.probes.metrics import METRIC_NAMES
from tabiya.probes.targets import VIEWS
from tabiya.views import plots
from tabiya.views.boards import Arrow, Diagram, heat_diagram
from tabiya.views.pages import write_page

CURVES, ROWS, CARDS = 12, 400, 10

Row = dict[str, Any]  # a ``ProbeResult``, as it is stored


@dataclass(frozen=True)
class _TargetRows:
    """One target's results, for one kind of probe."""

    nets: dict[str, list[Row]]  # by network, a row for each layer

    @property
    def bests(self) -> dict[str, Row]:
        return {net: max(rows, key=lambda row: row["score"]) for net, rows in self.nets.items()}

    @property
    def best(self) -> Row:
        return max(self.bests.values(), key=lambda row: row["added"])


def _by_target(results: list[Row]) -> list[_TargetRows]:
    """Ranked by what a network adds."""
    groups: dict[tuple[str, str], dict[str, list[Row]]] = {}
    for row in results:
        if row["score"] is not None and row["added"] is not None:
            groups.setdefault((row["target"], row["probe"]), {}).setdefault(row["net"], []).append(row)
    return sorted(map(_TargetRows, groups.values()), key=lambda target: -target.best["added"])


def concept_card(concept: Concept) -> dict[str, Any]:
    """A concept's words and diagram as JSON, so that the report can be written again without its class."""
    diagram = with_defaults(concept).diagram()
    return {
        "id": concept.id,
        "description": with_defaults(concept).describe(),
        "pieces": {chess.square_name(square): piece.symbol() for square, piece in diagram.pieces.items()},
        "arrows": [
            [chess.square_name(tail), chess.square_name(head), colour]
            for tail, head, colour in diagram.arrows
        ],
        "marked": list(map(chess.square_name, sorted(diagram.marked))),
    }


def _diagram(pattern: str | None, card: dict[str, Any] | None = None) -> Diagram:
    """A pattern's text says more than a card does, such as which pieces are gone."""
    if pattern:
        return Pattern.parse(pattern).diagram()
    if not card:
        return Diagram()
    square = chess.parse_square
    return Diagram(
        pieces={square(name): chess.Piece.from_symbol(symbol) for name, symbol in card["pieces"].items()},
        arrows=[Arrow(square(tail), square(head), colour) for tail, head, colour in card["arrows"]],
        marked=set(map(square, card["marked"])),
    )


def _panels(path: Path, count: int) -> AbstractContextManager[np.ndarray]:
    columns = min(count, 4)
    return plots.figure(path, rows=-(-count // columns), columns=columns, panel=(3.3, 2.5))


def _finish(panels: np.ndarray, targets: list[_TargetRows]) -> None:
    for axes, target in zip(panels.flat, targets, strict=False):
        axes.set_title(target.best["target"][:38], fontsize=9)
        axes.set_ylabel(target.best["metric"].replace("_", " ").replace("r2", "R²").replace("auc", "AUC"))
    for axes in panels.flat[len(targets) :]:
        axes.axis("off")
    plots.legend(panels[0, 0])


def _plot_layers(targets: list[_TargetRows], layers: list[str], path: Path) -> None:
    with _panels(path, len(targets)) as panels:
        for axes, target in zip(panels.flat, targets, strict=False):
            for net, rows in target.nets.items():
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


def _plot_alphas(targets: list[_TargetRows], path: Path) -> None:
    with _panels(path, len(targets)) as panels:
        for axes, target in zip(panels.flat, targets, strict=False):
            for net, row in target.bests.items():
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
    if tuned := [target for target in targets if target.best["by_alpha"]][:CURVES]:
        _plot_alphas(tuned, folder / "alphas.png")
        pictures["alphas"] = folder / "alphas.png"
    cards = {card["id"]: card for card in sections.get("results", {}).get("concepts", [])}
    drawn = [
        target.best
        for target in targets[:ROWS]
        if _diagram(target.best["pattern"], cards.get(target.best["id"]))
    ]
    write_page(
        folder / "report.html",
        Path(__file__).with_name("report.html"),
        sections=sections,
        targets=targets[:ROWS],
        ranked_for=lambda net: sorted(
            (target for target in targets[:ROWS] if net in target.nets),
            key=lambda target: -target.bests[net]["added"],
        ),
        all_targets=len(targets),
        layers=layers,
        nets=list(dict.fromkeys(row["net"] for row in results)),
        several_probes=len({row["probe"] for row in results}) > 1,
        pictures=pictures,
        metric_names=METRIC_NAMES,
        views=VIEWS,
        cards=cards,
        drawn=drawn[:CARDS],
        diagram=_diagram,
        position=lambda fen: Diagram(chess.BaseBoard(fen.split()[0]).piece_map()),
        heat=lambda values, text: heat_diagram(values, _diagram(text).pieces),
    )
