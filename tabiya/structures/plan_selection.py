"""Selection of a side's plans: the routes played in a structure far more than elsewhere at that stage."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import chess
import numpy as np
import scipy

from tabiya.stats import false_discovery_rates
from tabiya.structures.chapter_games import PLIES, ChapterGames, PlayedRoutes, RouteCounts, step_of
from tabiya.structures.notation import PlanStep
from tabiya.structures.trace_kernel import BREAK, CHASED

MOST_PLANS = 10  # for each side
FEWEST_GAMES = 5
LEAST_SHARE = 0.015
LEAST_LIFT = 1.5
PLAN_DISCOVERY_RATE = 0.01  # the false discovery rate at which a route counts as typical
SMOOTHING = 0.02  # added to both shares of a lift, so that a route is not prized only for being unheard of
CARRIED_ON = 0.3  # a route is a fragment if this share of its games go on to a longer one
LED_UP_TO = 0.5  # or if this share come by a longer one
MOSTLY = 0.6
ELSEWHERE = 4  # with fewer than this many moves elsewhere for each one here, the other colour's count too

# What a reader gains from each kind of plan, beside the others. A route of several moves counts for more.
INTEREST = {"break": 1.5, "advance": 1.0, "exchange": 0.4, "sacrifice": 3.0}
MANOEUVRE_INTEREST = {
    chess.KNIGHT: 1.0,
    chess.BISHOP: 0.6,
    chess.ROOK: 0.5,
    chess.QUEEN: 0.4,
    chess.KING: 0.4,
}
LONGER_INTEREST, DEVELOPING_INTEREST, QUIET_INTEREST = 1.6, 0.8, 0.6

_WORTH = np.array([0, *[1, 3, 3, 5, 9, 0] * 2])
_HOMES = {chess.KNIGHT: (chess.B1, chess.G1), chess.BISHOP: (chess.C1, chess.F1), chess.QUEEN: (chess.D1,)}


@dataclass(frozen=True)
class PlanCandidate:
    key: int
    step: PlanStep  # as if White played it
    kind: str
    games: int  # among those that choose
    value: float

    @cached_property
    def squares(self) -> tuple[int | None, ...]:
        return (self.step.origin, *(leg.target for leg in self.step.legs))

    def contains(self, other: "PlanCandidate") -> bool:
        """Whether the other is a stretch of this route. A capture is no stretch of anything."""
        if self.step.piece != other.step.piece or (self.key | other.key) & 1:
            return False
        length = len(other.squares)
        return any(
            self.squares[start : start + length] == other.squares for start in range(len(self.squares))
        )

    def repeats(self, other: "PlanCandidate") -> bool:
        """Whether it adds no idea: it has the other in it, or it ends with one of the other's moves."""
        if self.step.piece != other.step.piece:
            return False
        if self.step.piece == chess.PAWN and not (self.key | other.key) & 1:
            return not set(self.squares[1:]).isdisjoint(other.squares[1:])
        if self.key & other.key & 1:
            return self.squares[-1] == other.squares[-1]
        return self.contains(other) or (self.squares[-2], self.squares[-1]) in pairwise(other.squares)


