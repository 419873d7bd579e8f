"""Beam search for the few patterns whose union best tells the example games from the others, by F1.

Patterns are added one at a time, and then each is sought again with the others in place. Every selector costs
a little F1, so that a definition stays short enough to read.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from tabiya.ccas.motifs.examples import ExampleGames
from tabiya.ccas.relations.attributes import MOVES
from tabiya.ccas.relations.definitions import KINDS
from tabiya.ccas.selectors import Selector
from tabiya.concepts.beam import ExtensionScores, Members, beam_search

WHITE_HAS_MOVED = Selector("black.to_move", ("yes",))

SELECTOR_COST = 0.0015  # in F1; with few examples it is that of one example
EARLIER_MOVE_COST = 0.008  # more for `prev` and `reply`, so that a motif holds as soon as it is on the board
# A short pattern's false alarms may yet be removed. The beam has a part for each guess at the share left.
ALARMS_LEFT = (1.0, 0.4, 0.1, 0.02)
FIRST_ALARM_WEIGHT = 2.0  # the first patterns lean to precision, since later ones can only add recall
REFITS = 2


@dataclass(frozen=True, eq=False)
class MotifSearch:
    examples: ExampleGames
    others: ExampleGames
    other_weight: float  # how many other games each one here stands for, for each example here
    max_length: int
    beam: int  # patterns kept for each guess in `ALARMS_LEFT`
    needs_mover: bool  # a pattern must say that White has just moved, if need be with one more selector

    @cached_property
    def _costs(self) -> np.ndarray:
        earlier = [selector.attribute.startswith(("prev.", "reply.")) for selector in self.examples.selectors]
        return max(SELECTOR_COST, 1 / self.examples.count) + EARLIER_MOVE_COST * np.array(earlier)

    @cached_property
    def _anchors(self) -> np.ndarray:
        return np.array(list(map(says_white_has_moved, self.examples.selectors)))

    def _f1(self, hits: np.ndarray | int, alarms: np.ndarray | float) -> np.ndarray:
        return np.asarray(2 * hits / (hits + self.examples.count + self.other_weight * alarms))

    def _shown(self, patterns: Sequence[Members]) -> tuple[np.ndarray, np.ndarray]:
        hits, alarms = np.zeros(self.examples.count, bool), np.zeros(self.others.count, bool)
        for pattern in patterns:
            hits |= self.examples.showing(pattern)
            alarms |= self.others.showing(pattern)
        return hits, alarms

    def best_patterns(self, count: int, advance: Callable[[float], None]) -> list[Members]:
        """At most ``count`` patterns, the one that finds most examples first."""
        patterns: list[Members] = []
        for alarm_weight in (FIRST_ALARM_WEIGHT, *[1.0] * REFITS):
            before = list(patterns)
            for place in range(count):
                rest, current = patterns[:place] + patterns[place + 1 :], patterns[place : place + 1]
                found = self._best_beside(rest, current, alarm_weight)
                patterns = rest[:place] + found + rest[place:]
                advance(1 / count / (REFITS + 1))
                if not found and not current:
                    break
            if alarm_weight == 1 and patterns == before:
                break
        return sorted(patterns, key=lambda pattern: -int(self.examples.showing(pattern).sum()))

    def _best_beside(self, rest: list[Members], current: list[Members], alarm_weight: float) -> list[Members]:
        """The best pattern to add to ``rest``, or none if none pays for itself."""
        hits, alarms = self._shown(rest)
        alive = self.examples.positions_of(~hits), self.others.positions_of(~alarms)
        old_hits, old_alarms = int(hits.sum()), int(alarms.sum())

        def score(beam: list[Members]) -> ExtensionScores:
            new_hits = np.array([self.examples.extensions(pattern, alive[0]) for pattern in beam])
            new_alarms = np.array([self.others.extensions(pattern, alive[1]) for pattern in beam])
            costs = self._costs + _totals(self._costs, beam)
            *rankings, bounds = (
                self._f1(old_hits + new_hits, (old_alarms + left * new_alarms) * alarm_weight) - costs
                for left in (*ALARMS_LEFT, 0)
            )
            return ExtensionScores(
                scores=np.where(self._allowed(beam, new_hits, new_alarms), rankings[0], -np.inf),
                rankings=rankings,
                bounds=bounds,
                signatures=new_hits * (self.others.count + 1)
                + new_alarms,  # equal counts: much the same pattern
            )

        best = beam_search(
            score,
            max_length=self.max_length,
            width=self.beam,
            seeds=[part for pattern in current for part in _parts(pattern)],
            floor=float(self._f1(old_hits, old_alarms * alarm_weight)),
        )
        return [best.members] if best else []

    def _allowed(self, beam: Sequence[Members], hits: np.ndarray, alarms: np.ndarray) -> np.ndarray:
        """Which extensions still find an example, leave out some other game, and can name the mover."""
        allowed = hits > 0
        for row, pattern in enumerate(beam):
            if pattern:
                allowed[row] &= alarms[row] < alarms[row, pattern[0]]
        if self.needs_mover and len(beam[0]) + 1 == self.max_length:
            allowed &= self._anchors | _totals(self._anchors, beam).astype(bool)
        return allowed


def _totals(by_selector: np.ndarray, beam: Sequence[Members]) -> np.ndarray:
    return np.array([[by_selector[list(pattern)].sum()] for pattern in beam])


def _parts(pattern: Members) -> Iterator[Members]:
    """The pattern itself, and without any one or two of its selectors."""
    for length in range(max(len(pattern) - 2, 0), len(pattern) + 1):
        yield from combinations(pattern, length)


def says_white_has_moved(selector: Selector) -> bool:
    """Whether it names a colour of piece that only that mover's relation can have."""
    attribute = selector.relation
    if attribute is None or attribute.subject not in MOVES or attribute.relation.whose == "either":
        return selector == WHITE_HAS_MOVED
    return not selector.negated and all(value in KINDS[1:] for value in selector.values)
