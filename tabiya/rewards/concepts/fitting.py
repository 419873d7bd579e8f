"""Maximum-entropy inverse RL, one move deep: the weights under which the teacher's moves are likeliest.

A move's probability is in proportion to the exponential of its concepts' summed weights. The likelihood's
gradient is then how often the teacher's moves had each concept, less how often they were expected to.
"""

import numpy as np
import scipy

from tabiya.rewards.concepts.choices import Choices

RIDGE = 1.0  # the precision of a normal prior on each weight, which keeps that of mate finite
ITERATIONS, MOST_RESTARTS, TOLERANCE = 10, 20, 0.05
MOST_CLUSTERS = 4_000  # more games than this are pooled, for the intervals


def refine_weights(
    choices: Choices, bits: np.ndarray, start: np.ndarray, information: np.ndarray, tolerance: float
) -> tuple[np.ndarray, bool]:
    """A few steps of L-BFGS, in coordinates that ``information`` whitens, and whether they were enough.

    ``tolerance`` is about the distance that may be left to the most probable weights, in standard errors.
    """
    factor = np.linalg.cholesky(information + RIDGE * np.eye(len(bits)))
    unwhiten = np.linalg.inv(factor).T

    def loss(step: np.ndarray) -> tuple[float, np.ndarray]:
        weights = start + unwhiten @ step
        log_probabilities = choices.log_probabilities(bits, weights)
        gradient, _ = choices.totals(bits, choices.residuals(np.exp(log_probabilities)))
        value = RIDGE / 2 * weights @ weights - log_probabilities[choices.played].sum()
        return value, (RIDGE * weights - gradient) @ unwhiten

    options = {"gtol": tolerance, "ftol": 0, "maxiter": ITERATIONS}
    found = scipy.optimize.minimize(loss, np.zeros(len(bits)), jac=True, method="L-BFGS-B", options=options)
    return start + unwhiten @ found.x, bool(found.success)


def fit_weights(choices: Choices, bits: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The most probable weights. The information is worked out again until it is that of the optimum."""
    weights = start
    for _ in range(MOST_RESTARTS):
        information = choices.information(bits, np.exp(choices.log_probabilities(bits, weights)))
        weights, converged = refine_weights(choices, bits, weights, information, TOLERANCE)
        if converged:
            break
    return weights


def weight_covariance(choices: Choices, bits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The sandwich estimate, with the game as the unit. An unseen concept keeps its prior's variance."""
    probabilities, prior = np.exp(choices.log_probabilities(bits, weights)), RIDGE * np.eye(len(bits))
    clusters = np.unique(choices.games, return_inverse=True)[1] % MOST_CLUSTERS
    gradients, _ = choices.totals(bits, choices.residuals(probabilities), clusters)
    inverse = np.linalg.inv(choices.information(bits, probabilities) + prior)
    return inverse @ (gradients.T @ gradients + prior) @ inverse
