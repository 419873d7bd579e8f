"""How much one held-out score exceeds others: paired intervals, corrected for the number of tests."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from tabiya.probes import metrics
from tabiya.probes.targets import Target
from tabiya.stats import bootstrap_estimate, games_on_rarer_side


@dataclass(frozen=True, eq=False)
class Scored:
    """A score, and the same under each resample of the games. All of a run's scores share the resamples."""

    score: float
    resampled: np.ndarray
    games: int  # that it rests on: for a yes/no target, those on the rarer side

    @property
    def interval(self) -> tuple[float, float]:
        interval = bootstrap_estimate(np.append(self.score, self.resampled)).interval
        assert interval is not None
        return interval


class Gain(NamedTuple):
    """A score against the best of its controls."""

    control: str
    baseline: float
    added: float
    interval: tuple[float, float]


class Scorer:
    """Scores held-out predictions of these targets. ``games`` and ``folds`` give each row's."""

    def __init__(self, targets: Sequence[Target], games: np.ndarray, folds: np.ndarray, seed: int) -> None:
        self.targets, self.folds = targets, folds
        self.weights = metrics.resampled_weights(games, seed)
        self.games = [_games_behind(target, games) for target in targets]

    def __call__(self, index: int, predictions: np.ndarray) -> Scored:
        """``predictions`` are for the rows where that target is known."""
        target = self.targets[index]
        known = slice(None) if target.known.all() else target.known
        metric, truth, folds = target.metric, target.values[known], self.folds[known]
        return Scored(
            score=metrics.held_out_score(metric, truth, predictions, folds),
            resampled=metrics.held_out_scores(metric, truth, predictions, folds, self.weights[known]),
            games=self.games[index],
        )

    def chance(self, index: int) -> Scored:
        """The score of always saying the mean, or the commonest class."""
        target = self.targets[index]
        truth = target.values[target.known]
        guess = np.bincount(truth.astype(int)).argmax() if target.classes else truth.mean()
        return self(index, np.full(len(truth), guess))


def _games_behind(target: Target, games: np.ndarray) -> int:
    values, counts = np.unique(truth := target.values[target.known], return_counts=True)
    if target.metric == "r2":
        return len(np.unique(games[target.known][truth != values[counts.argmax()]]))
    return games_on_rarer_side(truth == values[counts.argmax()], games[target.known])


def paired_interval(first: Scored, second: Scored, tests: int) -> tuple[float, float]:
    """For ``first`` less ``second``. So many such intervals all hold with probability 95% (Bonferroni).

    It is a t interval, whose standard error is the spread of the difference over the resamples.
    """
    differences = first.resampled - second.resampled
    differences = differences[np.isfinite(differences)]
    freedom = max(min(first.games, len(differences)) - 1, 1)
    margin = float(stdtrit(freedom, 1 - 0.025 / tests) * differences.std(ddof=1))
    return first.score - second.score - margin, first.score - second.score + margin


def difference_interval(first: Scored, second: Scored, tests: int) -> tuple[float, float]:
    """``paired_interval`` for two networks, widened by √2.

    Resampling leaves the probes as they were fitted. But each fold also trains the others' probes, which can
    as much as double the variance. A gain needs no such allowance, since it must beat every control.
    """
    low, high = paired_interval(first, second, tests)
    margin = math.sqrt(2) * (high - low) / 2
    return first.score - second.score - margin, first.score - second.score + margin


def excludes_zero(interval: Sequence[float]) -> bool:
    return interval[0] > 0 or interval[1] < 0


def gain(scored: Scored, controls: Mapping[str, Scored], tests: int) -> Gain:
    """The interval's lower end is the lowest against any control: above zero, every control is beaten."""
    name, best = max(controls.items(), key=lambda item: item[1].score)
    low = min(paired_interval(scored, control, tests)[0] for control in controls.values())
    return Gain(name, best.score, scored.score - best.score, (low, paired_interval(scored, best, tests)[1]))
