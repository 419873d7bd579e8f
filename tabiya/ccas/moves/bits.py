"""Many concepts after every legal move, as bitsets, and sums over them.

``bits`` is an array (concepts, words) with a bit for each move of the decisions, as ``move_bits`` gives it.
"""

from collections.abc import Iterable

import numpy as np

from tabiya.ccas.moves import sum_kernel as kernel
from tabiya.ccas.patterns import Pattern
from tabiya.ccas.selectors import Selector
from tabiya.concepts.items import Itemsets
from tabiya.concepts.protocol import Concept
from tabiya.datasets.decisions import BLOCK_MOVES, RECENT_PLIES, Decisions, testable_after_moves
from tabiya.progress import task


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
