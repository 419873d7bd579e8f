"""Scoring the rules found for a set of units, and putting a factor into words and examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tabiya.datasets import attributes as attrs
from tabiya.datasets.positions import Positions
from tabiya.probes.causes import vocabularies
from tabiya.probes.causes.dictionaries import Dictionary
from tabiya.probes.causes.explaining import Explainer, Explanation, Rule, Units
from tabiya.probes.causes.factors import RELATIONS_ADD, WELL_EXPLAINED, Example, Explained, Factor
from tabiya.probes.targets import pattern_text
from tabiya.progress import task
from tabiya.stats import bootstrap_estimate

TOP_POSITIONS, TYPICAL_POSITIONS = 4, 2


class Scored(NamedTuple):
    explanation: Explanation
    f1: np.ndarray  # held out, and then resampled
    plain_f1: float | None


@dataclass(frozen=True, eq=False)
class Judge:
    """Explains units, and scores the explanations."""

    vocabulary: vocabularies.TruthTable
    explainer: Explainer

    def scored(self, units: Units, name: str, numbers: Sequence[int] | None = None) -> dict[int, Scored]:
        """By unit, for those that are ever on."""
        explainer, is_plain, found = self.explainer, self.vocabulary.is_plain, {}
        numbers = range(len(units)) if numbers is None else numbers
        with task(f"Explaining {name}", len(numbers)) as advance:
            for unit in numbers:
                if explanation := explainer.explain(units, unit):
                    plain = explainer.explain(units, unit, is_plain) if is_plain.any() else None
                    plain_f1 = float(explainer.f1(units, unit, plain)[0]) if plain else None
                    found[unit] = Scored(explanation, explainer.f1(units, unit, explanation), plain_f1)
                advance(1)
        return found

    def best_f1(self, units: Units, rule: Rule) -> float:
        """The held-out F1 of the unit and threshold that suit a given rule best in training."""
        unit, step = units.best_for(self.explainer.training_matches(rule))
        return float(self.explainer.f1(units, unit, Explanation(rule, step))[0])


def summary(name: str, units: Units, scored: dict[int, Scored], variance: float | None) -> Explained:
    shares = np.array([(units.test[unit] > score.explanation.step).mean() for unit, score in scored.items()])
    good = [score for score in scored.values() if score.f1[0] >= WELL_EXPLAINED]
    return Explained(
        units=name,
        count=len(scored),
        f1=bootstrap_estimate(np.mean([score.f1 for score in scored.values()], axis=0)),
        always_f1=float(np.mean(2 * shares / (1 + shares))),
        well_explained=len(good),
        relational=sum(bool(score.f1[0] - (score.plain_f1 or 0) >= RELATIONS_ADD) for score in good),
        variance=variance,
    )


class Describer:
    """Puts a factor into words and examples."""

    def __init__(
        self,
        judge: Judge,
        seen: Positions,
        dictionary: Dictionary,
        neurons: Units,
        untrained: Units | None,
        seed: int,
    ) -> None:
        self.neurons, self.untrained = neurons, untrained
        self.judge, self.seen, self.dictionary = judge, seen, dictionary
        self.rows, self.rng = judge.explainer.rows, np.random.default_rng(seed)
        self.per_position = 64 if dictionary.per_square else 1

    def _square(self, row: int) -> str | None:
        return attrs.SQUARES[row % 64] if self.dictionary.per_square else None

    def examples(self, rule: Rule, values: np.ndarray, on: np.ndarray) -> list[Example]:
        """The strongest held-out rows, from different games; then some drawn from all where it is on."""
        order = np.argsort(-values, kind="stable")[: max(on.sum(), 10 * TOP_POSITIONS)]
        top = order[np.sort(np.unique(self.rows.game[order], return_index=True)[1])[:TOP_POSITIONS]]
        typical = self.rng.permutation(np.setdiff1d(np.flatnonzero(on), top))[:TYPICAL_POSITIONS]
        holds, examples = self.judge.explainer.test_matches(rule), []
        for index in (*top, *typical):
            row = int(self.rows.test[index])
            concept = self.judge.vocabulary.wording(rule, self._square(row)).concept if holds[index] else None
            square = row % 64 if self.dictionary.per_square else None
            examples.append(
                Example(self.seen[row // self.per_position], square, float(values[index]), concept)
            )
        return examples

    def factor(
        self, units: Units, unit: int, score: Scored, values: np.ndarray
    ) -> tuple[Factor, list[Example]]:
        explainer, (rule, step) = self.judge.explainer, score.explanation
        predicted, on, values = explainer.test_matches(rule), units.test[unit] > step, values[self.rows.test]
        fit = bootstrap_estimate(self.rows.correlation(predicted, values))
        assert fit.interval
        lucky = explainer.test_matches(explainer.search(self.rng.permutation(units.train[unit] > step)))
        matched = self.rows.train[explainer.training_matches(rule)]
        wording = self.judge.vocabulary.wording(
            rule, self._square(int(np.bincount(matched % 64, minlength=1).argmax()))
        )
        examples = self.examples(rule, values, on)
        top = examples[:TOP_POSITIONS]
        factor = Factor(
            net=self.dictionary.net,
            layer=self.dictionary.layer,
            number=unit + 1,
            pattern=pattern_text(wording.concept),
            name=wording.name,
            fit=fit.mean,
            interval=fit.interval,
            shuffled=float(self.rows.correlation(lucky, self.rng.permutation(values))[0]),
            top=[example.position.board(0).board_fen() for example in top],
            rule=wording.notation,
            threshold=float(units.thresholds[unit, step]),
            share=float(on.mean()),
            f1=bootstrap_estimate(score.f1),
            precision=float((predicted & on).sum() / max(predicted.sum(), 1)),
            recall=float((predicted & on).sum() / max(on.sum(), 1)),
            plain_f1=score.plain_f1,
            neuron_f1=self.judge.best_f1(self.neurons, rule),
            untrained_f1=self.judge.best_f1(self.untrained, rule) if self.untrained else None,
            squares=[attrs.SQUARES[example.square] for example in top if example.square is not None],
        )
        return factor, examples
