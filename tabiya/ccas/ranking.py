"""A short ranking of concepts in which no two say nearly the same thing."""

import numpy as np

from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.datasets.positions import Positions

CANDIDATES = 20_000
SAME_POSITIONS = 0.6  # Jaccard overlap of matches
SAME_SELECTORS = 0.6  # share of a pattern's selectors that a better one has too


def merits(patterns: PatternSet, supports: np.ndarray, lifts: np.ndarray) -> np.ndarray:
    """Bits a position that knowing each pattern saves, discounted for selectors that show nothing."""
    shown = patterns.total(
        [selector.is_plain and not selector.says_absent for selector in patterns.selectors]
    )
    bits = supports * np.log2(np.maximum(lifts, 1))
    return (bits + 1e-9 * supports) * ((shown + 0.1) / patterns.lengths) ** 2


def shortlist(patterns: PatternSet, merits: np.ndarray, sample: Positions, count: int) -> np.ndarray:
    """The rows with the most merit, passing over each that repeats a better one.

    A pattern repeats another if they match mostly the same positions, if one implies the other, or if the
    other holds most of its selectors.
    """
    rows = np.argsort(-merits, kind="stable")[:CANDIDATES]
    candidates = patterns.take(rows)
    bits = candidates.bits(sample)
    sizes = np.bitwise_count(bits.view(np.uint64)).sum(1)
    alive, chosen = np.ones(len(rows), bool), list[int]()
    while alive.any() and len(chosen) < count:
        best = int(alive.argmax())
        chosen.append(best)
        both = np.bitwise_count((bits & bits[best]).view(np.uint64)).sum(1)
        shared = (np.isin(candidates.members, candidates.members[best]) & (candidates.members >= 0)).sum(1)
        alive &= both <= SAME_POSITIONS * (sizes + sizes[best] - both)
        alive &= (shared <= SAME_SELECTORS * candidates.lengths) & (shared < candidates.lengths[best])
    return rows[chosen]
