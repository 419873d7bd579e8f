"""A belief gives each attribute's distribution from those before it, and so every board a probability."""

from typing import Protocol

import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.datasets.attributes import ATTRIBUTES
from tabiya.questions.board_rules import allowed_in_order, attribute_codes

# No value that the rules allow is ever less likely than this beside the likeliest, so each can be reached.
MIN_LOG_ODDS = -20.0
BATCH = 2_000


class Belief(Protocol):
    """An autoregressive model of the 32 attributes, with values coded as in ``Frequencies``.

    It need not know the rules of the board: impossible values are masked, and possible ones never get zero.
    """

    @property
    def order(self) -> np.ndarray:
        """The 32 indices into ``ATTRIBUTES``, in the order that they are asked."""

    def logits(self, codes: np.ndarray, step: int, plies: np.ndarray) -> np.ndarray:
        """(n, 65) for the attribute at ``step``. Of ``codes`` (n, 32), only earlier steps may be read."""

    def reason(self, codes: np.ndarray, step: int, values: list[int]) -> tuple[float, Pattern] | None:
        """The weight and the concept that most favours one of these codes; None if no concept does."""
        return None

    def reasons(self, codes: np.ndarray, step: int, values: list[int]) -> list[tuple[float, Pattern]]:
        """The concepts behind a question, each with the log-odds that it adds, strongest first.

        The question is whether the attribute at ``step`` has one of the codes in ``values``. ``codes`` (32,)
        holds what is known, of which only earlier steps are read. A concept may hold relations, such as
        ``[wN.outpost=yes]``; ``describe()`` puts it in words. The list is empty if no concept favours those
        codes, or if the belief has no concepts. By default it holds what ``reason`` gives.
        """
        strongest = self.reason(codes, step, values)
        return [strongest] if strongest else []


def masked_softmax(logits: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Softmax over the allowed values, along the last axis; zeros where none is allowed."""
    shifted = logits.astype(float) - np.where(allowed, logits, -1e30).max(-1, keepdims=True)
    odds = np.exp(np.minimum(np.maximum(shifted, MIN_LOG_ODDS), 0)) * allowed
    return odds / np.maximum(odds.sum(-1, keepdims=True), 1e-300)


def bits_by_attribute(belief: Belief, codes: np.ndarray, plies: np.ndarray, tracked: bool) -> np.ndarray:
    """(n, 32): the surprisal of each attribute of each position. A bit costs about one question."""
    bits = np.empty((len(codes), len(ATTRIBUTES)))
    for start in range(0, len(codes), BATCH):
        rows = slice(start, start + BATCH)
        batch = attribute_codes(codes[rows])
        allowed = allowed_in_order(batch, belief.order, tracked)
        for step, column in enumerate(belief.order.tolist()):
            probabilities = masked_softmax(belief.logits(batch, step, plies[rows]), allowed[:, step])
            bits[rows, column] = -np.log2(probabilities[np.arange(len(batch)), batch[:, column]])
    return bits
