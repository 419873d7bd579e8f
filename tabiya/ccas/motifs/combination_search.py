"""Beam search for the combination that best tells a few example games from the others.

The examples' wins are explained, so the search has only the reasons that they share to choose from. That is
why ten examples are enough. Of those reasons it keeps the ones that are rare in the other games.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from tabiya.ccas.combinations.clauses import ChosenMoves, ClauseTable
from tabiya.ccas.combinations.combination import Combination, match
from tabiya.ccas.combinations.findings import Occurrence
from tabiya.ccas.combinations.lines import Line
from tabiya.concepts.beam import ExtensionScores, Members, beam_search
from tabiya.errors import InputError

EXPECTED_RECALL = 0.7  # of a right definition: some examples show the motif in an odd form
LEAST_RECALL = 0.4
CLAUSE_COST, COST_AN_EXAMPLE = 1.5, 0.02  # in nats; with many examples, the second counts
MOST_CLAUSES, BEAM = 5, 3


def log_likelihood_ratio(found: np.ndarray, alarmed: np.ndarray, odds: float) -> float:
    """How much likelier the examples are if they were picked for showing a definition, than if at random.

    ``found`` and ``alarmed`` say which examples and which other games show it. There are ``odds`` other games
    for each example. The rarer the definition, the less likely it is that the examples share it by chance.
    """
    share = np.clip((EXPECTED_RECALL + odds * alarmed.mean()) / (1 + odds), 0, EXPECTED_RECALL)
    hit, miss = np.log(EXPECTED_RECALL / share), np.log((1 - EXPECTED_RECALL) / (1 - share))
    return float(found.sum() * hit + (~found).sum() * miss)


@dataclass(frozen=True, eq=False)
class LearnedCombination:
    combination: Combination
    cost: float  # of its clauses, in nats


@dataclass(frozen=True, eq=False)
class _ClauseSearch:
    table: ClauseTable  # of the examples
    examples: ChosenMoves
    others: ChosenMoves
    odds: float
    alarms: dict[Members, np.ndarray] = field(default_factory=dict)  # the other games that show each

    @property
    def clause_cost(self) -> float:
        return max(CLAUSE_COST, COST_AN_EXAMPLE * len(self.examples.games))

    def _extensions(self, members: Members) -> dict[int, Combination]:
        """The combination with each further clause that enough of the examples have."""
        table, found, fewest = self.table, {}, LEAST_RECALL * self.examples.game_count
        for number in np.flatnonzero(table.additions(members)).tolist():
            wins = table.wins_with([*members, number])
            if number not in members and table.count_games(wins) >= fewest:
                with suppress(InputError):  # it is too large
                    found[number] = table.combination([*members, number], wins)
        return found

    def scores(self, beam: list[Members]) -> ExtensionScores:
        scores = np.full((len(beam), len(self.table.clauses)), -np.inf)
        signatures = np.zeros(scores.shape, np.int64)
        for row, members in enumerate(beam):
            extensions, others = self._extensions(members), self.others
            if members:
                others = others.only(self.alarms[members][others.games.game_index[others.rows]])
            hits, alarms = (each.shown_by(list(extensions.values())).T for each in (self.examples, others))
            for number, found, alarmed in zip(extensions, hits, alarms, strict=True):
                self.alarms[(*members, number)] = alarmed
                cost = self.clause_cost * (len(members) + 1)
                scores[row, number] = log_likelihood_ratio(found, alarmed, self.odds) - cost
                signatures[row, number] = found.sum() * (len(alarmed) + 1) + alarmed.sum()
        return ExtensionScores(scores=scores, signatures=signatures)


def _with_example(combination: Combination, examples: ChosenMoves) -> Combination:
    """With the first example that shows it, for its diagram."""
    index = match([combination], examples.games, examples.rows, examples.steps).argmax()
    row, first = int(examples.rows[index]), int(examples.steps[index])
    played = combination.played_in(Line.of_game(examples.games, row), first)
    assert played
    return replace(combination, example=Occurrence.of(examples.games, row, played).example())


def best_combination(
    examples: ChosenMoves, others: ChosenMoves, odds: float, most_clauses: int
) -> LearnedCombination | None:
    """The combination with the highest ``log_likelihood_ratio``, less a cost for each clause.

    None if no combination is worth its cost.
    """
    table = ClauseTable.of(examples, to_compare=True).for_either_side()
    if not table.wins:
        return None
    search = _ClauseSearch(table, examples, others, odds)
    best = beam_search(
        search.scores, max_length=min(most_clauses, MOST_CLAUSES), width=BEAM, floor=0, ordered=True
    )
    if not best:
        return None
    combination = table.combination(best.members, table.wins_with(best.members))
    return LearnedCombination(_with_example(combination, examples), search.clause_cost * len(best.members))
