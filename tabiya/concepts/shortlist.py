"""The one order in which concepts are shown: what is peculiar to the games comes first."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from tabiya.concepts.items import sizes
from tabiya.schema import Fraction, Ratio

SHORTLIST = 24  # concepts that are shown first
CANDIDATES = 20_000  # that are looked at for it
SAME_POSITIONS = 0.6  # the Jaccard overlap past which one concept repeats another
OF_A_THEME, AMONG = 3, 12  # at most so many concepts on one theme, for every so many that are shown
PECULIAR, COMMONER = 2.0, 1.25  # times as common as elsewhere
LEADING = 2  # the least merit of an idea that leads
PRIOR_GAMES = 2  # imagined games that show a concept, here and elsewhere, so that a few real ones mean little

Place = Literal["other_games", "other_positions", "other_moves", "other_colour"]
PLACES: dict[Place, str] = {
    "other_games": "in the other games at the same moves",
    "other_positions": "in the other positions",  # of a list of FENs, which has no moves to match
    "other_moves": "at other moves and for the other colour",
    "other_colour": "for the other colour",
}


@dataclass(frozen=True)
class Peculiarity:
    """How much commoner a concept is in its selection than elsewhere."""

    place: Place  # what "elsewhere" is
    elsewhere: Fraction  # its support there
    ratio: Ratio | None  # its support here over that; None if it was never seen there

    @classmethod
    def of(cls, support: float, elsewhere: float, place: Place) -> "Peculiarity":
        """From a concept's support in its selection, and its support elsewhere."""
        return cls(place, elsewhere, support / elsewhere if elsewhere else None)

    def __str__(self) -> str:
        """Such as "3.2 times as common as in the other games at the same moves"."""
        where = PLACES[self.place]
        if self.ratio is None:
            return f"not seen {where}"
        if round(self.ratio, 1) == 1:
            return f"about as common as {where}"
        return f"{times(self.ratio)} times as common as {where}"


def times(ratio: float) -> str:
    """A ratio as it is printed: "2.4", or "37"."""
    return f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.1f}"


def merits(
    supports: np.ndarray,
    elsewhere: np.ndarray,
    *,
    games: int,
    is_idea: np.ndarray,
    weights: np.ndarray,
    cohesion: np.ndarray,
) -> np.ndarray:
    """A number for each concept, by which they are put in order, the highest first.

    Ideas lead, unless they are clearly rarer here than ``elsewhere``: first those that are twice as common,
    then those that are a quarter commoner, then the rest. The other concepts follow, the commoner ones first.
    A commoner concept scores its support times the logarithm of the ratio, and any other its ``cohesion``;
    both are multiplied by ``weights``. ``games`` counts those on the side of the comparison that has fewer.
    """
    prior = PRIOR_GAMES / max(games, 1)
    ratios = (supports + prior) / (elsewhere + prior)
    is_commoner = ratios >= COMMONER
    leads = is_idea & (ratios > 1 / COMMONER)
    grades = np.where(leads, LEADING + np.digitize(ratios, [COMMONER, PECULIAR]), is_commoner)
    scores = weights * np.where(is_commoner, supports * np.log2(ratios), cohesion)
    return grades + scores / (1 + scores)


def shortlist(
    bits: np.ndarray,
    count: int,
    repeats: Callable[[int], np.ndarray] | None = None,
    themes: np.ndarray | None = None,
) -> list[int]:
    """The first ``count`` of some concepts, passing over each that mostly holds where an earlier one does.

    ``bits`` are their bitsets in a sample, best first. ``repeats`` says which others a concept rules out too.
    Those that share one of the ``themes``, other than 0, wait their turn, so that the first few are varied.
    """
    counts = sizes(bits)
    themes = np.zeros(len(bits), int) if themes is None else themes

    @cache
    def spared_by(row: int) -> np.ndarray:
        both = sizes(bits & bits[row])
        spared = both <= SAME_POSITIONS * (counts + counts[row] - both)
        if repeats:
            spared &= ~repeats(row)
        spared[row] = False
        return spared

    alive, chosen = np.ones(len(bits), bool), list[int]()
    while alive.any() and len(chosen) < count:
        shown = np.bincount(themes[chosen], minlength=themes.max() + 1)
        must_wait = (themes > 0) & (shown[themes] >= OF_A_THEME * (1 + len(chosen) // AMONG))
        due = alive.copy()
        while due.any() and must_wait[due.argmax()]:  # and so must whatever repeats it
            due &= spared_by(int(due.argmax()))
        chosen.append(int((due if due.any() else alive).argmax()))
        alive &= spared_by(chosen[-1])
    return chosen
