"""Scores of held-out predictions and their differences, with intervals from resampling whole games."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from tabiya.probes.targets import Target
from tabiya.stats import bootstrap, bootstrap_estimate, games_on_rarer_side

RANKINGS = ("auc", "average_precision")
MOST_CUTS = 100  # between predictions, when a ranking is resampled
METRIC_NAMES = {
    "r2": "R²",
    "auc": "area under the ROC curve",
    "average_precision": "average precision",
    "accuracy": "accuracy",
}
SHORT_NAMES = {"r2": "R²", "auc": "AUC", "average_precision": "AP", "accuracy": "accuracy"}


def resampled_weights(games: np.ndarray, seed: int) -> np.ndarray:
    """(rows, resamples): how often each row's game is drawn."""
    ids, index = np.unique(games, return_inverse=True)
    return bootstrap(np.ones(len(ids)), seed)[:, 1:].astype(np.float32)[index]


def weighted_scores(metric: str, truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The score under each column of weights; NaN where it is not defined."""
    with np.errstate(divide="ignore", invalid="ignore"):
        if metric == "accuracy":
            return (truth == predicted).astype(np.float32) @ weights / weights.sum(0, dtype=float)
        if metric == "r2":
            centred = truth - truth.mean(dtype=float)
            error, square, total, count = (
                np.array([(truth - predicted) ** 2, centred**2, centred, np.ones(len(truth))]) @ weights
            )
            return 1 - error / (square - total**2 / count)
        # Only the cuts at a positive's prediction matter, so rows are summed into the spans between them.
        from scipy import sparse

        cuts = np.unique(predicted[truth > 0])
        if not len(cuts):
            return np.full(weights.shape[1], np.nan)
        below = np.searchsorted(cuts, predicted)
        kind = np.where(truth > 0, 2, cuts[np.minimum(below, len(cuts) - 1)] == predicted)
        cells = sparse.csr_array(
            (np.ones(len(predicted), np.float32), (3 * below + kind, np.arange(len(predicted)))),
            (3 * len(cuts) + 3, len(predicted)),
        )
        between, tied, positives = (
            (cells @ weights).astype(float).reshape(len(cuts) + 1, 3, -1).transpose(1, 0, 2)
        )
        negatives, all_positive = (between + tied).cumsum(0), positives.sum(0)
        if metric == "auc":
            return (positives * (negatives - tied / 2)).sum(0) / (all_positive * negatives[-1])
        found = positives[::-1].cumsum(0)[::-1]
        precision = found / np.maximum(found + negatives[-1] - negatives + tied, 1e-12)
        return (positives * precision).sum(0) / all_positive


def score(metric: str, truth: np.ndarray, predicted: np.ndarray) -> float:
    """The score with every row counted once; NaN where it is not defined."""
    if metric == "accuracy":
        return float((truth == predicted).mean())
    if metric == "r2":
        spread = truth.var(dtype=float)
        return float(1 - np.square(truth - predicted, dtype=float).mean() / spread) if spread else np.nan
    ranked, positives = np.sort(predicted), np.sort(predicted[truth > 0])
    count, below = len(positives), np.searchsorted(ranked, positives)
    if not count or (metric == "auc" and count == len(ranked)):
        return np.nan
    if metric == "auc":
        ranks = (below + np.searchsorted(ranked, positives, "right")) / 2
        return float((ranks.mean() - count / 2) / (len(ranked) - count))
    return float(((count - np.searchsorted(positives, positives)) / (len(ranked) - below)).mean())


def resampled_scores(
    metric: str, truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """``weighted_scores``, more quickly: a long ranking is rounded to ``MOST_CUTS`` steps.

    The rounding's own effect on the score is added back.
    """
    if metric not in RANKINGS or (truth > 0).sum() <= MOST_CUTS:
        return weighted_scores(metric, truth, predicted, weights)
    positives = np.sort(predicted[truth > 0])
    rounded = np.searchsorted(positives[:: len(positives) // MOST_CUTS + 1], predicted, "right")
    lost = score(metric, truth, predicted) - score(metric, truth, rounded)
    return np.minimum(weighted_scores(metric, truth, rounded, weights) + lost, 1)


def held_out_scores(
    metric: str, truth: np.ndarray, predicted: np.ndarray, folds: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """``resampled_scores`` for rows in the order of their folds.

    Each fold has its own model, whose numbers are on their own scale. So a ranking is scored within each
    fold, and the folds count by their positives.
    """
    if metric not in RANKINGS:
        return resampled_scores(metric, truth, predicted, weights)
    parts = _fold_slices(folds)
    return _mean_of_folds(
        [resampled_scores(metric, truth[rows], predicted[rows], weights[rows]) for rows in parts],
        [truth[rows] @ weights[rows] for rows in parts],
    )


def held_out_score(metric: str, truth: np.ndarray, predicted: np.ndarray, folds: np.ndarray) -> float:
    """The same, with every row counted once."""
    if metric not in RANKINGS:
        return score(metric, truth, predicted)
    parts = _fold_slices(folds)
    scores = [score(metric, truth[rows], predicted[rows]) for rows in parts]
    return float(_mean_of_folds(scores, [truth[rows].sum() for rows in parts]))


def _fold_slices(folds: np.ndarray) -> list[slice]:
    return [slice(*ends) for ends in pairwise([0, *(np.flatnonzero(np.diff(folds)) + 1), len(folds)])]


def _mean_of_folds(scores: ArrayLike, positives: ArrayLike) -> np.ndarray:
    counts = np.where(np.isfinite(scores), np.asarray(positives, float), 0)
    with np.errstate(invalid="ignore"):
        return (np.nan_to_num(scores) * counts).sum(0) / counts.sum(0)


@dataclass(frozen=True, eq=False)
class ResampledScore:
    """A score, and the same under each resample of the games. All of a run's scores share the resamples."""

    score: float
    resampled: np.ndarray
    games: int  # that it rests on: for a yes/no target, those on the rarer side

    @property
    def interval(self) -> tuple[float, float]:
        interval = bootstrap_estimate(np.append(self.score, self.resampled)).interval
        assert interval is not None
        return interval


class GainOverControls(NamedTuple):
    """A score against the best of its controls."""

    control: str
    baseline: float
    added: float
    interval: tuple[float, float]


class Scorer:
    """Scores held-out predictions of these targets. ``games`` and ``folds`` give each row's."""

    def __init__(self, targets: Sequence[Target], games: np.ndarray, folds: np.ndarray, seed: int) -> None:
        self.targets, self.folds = targets, folds
        self.weights = resampled_weights(games, seed)
        self.games = [_games_behind(target, games) for target in targets]

    def __call__(self, index: int, predictions: np.ndarray) -> ResampledScore:
        """``predictions`` are for the rows where that target is known."""
        target = self.targets[index]
        known = slice(None) if target.known.all() else target.known
        metric, truth, folds = target.metric, target.values[known], self.folds[known]
        return ResampledScore(
            score=held_out_score(metric, truth, predictions, folds),
            resampled=held_out_scores(metric, truth, predictions, folds, self.weights[known]),
            games=self.games[index],
        )

    def chance(self, index: int) -> ResampledScore:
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


def paired_interval(first: ResampledScore, second: ResampledScore, tests: int) -> tuple[float, float]:
    """For ``first`` less ``second``. So many such intervals all hold with probability 95% (Bonferroni).

    It is a t interval, whose standard error is the spread of the difference over the resamples.
    """
    differences = first.resampled - second.resampled
    differences = differences[np.isfinite(differences)]
    freedom = max(min(first.games, len(differences)) - 1, 1)
    margin = float(stdtrit(freedom, 1 - 0.025 / tests) * differences.std(ddof=1))
    return first.score - second.score - margin, first.score - second.score + margin


def difference_interval(first: ResampledScore, second: ResampledScore, tests: int) -> tuple[float, float]:
    """``paired_interval`` for two networks, widened by √2.

    Resampling leaves the probes as they were fitted. But each fold also trains the others' probes, which can
    as much as double the variance. A gain needs no such allowance, since it must beat every control.
    """
    low, high = paired_interval(first, second, tests)
    margin = math.sqrt(2) * (high - low) / 2
    return first.score - second.score - margin, first.score - second.score + margin


def excludes_zero(interval: Sequence[float]) -> bool:
    return interval[0] > 0 or interval[1] < 0


def gain(scored: ResampledScore, controls: Mapping[str, ResampledScore], tests: int) -> GainOverControls:
    """The interval's lower end is the lowest against any control: above zero, every control is beaten."""
    name, best = max(controls.items(), key=lambda item: item[1].score)
    low = min(paired_interval(scored, control, tests)[0] for control in controls.values())
    return GainOverControls(
        name, best.score, scored.score - best.score, (low, paired_interval(scored, best, tests)[1])
    )
