"""Maximum-entropy inverse RL, one move deep: the weights under which the teacher's moves are likeliest.

A move's probability is in proportion to the exponential of its concepts' summed weights. The likelihood's
gradient is then how often the teacher's moves had each concept, less how often they were expected to.

``bits`` is an array (concepts, words) with a bit for each move of the decisions, as ``move_bits`` gives it.
"""

from collections.abc import Iterable

import numpy as np
import scipy

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.selectors import Selector
from tabiya.concepts.items import Itemsets
from tabiya.concepts.protocol import Concept
from tabiya.datasets.decisions import (
    BLOCK_DECISIONS,
    BLOCK_MOVES,
    RECENT_PLIES,
    Decisions,
    testable_after_moves,
)
from tabiya.progress import task
from tabiya.rewards.concepts import likelihood_kernel as kernel

RIDGE = 1.0  # the precision of a normal prior on each weight, which keeps that of mate finite
ITERATIONS, MOST_RESTARTS, TOLERANCE = 10, 20, 0.05
MOST_CLUSTERS = 4_000  # more games than this are pooled, for the intervals


def itemsets_of(concepts: Iterable[Concept]) -> Itemsets:
    """Concepts of any kinds, ready to test together. Raises ``InputError`` for one that looks ahead."""
    tests = map(testable_after_moves, concepts)
    return Itemsets.from_rows(test.selectors if isinstance(test, Pattern) else [test] for test in tests)


def history_for(concepts: Itemsets) -> int | None:
    """How many plies before a move these concepts need; None for the whole game."""
    for item in concepts.items:
        if not isinstance(item, Selector) or item.attribute.endswith((".repeats", ".draws")):
            return None
    return RECENT_PLIES


def move_bits(decisions: Decisions, concepts: Itemsets) -> np.ndarray:
    """Whether each concept holds after each move, with the mover as White."""
    count, history = len(decisions.moves), history_for(concepts)
    bits = np.empty((len(concepts), -(-count // 64)), np.int64)
    with task("Testing every legal move", count) as advance:
        for start in range(0, count, BLOCK_MOVES):
            numbers = np.arange(start, min(start + BLOCK_MOVES, count))
            words = slice(start // 64, (start + BLOCK_MOVES) // 64)
            bits[:, words] = concepts.bits(decisions.after(numbers, history=history))
            advance(len(numbers))
    return bits


def log_probabilities(decisions: Decisions, bits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of each move in its position: the log of the softmax of its concepts' summed weights."""
    logits, firsts = np.zeros(len(decisions.moves)), decisions.offsets[:-1]
    kernel.weighted_sums(bits, decisions.offsets, np.array(weights, float), logits)
    logits -= np.maximum.reduceat(logits, firsts).repeat(decisions.counts)
    return logits - np.log(np.add.reduceat(np.exp(logits), firsts)).repeat(decisions.counts)


def residuals(decisions: Decisions, probabilities: np.ndarray) -> np.ndarray:
    """For each move, whether it was played less its probability."""
    return decisions.is_played - probabilities


def totals(
    decisions: Decisions, bits: np.ndarray, values: np.ndarray, groups: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """For each concept, the sum of the values of its moves, and its number of *chances*.

    A chance is a position in which it holds after some moves but not all. Only those are summed over.
    With a group for each position, the sums are an array (groups, concepts).
    """
    rows = np.zeros(len(decisions), np.int64) if groups is None else groups.astype(np.int64)
    sums, chances = np.zeros((rows.max() + 1, len(bits))), np.zeros(len(bits), np.int64)
    kernel.totals(bits, decisions.offsets, values, rows, sums, chances)
    return sums[0] if groups is None else sums, chances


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


def stratified_draws(
    decisions: Decisions, probabilities: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """(count, positions): the numbers of moves drawn by their probabilities, one from each stratum."""
    points = np.arange(len(decisions)) + (np.arange(count)[:, None] + rng.random(len(decisions))) / count
    numbers = np.searchsorted(probabilities.cumsum(), points)
    return np.clip(numbers, decisions.offsets[:-1], decisions.offsets[1:] - 1)


def picked(bits: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """The bitsets over only the moves with these numbers, in that order."""
    out = np.zeros((len(bits), -(-len(numbers) // 64)), np.int64)
    kernel.pick(bits, np.array(numbers, np.int64), out)
    return out


def refine_weights(
    decisions: Decisions, bits: np.ndarray, start: np.ndarray, information: np.ndarray, tolerance: float
) -> tuple[np.ndarray, bool]:
    """A few steps of L-BFGS, in coordinates that ``information`` whitens, and whether they were enough.

    ``tolerance`` is about the distance that may be left to the most probable weights, in standard errors.
    """
    factor = np.linalg.cholesky(information + RIDGE * np.eye(len(bits)))
    unwhiten = np.linalg.inv(factor).T

    def loss(step: np.ndarray) -> tuple[float, np.ndarray]:
        weights = start + unwhiten @ step
        logs = log_probabilities(decisions, bits, weights)
        gradient, _ = totals(decisions, bits, residuals(decisions, np.exp(logs)))
        value = RIDGE / 2 * weights @ weights - logs[decisions.played].sum()
        return value, (RIDGE * weights - gradient) @ unwhiten

    options = {"gtol": tolerance, "ftol": 0, "maxiter": ITERATIONS}
    found = scipy.optimize.minimize(loss, np.zeros(len(bits)), jac=True, method="L-BFGS-B", options=options)
    return start + unwhiten @ found.x, bool(found.success)


def fit_weights(decisions: Decisions, bits: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The most probable weights. The information is worked out again until it is that of the optimum."""
    weights = start
    for _ in range(MOST_RESTARTS):
        information = fisher_information(decisions, bits, np.exp(log_probabilities(decisions, bits, weights)))
        weights, converged = refine_weights(decisions, bits, weights, information, TOLERANCE)
        if converged:
            break
    return weights


def weight_covariance(decisions: Decisions, bits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The sandwich estimate, with the game as the unit. An unseen concept keeps its prior's variance."""
    probabilities, prior = np.exp(log_probabilities(decisions, bits, weights)), RIDGE * np.eye(len(bits))
    clusters = np.unique(decisions.positions.row, return_inverse=True)[1] % MOST_CLUSTERS
    gradients, _ = totals(decisions, bits, residuals(decisions, probabilities), clusters)
    inverse = np.linalg.inv(fisher_information(decisions, bits, probabilities) + prior)
    return inverse @ (gradients.T @ gradients + prior) @ inverse
