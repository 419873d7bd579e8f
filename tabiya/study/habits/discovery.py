"""Mine the concepts that best tell policies apart.

Where two policies part, one gives more probability to some moves and the other to others. *Rivals* are such
moves, drawn in pairs. A concept's rates differ by as much as it holds more often of the first of a pair than
of the second. Its score is the χ² of those two counts, so of two concepts that differ as much, the narrower
one wins.
"""

from collections.abc import Sequence
from itertools import combinations, cycle

import numpy as np

from tabiya.ccas.moves.bits import move_bits, picked
from tabiya.ccas.moves.rates import all_answer
from tabiya.ccas.moves.vocabulary import move_vocabulary
from tabiya.concepts.beam import ExtensionScores, Members, beam_search
from tabiya.concepts.items import packed, sizes, unpacked
from tabiya.concepts.protocol import Concept
from tabiya.datasets.decisions import Decisions

BEAM = 12
LEAST_SCORE = 12.0  # in χ²
DISCOUNTS = (1, 0.7, 0.4)  # of the score, by the number of selectors: a short concept is easier to read
PADDING = 10  # pairs added to each count, against rare concepts
DRAWS = 24  # for a decision in which two policies agree on nothing; one, if either chooses single moves


class Rivals:
    """Pairs of moves of one decision: one that the first policy prefers, and one that the second does."""

    def __init__(
        self,
        decisions: Decisions,
        bits: np.ndarray,
        first: np.ndarray,
        second: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        counted = all_answer(decisions, [first, second])[decisions.rows]
        excess = np.where(counted, first - second, 0)
        draws = 1 if any(np.isin(side[counted], (0, 1)).all() for side in (first, second)) else DRAWS
        ends = [np.maximum(sign * excess, 0).cumsum() for sign in (1, -1)]
        self.count = int(draws * min(end[-1] for end in ends))
        points = (np.arange(self.count) + rng.random(self.count)) / draws
        self.sides = [picked(bits, np.searchsorted(end, points)) for end in ends]  # (selectors, words) each
        self.unexplained = packed(np.ones((1, self.count), bool))[0]

    def _holding(self, members: Members) -> list[np.ndarray]:
        """The unexplained pairs in which the first move has all these selectors, and the second."""
        return [np.bitwise_and.reduce([self.unexplained, *side[list(members)]]) for side in self.sides]

    def scores(self, members: Members) -> np.ndarray:
        """The χ² of these selectors with each other one."""
        holding = self._holding(members)
        first, second = (sizes(side & held) for side, held in zip(self.sides, holding, strict=True))
        return (first - second) ** 2 / (first + second + PADDING)

    def explain(self, members: Members, rng: np.random.Generator) -> None:
        """Set aside just enough pairs that this concept no longer tells the two policies apart."""
        first, second = self._holding(members)
        only = unpacked(np.array([first & ~second, second & ~first]), self.count)
        fewer, more = sorted(map(np.flatnonzero, only), key=len)
        explained = np.zeros((1, self.count), bool)
        explained[0, rng.choice(more, len(more) - len(fewer), replace=False)] = True
        self.unexplained &= ~packed(explained)[0]


def _best(rivals: Rivals, known: Sequence[Members]) -> Members | None:
    vocabulary = move_vocabulary()

    def score(beam: list[Members]) -> ExtensionScores:
        scores = np.array([rivals.scores(members) * DISCOUNTS[len(members)] for members in beam])
        for row, members in zip(scores, beam, strict=True):
            row[~vocabulary.may_extend(members)] = -np.inf
        return ExtensionScores(scores)

    found = beam_search(score, max_length=len(DISCOUNTS), width=BEAM, floor=LEAST_SCORE)
    return found.members if found and found.members not in known else None


def telling_concepts(
    decisions: Decisions, policies: Sequence[np.ndarray], most: int, rng: np.random.Generator
) -> list[Concept]:
    """Up to ``most`` patterns, given each policy's probabilities. Each tells what the earlier ones do not.

    The pairs of policies take turns to add one, until none has a difference left.
    """
    vocabulary = move_vocabulary()
    bits = move_bits(decisions, vocabulary)
    drawn = (Rivals(decisions, bits, first, second, rng) for first, second in combinations(policies, 2))
    pairs = [rivals for rivals in drawn if rivals.count]
    found: list[Members] = []
    misses = 0
    for rivals in cycle(pairs):
        if len(found) == most or misses == len(pairs):
            break
        for members in found:  # setting pairs aside for one concept may have upset the balance of another
            rivals.explain(members, rng)
        best = _best(rivals, found)
        misses = 0 if best else misses + 1
        found += [best] if best else []
    return [vocabulary.concept(members) for members in found]
