"""Maximum-entropy inverse RL, one move deep: the weights under which the teacher's moves are likeliest.

A move's probability is in proportion to the exponential of its concepts' summed weights. The likelihood's
gradient is then how often the teacher's moves had each concept, less how often they were expected to.

``bits`` is an array (concepts, words) with a bit for each move of the decisions, as ``move_bits`` gives it.
``taught`` is the teacher's probability of each move. Without it, the move that was played has it all.
"""

import numpy as np
import scipy

from tabiya.ccas.moves import sum_kernel as kernel
from tabiya.ccas.moves.bits import totals
from tabiya.datasets.decisions import BLOCK_DECISIONS, Decisions

RIDGE = 1.0  # the precision of a normal prior on each weight, which keeps that of mate finite
ITERATIONS, MOST_RESTARTS, TOLERANCE = 10, 20, 0.05
MOST_CLUSTERS = 4_000  # more games than this are pooled, for the intervals


def log_probabilities(decisions: Decisions, bits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of each move in its position: the log of the softmax of its concepts' summed weights."""
    logits, firsts = np.zeros(len(decisions.moves)), decisions.offsets[:-1]
    kernel.weighted_sums(bits, decisions.offsets, np.array(weights, float), logits)
    logits -= np.maximum.reduceat(logits, firsts).repeat(decisions.counts)
    return logits - np.log(np.add.reduceat(np.exp(logits), firsts)).repeat(decisions.counts)


def residuals(
    decisions: Decisions, probabilities: np.ndarray, taught: np.ndarray | None = None
) -> np.ndarray:
    """For each move, the teacher's probability less the model's."""
    return (decisions.is_played if taught is None else taught) - probabilities


def fisher_information(decisions: Decisions, bits: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Fisher's information: the concepts' covariance over each position's moves, summed."""
    products, squared_means = np.zeros((2, len(bits), len(bits)))
    listed, signs = np.empty((kernel.RUN, len(bits) + 1), np.int32), np.empty(len(bits))
    for start in range(0, len(decisions), BLOCK_DECISIONS):
        offsets = decisions.offsets[start : start + BLOCK_DECISIONS + 1]
        means = np.zeros((len(offsets) - 1, len(bits)), np.float32)
        kernel.moments(bits, offsets, probabilities, listed, signs, means, products)
        squared_means += means.T @ means
    return products + np.tril(products, -1).T - squared_means


def refine_weights(
    decisions: Decisions,
    bits: np.ndarray,
    start: np.ndarray,
    information: np.ndarray,
    tolerance: float,
    taught: np.ndarray | None = None,
) -> tuple[np.ndarray, bool]:
    """A few steps of L-BFGS, in coordinates that ``information`` whitens, and whether they were enough.

    ``tolerance`` is about the distance that may be left to the most probable weights, in standard errors.
    """
    factor = np.linalg.cholesky(information + RIDGE * np.eye(len(bits)))
    unwhiten = np.linalg.inv(factor).T

    def loss(step: np.ndarray) -> tuple[float, np.ndarray]:
        weights = start + unwhiten @ step
        logs = log_probabilities(decisions, bits, weights)
        gradient, _ = totals(decisions, bits, residuals(decisions, np.exp(logs), taught))
        value = RIDGE / 2 * weights @ weights - (
            logs[decisions.played].sum() if taught is None else logs @ taught
        )
        return value, (RIDGE * weights - gradient) @ unwhiten

    options = {"gtol": tolerance, "ftol": 0, "maxiter": ITERATIONS}
    found = scipy.optimize.minimize(loss, np.zeros(len(bits)), jac=True, method="L-BFGS-B", options=options)
    return start + unwhiten @ found.x, bool(found.success)


def fit_weights(
    decisions: Decisions, bits: np.ndarray, start: np.ndarray, taught: np.ndarray | None = None
) -> np.ndarray:
    """The most probable weights. The information is worked out again until it is that of the optimum."""
    weights = start
    for _ in range(MOST_RESTARTS):
        information = fisher_information(decisions, bits, np.exp(log_probabilities(decisions, bits, weights)))
        weights, converged = refine_weights(decisions, bits, weights, information, TOLERANCE, taught)
        if converged:
            break
    return weights


def weight_covariance(
    decisions: Decisions, bits: np.ndarray, weights: np.ndarray, taught: np.ndarray | None = None
) -> np.ndarray:
    """The sandwich estimate, with the game as the unit. An unseen concept keeps its prior's variance."""
    probabilities, prior = np.exp(log_probabilities(decisions, bits, weights)), RIDGE * np.eye(len(bits))
    clusters = np.unique(decisions.positions.row, return_inverse=True)[1] % MOST_CLUSTERS
    gradients, _ = totals(decisions, bits, residuals(decisions, probabilities, taught), clusters)
    inverse = np.linalg.inv(fisher_information(decisions, bits, probabilities) + prior)
    return inverse @ (gradients.T @ gradients + prior) @ inverse
