"""The two ends of the network in training, compiled: torch spends half of a step on them otherwise."""

import numpy as np

from tabiya.compiled import kernel, lowest_bit
from tabiya.datasets.attributes import ABSENT

VALUES = ABSENT + 1


@kernel
def accumulate(
    values: np.ndarray,  # (32, VALUES, width)
    start: np.ndarray,  # (32, width)
    targets: np.ndarray,  # (32, n): the code at each step
    scales: np.ndarray,  # (32, n): the dropout of each attribute
    total: np.ndarray,  # (n, width): the ply's embedding; used up
    hidden: np.ndarray,  # out (32, n, width)
) -> None:
    """At each step, the rectified sum of the embeddings of the steps before it."""
    for row in range(len(total)):
        summed = total[row]
        for step in range(32):
            bias, out, embedding = start[step], hidden[step, row], values[step, targets[step, row]]
            scale = scales[step, row]
            for unit in range(len(summed)):
                out[unit] = max(summed[unit] + bias[unit], np.float32(0))
            for unit in range(len(summed)):
                summed[unit] += scale * embedding[unit]


@kernel
def accumulate_backward(
    hidden: np.ndarray,
    gradient: np.ndarray,  # of `hidden`
    targets: np.ndarray,
    scales: np.ndarray,
    values: np.ndarray,  # out, zeroed: the gradients of these three
    start: np.ndarray,
    total: np.ndarray,
) -> None:
    for row in range(len(total)):
        summed = total[row]
        for step in range(31, -1, -1):
            bias, embedding, scale = start[step], values[step, targets[step, row]], scales[step, row]
            active, incoming = hidden[step, row], gradient[step, row]
            for unit in range(len(summed)):
                embedding[unit] += scale * summed[unit]
            for unit in range(len(summed)):
                passed = incoming[unit] * np.float32(active[unit] > 0)
                bias[unit] += passed
                summed[unit] += passed


@kernel
def cross_entropy(
    out: np.ndarray,  # (32, n, VALUES + cues): a logit for each value, then a weight for each cue
    cues: np.ndarray,  # (32, n, cues): bitboards
    allowed: np.ndarray,  # (n, 32, VALUES)
    targets: np.ndarray,
    gradient: np.ndarray,  # out, like `out`
) -> float:
    """The summed loss in nats, over the allowed values, with its gradient."""
    loss = 0.0
    for step in range(32):
        for row in range(out.shape[1]):
            given, odds, free = out[step, row], gradient[step, row], 0
            for code in range(ABSENT):
                free |= np.int64(allowed[row, step, code]) << code
            for code in range(VALUES):
                odds[code] = given[code]
            for cue in range(cues.shape[2]):
                squares = cues[step, row, cue] & free
                while squares:
                    odds[lowest_bit(squares)] += given[VALUES + cue]
                    squares &= squares - 1
            top, total = np.float32(-1e30), np.float32(0)
            for code in range(VALUES):
                if allowed[row, step, code]:
                    top = max(top, odds[code])
            loss += top - odds[targets[step, row]]
            for code in range(VALUES):
                # Far below the top, the gradient would be a denormal number, and those are slow.
                counts = allowed[row, step, code] and odds[code] > top - 25
                odds[code] = np.exp(odds[code] - top) if counts else np.float32(0)
                total += odds[code]
            loss += np.log(total)
            for code in range(VALUES):
                odds[code] /= total
            odds[targets[step, row]] -= 1
            for cue in range(cues.shape[2]):
                squares, summed = cues[step, row, cue] & free, np.float32(0)
                while squares:
                    summed += odds[lowest_bit(squares)]
                    squares &= squares - 1
                odds[VALUES + cue] = summed
    return loss
