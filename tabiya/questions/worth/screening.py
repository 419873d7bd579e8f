"""A quick estimate of the bits that relating two attributes would save, without fitting anything."""

import numpy as np
from scipy import sparse

from tabiya.questions.chunk_fitting import PENALTY, Fitter, StepFit
from tabiya.questions.chunk_mining import CHUNK_MIN_GAMES
from tabiya.questions.rules_kernel import VALUES


def pair_gains(fitter: Fitter, step: int, fit: StepFit) -> np.ndarray:
    """For each earlier step, the bits a position that pairing its attribute with this one should save.

    Each pair of values gets one Newton step on the fit's errors, less what chance alone would gain.
    """
    count = len(fitter.codes)
    items = (VALUES * np.arange(step) + fitter.codes[:, fitter.order[:step]]).ravel()
    ones = np.ones(len(items), np.float32)
    indicators = sparse.csr_array((ones, items, step * np.arange(count + 1)), shape=(count, VALUES * step)).T
    probabilities = fitter.probabilities(step, fit)
    truth = np.eye(VALUES, dtype=np.float32)[fitter.codes[:, fitter.order[step]]]
    together = fitter.row_weight * (indicators @ truth)
    expected = fitter.row_weight * (indicators @ probabilities)
    curvature = fitter.row_weight * (indicators @ (probabilities * (1 - probabilities)))
    error = together - expected
    # For a pair far commoner than expected, the curvature at the start would promise too much.
    newton_gain = error**2 / 2 / (np.maximum(curvature, (curvature + together) / 2) + PENALTY)
    gains = newton_gain - curvature / (curvature + PENALTY)
    by_step = np.where(together >= CHUNK_MIN_GAMES - 0.5, gains, 0).reshape(step, VALUES * VALUES).sum(1)
    return by_step / (fitter.row_weight * count * np.log(2))
