"""The search for the rule that says best where a unit is on. A unit is a factor, a feature or a neuron.

A rule and a threshold are chosen on the training rows by their correlation (phi), which unlike F1 gives
nothing for a unit that is on nearly everywhere. They are scored by F1 on the held-out games.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tabiya.concepts.beam import ExtensionScores, beam_search
from tabiya.concepts.items import ItemColumns, packed, unpacked
from tabiya.probes.causes.vocabularies import Rule, TruthTable
from tabiya.progress import task
from tabiya.stats import bootstrap

FEWEST_ON, RAREST = 8, 0.0005  # a unit must be on in so many training rows, and in this share
EVEN_STEPS, BEAM = 6, 3
_EVERY, _UNIT, _FIRST = 0, 1, 2  # columns of the bitsets: all rows, the unit in hand, and then the truths


def _phi(hits: np.ndarray, predicted: np.ndarray | int, on: np.ndarray | int, rows: int) -> np.ndarray:
    both, first, second = hits / rows, np.divide(predicted, rows), np.divide(on, rows)
    return (both - first * second) / np.sqrt(np.maximum(first * (1 - first) * second * (1 - second), 1e-18))


@dataclass(frozen=True, eq=False)
class SplitRows:
    """Positions, or their squares, split by game."""

    train: np.ndarray
    test: np.ndarray
    game: np.ndarray  # of each test row, numbered from 0
    weights: np.ndarray  # (games, 1 + resamples)

    @classmethod
    def of(cls, is_train: np.ndarray, games: np.ndarray, likeness: np.ndarray, seed: int) -> "SplitRows":
        """Training rows are sorted by ``likeness``, which gathers a rule's matches into few words."""
        train, test = np.flatnonzero(is_train), np.flatnonzero(~is_train)
        ids, game = np.unique(games[test], return_inverse=True)
        order = np.argsort(likeness[train], kind="stable")
        return cls(train[order], test, game, bootstrap(np.ones(len(ids)), seed).astype(float))

    def totals(self, values: np.ndarray) -> np.ndarray:
        """The sum over the test rows, and then over each resample of their games."""
        rows = np.flatnonzero(values)
        by_game = np.bincount(self.game[rows], values[rows], len(self.weights))
        return by_game @ self.weights

    def f1(self, predicted: np.ndarray, on: np.ndarray) -> np.ndarray:
        """On the test rows, and then on each resample."""
        return 2 * self.totals(predicted & on) / np.maximum(self.totals(predicted) + self.totals(on), 1)

    def correlation(self, predicted: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Pearson's r, on the test rows and then on each resample."""
        values, count = values.astype(float), self.totals(np.ones(len(values)))
        share, mean, square, both = (
            self.totals(x) / count for x in (predicted, values, values**2, predicted * values)
        )
        return (both - share * mean) / np.sqrt(np.maximum(share * (1 - share) * (square - mean**2), 1e-24))


@dataclass(frozen=True, eq=False)
class Units:
    """Each unit's values as steps on a ladder of thresholds.

    These leave it on in half the rows, a third, a quarter and so on; a few more are spaced evenly between.
    """

    thresholds: np.ndarray  # (units, steps), rising
    train: np.ndarray  # (units, training rows) uint8: how many thresholds each value is above
    test: np.ndarray
    counts: np.ndarray  # (units, steps): the training rows above each threshold

    @classmethod
    def of(cls, columns: Iterable[np.ndarray], rows: SplitRows) -> "Units":
        size = len(rows.train)
        ranks = (size * 0.5 ** np.arange(1, 30, 0.5)).astype(int)
        ranks = ranks[ranks >= min(max(FEWEST_ON, RAREST * size), ranks[0])]
        thresholds, train, test = [], [], []
        for values in columns:
            values = values.astype(np.float32)
            by_rank = np.sort(values[rows.train])[-1 - ranks]
            evenly = np.linspace(by_rank[0], by_rank[-1], EVEN_STEPS + 2, dtype=np.float32)[1:-1]
            thresholds.append(ladder := np.sort(np.append(by_rank, evenly)))
            steps, above = np.zeros(len(values), np.uint8), values > ladder[0]
            steps[above] = np.searchsorted(ladder, values[above])
            train.append(steps[rows.train])
            test.append(steps[rows.test])
        counts = np.array([_above(steps, len(ranks) + EVEN_STEPS) for steps in train])
        return cls(np.array(thresholds), np.array(train), np.array(test), counts)

    def __len__(self) -> int:
        return len(self.train)

    def hits(self, unit: int, matches: np.ndarray) -> np.ndarray:
        """How many of these training rows are above each of the unit's thresholds."""
        return _above(self.train[unit, matches], self.counts.shape[1])

    def best_for(self, matches: np.ndarray) -> tuple[int, int]:
        """The unit and the step with the best F1 for these training rows."""
        hits = np.array([self.hits(unit, matches) for unit in range(len(self))])
        unit, step = np.unravel_index((hits / (self.counts + max(len(matches), 1))).argmax(), hits.shape)
        return int(unit), int(step)


def _above(steps: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(steps, minlength=count + 1)[:0:-1].cumsum()[::-1]


class UnitRule(NamedTuple):
    rule: Rule
    step: int  # the unit is on where it is above this threshold


class ScoredRule(NamedTuple):
    explanation: UnitRule
    f1: np.ndarray  # held out, and then resampled
    plain_f1: float | None  # of the best rule without relations


class Explainer:
    """Finds the conjunction of a table's terms that explains a unit, and scores it."""

    def __init__(self, table: TruthTable, rows: SplitRows) -> None:
        self.table, self.rows, self.test = table, rows, table.truths[:, rows.test]
        every = np.ones((_FIRST, len(rows.train)), bool)
        bits = np.vstack([packed(every), *(packed(row[None, rows.train]) for row in table.truths)])
        layout = np.full((len(bits), 5), -1)  # no item has a variable
        self._columns, self._costs = ItemColumns(np.ascontiguousarray(bits.T), layout), table.costs
        self._ranges = np.tile([_FIRST, len(bits)], (len(bits), 1))
        self._supports: dict[Rule, np.ndarray] = {}

    def _counts(self, column: int, rule: Rule) -> np.ndarray:
        prefix = np.array([[column, *(_FIRST + number for number in rule)]], np.int32)
        return self._columns.count_extensions(prefix, self._ranges)[0, _FIRST:]

    def search(self, on: np.ndarray, allowed: np.ndarray | bool = True) -> Rule:
        """The rule whose correlation with the training rows that are ``on``, less its cost, is highest."""
        self._columns.bits[:, _UNIT] = packed(on[None])[0]

        def gains(rule: Rule) -> np.ndarray:
            """The score with each further term; -inf unless that narrows the rule and scores higher."""
            if rule not in self._supports:
                self._supports[rule] = self._counts(_EVERY, rule)
            support = self._supports[rule]
            phi = _phi(self._counts(_UNIT, rule), support, int(on.sum()), len(on))
            scores = phi - self._costs - self._costs[list(rule)].sum()
            is_better = True
            if rule:
                own_score = phi[rule[0]] - self._costs[list(rule)].sum()
                is_better = (support < support[rule[0]]) & (scores > own_score)
            return np.where(allowed & is_better, scores, -np.inf)

        best = beam_search(
            lambda beam: ExtensionScores(np.array(list(map(gains, beam)))),
            max_length=self.table.longest,
            width=BEAM,
        )
        assert best
        return best.members

    def training_matches(self, rule: Rule) -> np.ndarray:
        """Where it holds, as indices into the training rows."""
        bits = np.bitwise_and.reduce(self._columns.bits[:, [_FIRST + number for number in rule]], 1)
        return np.flatnonzero(unpacked(bits[None], len(self.rows.train))[0])

    def test_matches(self, rule: Rule) -> np.ndarray:
        return np.logical_and.reduce(self.test[list(rule)])

    def explain(self, units: Units, unit: int, allowed: np.ndarray | bool = True) -> UnitRule | None:
        """A rule for a middling threshold, the best threshold for it, and a rule for that. None if dead."""
        counts, ladder = units.counts[unit], units.thresholds[unit]
        if not len(usable := np.flatnonzero(counts >= min(FEWEST_ON, len(self.rows.train) // 4))):
            return None
        first = int(np.searchsorted(ladder, (2 * ladder[0] + ladder[usable[-1]]) / 3, "right")) - 1
        first = int(np.clip(first, 0, usable[-1]))
        rule = self.search(units.train[unit] > first, allowed)
        matches = self.training_matches(rule)
        step = int(
            _phi(units.hits(unit, matches), len(matches), counts, len(self.rows.train))[usable].argmax()
        )
        if counts[step] != counts[first]:
            rule = self.search(units.train[unit] > step, allowed)
        return UnitRule(rule, step)

    def f1(self, units: Units, unit: int, explanation: UnitRule) -> np.ndarray:
        """On the held-out games, and then on each resample of them."""
        return self.rows.f1(self.test_matches(explanation.rule), units.test[unit] > explanation.step)

    def scored_rules(
        self, units: Units, name: str, numbers: Sequence[int] | None = None
    ) -> dict[int, ScoredRule]:
        """The best rule of each unit that is ever on, by the unit's number."""
        is_plain, found = self.table.is_plain, {}
        numbers = range(len(units)) if numbers is None else numbers
        with task(f"Explaining {name}", len(numbers)) as advance:
            for unit in numbers:
                if explanation := self.explain(units, unit):
                    plain = self.explain(units, unit, is_plain) if is_plain.any() else None
                    plain_f1 = float(self.f1(units, unit, plain)[0]) if plain else None
                    found[unit] = ScoredRule(explanation, self.f1(units, unit, explanation), plain_f1)
                advance(1)
        return found

    def best_f1(self, units: Units, rule: Rule) -> float:
        """The held-out F1 of the unit and threshold that suit a given rule best in training."""
        unit, step = units.best_for(self.training_matches(rule))
        return float(self.f1(units, unit, UnitRule(rule, step))[0])
