"""Inducing a decision list that gains the most points: the first rule that holds for a proposal picks it.

Each round inserts one rule, at any place in the list. A rule's merit is the points that it adds over the
training disputes, less some standard errors, so a dispute counts by what is at stake in it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tabiya.centaur.conditions import OPENERS, ConditionTable
from tabiya.concepts.beam import ExtensionScores, Members, beam_search
from tabiya.progress import task

# The standard errors that a rule of 1, 2 or 3 conditions must gain. Longer ones are picked from far more.
CAUTION = (2.5, 3.0, 4.0)
HARM = 2.5  # and that it must lose where a further condition keeps it from holding
KEEP = 1.0  # and that a rule, or a condition, must still gain once others have been added
TERMS = 12  # that are tried after each rule for their merit, and as many for their gain
BEAM = (2 * TERMS, 4)  # the rules of 1 and of 2 conditions that are tried with one more condition


class Term(NamedTuple):
    """A column of the table of conditions, or its negation."""

    column: int
    wanted: bool = True


Rule = tuple[Term, ...]  # the first term is one of the openers


def fires(rule: Rule, holds: np.ndarray) -> np.ndarray:
    """(2, disputes): where the rule picks the first member's move, and where the second's."""
    return np.logical_and.reduce([holds[:, :, term.column] == term.wanted for term in rule])


def decide(firings: list[np.ndarray], count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each dispute, the rule that decides it and its sign: 1 for the second member, -1 for the first.

    Where no rule holds, they are the number of rules, and 0.
    """
    deciders, signs = np.full(count, len(firings), np.int8), np.zeros(count, np.int8)
    for place, (first, second) in reversed(list(enumerate(firings))):
        np.putmask(deciders, first | second, place)
        np.putmask(signs, second, 1)
        np.putmask(signs, first, -1)
    return deciders, signs


@dataclass(frozen=True, eq=False)
class _Round:
    """The search for one more rule. A *case* is a dispute seen from one side."""

    holds: np.ndarray  # (cases, conditions)
    gains: np.ndarray  # of each case, were its move picked in place of what the list picks now
    deciders: np.ndarray
    places: int

    def _totals(self, cases: np.ndarray) -> np.ndarray:
        """(2, places, conditions + 1): the sum of gains, and of their squares, where each condition holds.

        A rule in some place takes over the cases of that place and of later ones. The last column has all.
        """
        cases = cases[self.gains[cases] != 0]
        gains, rows = self.gains[cases], self.deciders[cases].astype(int)
        weights = sparse.csc_array(
            (
                np.column_stack([gains, gains**2]).ravel(),
                np.column_stack([rows, rows + self.places]).ravel(),
                2 * np.arange(len(cases) + 1),
            ),
            shape=(2 * self.places, len(cases)),
        )
        sums = np.column_stack([weights @ self.holds[cases].astype(np.float32), weights.sum(1)])
        return sums.reshape(2, self.places, -1)[:, ::-1].cumsum(1, float)[:, ::-1]

    def _extended(self, rule: Rule, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each further term: the rule's merit in its best place, if worth trying, and that place."""
        totals = self._totals(np.flatnonzero(fires(rule, self.holds[None]) if rule else self.gains))
        plain, everything = totals[..., :-1], totals[..., -1:]
        gain, squares = np.stack([everything - plain, plain], 1)  # each (2, places, conditions)
        merits = gain - CAUTION[len(rule)] * np.sqrt(np.maximum(squares, 1e-4))
        if rule:
            merits[gain[::-1] > -HARM * np.sqrt(np.maximum(squares[::-1], 1e-4))] = -np.inf
        # Of places that are as good, the last: the rule then overrules no other without cause.
        places = self.places - 1 - merits[:, ::-1].argmax(1)
        best = np.where(allowed, merits.max(1), -np.inf)
        # Few cases have little merit, and little to lose. So those that have much to gain are tried too.
        promise = np.where(best > -np.inf, gain.max(1), -np.inf)
        tried = np.zeros(best.shape, bool)
        tried.flat[np.argsort(-best, None)[:TERMS]] = tried.flat[np.argsort(-promise, None)[:TERMS]] = True
        return np.where(tried, best, -np.inf).T.ravel(), places.T.ravel()

    def best(
        self, first_terms: np.ndarray, later_terms: np.ndarray, member_columns: list[int]
    ) -> tuple[int, Rule] | None:
        """The rule with most merit, after its place; None if none has any.

        The terms that are allowed are masks (2, conditions): negated, and plain.
        """
        places: dict[Members, np.ndarray] = {}

        def score(beam: list[Members]) -> ExtensionScores:
            allowed = first_terms if beam == [()] else later_terms
            merits, best_places = np.stack([self._extended(_rule(row), allowed) for row in beam], 1)
            places.update(zip(beam, best_places, strict=True))
            return ExtensionScores(
                merits, tie_break=lambda row, term: (best_places[row, term], beam[row], term)
            )

        seeds = [(2 * column + 1,) for column in member_columns]
        best = beam_search(score, max_length=len(CAUTION), width=BEAM, seeds=seeds, floor=0, ordered=True)
        return best and (int(places[best.members[:-1]][best.members[-1]]), _rule(best.members))


def _rule(numbers: Members) -> Rule:
    """The search numbers each column's negation, and then the column."""
    return tuple(Term(number // 2, bool(number % 2)) for number in numbers)


def _simpler_lists(rules: list[Rule]) -> Iterator[list[Rule]]:
    """The list without one rule; or with one rule a term shorter, in its place or a later one."""
    for place, rule in enumerate(rules):
        others = rules[:place] + rules[place + 1 :]
        yield others
        for dropped in range(1, len(rule)):
            shorter = rule[:dropped] + rule[dropped + 1 :]
            for later in range(place, len(rules)):
                yield [*others[:later], shorter, *others[later:]]


def _pruned(rules: list[Rule], firing: Callable[[Rule], np.ndarray], advantages: np.ndarray) -> list[Rule]:
    """New rules take over the work of old ones. What no longer gains enough goes."""
    signs = decide(list(map(firing, rules)), len(advantages))[1]
    for simpler in _simpler_lists(rules):
        losses = (signs - decide(list(map(firing, simpler)), len(advantages))[1]) * advantages
        if losses.sum() <= KEEP * np.sqrt(losses @ losses):
            return _pruned(simpler, firing, advantages)
    return rules


def induce_rules(table: ConditionTable, advantages: np.ndarray, max_rules: int) -> list[Rule]:
    """At most ``max_rules``, in order. ``advantages`` are of the second member's move over the first's."""
    subjects = np.array([condition.subject for condition in table.conditions])
    is_member = subjects == "member"
    first_terms = np.array([np.zeros_like(is_member), np.isin(subjects, OPENERS)])
    later_terms = np.array([~is_member, ~is_member])
    holds = table.holds.reshape(-1, len(subjects))
    firing = cache(partial(fires, holds=table.holds))
    rules: list[Rule] = []
    with task("Inducing rules", None, "rules") as advance:
        for _ in range(2 * max_rules):
            deciders, signs = decide(list(map(firing, rules)), len(advantages))
            gains = ((np.array([[-1], [1]]) - signs) * advantages / 2).astype(np.float32)
            search = _Round(holds, gains.ravel(), np.tile(deciders, 2), len(rules) + 1)
            best = search.best(first_terms, later_terms, np.flatnonzero(is_member).tolist())
            if best is None:
                break
            place, rule = best
            rules = _pruned([*rules[:place], rule, *rules[place:]], firing, advantages)
            advance(1)
            if len(rules) == max_rules:
                break
    return rules
