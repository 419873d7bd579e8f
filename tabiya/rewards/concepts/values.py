"""What concept rewards value: their weights, and how often each teacher chose each concept.

A weight depends on the other concepts beside it, so teachers are compared by their ``rates``.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.patterns import Pattern
from tabiya.concepts.items import unpacked
from tabiya.progress import notice
from tabiya.rewards.concepts.choices import Choices
from tabiya.rewards.concepts.model import ConceptReward
from tabiya.rewards.concepts.rates import Rate, difference
from tabiya.rewards.results import ConceptValue, TeacherContrast, WeightedConcept
from tabiya.stats import Estimate, false_discovery_rates
from tabiya.views.boards import Diagram

SAME_IDEA = 0.4  # the correlation over the moves past which one contrast repeats another
SIGNIFICANT = 0.05


def _values_of(model: ConceptReward) -> dict[Pattern, ConceptValue]:
    values = {}
    for index, (pattern, weight, margin) in enumerate(
        zip(model.concepts, model.weights.tolist(), model.margins.tolist(), strict=True)
    ):
        value = ConceptValue(Estimate(weight, (weight - margin, weight + margin)), rate=None)
        if model.counts and (rate := model.counts.rate(index)).groups:
            chances = int(rate.chances.sum())
            value = replace(
                value,
                rate=rate.estimate() if rate.is_known else None,
                chances=chances,
                random_rate=float(model.counts.at_random[index] / chances),
            )
        values[pattern] = value
    return values


def _known_rates(model: ConceptReward) -> dict[Pattern, Rate]:
    if model.counts is None:
        return {}
    rates = {pattern: model.counts.rate(index) for index, pattern in enumerate(model.concepts)}
    return {pattern: rate for pattern, rate in rates.items() if rate.is_known}


def _least_size(contrast: TeacherContrast) -> float:
    """How far its interval lies beyond both 0 and the difference that random moves would show.

    It is in standard deviations of one choice, and is negative if the positions alone may explain it.
    """
    low, high = contrast.difference.interval or (0, 0)
    at_random, pooled = contrast.random_rates[0] - contrast.random_rates[1], sum(contrast.rates) / 2
    return float(
        max(low - max(at_random, 0), min(at_random, 0) - high) / max(pooled * (1 - pooled), 1e-9) ** 0.5
    )


class ConceptValues:
    """The concepts of some rewards. ``choices`` give their diagrams, and show which are much the same."""

    def __init__(self, models: Sequence[ConceptReward], choices: Choices) -> None:
        self.models = models
        self.choices = choices
        self.patterns = list(dict.fromkeys(pattern for model in models for pattern in model.concepts))
        self._numbers = {pattern: number for number, pattern in enumerate(self.patterns)}
        self._bits = choices.evaluate(PatternSet.of(self.patterns))
        self._values = list(map(_values_of, models))
        for model in models:
            if model.counts is None:
                notice(
                    f"{model.name} keeps no counts of its teacher's choices, so it has no rates to show or "
                    "compare. Train it again, with `concepts` set to its file."
                )

    def table(self) -> list[WeightedConcept]:
        """The first reward's concepts, the surest weight first, and then any others."""
        totals = self.choices.totals(self._bits, self.choices.uniform)
        return [
            WeightedConcept(
                concept=pattern.name,
                id=pattern.id,
                pattern=str(pattern),
                description=pattern.describe(),
                chances=int(chances),
                random_rate=float(at_random / chances) if chances else None,
                by_model=[values.get(pattern) for values in self._values],
            )
            for pattern, at_random, chances in zip(self.patterns, *totals, strict=True)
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
        covariance = self.choices.information(self._bits, self.choices.uniform)
        spreads = np.sqrt(np.maximum(covariance.diagonal(), 1e-9))
        alike = abs(covariance / np.outer(spreads, spreads)) > SAME_IDEA
        return [found for other in range(1, len(self.models)) for found in self._against(other, alike)]

    def _against(self, other: int, alike: np.ndarray) -> list[TeacherContrast]:
        ours, theirs = _known_rates(self.models[0]), _known_rates(self.models[other])
        tests = {
            pattern: difference(rate, theirs[pattern]) for pattern, rate in ours.items() if pattern in theirs
        }
        q_values = false_discovery_rates([p for _, p in tests.values()]).tolist()
        by_number = {}
        for (pattern, (estimate, p)), q in zip(tests.items(), q_values, strict=True):
            first, second = self._values[0][pattern], self._values[other][pattern]
            by_number[self._numbers[pattern]] = TeacherContrast(
                concept=pattern.name,
                id=pattern.id,
                models=(self.models[0].name, self.models[other].name),
                rates=(ours[pattern].mean, theirs[pattern].mean),
                chances=(first.chances, second.chances),
                random_rates=(first.random_rate or 0, second.random_rate or 0),
                difference=estimate,
                p=p,
                q=q,
                distinct=False,
            )
        contrasts, shown = [], list[int]()
        for number, contrast in sorted(by_number.items(), key=lambda item: -_least_size(item[1])):
            distinct = (
                contrast.q < SIGNIFICANT and _least_size(contrast) > 0 and not alike[number, shown].any()
            )
            if distinct:
                shown.append(number)
            contrasts.append(replace(contrast, distinct=distinct))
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
