"""Choosing motifs among the sets of clauses that many wins share."""

import heapq
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tabiya.ccas.combinations.clauses import NEARLY_ALL, ClauseTable
from tabiya.stats import false_discovery_rates, fisher_exact

FALSE_DISCOVERIES = 0.05
SAME_WINS = 0.5  # the share of a motif's wins that better ones may have too
# What a bit is worth in a plain reason, a detail, or a reason for an earlier move.
MINOR_WEIGHT = 0.3


class Candidate(NamedTuple):
    members: tuple[int, ...]  # the clauses that define it
    wins: np.ndarray


def candidates(table: ClauseTable, fewest: int, most_clauses: int = 5) -> list[Candidate]:
    """Each set of wins, of at least ``fewest``, that a reason defines with a few more clauses. Shorter first."""
    clauses = table.clauses
    parts = [clause.parts for clause in clauses]
    found: dict[bytes, Candidate] = {}
    level = [Candidate((), np.arange(len(table.wins)))]
    for _ in range(most_clauses):
        shorter, level = level, []
        for members, wins in shorter:
            holds = table.holds[wins]
            counts, named = holds.sum(0), set().union(*(parts[member] for member in members))
            narrows = (
                counts < NEARLY_ALL * len(wins) if members else [not clause.is_plain for clause in clauses]
            )
            for number in np.flatnonzero((counts >= fewest) & narrows).tolist():
                if clauses[number].is_detail and not parts[number] <= named:
                    continue
                if (
                    members
                    and not clauses[number].is_detail
                    and clauses[number].is_of_mate != clauses[members[0]].is_of_mate
                ):
                    continue
                kept = wins[holds[:, number]]
                if kept.tobytes() not in found:
                    level.append(found.setdefault(kept.tobytes(), Candidate((*members, number), kept)))
    return list(found.values())


def _surprise(table: ClauseTable) -> np.ndarray:
    """The bits that each clause adds to those that it presupposes."""
    bits = np.empty(len(table.clauses))
    for number, clause in enumerate(table.clauses):
        own = table.holds[:, number]
        if clause.is_detail:
            peers = [other.is_detail and other.parts == clause.parts for other in table.clauses]
            among = table.holds[:, peers].any(1)
        else:
            wider = [not other.is_detail and other.facts < clause.facts for other in table.clauses]
            among = table.holds[:, wider & table.holds[own].all(0)].all(1)
        bits[number] = np.log2(among.sum() / own.sum())
    return bits


class _Reasons:
    """A motif is worth the surprising clauses that it accounts for, and that no earlier motif does."""

    def __init__(self, table: ClauseTable) -> None:
        weights = [
            0 if clause.is_of_mate else MINOR_WEIGHT if clause.is_plain or clause.depth else 1
            for clause in table.clauses
        ]
        self.holds = table.holds
        self.unexplained = table.holds * (_surprise(table) * weights).astype(np.float32)

    def _cells(self, candidate: Candidate) -> tuple[np.ndarray, ...]:
        return np.ix_(candidate.wins, np.flatnonzero(self.holds[candidate.wins].mean(0) >= NEARLY_ALL))

    def gain(self, candidate: Candidate) -> float:
        return float(self.unexplained[self._cells(candidate)].sum())

    def take(self, candidate: Candidate) -> None:
        self.unexplained[self._cells(candidate)] = 0


class _Cages:
    """A mate is worth how much better it foretells all round the king, there or not, than earlier mates do."""

    def __init__(self, table: ClauseTable, columns: np.ndarray) -> None:
        self.holds = table.holds[:, columns].astype(np.float32)
        is_mate = table.holds[:, [clause.is_of_mate for clause in table.clauses]].any(1)
        self.best = self._bits(np.arange(len(is_mate)), self.holds[is_mate])

    def _bits(self, wins: np.ndarray, alike: np.ndarray) -> np.ndarray:
        """The log likelihood of some wins' clauses, going by how often ``alike`` have each."""
        shares = (alike.sum(0) + 0.5) / (len(alike) + 1)
        return self.holds[wins] @ np.log2(shares / (1 - shares)) + np.log2(1 - shares).sum()

    def gain(self, candidate: Candidate) -> float:
        bits = self._bits(candidate.wins, self.holds[candidate.wins])
        return float(np.maximum(bits - self.best[candidate.wins], 0).sum())

    def take(self, candidate: Candidate) -> None:
        bits = self._bits(candidate.wins, self.holds[candidate.wins])
        self.best[candidate.wins] = np.maximum(bits, self.best[candidate.wins])


def most_telling(table: ClauseTable, found: Sequence[Candidate]) -> Iterator[Candidate]:
    """The candidates that explain most, each given those before it."""
    of_cage = np.array(
        [clause.is_of_mate or (clause.is_detail and clause.parts == {"Mover"}) for clause in table.clauses]
    )
    reasons, cages = _Reasons(table), _Cages(table, of_cage)
    judges = [cages if table.clauses[candidate.members[0]].is_of_mate else reasons for candidate in found]
    queue = [
        (-judge.gain(candidate), number)
        for number, (judge, candidate) in enumerate(zip(judges, found, strict=True))
    ]
    heapq.heapify(queue)
    alone = {
        each.members[0]: each
        for each in found
        if len(each.members) == 1 and not table.clauses[each.members[0]].is_of_mate
    }
    while queue:  # gains only fall, so one that is still the highest when worked out again is the best
        _, number = heapq.heappop(queue)
        gain = judges[number].gain(found[number])
        if queue and gain < -queue[0][0]:
            heapq.heappush(queue, (-gain, number))
        elif gain > 0:
            general = alone.get(found[number].members[0]) if judges[number] is reasons else None
            if general and general is not found[number]:  # it goes first, and this may then be worth less
                heapq.heappush(queue, (-gain, number))
            chosen = general or found[number]
            if general:
                del alone[general.members[0]]
            judges[number].take(chosen)
            yield chosen


def most_peculiar(
    table: ClauseTable, games: int, others: ClauseTable, other_games: int, found: Sequence[Candidate]
) -> Iterator[Candidate]:
    """Those in clearly more of the ``games`` than of the others, by their games times the log of that ratio."""
    hits = np.array([len(np.unique(table.rows[each.wins])) for each in found], np.int64)
    other_hits = np.array(
        [len(np.unique(others.rows[others.wins_with(each.members)])) for each in found], np.int64
    )
    if not len(found):
        return
    is_clear = false_discovery_rates(fisher_exact(hits, games, other_hits, other_games)) < FALSE_DISCOVERIES
    expected = (other_hits + 1) * games / other_games
    excess = hits * np.log(hits / expected) - (
        hits - expected
    )  # which grows with both the ratio and the games
    taken = np.zeros(len(table.wins), bool)
    for number in np.argsort(-excess, kind="stable").tolist():
        wins = found[number].wins
        if is_clear[number] and hits[number] > expected[number] and taken[wins].mean() <= SAME_WINS:
            taken[wins] = True
            yield found[number]
