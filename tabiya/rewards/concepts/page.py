"""What the page of an explanation shows of concept rewards."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import chess

from tabiya.rewards.concepts.values import ConceptValues
from tabiya.rewards.results import MoveBreakdown, RewardExplanation, TeacherContrast
from tabiya.stats import Estimate
from tabiya.views.boards import Arrow, Diagram

CARDS = 10  # in each section


def _reversed(contrast: TeacherContrast) -> TeacherContrast:
    mean, interval = contrast.difference.mean, contrast.difference.interval
    difference = Estimate(-mean, interval and (-interval[1], -interval[0]))
    return replace(
        contrast,
        models=contrast.models[::-1],
        rates=contrast.rates[::-1],
        chances=contrast.chances[::-1],
        random_rates=contrast.random_rates[::-1],
        difference=difference,
    )


def leading_contrasts(
    contrasts: Sequence[TeacherContrast], count: int
) -> list[tuple[str, list[TeacherContrast]]]:
    """For each pair of teachers, each way round: a title, and the largest of the distinct contrasts."""
    sections = []
    for pair in dict.fromkeys(contrast.models for contrast in contrasts):
        distinct = [contrast for contrast in contrasts if contrast.distinct and contrast.models == pair]
        for (keener, other), either in ((pair, distinct), (pair[::-1], map(_reversed, distinct))):
            listed = [contrast for contrast in either if contrast.difference.mean > 0]
            sections.append((f"What {keener} plays more often than {other}", listed[:count]))
    return sections


def _moves_diagram(moves: Sequence[MoveBreakdown]) -> Diagram:
    played = (chess.Move.from_uci(move.uci) for move in moves)
    arrows = [
        Arrow(move.from_square, move.to_square, colour)
        for move, colour in zip(played, ("blue", "green"), strict=False)
    ]
    return Diagram(chess.Board(moves[0].fen).piece_map(), arrows=arrows)


def page_variables(explanation: RewardExplanation, values: ConceptValues) -> dict[str, Any]:
    """What ``sections.html`` needs, beside the explanation's own fields."""
    weighted = [(row, row.by_model[0].weight.mean) for row in explanation.weights if row.by_model[0]]
    weight_cards = [
        (
            f"What {values.models[0].name} {verb}",
            [row for row, weight in weighted if sign * weight > 0][:CARDS],
        )
        for sign, verb in ((1, "rewards"), (-1, "penalises"))
    ]
    contrast_cards = leading_contrasts(explanation.contrasts, CARDS)
    shown = {row.id for _, listed in weight_cards for row in listed}
    shown |= {contrast.id for _, listed in contrast_cards for contrast in listed}
    return {
        "by_id": {row.id: row for row in explanation.weights},
        "weight_cards": weight_cards,
        "contrast_cards": contrast_cards,
        "diagrams": {
            pattern.id: values.diagram(pattern) for pattern in values.patterns if pattern.id in shown
        },
        "moves": [(_moves_diagram(pair), pair) for pair in explanation.breakdowns],
    }
