"""Fitting one kind of probe to many targets: four folds by game, with alpha chosen in the training folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

import numpy as np

from tabiya.errors import LimitError
from tabiya.probes.metrics import held_out_score, score
from tabiya.probes.samples import FEWEST
from tabiya.probes.solvers import FOLDS, SOLVERS, Readout, Solver, averaged, joined
from tabiya.probes.targets import Target

MOST_MASKS = 20  # different sets of missing rows: each needs factorisations of its own
MOST_SIDE = 12_000  # of the matrix that is factorised
VARIANCE = 100.0  # of all features together: the alphas then suit an R² from about 0.1 to 0.999


@dataclass(frozen=True, eq=False)
class Validated:
    predictions: np.ndarray  # (rows, targets), each from the other three folds
    alphas: np.ndarray  # (targets,) the one that most folds chose
    by_alpha: np.ndarray  # (alphas, targets): the scores inside the training folds
    readouts: list[Readout]  # for each target, the mean of the four folds'


def cross_validate(
    solver: Solver, y: np.ndarray, metrics: Sequence[str], classes: Sequence[int] = ()
) -> Validated:
    """To score fold 0, alpha is chosen by learning from folds 2 and 3 and scoring fold 1; and so on.

    ``y`` is (rows, targets). A target that has a count of ``classes`` holds class numbers. It gets an
    output for each class, of which the largest is the prediction.
    """
    labels = [
        values[:, None] == np.arange(count) if count else values[:, None]
        for values, count in zip_longest(y.T, classes)
    ]
    widths = [label.shape[1] for label in labels]
    spans = [slice(start, stop) for start, stop in pairwise(np.cumsum([0, *widths]))]
    wanted = np.hstack(labels, dtype=np.float32)

    def decided(outputs: np.ndarray) -> list[np.ndarray]:
        return [
            outputs[:, span].argmax(1) if metric == "accuracy" else outputs[:, span.start]
            for span, metric in zip(spans, metrics, strict=True)
        ]

    alphas, folds = np.array(solver.alphas), solver.folds
    inner = np.zeros((FOLDS, len(alphas), len(metrics)))  # by the fold that is scored
    for train, scored in (((2, 3), (0, 1)), ((0, 1), (2, 3))) if len(alphas) > 1 else ():
        truths = {fold: y[folds == fold].T.copy() for fold in scored}
        for index, alpha in enumerate(alphas.tolist()):
            readout = solver.fit(train, alpha, wanted)
            for fold, truth in truths.items():
                inner[fold, index] = list(map(score, metrics, truth, decided(readout(solver.parts[fold]))))
    # The largest alpha wins a tie, and a fold without a score.
    choices = len(alphas) - 1 - np.nan_to_num(inner, nan=-np.inf, posinf=-np.inf)[:, ::-1].argmax(1)
    by_fold = [
        _fit_without(fold, solver, wanted, alphas[np.repeat(choices[fold ^ 1], widths)])
        for fold in range(FOLDS)
    ]
    outputs = np.vstack([readout(part) for readout, part in zip(by_fold, solver.parts, strict=True)])
    mean = solver.for_given_features(averaged(by_fold))
    return Validated(
        predictions=np.column_stack(decided(outputs)).astype(np.float32),
        alphas=alphas[[np.bincount(chosen).argmax() for chosen in choices.T]],
        by_alpha=np.ma.masked_invalid(inner).mean(0).filled(np.nan),
        readouts=[mean.outputs(span) for span in spans],
    )


def _fit_without(fold: int, solver: Solver, y: np.ndarray, alphas: np.ndarray) -> Readout:
    """Learn from the other folds, each column of ``y`` with its own alpha."""
    others = [other for other in range(FOLDS) if other != fold]
    readouts = [solver.fit(others, alpha, y[:, alphas == alpha]) for alpha in np.unique(alphas).tolist()]
    return joined(readouts, np.argsort(alphas, kind="stable"))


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
            near_miss = held_out_score("auc", truth[rows], predictions[rows], solver.folds[rows])
        curve = zip(solver.alphas, validated.by_alpha[:, column].tolist(), strict=True)
        fits.append(
            Fit(
                score=held_out_score(target.metric, truth, predictions, solver.folds),
                near_miss=near_miss,
                predictions=predictions,
                alpha=float(validated.alphas[column]),
                by_alpha={f"{alpha:g}": score for alpha, score in curve} if len(solver.alphas) > 1 else {},
                readout=validated.readouts[column],
            )
        )
    return fits
