"""Writing one structure's chapter from its games."""

from collections import Counter
from dataclasses import dataclass

import chess
import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.structures.choosing import choose_plans, expected_counts
from tabiya.structures.examples import model_games, setups
from tabiya.structures.openings import commonest_openings
from tabiya.structures.plans import ChessPlan
from tabiya.structures.routes import PLAN_MOVES, PLIES, RouteCounts, Routes, first_leg, move_keys, step_of
from tabiya.structures.scoring import PlanScorer, score_of
from tabiya.structures.structures import Plans, Share, Structure, StructurePlan
from tabiya.structures.visits import Visits, turned_squares

MOST_VARIANTS = 5
PREPARING_MOVES = 3
MOST_PREPARATIONS, MOST_ANSWERS = 3, 2
LEAST_MOVE_SHARE = 0.12
LEAST_PREPARATION_LIFT = 1.25
FEWEST_MOVE_GAMES = 4


@dataclass(frozen=True, eq=False, kw_only=True)
class Assignment:
    """All that a worker needs to write a chapter."""

    pattern: Pattern
    visits: Visits
    background: RouteCounts
    all_games: int
    player_side: chess.Color | None


def write_chapter(assignment: Assignment) -> Structure:
    """The structure, without a name as yet, and with its scores not yet corrected."""
    visits, player_side = assignment.visits, assignment.player_side
    found = [plan for side in chess.COLORS for plan in _plans(visits, side, assignment.background)]
    found.sort(key=lambda plan: -plan[0])
    plans = Plans(plan for _, plan, _ in found)
    rows, openings = np.arange(len(visits)), commonest_openings(visits.games)
    white_scores = visits.scores(chess.WHITE)[0]
    wins, draws, losses = (int((white_scores == points).sum()) for points in (1, 0.5, 0))
    return Structure(
        pattern=assignment.pattern,
        title="",
        formation=None,
        games=len(visits),
        share=len(visits) / assignment.all_games,
        reversed_games=int(visits.reversed.sum()),
        first_move=int(np.median(visits.first + 1)) // 2,
        duration=int(np.median(visits.last + 1 - visits.first)) // 2,
        openings=openings,
        variants=_variants(visits),
        results=(wins, draws, losses),
        score=score_of(*visits.scores(player_side is not chess.BLACK)),
        player_side=None if player_side is None else chess.COLOR_NAMES[player_side],
        fen=visits.typical_fen(rows, visits.first + 3),
        plans=plans,
        setups=setups(visits),
        model_games=model_games(visits, plans, [played for _, _, played in found]),
    )


def _variants(visits: Visits) -> tuple[Share, ...]:
    squares = [chess.square(file, rank) for file in range(2, 6) for rank in range(1, 7)]
    pieces = turned_squares(visits.positions(np.arange(len(visits)), visits.settled_plies), visits.reversed)[
        :, squares
    ]
    pawns = np.where(np.isin(pieces, (1, 7)), pieces, 0)
    shares = []
    for codes, games in Counter(map(bytes, pawns)).most_common(MOST_VARIANTS):
        white, black = (
            " ".join(
                chess.square_name(square) for square, code in zip(squares, codes, strict=True) if code == pawn
            )
            for pawn in (1, 7)
        )
        shares.append(Share(f"{white or 'none'} against {black or 'none'}", games, games / len(visits)))
    return tuple(shares)


