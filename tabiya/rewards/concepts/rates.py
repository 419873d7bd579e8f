"""How often a teacher really chose each concept, and how two teachers differ.

A *chance* is a decision in which a concept holds after some legal moves and not after all. The *rate* is the
share of the teacher's chances in which it played such a move.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import scipy

from tabiya.concepts.protocol import Concept
from tabiya.datasets.policies import PlayedMoves, RandomMoves
from tabiya.progress import task
from tabiya.rewards.concepts.likelihood import itemsets_of, move_bits, totals
from tabiya.rewards.teachers import Teacher
from tabiya.stats import FEWEST_GAMES, Estimate, mixed, t_estimate, t_test

# Games are dealt into groups by a hash, and the groups are the unit of every interval. A game falls in the
# same group in any reward, so two teachers may have played each other, or share games.
GROUPS = 128
FEWEST_CHANCES = 30  # for a concept to have a rate
BLOCK = 20_000  # decisions that are counted at once


class Rate(NamedTuple):
    """One teacher's choices of one concept, in each group of games."""

    chances: np.ndarray
    taken: np.ndarray

    @property
    def groups(self) -> int:
        """How many have a chance."""
        return int(np.count_nonzero(self.chances))

    @property
    def is_known(self) -> bool:
        """Whether there are enough chances, in enough games, to give a rate."""
        return bool(self.chances.sum() >= FEWEST_CHANCES and self.groups >= FEWEST_GAMES)

    @property
    def mean(self) -> float:
        return float(self.taken.sum() / self.chances.sum())

    @property
    def influences(self) -> np.ndarray:
        """Each group's part in the error of the mean. The sum of their squares is its variance."""
        residuals = (self.taken - self.mean * self.chances) / self.chances.sum()
        return residuals * (self.groups / (self.groups - 1)) ** 0.5

    @property
    def design_effect(self) -> float:
        """How many times larger its variance is than that of as many independent chances; at least 1."""
        independent = self.mean * (1 - self.mean) / self.chances.sum()
        return max(float((self.influences**2).sum() / independent), 1) if independent else 1

    def estimate(self) -> Estimate:
        """With Wilson's interval, which has some width even where the teacher always did the same."""
        weight = scipy.special.stdtrit(self.groups - 1, 0.975) ** 2 * self.design_effect / self.chances.sum()
        centre = (self.mean + weight / 2) / (1 + weight)
        margin = (weight * self.mean * (1 - self.mean) + weight**2 / 4) ** 0.5 / (1 + weight)
        return Estimate(self.mean, (max(float(centre - margin), 0.0), min(float(centre + margin), 1.0)))


def difference(first: Rate, second: Rate) -> tuple[Estimate, float]:
    """The first rate less the second, and the two-sided p-value of no difference.

    The variance is by group of games. It is never less than under a common rate and the larger design effect,
    or a teacher with few chances, who happened to take none, would seem certain never to.
    """
    by_group = ((first.influences - second.influences) ** 2).sum()
    common = (first.taken.sum() + second.taken.sum()) / (first.chances.sum() + second.chances.sum())
    by_chance = common * (1 - common) * (1 / first.chances.sum() + 1 / second.chances.sum())
    by_chance *= max(first.design_effect, second.design_effect)
    mean, error = first.mean - second.mean, max(by_group, by_chance) ** 0.5
    freedom = min(first.groups, second.groups) - 1
    return t_estimate(mean, error, freedom), t_test(mean, error, freedom)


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
                decisions, groups = block.decisions(), group_of[block.rows]
                bits, used = move_bits(decisions, itemsets), slice(int(groups.max()) + 1)
                played, uniform = (
                    policy.probabilities(decisions) for policy in (PlayedMoves(), RandomMoves())
                )
                with_it, without = (totals(decisions, some, uniform, groups)[0].T for some in (bits, ~bits))
                chances[:, used] += with_it + without
                at_random[:, used] += with_it
                taken[:, used] += totals(decisions, bits, played, groups)[0].T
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