def expected_counts(
    chapter: ChapterGames, side: chess.Color, keys: np.ndarray, background: RouteCounts, among: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How often the side would play these routes in some games if it played as others do at the same plies.

    ``keys`` must rise. Also gives how many routes played elsewhere each figure rests on.
    """
    rows, plies, _ = chapter.moves
    is_ours = chapter.is_to_move(side, rows, plies)
    exposure = np.bincount(plies[is_ours & among[rows]], minlength=PLIES)
    here = np.bincount(plies[is_ours & chapter.in_background[rows]], minlength=PLIES)
    routes = chapter.routes
    counted = chapter.in_background[routes.row] & chapter.is_to_move(side, routes.row, routes.ply)
    counted[counted] = np.isin(routes.key[counted], keys)
    counts = background.by_ply(keys)
    np.subtract.at(counts, (np.searchsorted(keys, routes.key[counted]), routes.ply[counted]), 1)
    counts, moves = np.maximum(counts, 0), background.moves - here
    # In a collection of one opening there is hardly an elsewhere, so the other colour's moves stand in.
    other = np.arange(PLIES) ^ 1
    lacking = ELSEWHERE * here.sum() - moves[here > 0].sum()
    borrowed = np.clip(lacking / max(moves[other][here > 0].sum(), 1), 0, 1)
    counts, moves = counts + borrowed * counts[:, other], moves + borrowed * moves[other]
    unseen = 0.5  # as if each route had been played half a time more
    expected = counts @ (exposure / np.maximum(moves, 1))
    expected += unseen * exposure.sum() / max(moves[exposure > 0].sum(), 1)
    return expected, counts[:, exposure > 0].sum(1) + unseen


def choose_plans(chapter: ChapterGames, side: chess.Color, background: RouteCounts) -> list[PlanCandidate]:
    """The best first. Held-out games take no part, and nor do any results."""
    candidates = sorted(_candidates(chapter, side, background), key=lambda candidate: -candidate.value)
    chosen: list[PlanCandidate] = []
    for candidate in candidates:
        if len(chosen) == MOST_PLANS:
            break
        if any(candidate.repeats(plan) for plan in chosen):
            continue
        wholes = [
            other
            for other in candidates
            if other.contains(candidate)
            and other.games
            >= (CARRIED_ON if other.step.origin == candidate.step.origin else LED_UP_TO) * candidate.games
            and not any(other.repeats(plan) for plan in chosen)
        ]
        whole = max(wholes, key=lambda other: len(other.squares), default=candidate)
        chosen.append(replace(whole, value=candidate.value))
    return chosen


def _candidates(chapter: ChapterGames, side: chess.Color, background: RouteCounts) -> list[PlanCandidate]:
    routes, choosers = chapter.routes, ~chapter.held_out
    routes = routes[choosers[routes.row] & chapter.is_to_move(side, routes.row, routes.ply)]
    keys, which, played = np.unique(routes.key, return_inverse=True, return_counts=True)
    games = np.bincount(np.unique(which * len(chapter) + routes.row) // len(chapter), minlength=len(keys))
    total = int(choosers.sum())
    common = np.flatnonzero(games >= max(FEWEST_GAMES, LEAST_SHARE * total))
    expected, elsewhere = expected_counts(chapter, side, keys[common], background, choosers)
    # Of all the times that a route is played, is this large a part here? It is a binomial test.
    p_values = scipy.special.betainc(played[common], elsewhere + 1, expected / (expected + elsewhere))
    is_typical = false_discovery_rates(p_values, tests=len(keys)) <= PLAN_DISCOVERY_RATE
    is_typical &= played[common] >= LEAST_LIFT * expected
    candidates = []
    for index, usual in zip(common[is_typical].tolist(), expected[is_typical].tolist(), strict=True):
        key = int(keys[index])
        step = step_of(key, chess.WHITE)
        if kind := _kind(step, routes[which == index], chapter):
            surprise = np.log((played[index] / total + SMOOTHING) / (usual / total + SMOOTHING))
            value = float(_interest(step, kind) * games[index] / total * surprise)
            candidates.append(PlanCandidate(key, step, kind, int(games[index]), value))
    return candidates


def _kind(step: PlanStep, played: PlayedRoutes, chapter: ChapterGames) -> str | None:
    """What sort of plan a route is, by how it was played. None if it is no plan."""
    trace, (flags, _) = chapter.trace, chapter.move_context
    if step.legs[0].capture:
        return _kind_of_capture(played, chapter)
    squares = [step.origin, *(leg.target for leg in step.legs)]
    if len(set(squares)) < len(squares) or (trace.victims[played.indices] > 0).mean(0).max() > 1 - MOSTLY:
        return None
    if step.piece == chess.PAWN:
        is_break = flags[played.indices] == BREAK
        if step.legs[0].target < chess.A4 and is_break[:, 0].mean() <= 0.5:
            return None  # a pawn's step to its third rank is development
        return "break" if is_break.any(1).mean() > 0.5 else "advance"
    if _is_development(step) or (flags[played.indices] == CHASED).mean(0).max() > MOSTLY:
        return None
    return "manoeuvre"


def _kind_of_capture(played: PlayedRoutes, chapter: ChapterGames) -> str | None:
    """None for a recapture, a trade of rooks, or taking what has just arrived or is not guarded."""
    trace, (_, leads) = chapter.trace, chapter.move_context
    index, last = played.indices[:, 0], trace.offsets[played.row + 1] - 1
    before, target, after = (
        trace.moves[at] >> 6 & 63 for at in (index - 1, index, np.minimum(index + 1, last))
    )
    is_reply = (before == target) | (trace.victims[index - 1] > 0) & (leads[index] < 0)
    trades_rooks = (trace.pieces[index] % 6 == chess.ROOK) & (trace.victims[index] % 6 == chess.ROOK)
    if (is_reply | trades_rooks).mean() > 0.5 or ((index < last) & (after == target)).mean() < MOSTLY:
        return None
    later = np.where(index + 4 <= last, index + 4, index)
    gives_more = _WORTH[trace.pieces[index]] > _WORTH[trace.victims[index]]
    return "sacrifice" if (gives_more & (leads[later] < leads[index])).mean() > 0.5 else "exchange"


def _is_development(step: PlanStep) -> bool:
    """A first move, a knight's way to c3 or f3, castling, a king's step, or a rook's to the centre."""
    first, is_single = step.legs[0].target, len(step.legs) == 1
    if step.piece == chess.KING:
        return is_single or (step.origin == chess.E1 and first in (chess.C1, chess.G1))
    if step.piece == chess.ROOK:
        stays_back = all(leg.target <= chess.H1 for leg in step.legs)
        return stays_back and (
            step.origin in (chess.A1, chess.H1) or chess.C1 <= step.legs[-1].target <= chess.F1
        )
    is_home = step.origin in _HOMES[step.piece]
    if step.piece == chess.KNIGHT and step.legs[-1].target in (chess.C3, chess.F3):
        return is_single or is_home
    return is_single and is_home


def _interest(step: PlanStep, kind: str) -> float:
    interest = INTEREST.get(kind) or MANOEUVRE_INTEREST[step.piece]
    if len(step.legs) == 2 and step.origin in _HOMES.get(step.piece, ()):  # development, and then one move
        is_forward = step.piece == chess.KNIGHT and step.legs[1].target >= chess.A4
        return interest * LONGER_INTEREST if is_forward else interest * DEVELOPING_INTEREST
    if len(step.legs) > 1:
        return interest * LONGER_INTEREST
    is_quiet = kind == "manoeuvre" and step.legs[0].target < chess.A5
    return interest * QUIET_INTEREST if is_quiet else interest
