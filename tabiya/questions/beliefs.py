"""Beliefs, and the frequencies of values that every model keeps.

A belief gives each attribute's distribution from those before it, and so every board a probability.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.datasets import attributes as attrs
from tabiya.datasets.attributes import ABSENT, ATTRIBUTES, EXTRAS, Identity
from tabiya.datasets.positions import Positions
from tabiya.questions.board_rules import ORDER, allowed_in_order, attribute_codes
from tabiya.questions.rules_kernel import VALUES

# No value that the rules allow is ever less likely than this beside the likeliest, so each can be reached.
MIN_LOG_ODDS = -20.0
BATCH = 2_000

_FILES, _RANKS = np.arange(64) % 8, np.arange(64) // 8
_NEARNESS = 0.4 ** (abs(_FILES[:, None] - _FILES) + abs(_RANKS[:, None] - _RANKS))
_PAWN_PRIOR = np.append([0.1 ** max(code.bit_count(), 1) for code in range(64)], 1e-9)


class Belief(Protocol):
    """An autoregressive model of the 32 attributes, with values coded as in ``Frequencies``.

    It need not know the rules of the board: impossible values are masked, and possible ones never get zero.
    """

    @property
    def order(self) -> np.ndarray:
        """The 32 indices into ``ATTRIBUTES``, in the order that they are asked."""

    def logits(self, codes: np.ndarray, step: int, plies: np.ndarray) -> np.ndarray:
        """(n, 65) for the attribute at ``step``. Of ``codes`` (n, 32), only earlier steps may be read."""

    def reasons(self, codes: np.ndarray, step: int, values: list[int]) -> list[tuple[float, Pattern]]:
        """The concepts behind a question, each with the log-odds that it adds, strongest first.

        The question is whether the attribute at ``step`` has one of the codes in ``values``. ``codes`` (32,)
        holds what is known, of which only earlier steps are read. A concept may hold relations, such as
        ``[wN.outpost=yes]``; ``describe()`` puts it in words. The list is empty if no concept favours those
        codes, or if the belief has no concepts.
        """
        return []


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


@dataclass(frozen=True, eq=False)
class Frequencies:
    """Counts of the attributes' values. A value's code is its square, 64 for a piece that is gone, or for a
    file of pawns one bit for each of the ranks 2 to 7."""

    counts: np.ndarray  # (32, 65): by attribute and code
    with_extras: tuple[int, ...]  # positions in which White, and Black, had an extra promoted piece
    identity: Identity

    @classmethod
    def of(cls, positions: Positions) -> "Frequencies":
        """The counts in these positions, under their identity."""
        with_extras = tuple(int(np.count_nonzero(positions.column(name)[0])) for name in EXTRAS)
        return cls(value_counts(positions.codes), with_extras, positions.identity)

    @property
    def positions(self) -> int:
        """How many positions were counted."""
        return int(self.counts[0].sum())

    @property
    def tracked(self) -> bool:
        """Whether rooks and knights are named by where they started."""
        return self.identity == "tracked"

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(32, 65): the counts, smoothed so that no value is impossible. Each row sums to 1."""
        return smoothed(self.counts)

    @property
    def extra_probabilities(self) -> tuple[float, ...]:
        """The smoothed probability that White, and Black, has an extra promoted piece."""
        return tuple((count + 0.05) / (self.positions + 2) for count in self.with_extras)

    def counts_by_name(self) -> dict[str, dict[str, int]]:
        """The counts above zero, by attribute and value."""
        return {
            name: {value: count for value, count in zip(attrs.domain(name), row, strict=False) if count}
            for name, row in zip(ATTRIBUTES, self.counts.tolist(), strict=True)
        }

    @classmethod
    def from_counts(
        cls, by_name: Mapping[str, Mapping[str, int]], with_extras: tuple[int, ...], identity: Identity
    ) -> "Frequencies":
        """The inverse of ``counts_by_name``. Raises ``ValueError`` or ``KeyError`` if the counts disagree."""
        counts = np.zeros((len(ATTRIBUTES), VALUES), np.int64)
        for name, row in zip(ATTRIBUTES, counts, strict=True):
            for value, count in by_name[name].items():
                row[attrs.code_of(name, value)] = count
        total = counts[0].sum()
        if (counts.sum(1) != total).any():
            raise ValueError("'counts' must add up to the same number of positions for every attribute")
        if max(with_extras) > total:
            raise ValueError("'with_extras' exceeds the number of positions")
        return cls(counts, with_extras, identity)


def value_counts(codes: np.ndarray) -> np.ndarray:
    """(32, VALUES): how often each attribute has each code."""
    return np.array([np.bincount(codes[:, column], minlength=VALUES) for column in range(len(ATTRIBUTES))])


def smoothed(counts: np.ndarray) -> np.ndarray:
    """Counts as probabilities, with a little for values never seen: most for squares near those that were."""
    probabilities = np.empty(counts.shape)
    for column, (name, row) in enumerate(zip(ATTRIBUTES, counts, strict=True)):
        prior = _PAWN_PRIOR
        if not attrs.is_pawn(name):
            near = _NEARNESS @ np.sqrt(row[:ABSENT]) + 0.05
            prior = np.append(8 * near / near.sum(), 0.5)
        probabilities[column] = (row + prior) / (row + prior).sum()
    return probabilities


class FrequencyBelief(Belief):
    """Each attribute's usual values, whatever the others are: for a model that has no belief of its own."""

    def __init__(self, frequencies: Frequencies) -> None:
        self._logits = np.log(frequencies.probabilities)

    @property
    def order(self) -> np.ndarray:
        return ORDER

    def logits(self, codes: np.ndarray, step: int, plies: np.ndarray) -> np.ndarray:
        return np.tile(self._logits[ORDER[step]], (len(codes), 1))
