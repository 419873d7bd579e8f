"""Four folds by game, with alpha chosen inside the training folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabiya.datasets.boards import movers_castling, movers_view
from tabiya.datasets.positions import Positions
from tabiya.errors import EmptySelectionError
from tabiya.probes.metrics import score
from tabiya.probes.solvers import FOLDS, Solver
from tabiya.probes.tables import position_keys
from tabiya.probes.targets import upright
from tabiya.stats import mixed


def folded_rows(positions: Positions, games: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows to use, in the order of their folds, and those folds. A repeated position is used once."""
    rows = np.sort(np.unique(position_keys(positions, turned_alike=True), return_index=True)[1])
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
    eco = (
        positions.games.column("eco").fill_null("").to_numpy(zero_copy_only=False).astype("U3")[positions.row]
    )
    groups = (np.minimum(positions.move_number // 2, 40), eco, eco.astype("U2"))
    table = np.hstack([group[:, None] == np.unique(group) for group in groups])
    return np.hstack([table, table * positions.white_to_move[:, None]]).astype(np.float16)


@dataclass(frozen=True, eq=False)
class Validated:
    predictions: np.ndarray  # (rows, targets), each from the other three folds
    alphas: np.ndarray  # (targets,) the one that most folds chose
    by_alpha: np.ndarray  # (alphas, targets): the scores inside the training folds


def cross_validate(solver: Solver, y: np.ndarray, metrics: Sequence[str]) -> Validated:
    """To score fold 0, alpha is chosen by learning from folds 2 and 3 and scoring fold 1; and so on."""
    alphas, folds = np.array(solver.alphas), solver.folds
    inner = np.zeros((FOLDS, len(alphas), y.shape[1]))  # by the fold that is scored
    for train in ((2, 3), (0, 1)) if len(alphas) > 1 else ():
        held_out = ~solver.rows(train)
        for index, alpha in enumerate(alphas.tolist()):
            held_out_predictions = solver.predict(train, alpha, y)
            for fold in set(range(FOLDS)) - set(train):
                columns = zip(
                    metrics, y[folds == fold].T, held_out_predictions[folds[held_out] == fold].T, strict=True
                )
                inner[fold, index] = [score(metric, truth, predicted) for metric, truth, predicted in columns]
    # The largest alpha wins a tie, and a fold without a score.
    choices = len(alphas) - 1 - np.nan_to_num(inner, nan=-np.inf, posinf=-np.inf)[:, ::-1].argmax(1)
    predictions = np.empty(y.shape, np.float32)
    for fold in range(FOLDS):
        others, chosen = [other for other in range(FOLDS) if other != fold], choices[fold ^ 1]
        for index in np.unique(chosen):
            predictions[np.ix_(folds == fold, chosen == index)] = solver.predict(
                others, alphas[index], y[:, chosen == index]
            )
    usual = np.array([np.bincount(by_fold).argmax() for by_fold in choices.T])
    return Validated(predictions, alphas[usual], np.ma.masked_invalid(inner).mean(0).filled(np.nan))
