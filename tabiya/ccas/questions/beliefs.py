"""A belief gives each attribute's chances from those before it, and so every board a probability."""

from typing import Protocol

import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.questions.board_rules import allowed_in_order, attribute_codes
from tabiya.ccas.questions.rules_kernel import VALUES
from tabiya.datasets.attributes import ABSENT, ATTRIBUTES, is_pawn

# No value that the rules allow is ever less likely than this beside the likeliest, so each can be reached.
LEAST_LOG_ODDS = -20.0
BATCH = 2_000

_FILES, _RANKS = np.arange(64) % 8, np.arange(64) // 8
_NEAR = 0.4 ** (abs(_FILES[:, None] - _FILES) + abs(_RANKS[:, None] - _RANKS))
_PAWN_PRIOR = np.append([0.1 ** max(code.bit_count(), 1) for code in range(64)], 1e-9)


class Belief(Protocol):
    @property
    def order(self) -> np.ndarray:
        """The 32 attribute columns, in the order that they are asked."""

    def logits(self, codes: np.ndarray, step: int, plies: np.ndarray) -> np.ndarray:
        """(n, VALUES) for the attribute at ``step``. Of ``codes`` (n, 32), only earlier steps are read."""

    def reason(self, codes: np.ndarray, step: int, values: list[int]) -> tuple[float, Pattern] | None:
        """The concept that most favours one of these values, with its weight; None if none does."""


def chances(logits: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Softmax over the allowed values, along the last axis; zeros where none is allowed."""
    shifted = logits.astype(float) - np.where(allowed, logits, -1e30).max(-1, keepdims=True)
    odds = np.exp(np.minimum(np.maximum(shifted, LEAST_LOG_ODDS), 0)) * allowed
    return odds / np.maximum(odds.sum(-1, keepdims=True), 1e-300)


def bits_by_attribute(belief: Belief, codes: np.ndarray, plies: np.ndarray, tracked: bool) -> np.ndarray:
    """(n, 32): how surprising each attribute of each position is. A bit costs about one question."""
    bits = np.empty((len(codes), len(ATTRIBUTES)))
    for start in range(0, len(codes), BATCH):
        rows = slice(start, start + BATCH)
        some = attribute_codes(codes[rows])
        allowed = allowed_in_order(some, belief.order, tracked)
        for step, column in enumerate(belief.order.tolist()):
            own = chances(belief.logits(some, step, plies[rows]), allowed[:, step])
            bits[rows, column] = -np.log2(own[np.arange(len(some)), some[:, column]])
    return bits


def value_counts(codes: np.ndarray) -> np.ndarray:
    """(32, VALUES): how often each attribute has each code."""
    return np.array([np.bincount(codes[:, column], minlength=VALUES) for column in range(len(ATTRIBUTES))])


def smoothed(counts: np.ndarray) -> np.ndarray:
    """Counts as shares, with a little for values never seen: most for squares near those that were."""
    shares = np.empty(counts.shape)
    for column, (name, own) in enumerate(zip(ATTRIBUTES, counts, strict=True)):
        prior = _PAWN_PRIOR
        if not is_pawn(name):
            near = _NEAR @ np.sqrt(own[:ABSENT]) + 0.05
            prior = np.append(8 * near / near.sum(), 0.5)
        shares[column] = (own + prior) / (own + prior).sum()
    return shares
