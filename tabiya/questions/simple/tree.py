"""A belief as a tree with one slot at each level. It holds no answers, so a correction recomputes nothing."""

from dataclasses import dataclass, field
from functools import cached_property

import chess
import numpy as np

from tabiya.datasets.attributes import EXTRAS
from tabiya.questions.beliefs import Belief, masked_softmax
from tabiya.questions.board_rules import ORDER, allowed_now, nothing_known
from tabiya.questions.frequencies import Frequencies
from tabiya.questions.models import Model
from tabiya.questions.rules_kernel import UNKNOWN, VALUES
from tabiya.questions.simple.slots import Slot, slots_in_order

LEAST_PROBABILITY = 1e-12  # of any value that the rules allow


class FrequencyBelief(Belief):
    """Each attribute's usual values, whatever the others are: for a model that has no belief of its own."""

    def __init__(self, frequencies: Frequencies) -> None:
        self._logits = np.log(frequencies.probabilities)

    @property
    def order(self) -> np.ndarray:
        return ORDER

    def logits(self, codes: np.ndarray, step: int, plies: np.ndarray) -> np.ndarray:
        return np.tile(self._logits[ORDER[step]], (len(codes), 1))


@dataclass(eq=False)
class Node:
    """The boards whose first slots have these ``values``."""

    values: tuple[int, ...]
    known: np.ndarray  # the same, as the belief's codes
    pieces: dict[int, chess.Piece]
    slot: Slot | None = None  # the next one; None at a whole board, and where a side has extra pieces
    prior: np.ndarray = field(default_factory=lambda: np.ones(1))  # of the slot's values
    swapped: np.ndarray | None = None  # values of a pair that a tracked belief names the other way round
    children: dict[int, "Node"] = field(default_factory=dict)

    @cached_property
    def level(self) -> int:
        return len(self.values)


class SlotTree:
    """It is grown only where the questions go."""

    def __init__(self, model: Model, ply: int | None = None) -> None:
        self.frequencies = model.frequencies
        self.belief = model.belief or FrequencyBelief(model.frequencies)
        self.order: list[int] = self.belief.order.tolist()
        self.slots = slots_in_order(tuple(self.order))
        self._ply = model.ply if ply is None else ply
        self.top = self._expand(Node((), nothing_known(), {}))

    def child(self, node: Node, value: int) -> Node:
        if value not in node.children:
            slot = self.slots[node.level]
            child = Node((*node.values, value), node.known.copy(), node.pieces | slot.pieces(value))
            if not slot.is_extras:
                is_swapped = node.swapped is not None and node.swapped[value]
                child.known[slot.columns] = slot.codes[value, ::-1] if is_swapped else slot.codes[value]
            is_leaf = child.level == len(self.slots) or (slot.is_extras and value)
            node.children[value] = child if is_leaf else self._expand(child)
        return node.children[value]

    def _expand(self, node: Node) -> Node:
        slot = node.slot = self.slots[node.level]
        if slot.is_extras:
            probability = self.frequencies.extra_probabilities[EXTRAS.index(slot.names[0])]
            node.prior = np.array([1 - probability, probability])
        elif slot.is_pair:
            joint = self._joint(node.known, slot)
            queens, kings = slot.codes.T
            node.swapped = joint[kings, queens] > joint[queens, kings]
            prior = joint[queens, kings] + joint[kings, queens] * (queens != kings)
            prior = np.maximum(prior, LEAST_PROBABILITY) * ~slot.fills[:, list(node.pieces)].any(1)
            node.prior = prior / prior.sum()
        else:
            rows = node.known[None]
            node.prior = self._probabilities(rows, rows, slot.columns[0])[0, : len(slot.codes)]
        return node

    def _probabilities(self, rows: np.ndarray, certain: np.ndarray, column: int) -> np.ndarray:
        """(n, VALUES) for one attribute. ``rows`` may hold guesses, but only ``certain`` rules values out."""
        logits = self.belief.logits(rows, self.order.index(column), np.full(len(rows), self._ply))
        allowed = np.array([allowed_now(row, self.frequencies.tracked)[column] for row in certain])
        return masked_softmax(logits, allowed)

    def _joint(self, known: np.ndarray, slot: Slot) -> np.ndarray:
        """[queen's code, king's code], not normalised.

        An attribute that the belief puts between the two counts as evidence if it is known. If not, it is
        taken to have its likeliest value.
        """
        first, second = sorted(slot.columns, key=self.order.index)
        weights = self._probabilities(known[None], known[None], first)[0]
        codes = np.flatnonzero(weights)
        certain = np.tile(known, (len(codes), 1))
        certain[:, first] = codes
        rows = certain.copy()
        for column in self.order[self.order.index(first) + 1 : self.order.index(second)]:
            between = self._probabilities(rows, certain, column)
            if known[column] == UNKNOWN:
                rows[:, column] = between.argmax(1)
            else:
                weights[codes] *= between[:, known[column]]
        joint = np.zeros((VALUES, VALUES))
        joint[codes] = weights[codes, None] * self._probabilities(rows, certain, second)
        joint /= max(joint.sum(), 1e-300)
        return joint if first == slot.columns[0] else joint.T
