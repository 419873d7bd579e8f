"""Builds one structure's chapter from its games: its figures, and each of its parts."""

from collections import Counter
from dataclasses import dataclass

import chess
import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.structures.board_arrays import PLIES
from tabiya.structures.chapter_games import (
    SMALL_SAMPLE,
    ChapterGames,
    PlayedRoutes,
    RouteCounts,
    first_leg,
    move_keys,
    step_of,
)
from tabiya.structures.chapter_parts import Exchange, Share, TypicalCombination
from tabiya.structures.chapters import Plans, Structure, StructurePlan
from tabiya.structures.combinations import LEAST_COMBINATION_SHARE, combinations, exchanges
from tabiya.structures.endings import endings
from tabiya.structures.model_games import model_games
from tabiya.structures.names import opening_names
from tabiya.structures.piece_aims import worded
from tabiya.structures.placements import placements
from tabiya.structures.plan_selection import choose_plans, typical
from tabiya.structures.plans import PLAN_MOVES, ChessPlan
from tabiya.structures.scores import PlanScorer, score_of

MOST_OPENINGS = 5
PREPARING_MOVES = 3
MOST_PREPARATIONS, MOST_ANSWERS = 3, 2
LEAST_MOVE_SHARE = 0.12
LEAST_PREPARATION_LIFT = 1.25
FEWEST_MOVE_GAMES = 4


@dataclass(frozen=True, eq=False, kw_only=True)
class ChapterJob:
    """All that a worker needs to build a chapter."""

    pattern: Pattern
    chapter: ChapterGames
    background: RouteCounts
    all_games: int
    player_side: chess.Color | None


def build_chapter(job: ChapterJob) -> Structure:
    """The structure, without a name as yet, and with its scores not yet corrected."""
    chapter, choosers, player_side = job.chapter, job.chapter.choosers(), job.player_side
    found: list[tuple[float, StructurePlan, PlayedRoutes]] = []
    typical_combinations: list[TypicalCombination] = []
    typical_exchanges: list[Exchange] = []
    for side in chess.COLORS:
        scorer = PlanScorer(chapter, side)
        found += _plans(chapter, choosers, side, job.background, scorer)
        captures = typical(chapter, side, chapter.captures, job.background, LEAST_COMBINATION_SHARE)
        typical_combinations += combinations(chapter, side, captures)
        typical_exchanges += exchanges(chapter, side, captures, scorer)
    found.sort(key=lambda plan: -plan[0])
    plans, games = model_games(chapter, Plans(plan for _, plan, _ in found), [played for *_, played in found])
    squares, setups = placements(chapter, choosers, job.background)
    rows, white_scores = np.arange(len(chapter)), chapter.scores(chess.WHITE)[0]
    wins, draws, losses = (int((white_scores == points).sum()) for points in (1, 0.5, 0))
    return Structure(
        pattern=job.pattern,
        title="",
        formation=None,
        games=len(chapter),
        share=len(chapter) / job.all_games,
        reversed_games=int(chapter.reversed.sum()),
        first_move=int(np.median(chapter.first + 1)) // 2,
        duration=int(np.median(chapter.last + 1 - chapter.first)) // 2,
        openings=_openings(chapter),
        results=(wins, draws, losses),
        score=score_of(*chapter.scores(player_side is not chess.BLACK)),
        player_side=None if player_side is None else chess.COLOR_NAMES[player_side],
        fen=chapter.typical_fen(rows, np.minimum(chapter.first + 3, chapter.last)),
        plans=plans,
        setups=setups,
        model_games=games,
        placements=squares,
        combinations=tuple(typical_combinations),
        exchanges=tuple(typical_exchanges),
        endings=endings(chapter, job.background),
        moments=chapter.moments(rows, chapter.key_plies, chapter.last),
    )


def _openings(chapter: ChapterGames) -> tuple[Share, ...]:
    names, found = opening_names(chapter.games), []
    for name, games in Counter(filter(None, names)).most_common(MOST_OPENINGS):
        rows = np.flatnonzero(names == name)
        found.append(Share(name, games, games / len(chapter), chapter.moments(rows, chapter.key_plies[rows])))
    return tuple(found)


