"""What a position is worth to this team against this opponent.

An engine's centipawns mislead here. A weak team loses most level middlegames but holds level endings, and
often fails to win with a rook more. So the curve from centipawns to a score is fitted to the team's results.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from tabiya.datasets.boards import PIECE_WORTH, Boards

# A leaf is the position where a rollout stops. Its row holds the score (NaN if the game goes on), the
# engine's centipawns, and four shares from 0 to 1.
SCORE, CENTIPAWNS, WIDTH = 0, 1, 6
SCALES = np.array([300, 1_000, 3_000])  # centipawns
DECISIONS_PER_GAME = 20  # they share one result, so together they count as one observation


def leaf_features(boards: Boards, centipawns: np.ndarray) -> np.ndarray:
    """For games that go on. The shares are of the pieces, the pawns, the queens and the fifty moves."""
    worth = abs(PIECE_WORTH[boards.squares])
    shares = (
        np.where(worth > 1, worth, 0).sum(1) / 62,
        (worth == 1).sum(1) / 16,
        (worth == 9).sum(1) / 2,
        boards.halfmove_clock / 100,
    )
    return np.column_stack([np.full(len(boards), np.nan), centipawns, *shares])


def _design_matrix(leaves: np.ndarray) -> np.ndarray:
    ones = np.ones((len(leaves), 1))
    curves = np.hstack([np.tanh(leaves[:, [CENTIPAWNS]] / SCALES), ones])
    shares = np.hstack([ones, leaves[:, CENTIPAWNS + 1 :]])
    return (shares[:, :, None] * curves[:, None]).reshape(len(leaves), shares.shape[1] * curves.shape[1])


def fit_calibration(leaves: np.ndarray, results: np.ndarray) -> np.ndarray:
    """Logistic regression of the games' results. With few games it stays near a logit per 250 centipawns."""
    going = np.isnan(leaves[:, SCORE])
    design, results = _design_matrix(leaves[going]), results[going]
    prior = np.zeros(design.shape[1])
    prior[1] = 4  # on tanh(centipawns / 1,000)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, shift = design @ weights, weights - prior
        log_loss = (np.logaddexp(0, logits) - results * logits).sum() / DECISIONS_PER_GAME
        return log_loss + shift @ shift / 2, (expit(logits) - results) @ design / DECISIONS_PER_GAME + shift

    return minimize(loss, prior, jac=True, method="L-BFGS-B").x


def expected_scores(leaves: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The result of each finished game, and the calibrated estimate for the others."""
    scores = leaves[:, SCORE].astype(float)
    going = np.isnan(scores)
    scores[going] = expit(_design_matrix(leaves[going]) @ weights)
    return scores


def values_of(
    leaves: np.ndarray, chosen: np.ndarray, results: np.ndarray, calibrating: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """(n, 2) expected scores for both members, from how the games ended after the ``chosen`` one.

    Only the results of the ``calibrating`` rows are used.
    """
    weights = fit_calibration(leaves[np.arange(len(chosen)), chosen][calibrating], results[calibrating])
    return np.column_stack([expected_scores(leaves[:, member], weights) for member in (0, 1)])
