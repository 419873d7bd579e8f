"""Which selectors the miner tries for an attribute: its nilpatterns, and on request wider ones."""

from collections.abc import Collection
from itertools import combinations

import chess

from tabiya.ccas.census import Census
from tabiya.ccas.relations.attributes import RelationAttribute, relation_attribute
from tabiya.ccas.relations.definitions import KINDS
from tabiya.ccas.selectors import Selector
from tabiya.datasets import attributes as attrs

WIDENINGS = ("or", "not")
MINOR_SHARE = 0.1  # of the commoner value: below this, a disjunction only restates that value
NEGATED_SHARE = 0.25  # a value is worth denying only if it is expected this often


def _are_neighbours(attribute: str, first: str, second: str) -> bool:
    """Whether a player would take two values for variants of one idea."""
    if relation := relation_attribute(attribute):
        return _are_neighbouring_relations(relation, first, second)
    here, there = attrs.placed(attribute, first), attrs.placed(attribute, second)
    if attribute in attrs.EXTRAS or len(here) != 1 or len(there) != 1:
        return False
    if attrs.is_square(attribute):
        return first[0] == second[0]
    knight = attribute[-1] == "N"
    return chess.square_distance(*here, *there) <= 1 + knight


def _are_neighbouring_relations(attribute: RelationAttribute, first: str, second: str) -> bool:
    relation, pair = attribute.relation, {first, second}
    if pair <= set(attrs.SQUARES):
        steps = chess.square_distance(chess.parse_square(first), chess.parse_square(second))
        return not relation.several and steps <= 1 + attribute.subject.endswith("N")
    if pair <= set(KINDS[1:]):
        return first[0] == second[0] and {first[1], second[1]} in ({"N", "B"}, {"R", "Q"}, {"Q", "K"})
    if relation.banded:
        return abs(relation.labels.index(first) - relation.labels.index(second)) == 1
    return pair == {"open", "half_open"}


def selectors_for(attribute: str, census: Census, least: int, widen: Collection[str] = ()) -> list[Selector]:
    """The selectors on ``attribute`` that at least ``least`` positions pass; for a relation, that may."""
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
            may_be_frequent = census.positions - count >= least or Selector(attribute, (value,)).variable
            if count >= NEGATED_SHARE * census.positions and may_be_frequent:
                found.append(Selector(attribute, (value,), negated=True))
    return found
