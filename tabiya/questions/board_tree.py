"""The questioner that asks the pattern whose probability is nearest one half.

``BoardTree`` is an exact belief over boards, grown only where the questions go. Each level settles one thing:
the 32 attributes in the belief's order, with whether White and Black have extra pieces half-way through;
then, only if there are extras, the empty squares. A leaf is a board.

The questioner follows the likeliest values down the tree while their joint probability stays above a half,
and ends the question with a set of values. "Yes" moves the root down; "no" removes exactly that mass.
"""

from dataclasses import dataclass, field

import chess
import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.selectors import Selector
from tabiya.datasets import attributes as attrs
from tabiya.datasets.attributes import ATTRIBUTES, EXTRAS, SQUARE_VALUES, SQUARES
from tabiya.questions.beliefs import Belief, Frequencies, masked_softmax
from tabiya.questions.board_rules import allowed_now, nothing_known, room_for_extras
from tabiya.questions.knowledge import ContradictionError
from tabiya.questions.questioner import MAX_SELECTORS, Dialogue, Question, Questioner, concept_behind

FURTHER_EXTRA = 0.005  # the probability, on each square, of one more extra piece once a side has shown one
EXTRAS_DEPTH = 16  # in mid-dialogue it rides along with another question, and does not open the game
KIND_SHARES = {"Q": 0.91, "N": 0.05, "R": 0.03, "B": 0.01}

# A question this near one half wastes a thousandth of a bit, which is not worth a longer list of squares.
NEAR_ENOUGH = 0.02


@dataclass(eq=False)
class BoardNode:
    known: np.ndarray
    has_extras: tuple[bool, ...] = ()
    extras: dict[int, chess.Piece] = field(default_factory=dict)
    depth: int = 0
    attribute: str | None = None  # what this level settles; None at a leaf
    prior: np.ndarray = field(default_factory=lambda: np.ones(1))  # by code; for wX and bX, "-" then "some"
    mass: np.ndarray = field(default_factory=lambda: np.ones(1))  # what the answers have left of the prior
    children: dict[int, "BoardNode"] = field(default_factory=dict)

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

    def root(self) -> BoardNode:
        return self._expand(BoardNode(nothing_known()), 0)

    def child(self, node: BoardNode, code: int) -> BoardNode:
        if code not in node.children:
            child, next_square = BoardNode(node.known, node.has_extras, node.extras, node.depth + 1), 0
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

    def _expand(self, node: BoardNode, next_square: int) -> BoardNode:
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

    def _expand_square(self, node: BoardNode, first: int) -> None:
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


_Path = list[tuple[BoardNode, int]]


@dataclass(frozen=True)
class _Split:
    path: _Path  # single values, from the root down
    last: BoardNode
    codes: list[int]
    probability: float


class HalvingQuestioner(Questioner):
    """It works with any belief, and asks patterns of up to ``MAX_SELECTORS`` selectors."""

    def __init__(self, tree: BoardTree) -> None:
        super().__init__()
        self._tree = tree

    def dialogue(self) -> Dialogue:
        root = self._tree.root()
        while True:
            while root.attribute and np.count_nonzero(root.mass) == 1:
                root = self._tree.child(root, int(root.mass.argmax()))
            self.known, self.extras = root.known, root.extras
            if not root.mass.any():
                raise ContradictionError("the answers leave no board.")
            if root.attribute is None:
                return
            split = self._choose(root)
            if split is None:
                continue
            chosen = np.zeros(len(split.last.mass), bool)
            chosen[split.codes] = True
            if (yield self._question(split)):
                root = split.last
                root.mass[~chosen] = 0
            else:
                split.last.mass[chosen] = 0
                _update_ancestors(split.path)

    def _choose(self, root: BoardNode) -> _Split | None:
        """The best question; None if the search met a dead end, which it has removed."""
        path: _Path = []
        splits: list[_Split] = []
        node, path_probability = root, 1.0
        while node.attribute and len(splits) < MAX_SELECTORS and path_probability > 0.5 + NEAR_ENOUGH:
            likeliest = int(node.mass.argmax())
            if np.count_nonzero(node.mass) > 1:
                probabilities = node.mass * (path_probability / node.mass.sum())
                codes = _nearest_half(probabilities)
                splits.append(_Split(path.copy(), node, codes, float(probabilities[codes].sum())))
                path_probability = float(probabilities[likeliest])
            path.append((node, likeliest))
            node = self._tree.child(node, likeliest)
            if not node.mass.any():
                _update_ancestors(path)
                return None
        return min(splits, key=lambda split: abs(split.probability - 0.5))

    def _question(self, split: _Split) -> Question:
        levels = [(node, [code]) for node, code in split.path if np.count_nonzero(node.mass) > 1]
        levels.append((split.last, split.codes))
        asked = [(node.known, node.step, codes) for node, codes in levels if node.step is not None]
        concept = concept_behind(self._tree.belief, asked)
        return Question(Pattern(_selector(node, codes) for node, codes in levels), split.probability, concept)


def _update_ancestors(path: _Path) -> None:
    """Pass a loss of mass to the ancestors. Sums, not differences, so that nothing left is exactly zero."""
    for node, code in reversed(path):
        node.mass[code] = node.prior[code] * node.children[code].mass.sum()


def _nearest_half(probabilities: np.ndarray) -> list[int]:
    """Some but not all of the codes, whose probabilities add up to nearly one half."""
    ranked = np.argsort(-probabilities, kind="stable")[: np.count_nonzero(probabilities)].tolist()
    values = probabilities.tolist()
    chosen: list[int] = []
    total = 0.0
    best, best_gap = ranked[:1], abs(values[ranked[0]] - 0.5)
    for code in ranked:
        if best_gap <= NEAR_ENOUGH or len(chosen) + 1 == len(ranked) or values[code] < NEAR_ENOUGH / 4:
            break
        gap = abs(total + values[code] - 0.5)
        if gap < best_gap:
            best, best_gap = [*chosen, code], gap
        if total + values[code] < 0.5:
            chosen.append(code)
            total += values[code]
    return best


def _selector(node: BoardNode, codes: list[int]) -> Selector:
    name = str(node.attribute)
    if name in EXTRAS:
        return Selector(name, ("-",), negated=codes == [1])
    others = sorted(set(np.flatnonzero(node.mass).tolist()) - set(codes))
    negated = len(others) < len(codes)
    if negated:  # this also takes in values that are ruled out, which changes no answer
        codes = others
    values = sorted(
        (attrs.domain(name)[code] for code in codes), key=lambda value: attrs.value_order(name, value)
    )
    return Selector(name, tuple(values), negated)
