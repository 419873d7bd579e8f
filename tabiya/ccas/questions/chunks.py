"""The belief that knows only mined concepts, each with one weight.

A concept bears on whichever of its attributes is asked last: once its other selectors hold, its weight is
added to the log-odds of the value that would complete it. With no concepts, this is the control.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.patterns import Pattern
from tabiya.ccas.questions.beliefs import Belief
from tabiya.ccas.questions.rules_kernel import VALUES
from tabiya.ccas.selectors import Selector
from tabiya.datasets import attributes as attrs
from tabiya.datasets.attributes import ATTRIBUTES, COLUMN, EXTRAS

# An item is one value of one attribute, numbered VALUES * column + code. This one pads, and always holds.
ALWAYS = VALUES * len(ATTRIBUTES)


@dataclass(frozen=True)
class Links:
    """The features of one attribute's regression: each links a context to the value that it predicts."""

    context: np.ndarray  # (links, longest) items, padded with ALWAYS
    code: np.ndarray  # (links,) the value that completes the concept
    concept: np.ndarray  # (links,) its row among the patterns

    def __len__(self) -> int:
        return len(self.code)

    def take(self, rows: np.ndarray) -> "Links":
        return Links(self.context[rows], self.code[rows], self.concept[rows])

    def joined(self, other: "Links") -> "Links":
        """These links, then those of ``other`` that are new."""
        width = max(self.context.shape[1], other.context.shape[1])
        padded = [
            np.pad(context, ((0, 0), (0, width - context.shape[1])), constant_values=ALWAYS)
            for context in (self.context, other.context)
        ]
        both = Links(
            np.vstack(padded), np.append(self.code, other.code), np.append(self.concept, other.concept)
        )
        first = np.unique(np.column_stack([both.context, both.code]), axis=0, return_index=True)[1]
        return both.take(np.union1d(np.arange(len(self)), first))


def item_table(codes: np.ndarray) -> np.ndarray:
    """(items, n): which items hold in each row of ``codes``. An unknown attribute has none."""
    table = np.zeros((ALWAYS + 1, len(codes)), bool)
    rows, columns = np.nonzero(codes[:, : len(ATTRIBUTES)] < VALUES)
    table[VALUES * columns + codes[rows, columns], rows] = True
    table[ALWAYS] = True
    return table


@cache
def _items(selector: Selector) -> tuple[int, ...]:
    """The items that each make a selector true. There is none for an empty square, ``wX`` or a value set."""
    name, value = selector.attribute, selector.values[0]
    if selector.relation:
        return ()
    if not selector.is_plain or name in EXTRAS or (attrs.is_square(name) and selector.says_absent):
        return ()
    if not attrs.is_square(name):
        return (VALUES * COLUMN[name] + attrs.code_of(name, value),)
    if value[1] == "P":
        return _items(Selector(f"{value[0]}{name[0]}p", (name[1],)))
    owners = [owner for owner in ATTRIBUTES if owner[0] == value[0] and owner[-1] == value[1]]
    return tuple(item for owner in owners for item in _items(Selector(owner, (name,))))


def links_by_step(patterns: PatternSet, order: np.ndarray) -> list[Links]:
    """Each pattern as a link to its last attribute; as several, if a square can be filled in several ways."""
    step_of = np.argsort(order).tolist()
    items = [_items(selector) for selector in patterns.selectors]
    found: list[list[tuple[list[int], int, int]]] = [[] for _ in order]
    for row, members in enumerate(patterns.members.tolist()):
        for choice in itertools.product(*(items[member] for member in members if member >= 0)):
            *context, last = sorted(set(choice), key=lambda item: step_of[item // VALUES])
            if context and len({item // VALUES for item in choice}) == len(context) + 1:
                found[step_of[last // VALUES]].append((context, last % VALUES, row))
    return [_padded_links(entries) for entries in found]


def _padded_links(entries: list[tuple[list[int], int, int]]) -> Links:
    """From each link's context, code and concept."""
    width = max((len(context) for context, _, _ in entries), default=1)
    contexts = np.full((len(entries), width), ALWAYS)
    for row, (context, _, _) in zip(contexts, entries, strict=True):
        row[: len(context)] = context
    codes = np.array([code for _, code, _ in entries], int)
    concepts = np.array([concept for _, _, concept in entries], int)
    return Links(contexts, codes, concepts)


class ChunkBelief(Belief):
    """A ``Belief`` that is one multinomial logistic regression for each attribute, on mined concepts."""

    def __init__(
        self,
        order: np.ndarray,
        patterns: PatternSet,
        links: Sequence[Links],
        weights: Sequence[np.ndarray],
        biases: np.ndarray,
    ) -> None:
        self._order, self.patterns = order, patterns
        self.links, self.weights, self.biases = links, weights, biases  # all by step
        self._pattern: Callable[[int], Pattern] = cache(patterns.pattern)
        self._tests = [np.divmod(step.context.T, VALUES) for step in links]

    @property
    def order(self) -> np.ndarray:
        return self._order

    def _active(self, codes: np.ndarray, step: int) -> np.ndarray:
        """(n, links): whose context holds."""
        columns, wanted = self._tests[step]
        padded = np.zeros((len(codes), len(ATTRIBUTES) + 1), np.uint8)
        padded[:, :-1] = codes
        return (padded[:, columns] == wanted).all(1)

    def logits(self, codes: np.ndarray, step: int, plies: np.ndarray) -> np.ndarray:
        rows, links = np.nonzero(self._active(codes, step))
        cells = VALUES * rows + self.links[step].code[links]
        added = np.bincount(cells, self.weights[step][links], minlength=VALUES * len(codes))
        return self.biases[step] + added.reshape(-1, VALUES)

    def reason(self, codes: np.ndarray, step: int, values: list[int]) -> tuple[float, Pattern] | None:
        wanted = np.zeros(VALUES, bool)
        wanted[values] = True
        weights = self.weights[step] * (self._active(codes[None], step)[0] & wanted[self.links[step].code])
        if not (weights > 0).any():
            return None
        return float(weights.max()), self._pattern(int(self.links[step].concept[weights.argmax()]))
