"""What a unit may be explained by: conditions on its square, mined patterns, or the user's concepts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.mining.miner import mine
from tabiya.ccas.relevance import RelevanceLists
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.datasets.turning import turned_boards
from tabiya.errors import InputError
from tabiya.probes.causes import conditions
from tabiya.probes.causes.explaining import Rule
from tabiya.probes.targets import in_view, pattern_of, upright

LISTS, MIN_SUPPORT, LONGEST_PATTERN = ("general", "strategy", "tactics"), 0.02, 4
MOST_CONDITIONS = 4
CONDITION_COST, SELECTOR_COST = 0.015, 0.002  # in correlation, so that a rule stays short


class Wording(NamedTuple):
    name: str
    notation: str
    concept: Concept  # for a rule about "this square", the pattern on the square that was asked for


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """A table of truths, of which a rule joins at most ``longest`` rows."""

    truths: np.ndarray  # (conditions or concepts, positions or their squares)
    costs: np.ndarray
    is_plain: np.ndarray  # which of them need no relation
    longest: int
    wording: Callable[[Rule, str | None], Wording]


def seen_positions(positions: Positions, view: str) -> Positions:
    """The positions as that view has them, with their games turned too."""
    positions = positions.trimmed()
    games = GameTable.concat([positions.games, turned_boards(positions.games)])
    rows = positions.row + len(positions.games) * ~upright(positions, view)
    return Positions.at(games, rows, positions.steps, positions.identity)


def of_squares(seen: Positions) -> Vocabulary:
    listed = conditions.square_conditions()

    def wording(rule: Rule, square: str | None) -> Wording:
        assert square
        chosen = [listed[number] for number in rule]
        notation = " & ".join(condition.notation for condition in chosen)
        return Wording(conditions.sentence(chosen), notation, conditions.pattern_at(chosen, square))

    is_plain = np.array([condition.is_plain for condition in listed])
    return Vocabulary(
        conditions.truths(seen), np.full(len(listed), CONDITION_COST), is_plain, MOST_CONDITIONS, wording
    )


def _of_positions(
    truths: np.ndarray, sizes: np.ndarray, is_plain: np.ndarray, concept_at: Callable[[int], Concept]
) -> Vocabulary:
    if not len(truths):
        raise InputError("there is no pattern to explain the factors with. Give more positions, or concepts.")

    def wording(rule: Rule, square: str | None) -> Wording:
        concept = concept_at(rule[0])
        return Wording(concept.name, with_defaults(concept).notation(), concept)

    return Vocabulary(truths, SELECTOR_COST * sizes, is_plain, 1, wording)


def of_patterns(seen: Positions, is_train: np.ndarray, patterns: PatternSet | None) -> Vocabulary:
    """By default, those that the built-in lists find in the training rows."""
    if patterns is None:
        lists = RelevanceLists(listed for name in LISTS for listed in RelevanceLists.read(name))
        patterns = mine(seen[is_train], lists, min_support=MIN_SUPPORT, max_length=LONGEST_PATTERN).patterns
    is_plain = patterns.total([bool(selector.relation) for selector in patterns.selectors]) == 0
    return _of_positions(patterns.matches(seen), patterns.lengths, is_plain, patterns.pattern)


def of_concepts(positions: Positions, view: str, concepts: Sequence[Concept]) -> Vocabulary:
    listed = list(concepts)
    sizes = np.array([with_defaults(concept).size() for concept in listed])
    is_plain = np.array(
        [bool((pattern := pattern_of(concept)) and not pattern.has_relations) for concept in listed]
    )
    return _of_positions(in_view(listed, positions, view) > 0, sizes, is_plain, listed.__getitem__)
