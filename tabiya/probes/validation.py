"""Four folds by game, with alpha chosen inside the training folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

import numpy as np

from tabiya.datasets.boards import movers_castling, movers_view
from tabiya.datasets.openings import eco_codes
from tabiya.datasets.positions import Positions
from tabiya.errors import EmptySelectionError
from tabiya.probes.metrics import score
from tabiya.probes.readouts import Readout, averaged, joined
from tabiya.probes.solvers import FOLDS, Solver
from tabiya.probes.tables import position_keys
from tabiya.probes.targets import upright
from tabiya.stats import mixed


def distinct_rows(positions: Positions) -> np.ndarray:
    """The first row of each position. One with the colours swapped is the same."""
    return np.sort(np.unique(position_keys(positions, turned_alike=True), return_index=True)[1])


def folded_rows(positions: Positions, games: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows to use, in the order of their folds, and those folds. A repeated position is used once."""
    rows = distinct_rows(positions)
    ids, index = np.unique(games[rows], return_inverse=True)
    if len(ids) < 2 * FOLDS:
        raise EmptySelectionError(
            f"probes need positions from at least {2 * FOLDS} games, and there are {len(ids)}."
        )
    folds = (np.argsort(np.argsort(mixed(ids, seed))) % FOLDS)[index]
    order = np.argsort(folds, kind="stable")
    return rows[order], folds[order]


def raw_board(positions: Positions, view: str) -> np.ndarray:
    """Twelve features a square, the castling rights and the side to move."""
    straight = upright(positions, view)
    pieces = movers_view(positions.squares, straight)[:, None, :] == np.arange(1, 13)[:, None]
    extras = movers_castling(positions.castling, straight), positions.white_to_move
    return np.column_stack([pieces.reshape(len(positions), -1), *extras]).astype(np.float16)


def context(positions: Positions) -> np.ndarray:
    """The move number and the opening's ECO code, each also by the side to move."""
    eco = eco_codes(positions.games).fill_null("").to_numpy(zero_copy_only=False).astype("U3")[positions.row]
    groups = (np.minimum(positions.move_number // 2, 40), eco, eco.astype("U2"))
    table = np.hstack([group[:, None] == np.unique(group) for group in groups])
    return np.hstack([table, table * positions.white_to_move[:, None]]).astype(np.float16)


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
