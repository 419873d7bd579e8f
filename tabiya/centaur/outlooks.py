"""What a position is worth to this team against this opponent.

An engine's centipawns mislead here. A weak team loses most level middlegames but holds level endings, and
often fails to win with a rook more. So the curve from centipawns to a score is fitted to the team's results.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from tabiya.datasets.boards import PIECE_WORTH, Boards

# An outlook is a row: the score (NaN while the game goes on), the centipawns, and four shares from 0 to 1.
SCORE, CENTIPAWNS, WIDTH = 0, 1, 6
SCALES = np.array([300, 1_000, 3_000])  # centipawns
DECISIONS_A_GAME = 20  # they share one result, so together they count as one observation


def outlooks_of(boards: Boards, centipawns: np.ndarray) -> np.ndarray:
    """For games that go on. The shares are of the pieces, the pawns, the queens and the fifty moves."""
    worth = abs(PIECE_WORTH[boards.squares])
    shares = (
        np.where(worth > 1, worth, 0).sum(1) / 62,
        (worth == 1).sum(1) / 16,
        (worth == 9).sum(1) / 2,
        boards.halfmove_clock / 100,
    )
    return np.column_stack([np.full(len(boards), np.nan), centipawns, *shares])


def _terms(outlooks: np.ndarray) -> np.ndarray:
    ones = np.ones((len(outlooks), 1))
    curves = np.hstack([np.tanh(outlooks[:, [CENTIPAWNS]] / SCALES), ones])
    shares = np.hstack([ones, outlooks[:, CENTIPAWNS + 1 :]])
    return (shares[:, :, None] * curves[:, None]).reshape(len(outlooks), shares.shape[1] * curves.shape[1])


def fit_curve(outlooks: np.ndarray, results: np.ndarray) -> np.ndarray:
    """Logistic regression of the games' results. With few games it stays near a logit per 250 centipawns."""
    going = np.isnan(outlooks[:, SCORE])
    terms, results = _terms(outlooks[going]), results[going]
    usual = 4.0 * (np.arange(terms.shape[1]) == 1)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, shift = terms @ weights, weights - usual
        misfit = (np.logaddexp(0, logits) - results * logits).sum() / DECISIONS_A_GAME
        return misfit + shift @ shift / 2, (expit(logits) - results) @ terms / DECISIONS_A_GAME + shift

    return minimize(loss, usual, jac=True, method="L-BFGS-B").x


def expected_scores(outlooks: np.ndarray, curve: np.ndarray) -> np.ndarray:
    scores = outlooks[:, SCORE].astype(float)
    going = np.isnan(scores)
    scores[going] = expit(_terms(outlooks[going]) @ curve)
    return scores


def values_of(outlooks: np.ndarray, chosen: np.ndarray, results: np.ndarray) -> np.ndarray:
    """(n, 2) expected scores for both members, from how the games ended after the ``chosen`` one."""
    curve = fit_curve(outlooks[np.arange(len(chosen)), chosen], results)
    return np.column_stack([expected_scores(outlooks[:, member], curve) for member in (0, 1)])
