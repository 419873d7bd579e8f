"""The counts behind a teacher's rates, as a reward's file keeps them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tabiya.ccas.moves.bits import itemsets_of, move_bits
from tabiya.ccas.moves.rates import Rate, RateTable
from tabiya.concepts.protocol import Concept
from tabiya.datasets.policies import PlayedMoves
from tabiya.progress import task
from tabiya.rewards.teachers import Teacher
from tabiya.stats import mixed

# Games are dealt into groups by a hash, and the groups are the unit of every interval. A game falls in the
# same group in any reward, so two teachers may have played each other, or share games.
GROUPS = 128
BLOCK = 20_000  # decisions that are counted at once


@dataclass(frozen=True, eq=False)
class ChoiceCounts:
    """A teacher's chances of each concept, and how many it took."""

    chances: np.ndarray  # (concepts, GROUPS)
    taken: np.ndarray  # (concepts, GROUPS)
    at_random: np.ndarray  # (concepts,): how many of them all a random mover would take

    @classmethod
    def of(cls, teacher: Teacher, concepts: Sequence[Concept]) -> Self:
        """Counted in all the teacher's decisions."""
        chances, taken, at_random = np.zeros((3, len(concepts), GROUPS))
        itemsets, group_of = itemsets_of(concepts), mixed(teacher.games.split_hashes) % np.uint64(GROUPS)
        with task("Counting the teacher's choices", len(teacher)) as advance:
            for block in teacher.blocks(BLOCK):
                decisions, groups = block.decisions(), group_of[block.rows].astype(np.int64)
                played = PlayedMoves().probabilities(decisions)
                table = RateTable.count(decisions, move_bits(decisions, itemsets), [played], groups)
                used = slice(int(groups.max()) + 1)
                chances[:, used] += table.chances
                at_random[:, used] += table.at_random
                taken[:, used] += table.taken[0]
                advance(len(block))
        return cls(chances.round().astype(np.int32), taken.astype(np.int32), at_random.sum(1))

    def rate(self, concept: int) -> Rate:
        return Rate(self.chances[concept], self.taken[concept])

    def arrays(self) -> dict[str, np.ndarray]:
        """Under the names that a reward's file gives them."""
        return {"chances": self.chances, "taken": self.taken, "at_random": self.at_random}

    @classmethod
    def from_stored(cls, arrays: Mapping[str, np.ndarray], concepts: int) -> Self:
        """From what ``arrays`` gave. Raises ``ValueError`` or ``KeyError`` if that is damaged."""
        chances, taken, at_random = arrays["chances"], arrays["taken"], arrays["at_random"]
        if (chances.shape, taken.shape, at_random.shape) != ((concepts, GROUPS),) * 2 + ((concepts,),):
            raise ValueError("its counts do not fit its concepts")
        for part, whole in ((taken, chances), (at_random, chances.sum(1))):
            if not ((part >= 0) & (part <= whole)).all():
                raise ValueError("a count of the teacher's choices is impossible")
        return cls(chances, taken, at_random)
