"""What a unit may be explained by: conditions on its square, mined patterns, or the user's concepts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.mining.miner import mine
from tabiya.ccas.relevance import RelevanceLists
from tabiya.ccas.vocabulary import Vocabulary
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
class TruthTable:
    """A vocabulary, and where each of its terms holds. A rule joins at most ``longest`` terms."""

    vocabulary: Vocabulary
    truths: np.ndarray  # (terms, positions or their squares)
    costs: np.ndarray
    is_plain: np.ndarray  # which terms need no relation
    longest: int = 1

    def __post_init__(self) -> None:
        if not len(self.truths):
            raise InputError(
                "there is no pattern to explain the factors with. Give more positions, or concepts."
            )

    def wording(self, rule: Rule, square: str | None) -> Wording:
        if square:
            terms = self.vocabulary.take(list(rule))
            return Wording(
                conditions.sentence(terms), conditions.notation(terms), conditions.pattern_at(terms, square)
            )
        concept = self.vocabulary.concept(rule)
        return Wording(concept.name, with_defaults(concept).notation(), concept)


def seen_positions(positions: Positions, view: str) -> Positions:
    """The positions as that view has them, with their games turned too."""
    positions = positions.trimmed()
    games = GameTable.concat([positions.games, turned_boards(positions.games)])
    rows = positions.row + len(positions.games) * ~upright(positions, view)
    return Positions.at(games, rows, positions.steps, positions.identity)


def of_squares(seen: Positions) -> TruthTable:
    terms = conditions.square_vocabulary()
    costs, is_plain = (
        np.full(len(terms), CONDITION_COST),
        np.array(list(map(conditions.is_plain, terms.selectors))),
    )
    return TruthTable(terms, terms.square_matches(seen), costs, is_plain, MOST_CONDITIONS)


def of_patterns(seen: Positions, is_train: np.ndarray, patterns: PatternSet | None) -> TruthTable:
    """By default, those that the built-in lists find in the training rows."""
    if patterns is None:
        lists = RelevanceLists(listed for name in LISTS for listed in RelevanceLists.read(name))
        patterns = mine(seen[is_train], lists, min_support=MIN_SUPPORT, max_length=LONGEST_PATTERN).patterns
    is_plain = patterns.total([bool(selector.relation) for selector in patterns.selectors]) == 0
    return TruthTable(
        Vocabulary.of(patterns), patterns.matches(seen), SELECTOR_COST * patterns.lengths, is_plain
    )


def of_concepts(positions: Positions, view: str, concepts: Sequence[Concept]) -> TruthTable:
    listed = list(concepts)
    sizes = np.array([with_defaults(concept).size() for concept in listed])
    is_plain = np.array(
        [bool((pattern := pattern_of(concept)) and not pattern.has_relations) for concept in listed]
    )
    return TruthTable(
        Vocabulary.of(listed), in_view(listed, positions, view) > 0, SELECTOR_COST * sizes, is_plain
    )
