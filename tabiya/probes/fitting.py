"""Fitting one kind of probe to many targets, from one set of features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabiya.errors import LimitError
from tabiya.probes import metrics
from tabiya.probes.readouts import Readout
from tabiya.probes.samples import FEWEST
from tabiya.probes.solvers import SOLVERS, Solver
from tabiya.probes.targets import Target
from tabiya.probes.validation import cross_validate

MOST_MASKS = 20  # different sets of missing rows: each needs factorisations of its own
MOST_SIDE = 12_000  # of the matrix that is factorised
VARIANCE = 100.0  # of all features together: the alphas then suit an R² from about 0.1 to 0.999


@dataclass(frozen=True, eq=False)
class Fit:
    """How well a probe predicted one target on held-out folds."""

    score: float
    near_miss: float | None
    predictions: np.ndarray  # of the rows where the target is known
    alpha: float
    by_alpha: dict[str, float]
    readout: Readout


def fit_probes(
    features: np.ndarray, targets: Sequence[Target], folds: np.ndarray, probe: str, seed: int
) -> list[Fit]:
    """A fit for each target. Those that are known in the same rows are solved together."""
    if min(features.shape) > MOST_SIDE:
        raise LimitError(
            f"a layer of {features.shape[1]:,} features is limited to {MOST_SIDE:,} positions. "
            "Lower `positions`."
        )
    groups: dict[bytes, list[int]] = {}
    for index, target in enumerate(targets):
        groups.setdefault(target.known.tobytes(), []).append(index)
    if len(groups) > MOST_MASKS:
        raise LimitError(
            f"over {MOST_MASKS} targets each have gaps of their own. Fill the gaps, or use `only`."
        )
    fits: dict[int, Fit] = {}
    for indices in groups.values():
        known = targets[indices[0]].known
        solver = SOLVERS[probe](features if known.all() else features[known], folds[known], seed, VARIANCE)
        fits.update(zip(indices, _fit_together(solver, [targets[i] for i in indices], known), strict=True))
        del solver  # its matrices are large, and the next one's are about to be made
    return [fits[index] for index in range(len(targets))]


def _fit_together(solver: Solver, targets: Sequence[Target], known: np.ndarray) -> list[Fit]:
    labels = np.column_stack([target.values[known] for target in targets])
    validated = cross_validate(
        solver, labels, [target.metric for target in targets], [len(target.classes) for target in targets]
    )
    fits = []
    for column, target in enumerate(targets):
        truth, predictions = target.values[known], validated.predictions[:, column]
        near_miss = None
        if target.near_misses is not None and target.near_misses.sum() >= FEWEST:
            rows = target.near_misses[known] | (truth > 0)
            near_miss = metrics.held_out_score("auc", truth[rows], predictions[rows], solver.folds[rows])
        curve = zip(solver.alphas, validated.by_alpha[:, column].tolist(), strict=True)
        fits.append(
            Fit(
                score=metrics.held_out_score(target.metric, truth, predictions, solver.folds),
                near_miss=near_miss,
                predictions=predictions,
                alpha=float(validated.alphas[column]),
                by_alpha={f"{alpha:g}": score for alpha, score in curve} if len(solver.alphas) > 1 else {},
                readout=validated.readouts[column],
            )
        )
    return fits
