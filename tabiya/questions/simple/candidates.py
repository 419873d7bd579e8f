"""The short question whose probability is nearest one half.

A question gives the likeliest values of the next slots, for as long as that is more likely than not, and ends
with some test of one more slot. A board with a second queen or the like is asked square by square instead.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.selectors import Selector
from tabiya.datasets import attributes as attrs
from tabiya.datasets.attributes import ABSENT, SQUARE_VALUES, SQUARES
from tabiya.questions.beliefs import Frequencies
from tabiya.questions.knowledge import Knowledge
from tabiya.questions.simple.answers import SlotAnswers
from tabiya.questions.simple.slots import Slot, SlotNode, SlotTree

MOST_SELECTORS, MOST_VALUES = 3, 4
LIKELIEST = 8  # the values, or squares, among which a set is chosen
# What a person has to read is weighed against the information that an uneven question wastes, in bits.
VALUE_COST, NEGATION_COST = 0.004, 0.02

UNSEEN_PIECE = 0.01  # the weight of any piece on any square, beside 1 for an empty one


@dataclass(frozen=True)
class CandidateQuestion:
    selectors: list[Selector]
    probability: float

    @property
    def cost(self) -> float:
        values = sum(len(selector.values) for selector in self.selectors)
        negated = any(selector.negated and selector.values[0] not in "-0" for selector in self.selectors)
        return float(_waste(np.array(self.probability))) + VALUE_COST * values + NEGATION_COST * negated


def _waste(probabilities: np.ndarray) -> np.ndarray:
    """One bit, less the entropy of the answer."""
    yes = np.clip(probabilities, 1e-12, 1 - 1e-12)
    return 1 + yes * np.log2(yes) + (1 - yes) * np.log2(1 - yes)


@cache
def _subsets(count: int, most: int) -> np.ndarray:
    """(subsets, count): every choice of one to ``most`` things."""
    rows = np.array(list(itertools.product([False, True], repeat=count)), bool).reshape(2**count, count)
    return rows[(rows.sum(1) >= 1) & (rows.sum(1) <= most)]


def _best(subsets: np.ndarray, probabilities: np.ndarray) -> int:
    return int((_waste(probabilities) + VALUE_COST * subsets.sum(1)).argmin())


def _likeliest(weights: np.ndarray) -> np.ndarray:
    return np.argsort(-weights, kind="stable")[: min(np.count_nonzero(weights), LIKELIEST)]


def _attribute_tests(slot: Slot, weights: np.ndarray, is_alone: bool) -> Iterator[CandidateQuestion]:
    """``weights`` add up to the probability of all that the question has said before."""
    name, total = slot.names[0], weights.sum()
    codes = _likeliest(weights)
    subsets = _subsets(len(codes), min(MOST_VALUES, int(np.count_nonzero(weights)) - 1))
    sums = subsets @ weights[codes]
    best = _best(subsets, sums)
    yield CandidateQuestion([Selector.of_codes(name, codes[subsets[best]])], sums[best])
    absent = attrs.code_of(name, attrs.absent_value(name))
    if weights[absent]:
        yield CandidateQuestion([Selector.of_codes(name, [absent], negated=True)], total - weights[absent])
    if not is_alone and not attrs.is_pawn(name):
        left = np.where(subsets[:, codes == ABSENT].any(1), 0, total - sums)
        best = _best(subsets, left)
        yield CandidateQuestion([Selector.of_codes(name, codes[subsets[best]], negated=True)], left[best])


def _open_squares(slot: Slot, weights: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """The weight on each square that is still in doubt, and the squares that are certain."""
    alive = np.flatnonzero(weights)
    fills = slot.fills[alive]
    certain = fills.all(0)
    return weights[alive] @ fills * ~certain, np.flatnonzero(certain).tolist()


def _pair_tests(slot: Slot, weights: np.ndarray, is_alone: bool) -> Iterator[CandidateQuestion]:
    total = weights.sum()
    on_square, certain = _open_squares(slot, weights)
    squares = _likeliest(on_square)
    fills = slot.fills[:, squares]
    together = np.triu((fills.T * weights) @ fills, 1)
    subsets = _subsets(len(squares), MOST_VALUES)
    some = subsets @ on_square[squares] - ((subsets @ together) * subsets).sum(1)
    for square in squares[:3].tolist():
        yield CandidateQuestion([slot.on(square)], on_square[square])
        if not is_alone:
            yield CandidateQuestion([slot.on(square, negated=True)], total - on_square[square])
    best = _best(subsets, some if is_alone else total - some)
    names = tuple(SQUARES[square] for square in sorted(squares[subsets[best]]))
    if len(names) > 1 and is_alone:
        yield CandidateQuestion([Selector.of(f"{slot.kind}.on", names)], some[best])
    elif len(names) > 1:
        yield CandidateQuestion(
            [Selector(name, names, negated=True) for name in slot.names], total - some[best]
        )
    has_both = (slot.codes != ABSENT).all(1)
    if weights[has_both].any() and weights[~has_both].any():
        yield CandidateQuestion(
            [Selector(name, ("-",), negated=True) for name in slot.names], weights[has_both].sum()
        )
    for value in _likeliest(weights)[:3].tolist():
        yield CandidateQuestion(slot.saying(value, certain), weights[value])


def _candidates(tree: SlotTree, evidence: SlotAnswers, node: SlotNode) -> Iterator[CandidateQuestion]:
    said: list[Selector] = []
    weights = evidence.weights(node)
    weights /= weights.sum()
    while (slot := node.slot) and len(said) < MOST_SELECTORS:
        value = int(weights.argmax())
        if np.count_nonzero(weights) > 1:
            if slot.is_extras:
                tests = iter([CandidateQuestion(slot.saying(0), weights[0])])
            else:
                tests = (_pair_tests if slot.is_pair else _attribute_tests)(slot, weights, not said)
            yield from (CandidateQuestion(said + test.selectors, test.probability) for test in tests)
            on_square, certain = _open_squares(slot, weights)
            if slot.is_pair and weights[value] <= 0.5 < on_square.max():
                square = int(on_square.argmax())
                said, weights = [*said, slot.on(square)], weights * slot.fills[:, square]
                continue
            said = said + slot.saying(value, certain)
        if weights[value] <= 0.5:
            return
        node = tree.child(node, value)
        below = evidence.weights(node)
        if not below.any():
            return
        weights = below * (weights[value] / below.sum())


def best_question(tree: SlotTree, evidence: SlotAnswers, node: SlotNode) -> tuple[Pattern, float]:
    """A pattern and its probability, at a node where the answers leave several values."""
    weights = evidence.weights(node)
    candidates = [candidate for candidate in _candidates(tree, evidence, node) if _is_fit(candidate)]
    if candidates:
        best = min(candidates, key=lambda candidate: candidate.cost)
        return Pattern(best.selectors), float(best.probability)
    value = int(weights.argmax())
    return Pattern(tree.slots[node.level].saying(value)), float(weights[value] / weights.sum())


def _is_fit(candidate: CandidateQuestion) -> bool:
    """Whether it is short, says nothing twice, and is open beyond any rounding."""
    squares = [selector.attribute for selector in candidate.selectors if not selector.negated]
    values = [value for selector in candidate.selectors if selector.is_plain for value in selector.values]
    is_open = 1e-9 < candidate.probability < 1 - 1e-9
    return is_open and len(candidate.selectors) <= MOST_SELECTORS and set(squares).isdisjoint(values)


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
