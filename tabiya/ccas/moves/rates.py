"""The measure of a habit: how often a policy plays a concept when it can, and how two policies differ.

A *chance* is a decision in which a concept holds after some legal moves and not after all. The *rate* is the
probability that a policy gives to such moves, averaged over the chances. Counts are kept for each group of
games, and the group is the unit of every interval.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import scipy

from tabiya.ccas.moves.bits import totals
from tabiya.datasets.decisions import Decisions
from tabiya.datasets.policies import RandomMoves
from tabiya.stats import FEWEST_GAMES, Estimate, t_estimate, t_test

FEWEST_CHANCES = 30  # for a rate to have an interval
MOST_GROUPS = 2_000  # more games than this are pooled
CONCEPTS_AT_ONCE = 32
ROUNDING = 1e-9  # a difference of rates that is smaller than this is no difference


class Rate(NamedTuple):
    """One policy's choices of one concept, in each group of games."""

    chances: np.ndarray
    taken: np.ndarray
    spread: float = 0  # the sum of p(1 − p) over the chances; 0 for one who chooses single moves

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
        """With Wilson's interval, which has some width even where somebody always did the same.

        Probabilities vary less than single moves do, and get the t interval.
        """
        if self.spread:
            error = float(np.linalg.norm(self.influences))
            low, high = t_estimate(self.mean, error, self.groups - 1).interval or (0, 1)
            return Estimate(self.mean, (max(low, 0.0), min(high, 1.0)))
        weight = scipy.special.stdtrit(self.groups - 1, 0.975) ** 2 * self.design_effect / self.chances.sum()
        centre = (self.mean + weight / 2) / (1 + weight)
        margin = (weight * self.mean * (1 - self.mean) + weight**2 / 4) ** 0.5 / (1 + weight)
        return Estimate(self.mean, (max(float(centre - margin), 0.0), min(float(centre + margin), 1.0)))


def difference(first: Rate, second: Rate) -> tuple[Estimate, float]:
    """The first rate less the second, each in chances of its own, and the two-sided p-value of no difference.

    The variance is by group of games. It is never less than under a common rate and the larger design effect,
    or somebody with few chances, who happened to take none, would seem certain never to.
    """
    by_group = ((first.influences - second.influences) ** 2).sum()
    common = (first.taken.sum() + second.taken.sum()) / (first.chances.sum() + second.chances.sum())
    by_chance = common * (1 - common) * (1 / first.chances.sum() + 1 / second.chances.sum())
    by_chance *= max(first.design_effect, second.design_effect)
    mean, error = first.mean - second.mean, max(by_group, by_chance) ** 0.5
    freedom = min(first.groups, second.groups) - 1
    return t_estimate(mean, error, freedom), t_test(mean, error, freedom)


def paired_difference(first: Rate, second: Rate) -> tuple[Estimate, float]:
    """``difference``, for two policies that had the very same chances. What a game does to both cancels.

    If just one of them chooses single moves, the variance is never less than if it drew them from the other.
    """
    variance = ((first.influences - second.influences) ** 2).sum()
    if not (first.spread and second.spread):
        variance = max(variance, (first.spread + second.spread) / first.chances.sum() ** 2)
    mean, error, freedom = first.mean - second.mean, max(variance**0.5, ROUNDING), first.groups - 1
    return t_estimate(mean, error, freedom), t_test(mean, error, freedom)


def groups_of(games: np.ndarray) -> np.ndarray:
    """A group for each game's id, numbered from 0."""
    return np.unique(games, return_inverse=True)[1] % MOST_GROUPS


def shares_of(decisions: Decisions, bits: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """(decisions, concepts): the probability of each concept's moves in its chances, and 0 elsewhere."""
    return totals(decisions, bits, np.nan_to_num(probabilities), np.arange(len(decisions)))[0].clip(0, 1)


def all_answer(decisions: Decisions, policies: Sequence[np.ndarray]) -> np.ndarray:
    """For each decision, whether each of these policies has probabilities there."""
    return np.isfinite(decisions.sums(np.sum(policies, axis=0)))


@dataclass(frozen=True, eq=False)
class RateTable:
    """What some policies do with the same chances of some concepts."""

    chances: np.ndarray  # (concepts, groups)
    at_random: np.ndarray  # (concepts, groups): how many of them a random mover would take
    taken: np.ndarray  # (policies, concepts, groups)
    spreads: np.ndarray  # (policies + 1, concepts): as in ``Rate``; the last is the random mover's

    @classmethod
    def count(
        cls,
        decisions: Decisions,
        bits: np.ndarray,
        policies: Sequence[np.ndarray],
        groups: np.ndarray | None = None,
    ) -> Self:
        """From the concepts' ``move_bits`` and each policy's probabilities, where all of them answer.

        ``groups`` has a number for each decision. By default each game is a group.
        """
        if groups is None:
            groups = groups_of(decisions.game)
        counted = all_answer(decisions, policies).astype(float)
        by_group = scipy.sparse.csr_array((counted, (groups, np.arange(len(decisions)))))
        everyone = [*policies, RandomMoves().probabilities(decisions)]
        chances = np.zeros((len(bits), by_group.shape[0]))
        taken, spreads = np.zeros((len(everyone), *chances.shape)), np.zeros((len(everyone), len(bits)))
        for start in range(0, len(bits), CONCEPTS_AT_ONCE):
            some = slice(start, start + CONCEPTS_AT_ONCE)
            for number, probabilities in enumerate(everyone):
                shares = shares_of(decisions, bits[some], probabilities)
                taken[number, some] = (by_group @ shares).T
                spreads[number, some] = counted @ (shares * (1 - shares))
            chances[some] = (by_group @ (shares > 0)).T  # the last is the random mover, who may take any
        return cls(chances, taken[-1], taken[:-1], spreads)

    def rate(self, concept: int, policy: int) -> Rate:
        return Rate(self.chances[concept], self.taken[policy, concept], float(self.spreads[policy, concept]))

    def random_rate(self, concept: int) -> Rate:
        return Rate(self.chances[concept], self.at_random[concept], float(self.spreads[-1, concept]))
