"""Asking square by square, which is left for boards with a second queen or the like."""

import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.selectors import Selector
from tabiya.datasets.attributes import SQUARE_VALUES, SQUARES
from tabiya.questions.frequencies import Frequencies
from tabiya.questions.knowledge import Knowledge
from tabiya.questions.simple.choosing import MOST_SELECTORS, MOST_VALUES
from tabiya.questions.simple.slots import Slot

UNSEEN_PIECE = 0.01  # the weight of any piece on any square, beside 1 for an empty one


def square_prior(frequencies: Frequencies, slots: tuple[Slot, ...]) -> np.ndarray:
    """(64, 13): a rough weight for each content of each square."""
    prior = np.full((64, len(SQUARE_VALUES)), UNSEEN_PIECE)
    prior[:, 0] = 1
    for slot in slots:
        if slot.kind[1] in "NBRQ":
            usual = frequencies.probabilities[slot.columns, :64].sum(0)
            prior[:, SQUARE_VALUES.index(slot.kind)] += 2 * usual
    return prior


def square_question(knowledge: Knowledge, prior: np.ndarray) -> tuple[Pattern, float] | None:
    """A pattern that the knowledge leaves open, and its probability; None once every square is known."""
    options = knowledge.square_options()
    weights = prior * options
    weights /= weights.sum(1, keepdims=True)
    squares = np.flatnonzero(options.sum(1) > 1).tolist()
    if not squares:
        return None
    squares.sort(key=lambda square: -weights[square, 0])
    empty, probability = list[Selector](), 1.0
    for square in squares[:MOST_SELECTORS]:
        longer = [*empty, Selector(SQUARES[square], ("-",))]
        if knowledge.verdict(Pattern(longer)) is not None or (
            empty and probability * weights[square, 0] < 0.4
        ):
            break
        empty, probability = longer, probability * weights[square, 0]
    if empty:
        return Pattern(empty), float(probability)
    row = weights[squares[0]]
    codes = np.argsort(-row, kind="stable")[: min(MOST_VALUES, np.count_nonzero(row) - 1)]
    codes = codes[: 1 + np.abs(row[codes].cumsum() - 0.5).argmin()]
    return Pattern([Selector.of_codes(SQUARES[squares[0]], codes)]), float(row[codes].sum())
