"""A belief as a tree with one *slot* at each level.

A slot is something that a diagram shows without naming a piece: a king, a file of pawns, a side's knights as
a pair. The tree holds no answers, so a correction recomputes nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

import chess
import numpy as np

from tabiya.ccas.selectors import Selector
from tabiya.datasets import attributes as attrs
from tabiya.datasets.attributes import ATTRIBUTES, COLUMN, EXTRAS, SQUARES
from tabiya.questions.beliefs import FrequencyBelief, masked_softmax
from tabiya.questions.board_rules import PAIRS, allowed_now, nothing_known, pair_table, pieces_of
from tabiya.questions.models import Model
from tabiya.questions.rules_kernel import UNKNOWN, VALUES

LEAST_PROBABILITY = 1e-12  # of any value that the rules allow


@dataclass(frozen=True, eq=False)
class Slot:
    """One attribute, or the two of a side's rooks or knights. Its values are numbered by row."""

    names: tuple[str, ...]
    codes: np.ndarray  # (values, names), as a diagram names the pieces; for wX and bX, "-" then "some"
    fills: np.ndarray  # (values, 64): the squares that each value occupies

    @property
    def is_pair(self) -> bool:
        return len(self.names) == 2

    @property
    def is_extras(self) -> bool:
        return self.names[0] in EXTRAS

    @property
    def columns(self) -> list[int]:
        return [] if self.is_extras else [COLUMN[name] for name in self.names]

    @property
    def kind(self) -> str:
        """Its piece as a square's value, such as ``wN``."""
        return self.names[0][0] + self.names[0][-1].upper()

    def squares(self, value: int) -> list[int]:
        return np.flatnonzero(self.fills[value]).tolist()

    def pieces(self, value: int) -> dict[int, chess.Piece]:
        return {square: attrs.piece_of(self.names[0]) for square in self.squares(value)}

    def on(self, square: int, *, negated: bool = False) -> Selector:
        """That one of its pieces stands on a square."""
        return Selector(SQUARES[square], (self.kind,), negated)

    def saying(self, value: int, certain: Sequence[int] = ()) -> list[Selector]:
        """Selectors that hold for this value alone, if its pieces are known to be on ``certain``."""
        if self.is_extras:
            return [Selector(self.names[0], ("-",), negated=bool(value))]
        if self.is_pair and len(self.squares(value)) == 2:
            return [self.on(square) for square in self.squares(value) if square not in certain]
        return [
            Selector(name, (attrs.domain(name)[code],))
            for name, code in zip(self.names, self.codes[value].tolist(), strict=True)
        ]


@cache
def _slot(column: int) -> Slot:
    pair = next((pair for pair in PAIRS if column in pair), None)
    if pair and column != pair[0]:
        return _slot(pair[0])
    values = len(attrs.domain(ATTRIBUTES[column]))
    fills = np.zeros((values, 64), bool)
    for code in range(values):
        fills[code, list(pieces_of(column, code))] = True
    if pair is None:
        return Slot((ATTRIBUTES[column],), np.arange(values)[:, None], fills)
    codes = np.argwhere(pair_table(*pair))
    return Slot((ATTRIBUTES[pair[0]], ATTRIBUTES[pair[1]]), codes, np.any(fills[codes], axis=1))


@cache
def slots_in_order(order: tuple[int, ...]) -> tuple[Slot, ...]:
    """The slots as a belief's order reaches them.

    ``wX`` and ``bX`` come just before the first piece that a pawn can become, since "White's queen" means
    nothing while White may have two.
    """
    slots = list(dict.fromkeys(map(_slot, order)))
    first = next(level for level, slot in enumerate(slots) if slot.kind[1] in "NBRQ")
    extras = [Slot((name,), np.arange(2)[:, None], np.zeros((2, 64), bool)) for name in EXTRAS]
    return (*slots[:first], *extras, *slots[first:])


@dataclass(eq=False)
class SlotNode:
    """The boards whose first slots have these ``values``."""

    values: tuple[int, ...]
    known: np.ndarray  # the same, as the belief's codes
    pieces: dict[int, chess.Piece]
    slot: Slot | None = None  # the next one; None at a whole board, and where a side has extra pieces
    prior: np.ndarray = field(default_factory=lambda: np.ones(1))  # of the slot's values
    swapped: np.ndarray | None = None  # values of a pair that a tracked belief names the other way round
    children: dict[int, "SlotNode"] = field(default_factory=dict)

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
        self.top = self._expand(SlotNode((), nothing_known(), {}))

    def child(self, node: SlotNode, value: int) -> SlotNode:
        if value not in node.children:
            slot = self.slots[node.level]
            child = SlotNode((*node.values, value), node.known.copy(), node.pieces | slot.pieces(value))
            if not slot.is_extras:
                is_swapped = node.swapped is not None and node.swapped[value]
                child.known[slot.columns] = slot.codes[value, ::-1] if is_swapped else slot.codes[value]
            is_leaf = child.level == len(self.slots) or (slot.is_extras and value)
            node.children[value] = child if is_leaf else self._expand(child)
        return node.children[value]

    def _expand(self, node: SlotNode) -> SlotNode:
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