def _plans(
    chapter: ChapterGames,
    choosers: ChapterGames,
    side: chess.Color,
    background: RouteCounts,
    scorer: PlanScorer,
) -> list[tuple[float, StructurePlan, PlayedRoutes]]:
    """Each plan with its value, and the first time that each of its games plays it."""
    chosen = choose_plans(choosers, side, background)
    if not chosen:
        return []
    routes = chapter.of_side(side, chapter.routes_like([candidate.key for candidate in chosen]))
    routes = routes.with_either_steps()
    usual_moves, found = _usual_moves(choosers, side), []
    for candidate in chosen:
        played, begun = routes.once_a_game(candidate.key), routes.once_a_game(first_leg(candidate.key))
        is_route = len(candidate.step.legs) > 1
        plan = StructurePlan(
            plan=_plan(candidate.key, side),
            side=chess.COLOR_NAMES[side],
            kind=candidate.kind,
            games=len(played),
            share=len(played) / len(chapter),
            begun=len(begun) / len(chapter),
            lift=candidate.lift,
            first_move=int(np.median(played.ply)) // 2 + 1,
            last_move=int(np.median(played.last_ply)) // 2 + 1,
            preparation=_preparation(chapter, side, played, usual_moves),
            answers=_answers(chapter, side, played),
            score=scorer.score(played),
            fen=chapter.typical_fen(played.row, played.ply, 2 * SMALL_SAMPLE),
            aims=worded(candidate.aims),
            moments=chapter.moments(played.row, played.ply, played.last_ply + 1),
            begun_moments=chapter.moments(begun.row, begun.ply, begun.ply + 1) if is_route else None,
        )
        found.append((candidate.value, plan, played))
    return found


def _plan(key: int, side: chess.Color) -> ChessPlan:
    return ChessPlan((step_of(key, side),), PLAN_MOVES)


def _usual_moves(chapter: ChapterGames, side: chess.Color) -> tuple[np.ndarray, np.ndarray]:
    """The keys of the side's moves in the structure, and each one's share of the moves at each ply."""
    rows, plies, indices = chapter.moves
    is_ours = chapter.is_to_move(side, rows, plies)
    keys, which = np.unique(move_keys(chapter.trace, indices[is_ours]).astype(np.int32), return_inverse=True)
    counts = np.bincount(which * PLIES + plies[is_ours], minlength=len(keys) * PLIES).reshape(-1, PLIES)
    return keys, counts / np.maximum(counts.sum(0), 1)


def _preparation(
    chapter: ChapterGames, side: chess.Color, played: PlayedRoutes, usual: tuple[np.ndarray, np.ndarray]
) -> tuple[Share, ...]:
    """The side's quiet moves just before the plan or amid it, that other games play less at those plies.

    The move that brings the plan's own piece to its first square is left out.
    """
    shifts = 2 * np.arange(-PREPARING_MOVES, PLAN_MOVES)
    plies = played.ply[:, None] + shifts
    which, steps = np.nonzero((plies >= chapter.first[played.row, None]) & (plies < played.last_ply[:, None]))
    plies, indices = plies[which, steps], played.indices[which, 0] + shifts[steps]
    is_other = (indices[:, None] != played.indices[which]).all(1)
    is_other &= indices + chapter.trace.waits[indices] != played.indices[which, 0]
    which, plies, moves = which[is_other], plies[is_other], move_keys(chapter.trace, indices[is_other])
    (keys, rates), exposure, ranked = usual, np.bincount(plies, minlength=PLIES), []
    for key, places in _common_moves(moves, which, len(played)):
        lift = len(places) / max(float(rates[keys == key].sum(0) @ exposure), 0.5)
        if lift >= LEAST_PREPARATION_LIFT and not key & 1 and not step_of(key, side).is_castling:
            ranked.append((-len(places) * np.log(lift), key, places))
    return tuple(
        _move_share(chapter, _plan(key, side), played.row[which[places]], plies[places], len(played))
        for _, key, places in sorted(ranked)[:MOST_PREPARATIONS]
    )


def _answers(chapter: ChapterGames, side: chess.Color, played: PlayedRoutes) -> tuple[Share, ...]:
    answered = played[played.last_ply + 1 < chapter.ends[played.row]]
    keys = move_keys(chapter.trace, answered.indices[:, -1] + 1)
    return tuple(
        _move_share(
            chapter, _plan(key, not side), answered.row[places], answered.last_ply[places] + 1, len(played)
        )
        for key, places in _common_moves(keys, answered.row, len(played))[:MOST_ANSWERS]
    )


def _common_moves(keys: np.ndarray, games: np.ndarray, total: int) -> list[tuple[int, np.ndarray]]:
    """Each common key, the commonest first, with its first place in each game. ``games`` must rise."""
    least, (distinct, times) = (
        max(FEWEST_MOVE_GAMES, LEAST_MOVE_SHARE * total),
        np.unique(keys, return_counts=True),
    )
    common = []
    for key in distinct[times >= least].tolist():
        places = np.flatnonzero(keys == key)
        common.append((key, places[np.diff(games[places], prepend=-1) > 0]))
    return sorted((pair for pair in common if len(pair[1]) >= least), key=lambda pair: -len(pair[1]))


def _move_share(
    chapter: ChapterGames, move: ChessPlan, rows: np.ndarray, plies: np.ndarray, total: int
) -> Share:
    return Share(str(move), len(rows), len(rows) / total, chapter.moments(rows, plies, plies + 1))