def _plans(
    visits: Visits, side: chess.Color, background: RouteCounts
) -> list[tuple[float, StructurePlan, Routes]]:
    """Each plan with its value, and the first time that each of its games plays it."""
    chosen = choose_plans(visits, side, background)
    if not chosen:
        return []
    routes = visits.routes[visits.is_to_move(side, visits.routes.row, visits.routes.ply)]
    keys = np.sort([candidate.key for candidate in chosen])
    usual = expected_counts(visits, side, keys, background, np.ones(len(visits), bool))[0]
    scorer, usual_moves, found = PlanScorer(visits, side), _usual_moves(visits, side), []
    for candidate in chosen:
        every = routes[routes.key == candidate.key]
        played = every[np.unique(every.row, return_index=True)[1]]
        last_plies = played.ply + played.indices[:, -1] - played.indices[:, 0]
        plan = StructurePlan(
            plan=_plan(candidate.key, side),
            side=chess.COLOR_NAMES[side],
            kind=candidate.kind,
            games=len(played),
            share=len(played) / len(visits),
            begun=len(np.unique(routes.row[routes.key == first_leg(candidate.key)])) / len(visits),
            lift=float(len(every) / usual[np.searchsorted(keys, candidate.key)]),
            first_move=int(np.median(played.ply)) // 2 + 1,
            last_move=int(np.median(last_plies)) // 2 + 1,
            preparation=_preparation(visits, side, played, usual_moves),
            answers=_answers(visits, side, played),
            score=scorer.score(played),
            fen=visits.typical_fen(played.row, played.ply),
        )
        found.append((candidate.value, plan, played))
    return found


def _plan(key: int, side: chess.Color) -> ChessPlan:
    return ChessPlan((step_of(key, side),), PLAN_MOVES)


def _usual_moves(visits: Visits, side: chess.Color) -> tuple[np.ndarray, np.ndarray]:
    """The keys of the side's moves in the structure, and each one's share of the moves at each ply."""
    rows, plies, indices = visits.moves
    is_ours = visits.is_to_move(side, rows, plies)
    keys, which = np.unique(move_keys(visits.trace, indices[is_ours]), return_inverse=True)
    counts = np.bincount(which * PLIES + plies[is_ours], minlength=len(keys) * PLIES).reshape(-1, PLIES)
    return keys, counts / np.maximum(counts.sum(0), 1)


def _preparation(
    visits: Visits, side: chess.Color, played: Routes, usual: tuple[np.ndarray, np.ndarray]
) -> tuple[Share, ...]:
    """The side's quiet moves just before the plan or amid it, that other games play less at those plies."""
    shifts = 2 * np.arange(-PREPARING_MOVES, PLAN_MOVES)
    plies, indices = played.ply[:, None] + shifts, played.indices[:, :1] + shifts
    counts = (plies >= visits.first[played.row, None]) & (plies <= visits.last[played.row, None])
    counts &= (indices < played.indices[:, -1:]) & (indices[:, :, None] != played.indices[:, None]).all(2)
    keys, rates = usual
    expected = rates @ np.bincount(plies[counts], minlength=PLIES)
    moves = move_keys(visits.trace, indices[counts])
    once_a_game = np.unique(moves * len(played) + np.nonzero(counts)[0]) // len(played)
    ranked = []
    for key, games in _common_moves(once_a_game, len(played)):
        lift = games / expected[np.searchsorted(keys, key)]
        if lift >= LEAST_PREPARATION_LIFT and not key & 1 and not step_of(key, side).is_castling:
            ranked.append((games * np.log(lift), Share(str(_plan(key, side)), games, games / len(played))))
    return tuple(share for _, share in sorted(ranked, key=lambda pair: -pair[0])[:MOST_PREPARATIONS])


def _answers(visits: Visits, side: chess.Color, played: Routes) -> tuple[Share, ...]:
    replies = played.indices[:, -1] + 1
    keys = move_keys(visits.trace, replies[replies < visits.trace.offsets[played.row + 1]])
    return tuple(
        Share(str(_plan(key, not side)), games, games / len(played))
        for key, games in _common_moves(keys, len(played))[:MOST_ANSWERS]
    )


def _common_moves(keys: np.ndarray, total: int) -> list[tuple[int, int]]:
    least = max(FEWEST_MOVE_GAMES, LEAST_MOVE_SHARE * total)
    return [(key, count) for key, count in Counter(keys.tolist()).most_common() if count >= least]
