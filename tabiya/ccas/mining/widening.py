"""Which selectors the miner tries for an attribute: its nilpatterns, and on request wider ones."""

from collections.abc import Collection
from itertools import combinations

import chess

from tabiya.ccas.census import Census
from tabiya.ccas.selectors import Selector
from tabiya.datasets import attributes as attrs

WIDENINGS = ("or", "not")
MINOR_SHARE = 0.1  # of the commoner value: below this, a disjunction only restates that value
NEGATED_SHARE = 0.25  # a value is worth denying only if it is expected this often


def _are_neighbours(attribute: str, first: str, second: str) -> bool:
    """Whether a player would take two values for variants of one idea."""
    one, other = attrs.placed(attribute, first), attrs.placed(attribute, second)
    if attribute in attrs.EXTRAS or len(one) != 1 or len(other) != 1:
        return False
    if attrs.is_square(attribute):
        return first[0] == second[0]
    knight = attribute[-1] == "N"
    return chess.square_distance(*one, *other) <= 1 + knight


def selectors_for(attribute: str, census: Census, least: int, widen: Collection[str] = ()) -> list[Selector]:
    """The selectors on ``attribute`` that at least ``least`` positions pass."""
    ranked = census.ranked(attribute)
    found = [Selector(attribute, (value,)) for value, count in ranked if count >= least]
    if "or" in widen:
        for (first, more), (second, fewer) in combinations(ranked, 2):
            if (
                more + fewer >= least
                and fewer >= MINOR_SHARE * more
                and _are_neighbours(attribute, first, second)
            ):
                found.append(Selector.of(attribute, (first, second)))
    if "not" in widen and len(ranked) > 2:  # of two values, denying one is naming the other
        for value, count in ranked:
            if count >= NEGATED_SHARE * census.positions and census.positions - count >= least:
                found.append(Selector(attribute, (value,), negated=True))
    return found
