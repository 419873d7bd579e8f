"""The probe report: a heat map of concepts by layer, curves with their controls, and boards."""

from pathlib import Path
from typing import Any

import chess

from tabiya.ccas.patterns import Pattern
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.probes.gains import excludes_zero
from tabiya.probes.metrics import METRIC_NAMES, SHORT_NAMES
from tabiya.probes.plots import plot_alphas, plot_layers, plot_training
from tabiya.probes.rows import by_target
from tabiya.probes.targets import VIEWS
from tabiya.views.boards import Arrow, Diagram, heat_diagram
from tabiya.views.pages import write_page

CURVES, ROWS, CARDS = 12, 400, 10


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
        "context": {chess.square_name(square): piece.symbol() for square, piece in diagram.context.items()},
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
        context={
            square(name): chess.Piece.from_symbol(symbol) for name, symbol in card.get("context", {}).items()
        },
    )


def _example_board(example: dict[str, Any], *, as_read: bool) -> Diagram:
    """A ``SquareExample``: where its target holds, or else the probe's readings as heat."""
    pieces = chess.Board(example["fen"]).piece_map()
    if as_read:
        return heat_diagram([max(reading, 0) for reading in example["readings"]], pieces)
    return Diagram(pieces, marked=set(example["holds"]))


def write_report(sections: dict[str, dict[str, Any]], folder: Path) -> None:
    run = sections.get("results", {})
    results, steps = run.get("results", []), run.get("steps")
    targets, layers = by_target(results), list(dict.fromkeys(row["layer"] for row in results))
    nets = list(dict.fromkeys(row["net"] for row in results))
    pictures = {}
    if targets and steps:
        pictures["training"] = folder / "training.png"
        plot_training(targets[:CURVES], layers, steps, pictures["training"])
        nets = nets[-1:]
    elif targets:
        pictures["layers"] = folder / "layers.png"
        plot_layers(targets[:CURVES], layers, pictures["layers"])
        if tuned := [target for target in targets if target.best["by_alpha"]][:CURVES]:
            pictures["alphas"] = folder / "alphas.png"
            plot_alphas(tuned, pictures["alphas"])
    cards = {card["id"]: card for card in run.get("concepts", [])}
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
        clear_count=lambda net: sum(
            target.bests[net]["is_clear"] for target in targets[:ROWS] if net in target.nets
        ),
        clearly_different=lambda rows: [
            row for row in rows if None not in row["interval"] and excludes_zero(row["interval"])
        ],
        all_targets=len(targets),
        layers=layers,
        nets=nets,
        several_probes=len({row["probe"] for row in results}) > 1,
        pictures=pictures,
        metric_names=METRIC_NAMES,
        short_names=SHORT_NAMES,
        views=VIEWS,
        cards=cards,
        drawn=drawn[:CARDS],
        diagram=_diagram,
        position=lambda fen: Diagram(chess.BaseBoard(fen.split()[0]).piece_map()),
        example_board=_example_board,
        heat=lambda values, text: heat_diagram(values, _diagram(text).pieces),
    )
