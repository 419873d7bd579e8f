"""What concept rewards value: their weights, and how often each teacher chose each concept.

A weight depends on the other concepts beside it, so teachers are compared by their ``rates``.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tabiya.ccas.moves.bits import itemsets_of, move_bits, totals
from tabiya.ccas.moves.rates import Rate, difference
from tabiya.concepts.items import unpacked
from tabiya.concepts.protocol import with_defaults
from tabiya.datasets.decisions import Decisions, testable_after_moves
from tabiya.datasets.policies import RandomMoves
from tabiya.progress import notice
from tabiya.rewards.concepts.likelihood import fisher_information
from tabiya.rewards.concepts.model import ConceptReward
from tabiya.stats import Estimate, false_discovery_rates
from tabiya.views.boards import Diagram

SAME_IDEA = 0.4  # the correlation over the moves past which one contrast repeats another
SIGNIFICANT = 0.05


@dataclass(frozen=True)
class ConceptValue:
    """A concept's weight in one reward, and how often its teacher chose it in its own games."""

    weight: Estimate  # in log-odds
    rate: Estimate | None  # of choosing a move after which it holds, in its chances; None for too few
    chances: int = 0  # the teacher's decisions in which it holds after some legal moves, but not all
    random_rate: float | None = None  # how often a random mover would choose it in those


@dataclass(frozen=True, kw_only=True)
class WeightedConcept:
    """A concept of some concept rewards. White stands for the side that has just moved."""

    concept: str
    id: str
    pattern: str  # its notation
    description: str
    chances: int  # explained positions in which it holds after some legal moves, but not all
    random_rate: float | None  # how often it holds there after a random move
    by_model: list[ConceptValue | None]  # None for a reward without it


@dataclass(frozen=True, kw_only=True)
class TeacherContrast:
    """How much more often one teacher than another chose a concept, each in its own games."""

    concept: str
    id: str
    models: tuple[str, str]
    rates: tuple[float, float]
    chances: tuple[int, int]
    random_rates: tuple[float, float]  # of a random mover, in each teacher's chances
    difference: Estimate  # the first rate less the second
    p: float
    q: float  # corrected over the concepts that the two share
    # q is below 0.05, random moves would differ less, and no larger contrast is about much the same moves
    distinct: bool


def _values_of(model: ConceptReward) -> dict[str, ConceptValue]:
    values = {}
    for index, (concept, weight, margin) in enumerate(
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
        values[concept.id] = value
    return values


def _known_rates(model: ConceptReward) -> dict[str, Rate]:
    if model.counts is None:
        return {}
    rates = {concept.id: model.counts.rate(index) for index, concept in enumerate(model.concepts)}
    return {id_: rate for id_, rate in rates.items() if rate.is_known}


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
    """The concepts of some rewards. ``decisions`` give their diagrams, and show which are much the same."""

    def __init__(self, models: Sequence[ConceptReward], decisions: Decisions) -> None:
        self.models = models
        self.decisions = decisions
        self.concepts = list({concept.id: concept for model in models for concept in model.concepts}.values())
        self._numbers = {concept.id: number for number, concept in enumerate(self.concepts)}
        self._bits = move_bits(decisions, itemsets_of(self.concepts))
        self._uniform = RandomMoves().probabilities(decisions)
        self._values = list(map(_values_of, models))
        for model in models:
            if model.counts is None:
                notice(
                    f"{model.name} keeps no counts of its teacher's choices, so it has no rates to show or "
                    "compare. Train it again, with `concepts` set to its file."
                )

    def table(self) -> list[WeightedConcept]:
        """The first reward's concepts, the surest weight first, and then any others."""
        sums, counts = totals(self.decisions, self._bits, self._uniform)
        return [
            WeightedConcept(
                concept=concept.name,
                id=concept.id,
                pattern=with_defaults(concept).notation(),
                description=with_defaults(concept).describe(),
                chances=int(chances),
                random_rate=float(at_random / chances) if chances else None,
                by_model=[values.get(concept.id) for values in self._values],
            )
            for concept, at_random, chances in zip(self.concepts, sums, counts, strict=True)
        ]

    def contrasts(self) -> list[TeacherContrast]:
        """The first teacher against each other one, on the concepts that both have; the largest first."""
        if len(self.models) < 2:
            return []
        if any(len(model.concepts) < len(self.concepts) for model in self.models):
            notice(
                "These rewards have different concepts, so only those that they share are compared. "
                "To compare them all, train each with `concepts` set to the same reward."
            )
        covariance = fisher_information(self.decisions, self._bits, self._uniform)
        spreads = np.sqrt(np.maximum(covariance.diagonal(), 1e-9))
        alike = abs(covariance / np.outer(spreads, spreads)) > SAME_IDEA
        return [found for other in range(1, len(self.models)) for found in self._against(other, alike)]

    def _against(self, other: int, alike: np.ndarray) -> list[TeacherContrast]:
        ours, theirs = _known_rates(self.models[0]), _known_rates(self.models[other])
        tests = {id_: difference(rate, theirs[id_]) for id_, rate in ours.items() if id_ in theirs}
        q_values = false_discovery_rates([p for _, p in tests.values()]).tolist()
        by_number = {}
        for (id_, (estimate, p)), q in zip(tests.items(), q_values, strict=True):
            first, second = self._values[0][id_], self._values[other][id_]
            by_number[self._numbers[id_]] = TeacherContrast(
                concept=self.concepts[self._numbers[id_]].name,
                id=id_,
                models=(self.models[0].name, self.models[other].name),
                rates=(ours[id_].mean, theirs[id_].mean),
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

    def diagram(self, id_: str) -> Diagram:
        """A concept after a move that had an alternative without it: if possible, one that was played."""
        decisions, number = self.decisions, self._numbers[id_]
        concept = with_defaults(testable_after_moves(self.concepts[number]))
        holds = unpacked(self._bits[[number]], len(decisions.moves))[0]
        in_chance = holds & decisions.chances(holds)[decisions.rows]
        for numbers in (np.flatnonzero(in_chance & decisions.is_played), np.flatnonzero(in_chance)):
            if len(numbers):
                return concept.illustrate(decisions.after(numbers[[len(numbers) // 2]]))
        return concept.diagram()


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
