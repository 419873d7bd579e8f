"""``ClauseTable``: the explanations of many wins, with each piece replaced by a word for its part.

A clause is a reason in that form, or a detail such as the kind of one piece. Wins that share some clauses are
one motif, and the facts of those clauses are its combination.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, takewhile
from typing import NamedTuple

import chess
import numpy as np

from tabiya.ccas.combinations import fact_kernel as verbs
from tabiya.ccas.combinations.combination import Combination
from tabiya.ccas.combinations.explanations import Part, Reason, WinningMove
from tabiya.ccas.combinations.lines import Line
from tabiya.ccas.combinations.notation import ANY_KIND, WINS, Fact, in_order, roles_of
from tabiya.datasets.table import GameTable
from tabiya.progress import task

NEARLY_ALL = 0.97  # a clause that this share of some wins has tells none of them from the others
DEPTH = 2  # earlier moves of the winner whose reasons join those of a move
_OWN_NAMES = ("Pinner", "pinned", "shielded")  # parts that keep their word, whatever else their piece does


class Clause(NamedTuple):
    """Steps are counted from the move that is explained, which is step 0. Roles are the words of parts."""

    first: int
    last: int
    facts: frozenset[Fact]
    is_plain: bool = True
    depth: int = 0  # how many of the winner's moves earlier it was found
    is_detail: bool = False  # it only says more of a piece that another clause names
    side: str = "either"  # a square belongs to one colour
    wins: bool = True  # or else it is a sacrifice, whatever comes of it

    @property
    def parts(self) -> set[str]:
        return set(roles_of(self.facts))

    @property
    def is_of_mate(self) -> bool:
        return any(fact.verb == verbs.IS_MATED for fact in self.facts)


class Win(NamedTuple):
    """One explained move of a winning line."""

    row: int
    ply: int
    cast: dict[str, int]  # the piece in each part


def _named(
    line: Line, move: WinningMove, chain: Sequence[Sequence[Reason]], firsts: set[int], cast: dict[str, int]
) -> list[Clause]:
    """The clauses of a move and of the moves before it, whose reasons are in ``chain``, latest first.

    It adds the piece in each part to ``cast``.
    """
    ply = move.ply
    words = {
        line.mover(ply - 2 * back): "Earlier" + "'" * (back - 1)
        for back in range(DEPTH + 1, 0, -1)
        if ply > 2 * back
    }
    words |= {part.piece: part.word for part in (move.mover, move.victim) if part}

    def word(part: Part | None, depth: int) -> str:
        if part is None:
            return ""
        keeps_word = part.word.startswith("Helper") or (part.word in _OWN_NAMES and not depth)
        found = part.word if keeps_word else words.get(part.piece) or part.word + "'" * depth
        cast[found] = part.piece
        return found

    clauses = []
    for depth, reasons in enumerate(chain):
        # An earlier reason must be about this move's victim or, if it is of the move just before, its mover.
        acting = {line.victim(ply), move.mover.piece if depth == 1 else None}
        for first, last, observed, is_plain in reasons:
            leads_on = not depth or (
                not is_plain and any(part and part.piece in acting for fact in observed for part in fact[2:4])
            )
            if first in firsts and leads_on:
                facts = frozenset(
                    Fact(at - ply, verb, word(subject, depth), word(other, depth), denied, argument)
                    for at, verb, subject, other, denied, argument in (
                        (*observed, move.action) if depth else observed
                    )
                )
                clauses.append(Clause(first - ply, max(last - ply, 0), facts, is_plain, depth))
    return clauses


def _details(line: Line, move: WinningMove, cast: dict[str, int], squares: bool) -> Iterator[Clause]:
    for word, piece in cast.items():
        kind = Fact(0, verbs.IS_KIND, word, argument=line.kind(move.ply, piece))
        yield Clause(0, 0, frozenset([kind]), is_detail=True)
    if squares:
        target = line.move(move.ply).to_square ^ 56 * move.side
        place = Fact(0, verbs.IS_ON, move.mover.word, argument=1 << target)
        yield Clause(0, 0, frozenset([place]), is_detail=True, side=chess.COLOR_NAMES[1 - move.side])


def explained(
    line: Line, chosen: np.ndarray, to_compare: bool
) -> Iterator[tuple[int, list[Clause], dict[str, int]]]:
    """The ply, clauses and cast of each move of a winning line. ``chosen`` says at which plies one may begin.

    For games that are to be compared with others, squares are details too, and a capture that gives up
    material counts whether or not it pays at once.
    """
    reasons: dict[int, list[Reason]] = {}
    sacrifices = {ply for ply in line.losing_captures() if chosen[ply]} if to_compare else set()
    for ply in sorted(sacrifices.union(line.plies_before_payoffs())):
        starts = range(ply, max(ply - 2 * DEPTH - 3, 0), -2)
        firsts = {first for first in starts if chosen[first] and line.payoff(first, ply)}
        if not firsts and ply not in sacrifices:
            continue
        move, clauses, cast = WinningMove(line, ply), list[Clause](), dict[str, int]()
        if firsts:
            reasons[ply] = list(move.reasons())
            earlier = takewhile(lambda at: at in reasons and line.payoff(at, at) != at, starts[1 : DEPTH + 1])
            clauses = _named(line, move, [reasons[at] for at in (ply, *earlier)], firsts, cast)
        if ply in sacrifices:
            given_up = _named(line, move, [list(move.what_it_gives_up())], {ply}, cast)
            clauses += [clause._replace(wins=False) for clause in given_up]
        if not all(clause.is_plain for clause in clauses):
            yield ply, [*clauses, *_details(line, move, cast, to_compare)], cast


@dataclass(frozen=True, eq=False)
class ClauseTable:
    """Which clauses explain which wins."""

    games: GameTable
    wins: Sequence[Win]
    clauses: Sequence[Clause]
    holds: np.ndarray  # (wins, clauses)

    @classmethod
    def of(
        cls,
        games: GameTable,
        rows: np.ndarray,
        steps: np.ndarray,
        *,
        to_compare: bool = False,
        fewest: int = 1,
        clauses: Sequence[Clause] | None = None,
    ) -> "ClauseTable":
        """The wins that begin at some positions, which are in order of game.

        It keeps the given ``clauses``, or else those of at least ``fewest`` wins.
        """
        numbers = {clause: number for number, clause in enumerate(clauses or ())}
        wins, cells, ends = list[Win](), list[int](), [0]
        used, starts = np.unique(rows, return_index=True)
        with task("Explaining the wins", len(used), "games") as advance:
            for row, own_steps in zip(used.tolist(), np.split(steps, starts[1:]), strict=False):
                line = Line.of_game(games, row)
                chosen = np.zeros(line.length + 1, bool)
                chosen[own_steps] = True
                for ply, found, cast in explained(line, chosen, to_compare):
                    cells += {numbers.setdefault(clause, len(numbers)) for clause in found}
                    ends.append(len(cells))
                    wins.append(Win(row, ply, cast))
                advance(1)
        win, number = np.repeat(np.arange(len(wins)), np.diff(ends)), np.array(cells, np.int64)
        if clauses is None:
            counts = np.bincount(number, minlength=len(numbers))
            clauses = sorted((clause for clause in numbers if counts[numbers[clause]] >= fewest), key=_order)
        columns = np.full(len(numbers), len(clauses))
        columns[[numbers[clause] for clause in clauses]] = np.arange(len(clauses))
        holds = np.zeros((len(wins), len(clauses) + 1), bool)
        holds[win, columns[number]] = True
        return cls(games, wins, clauses, holds[:, :-1])

    @cached_property
    def rows(self) -> np.ndarray:
        """The game of each win."""
        return np.array([win.row for win in self.wins], np.int64)

    def narrowed(self, fewest: int) -> "ClauseTable":
        """Without the clauses of fewer than so many wins."""
        kept = np.flatnonzero(self.holds.sum(0) >= fewest)
        return replace(self, clauses=[self.clauses[number] for number in kept], holds=self.holds[:, kept])

    def wins_with(self, members: Sequence[int]) -> np.ndarray:
        found = np.flatnonzero(self.holds[:, members[0]])
        return found[self.holds[np.ix_(found, members)].all(1)]

    def combination(self, members: Sequence[int], wins: np.ndarray) -> Combination:
        """All the facts of some clauses, with the kinds of piece that nearly all these wins have.

        Parts that one piece plays in most of the wins become one role.
        """
        clauses = [self.clauses[member] for member in members]
        words = sorted(set().union(*(clause.parts for clause in clauses)))
        for clause, share in zip(self.clauses, self.holds[wins].mean(0), strict=True):
            if (
                clause.is_detail
                and clause.side == "either"
                and share >= NEARLY_ALL
                and clause.parts <= set(words)
            ):
                clauses.append(clause)
        first, last = min(clause.first for clause in clauses), max(clause.last for clause in clauses)
        casts = [self.wins[win].cast for win in wins[:: len(wins) // 200 + 1]]
        same = {word: word for word in ["", *words]}
        for word, other in combinations(words, 2):
            if 2 * sum(cast.get(word) == cast.get(other) for cast in casts) > len(casts):
                same[other] = same[word]
        facts = [
            fact._replace(step=fact.step - first + 1, subject=same[fact.subject], object=same[fact.object])
            for clause in clauses
            for fact in clause.facts
        ]
        side = next((clause.side for clause in clauses if clause.side != "either"), "either")
        outcome = WINS if any(clause.wins and not clause.is_detail for clause in clauses) else ""
        return Combination(_lettered(facts), last - first + 1, outcome, side)


def _order(clause: Clause) -> tuple[object, ...]:
    """General before special, and the same in every run."""
    return (
        clause.is_detail,
        clause.depth,
        len(clause.facts),
        sorted(clause.facts),
        clause.first,
        clause.last,
        clause.side,
        clause.is_plain,
        clause.wins,
    )


def _lettered(facts: Sequence[Fact]) -> tuple[Fact, ...]:
    """The facts with a letter for each role, less those that the letters or other facts make plain."""
    kinds = {fact.subject: fact.argument for fact in facts if fact.verb == verbs.IS_KIND}
    kinds |= {fact.subject: chess.KING for fact in facts if fact.verb == verbs.IS_MATED}
    kinds |= {fact.subject: chess.PAWN for fact in facts if fact.verb == verbs.IS_PAWN and not fact.denied}
    kinds |= {fact.subject: chess.PAWN for fact in facts if fact.verb == verbs.PROMOTES}
    told = {
        fact[:1] + fact.roles[:1]
        for fact in facts
        if verbs.MOVES < fact.verb < verbs.CHECKS and not fact.denied
    }
    kept = in_order(
        fact
        for fact in facts
        if fact.verb != verbs.IS_KIND
        and not (fact.verb == verbs.IS_PAWN and fact.subject in kinds)
        and not (fact.verb == verbs.OUTWEIGHS and set(fact.roles) <= set(kinds))
        and not (fact.verb == verbs.MOVES and (fact.step, fact.subject) in told)
    )
    letters = {"": ""}
    for word in roles_of(kept):
        stems = [chess.piece_symbol(kinds[word]).upper()] if word in kinds else ANY_KIND
        names = (f"{stem}{number}" for number in ["", *range(2, 10)] for stem in stems)
        cased = (name if word[0].isupper() else name.lower() for name in names)
        letters[word] = next(name for name in cased if name not in letters.values())
    return in_order(
        fact._replace(subject=letters[fact.subject], object=letters[fact.object]) for fact in kept
    )
