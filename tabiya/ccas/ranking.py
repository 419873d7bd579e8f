"""A short ranking of concepts in which no two say nearly the same thing."""

import numpy as np

from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.selectors import Selector
from tabiya.concepts.items import sizes
from tabiya.concepts.sets import SAME_POSITIONS
from tabiya.datasets.positions import Positions

CANDIDATES = 20_000
PAWN_TARGET = 0.1
LIST_LEVELLING = 0.95  # 0 would rank by bits alone, and 1 would tie the best of every list
_THREATS = (".threatens", ".xrays", ".uncovers")
SAME_SELECTORS = 0.6  # share of a pattern's selectors that a better one has too


def _telling(selector: Selector) -> float:
    """1 for a selector that shows something, 0 for one that does not, and little for a threat to a pawn."""
    if not selector.is_plain or selector.says_absent:
        return 0
    return PAWN_TARGET if selector.attribute.endswith(_THREATS) and selector.values[0][1:] == "P" else 1


def merits(patterns: PatternSet, supports: np.ndarray, lifts: np.ndarray, found_by: np.ndarray) -> np.ndarray:
    """Bits a position that knowing each pattern saves, discounted for selectors that show nothing.

    Lists of relations differ a hundredfold in the bits that they can save: a fork is rare, and a rook on an
    open file is not. So those are measured mostly against the best of their own list.
    """
    shown = patterns.total(list(map(_telling, patterns.selectors)))
    bits = supports * np.log2(np.maximum(lifts, 1))
    scores = (bits + 1e-9 * supports) * ((shown + 0.1) / patterns.lengths) ** 2
    if not any(selector.relation for selector in patterns.selectors):
        return scores
    best = np.where(found_by, scores[:, None], 0).max(0, initial=1e-12)
    return scores / np.where(found_by, best, np.inf).min(1) ** LIST_LEVELLING


def shortlist(patterns: PatternSet, merits: np.ndarray, sample: Positions, count: int) -> np.ndarray:
    """The rows with the most merit, passing over each that repeats a better one.

    A pattern repeats another if they match mostly the same positions, if one implies the other, or if the
    other holds most of its selectors.
    """
    rows = np.argsort(-merits, kind="stable")[:CANDIDATES]
    candidates = patterns.take(rows)
    bits = candidates.bits(sample)
    counts = sizes(bits)
    alive, chosen = np.ones(len(rows), bool), list[int]()
    while alive.any() and len(chosen) < count:
        best = int(alive.argmax())
        chosen.append(best)
        both = sizes(bits & bits[best])
        shared = (np.isin(candidates.members, candidates.members[best]) & (candidates.members >= 0)).sum(1)
        alive &= both <= SAME_POSITIONS * (counts + counts[best] - both)
        alive &= (shared <= SAME_SELECTORS * candidates.lengths) & (shared < candidates.lengths[best])
    return rows[chosen]
