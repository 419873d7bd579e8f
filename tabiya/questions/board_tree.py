"""An exact belief over boards, as a tree that is grown only where the questions go.

Each level settles one thing: the 32 attributes in the belief's order, with whether White and Black have
extra pieces half-way through; then, only if there are extras, the empty squares. A leaf is a board.
"""

from dataclasses import dataclass, field

import chess
import numpy as np

from tabiya.datasets import attributes as attrs
from tabiya.datasets.attributes import ATTRIBUTES, EXTRAS, SQUARE_VALUES, SQUARES
from tabiya.questions.beliefs import Belief, masked_softmax
from tabiya.questions.board_rules import allowed_now, nothing_known, room_for_extras
from tabiya.questions.frequencies import Frequencies

FURTHER_EXTRA = 0.005  # the probability, on each square, of one more extra piece once a side has shown one
EXTRAS_DEPTH = 16  # in mid-dialogue it rides along with another question, and does not open the game
KIND_SHARES = {"Q": 0.91, "N": 0.05, "R": 0.03, "B": 0.01}


@dataclass(eq=False)
class Node:
    known: np.ndarray
    has_extras: tuple[bool, ...] = ()
    extras: dict[int, chess.Piece] = field(default_factory=dict)
    depth: int = 0
    attribute: str | None = None  # what this level settles; None at a leaf
    prior: np.ndarray = field(default_factory=lambda: np.ones(1))  # by code; for wX and bX, "-" then "some"
    mass: np.ndarray = field(default_factory=lambda: np.ones(1))  # what the answers have left of the prior
    children: dict[int, "Node"] = field(default_factory=dict)

    @property
    def step(self) -> int | None:
        """This level's place in the belief's order, if it settles one of the 32 attributes."""
        if self.depth < EXTRAS_DEPTH:
            return self.depth
        step = self.depth - len(EXTRAS)
        return step if EXTRAS_DEPTH <= step < len(ATTRIBUTES) else None


class BoardTree:
    def __init__(self, belief: Belief, frequencies: Frequencies, *, ply: int) -> None:
        self.belief = belief
        self._extra_probabilities = frequencies.extra_probabilities
        self._tracked = frequencies.tracked
        self._plies = np.array([ply])

    def root(self) -> Node:
        return self._expand(Node(nothing_known()), 0)

    def child(self, node: Node, code: int) -> Node:
        if code not in node.children:
            child, next_square = Node(node.known, node.has_extras, node.extras, node.depth + 1), 0
            name = str(node.attribute)
            if name in EXTRAS:
                child.has_extras += (bool(code),)
            elif attrs.is_square(name):
                child.extras = node.extras | attrs.placed(name, SQUARE_VALUES[code])
                next_square = SQUARES.index(name) + 1
            else:
                child.known = node.known.copy()
                child.known[attrs.COLUMN[name]] = code
            node.children[code] = self._expand(child, next_square)
        return node.children[code]

    def _expand(self, node: Node, next_square: int) -> Node:
        side = node.depth - EXTRAS_DEPTH
        if 0 <= side < len(EXTRAS):
            probability = self._extra_probabilities[side]
            node.attribute, node.prior = EXTRAS[side], np.array([1 - probability, probability])
        elif node.step is not None:
            column = int(self.belief.order[node.step])
            logits = self.belief.logits(node.known[None], node.step, self._plies)[0]
            node.attribute = ATTRIBUTES[column]
            node.prior = masked_softmax(logits, allowed_now(node.known, self._tracked)[column])
        elif any(node.has_extras):
            self._expand_square(node, next_square)
        node.mass = node.prior.copy()
        return node

    def _expand_square(self, node: Node, first: int) -> None:
        """Make ``node`` ask of the next square that could hold an extra piece, or make it a dead end."""
        sides = []
        for side in (0, 1):
            if not node.has_extras[side]:
                continue
            room, places = room_for_extras(node.known, side, self._tracked)
            shown = sum(piece.color == (side == 0) for piece in node.extras.values())
            places = {square: values for square, values in places.items() if square >= first and shown < room}
            if not shown and not places:
                node.prior = np.zeros(1)
                return
            if places:
                sides.append((places, FURTHER_EXTRA if shown else 1 / len(places)))
        if not sides:
            return
        square = min(min(places) for places, _ in sides)
        prior = np.zeros(len(SQUARE_VALUES))
        prior[0] = 1
        for places, probability in sides:
            if square not in places:
                continue
            prior[0] *= 1 - probability
            for value in places[square]:
                prior[SQUARE_VALUES.index(value)] = probability * KIND_SHARES[value[1]]
        node.attribute, node.prior = SQUARES[square], prior / prior.sum()
