"""Whose score it is. A concept of either colour is scored for the side that plays it first in each game."""

from collections.abc import Sequence

import numpy as np

from tabiya.concepts.evidence import BOTH, PLAYER, WHITE, WHITES_PART
from tabiya.concepts.protocol import Concept, with_defaults

NEVER = np.iinfo(np.int64).max  # the moment at which a game shows what it never shows

_FOR_BLACK = np.array([0, 3, 2, 1])  # outcomes, with wins and losses exchanged


def sided_forms(concept: Concept, swapped: bool = False) -> list[tuple[Concept, bool]]:
    """The tests that together make up a concept or its mirror image, each with whether it is Black's.

    A concept that belongs to neither side counts as White's, and its mirror image as Black's.
    """
    test = concept.mirrored() if swapped else concept
    full = with_defaults(test)
    if sides := full.by_side():
        return [(sides[0], False), (sides[1], True)]
    return [(test, full.owner() == "black" if full.owner() else swapped)]


def scored_side(concepts: Sequence[Concept], *, either_colour: bool = False) -> str:
    """Whom the games that show any of these concepts are scored for, in the words of ``Results.side``."""
    full = list(map(with_defaults, concepts))
    owners = {"either" if concept.by_side() else concept.owner() for concept in full}
    if None not in owners:
        return PLAYER if either_colour or "either" in owners or len(owners) > 1 else WHITE
    is_symmetrical = any(not concept.by_side() and concept.mirrored().id == concept.id for concept in full)
    return WHITES_PART if either_colour and not is_symmetrical else WHITE


def first_moments(holds: np.ndarray, game: np.ndarray, moments: np.ndarray, games: int) -> np.ndarray:
    """For each game, the earliest of the ``moments`` at which something holds; ``NEVER`` if there is none."""
    firsts = np.full(games, NEVER)
    np.minimum.at(firsts, game[holds], moments[holds])
    return firsts


def owners_outcomes(outcomes: np.ndarray, white: np.ndarray, black: np.ndarray) -> np.ndarray:
    """Each game's outcome for the side whose first moment is the earlier; ``BOTH`` where they coincide."""
    return np.select([white < black, black < white], [outcomes, _FOR_BLACK[outcomes]], BOTH)
