"""The questioner that asks the pattern whose probability is nearest one half.

It follows the likeliest values down the ``BoardTree`` while their joint probability stays above a half,
and ends the question with a set of values. "Yes" moves the root down; "no" removes exactly that mass.
"""

from dataclasses import dataclass

import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.selectors import Selector
from tabiya.datasets import attributes as attrs
from tabiya.datasets.attributes import EXTRAS
from tabiya.questions.board_tree import BoardTree, Node
from tabiya.questions.questioner import (
    MAX_SELECTORS,
    ContradictionError,
    Dialogue,
    Question,
    Questioner,
    concept_behind,
)

# A question this near one half wastes a thousandth of a bit, which is not worth a longer list of squares.
NEAR_ENOUGH = 0.02

_Path = list[tuple[Node, int]]


@dataclass(frozen=True)
class _Choice:
    path: _Path  # single values, from the root down
    last: Node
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
            choice = self._choose(root)
            if choice is None:
                continue
            chosen = np.zeros(len(choice.last.mass), bool)
            chosen[choice.codes] = True
            if (yield self._question(choice)):
                root = choice.last
                root.mass[~chosen] = 0
            else:
                choice.last.mass[chosen] = 0
                _update_ancestors(choice.path)

    def _choose(self, root: Node) -> _Choice | None:
        """The best question; None if the search met a dead end, which it has removed."""
        path: _Path = []
        choices: list[_Choice] = []
        node, path_probability = root, 1.0
        while node.attribute and len(choices) < MAX_SELECTORS and path_probability > 0.5 + NEAR_ENOUGH:
            likeliest = int(node.mass.argmax())
            if np.count_nonzero(node.mass) > 1:
                probabilities = node.mass * (path_probability / node.mass.sum())
                codes = _nearest_half(probabilities)
                choices.append(_Choice(path.copy(), node, codes, float(probabilities[codes].sum())))
                path_probability = float(probabilities[likeliest])
            path.append((node, likeliest))
            node = self._tree.child(node, likeliest)
            if not node.mass.any():
                _update_ancestors(path)
                return None
        return min(choices, key=lambda choice: abs(choice.probability - 0.5))

    def _question(self, choice: _Choice) -> Question:
        levels = [(node, [code]) for node, code in choice.path if np.count_nonzero(node.mass) > 1]
        levels.append((choice.last, choice.codes))
        asked = [(node.known, node.step, codes) for node, codes in levels if node.step is not None]
        concept = concept_behind(self._tree.belief, asked)
        return Question(
            Pattern(_selector(node, codes) for node, codes in levels), choice.probability, concept
        )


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


def _selector(node: Node, codes: list[int]) -> Selector:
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
