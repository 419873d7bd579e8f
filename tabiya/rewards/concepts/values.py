"""What concept rewards value: their weights, and how often each teacher would bring each concept about.

A weight depends on the other concepts beside it, so teachers are compared by *rates*: in the same positions,
where a concept holds after some legal moves and not others, the probability of choosing such a move.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.patterns import Pattern
from tabiya.concepts.items import unpacked
from tabiya.progress import notice
from tabiya.rewards.concepts.choices import Choices
from tabiya.rewards.concepts.model import ConceptReward
from tabiya.rewards.results import ConceptValue, TeacherContrast, WeightedConcept
from tabiya.stats import Z95, Estimate, false_discovery_rates
from tabiya.views.boards import Diagram

FEWEST_CHANCES = 30  # for a concept to have a rate
SAME_IDEA = 0.4  # the correlation over the moves past which one contrast repeats another
SIGNIFICANT = 0.05


def _estimate(mean: float, variance: float) -> Estimate:
    margin = Z95 * float(variance) ** 0.5
    return Estimate(float(mean), (float(mean - margin), float(mean + margin)))


@dataclass(frozen=True)
class _Rates:
    """One reward's, for each concept of the whole table; NaN where it has no such concept."""

    means: np.ndarray
    variances: np.ndarray  # from the weights' covariance, by the delta method


class ConceptValues:
    """The concepts of some rewards, measured in the same positions."""

    def __init__(self, models: Sequence[ConceptReward], choices: Choices) -> None:
        self.models = models
        self.choices = choices
        self.patterns = list(dict.fromkeys(pattern for model in models for pattern in model.concepts))
        self._numbers = {pattern: number for number, pattern in enumerate(self.patterns)}
        self._bits = choices.evaluate(PatternSet.of(self.patterns))
        self._uniform = (1 / choices.counts).repeat(choices.counts)
        self._by_chance, self._chances = choices.totals(self._bits, self._uniform)
        self._rates = [self._rates_of(model) for model in models]

    def _rates_of(self, model: ConceptReward) -> _Rates:
        numbers = [self._numbers[pattern] for pattern in model.concepts]
        bits, chances = self._bits[numbers], self._chances[numbers]
        chances = np.where(chances >= FEWEST_CHANCES, chances, np.nan)
        probabilities = np.exp(self.choices.log_probabilities(bits, model.weights))
        slopes = self.choices.information(bits, probabilities) / chances[:, None]  # (rates, weights)
        rates = _Rates(*np.full((2, len(self.patterns)), np.nan))
        rates.means[numbers] = self.choices.totals(bits, probabilities)[0] / chances
        rates.variances[numbers] = np.maximum((slopes @ model.covariance * slopes).sum(1), 1e-18)
        return rates

    def table(self) -> list[WeightedConcept]:
        """The first reward's concepts, the surest weight first, and then any others."""
        columns = []
        for model, rates in zip(self.models, self._rates, strict=True):
            column: list[ConceptValue | None] = [None] * len(self.patterns)
            for pattern, weight, variance in zip(
                model.concepts, model.weights, model.covariance.diagonal(), strict=True
            ):
                number = self._numbers[pattern]
                rate = _estimate(rates.means[number], rates.variances[number])
                column[number] = ConceptValue(
                    _estimate(weight, variance), None if np.isnan(rate.mean) else rate
                )
            columns.append(column)
        return [
            WeightedConcept(
                concept=pattern.name,
                id=pattern.id,
                pattern=str(pattern),
                description=pattern.describe(),
                chances=int(chances),
                random_rate=float(by_chance / chances) if chances else None,
                by_model=values,
            )
            for pattern, chances, by_chance, *values in zip(
                self.patterns, self._chances, self._by_chance, *columns, strict=True
            )
        ]

    def contrasts(self) -> list[TeacherContrast]:
        """The first teacher against each other one, on the concepts that both have; the largest first."""
        if len(self.models) < 2:
            return []
        if any(len(model.concepts) < len(self.patterns) for model in self.models):
            notice(
                "These rewards have different concepts, so only those that they share are compared. "
                "To compare them all, train each with `concepts` set to the same reward."
            )
        covariance = self.choices.information(self._bits, self._uniform)
        spreads = np.sqrt(np.maximum(covariance.diagonal(), 1e-9))
        alike = abs(covariance / np.outer(spreads, spreads)) > SAME_IDEA
        return [found for other in range(1, len(self.models)) for found in self._against(other, alike)]

    def _against(self, other: int, alike: np.ndarray) -> list[TeacherContrast]:
        first, second = self._rates[0], self._rates[other]
        numbers = np.flatnonzero(np.isfinite(first.means + second.means))
        differences = (first.means - second.means)[numbers]
        errors = np.sqrt(first.variances + second.variances)[numbers]
        p_values = 2 * scipy.special.ndtr(-abs(differences) / errors)
        q_values = false_discovery_rates(p_values)
        pooled = (first.means + second.means)[numbers] / 2
        least_sizes = (abs(differences) - Z95 * errors) / np.sqrt(np.maximum(pooled * (1 - pooled), 1e-9))
        contrasts, shown = [], list[int]()
        for index in np.argsort(-least_sizes, kind="stable"):
            number = numbers[index]
            contrast = TeacherContrast(
                concept=self.patterns[number].name,
                id=self.patterns[number].id,
                models=(self.models[0].name, self.models[other].name),
                rates=(float(first.means[number]), float(second.means[number])),
                difference=_estimate(differences[index], errors[index] ** 2),
                p=float(p_values[index]),
                q=float(q_values[index]),
                distinct=False,
            )
            if contrast.q < SIGNIFICANT and not alike[number, shown].any():
                contrast = replace(contrast, distinct=True)
                shown.append(number)
            contrasts.append(contrast)
        return contrasts

    def diagram(self, pattern: Pattern) -> Diagram:
        """The concept after a move that had an alternative without it: if possible, one that was played."""
        choices = self.choices
        holds = unpacked(self._bits[[self._numbers[pattern]]], len(choices.moves))[0]
        is_choice = ~np.logical_and.reduceat(holds, choices.offsets[:-1])
        for numbers in (
            choices.played[holds[choices.played] & is_choice],
            np.flatnonzero(holds & is_choice.repeat(choices.counts)),
        ):
            if len(numbers):
                return pattern.illustrate(choices.after(numbers[[len(numbers) // 2]]))
        return pattern.diagram()
