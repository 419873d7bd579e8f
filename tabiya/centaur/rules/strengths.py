"""Where each member is the better: the positions, and the kinds of its own move, in which to trust it."""

from dataclasses import dataclass

import numpy as np

from tabiya.centaur.results import GameMean
from tabiya.centaur.rules.conditions import ConditionTable
from tabiya.stats import FEWEST_GAMES, false_discovery_rates, p_value

MOST_EACH = 6  # for one member
FALSE_DISCOVERY_RATE = 0.05
MOST_OVERLAP = 0.6  # the share of a finding's disputes that may lie within a clearer one


@dataclass(frozen=True)
class Strength:
    """Disputes in which a ``member`` has the better move, by an ``advantage`` in expected points each."""

    member: str
    where: str
    disputes: int
    advantage: GameMean
    q_value: float  # Benjamini and Hochberg's, over every condition that was tested

    def __str__(self) -> str:
        return (
            f"{self.member} is the better {self.where}: by {self.advantage:.3f} points a dispute, "
            f"over {self.disputes:,}."
        )


def find_strengths(
    table: ConditionTable, advantages: np.ndarray, games: np.ndarray, names: list[str]
) -> list[Strength]:
    """The first member's and then the second's, the clearest first.

    Tactics are left out: that the move which allows mate is the worse says nothing of either member.
    """
    tested: list[tuple[str, np.ndarray]] = []
    for column, condition in enumerate(table.conditions):
        holds = table.holds[:, :, column]
        if condition.subject == "position":
            tested += [(f"where {condition.words}", holds[0]), (f"except where {condition.words}", ~holds[0])]
        elif condition.subject == "only move" and condition.is_style:
            tested += [
                (f"when only {name}'s move {condition.words}", holds[row]) for row, name in enumerate(names)
            ]
    means, p_values = [], []
    for _, mask in tested:
        count = len(np.unique(games[mask]))
        mean = GameMean.of(advantages[mask], games[mask]) if count >= FEWEST_GAMES else GameMean(0, None)
        p = p_value(mean, count)
        means.append(mean.mean)
        p_values.append(1.0 if p is None else p)
    q_values = false_discovery_rates(p_values)
    strengths = []
    for name, sign in zip(names, (-1, 1), strict=True):
        shown: list[np.ndarray] = []
        for index in np.argsort(p_values, kind="stable").tolist():
            where, mask = tested[index]
            if q_values[index] > FALSE_DISCOVERY_RATE or len(shown) == MOST_EACH:
                break
            if sign * means[index] > 0 and all(clearer[mask].mean() <= MOST_OVERLAP for clearer in shown):
                shown.append(mask)
                advantage = GameMean.of(sign * advantages[mask], games[mask])
                strengths.append(Strength(name, where, int(mask.sum()), advantage, float(q_values[index])))
    return strengths
