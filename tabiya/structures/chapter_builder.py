"""Builds one structure's chapter from its games: its figures, plans, set-ups and model games."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import chess
import numpy as np

from tabiya.ccas.mining.miner import mine
from tabiya.ccas.patterns import Pattern
from tabiya.ccas.relevance import RelevanceLists
from tabiya.datasets.kernels.text_kernel import RESULTS
from tabiya.jobs import SERIAL
from tabiya.progress import muted
from tabiya.structures.chapter_games import (
    PLIES,
    ChapterGames,
    PlayedRoutes,
    RouteCounts,
    evenly,
    first_leg,
    move_keys,
    step_of,
    turned_squares,
)
from tabiya.structures.chapters import (
    ModelGame,
    PieceSetup,
    Plans,
    PlayedPlan,
    Share,
    Structure,
    StructurePlan,
)
from tabiya.structures.names import commonest_openings
from tabiya.structures.plan_selection import choose_plans, expected_counts
from tabiya.structures.plans import PLAN_MOVES, ChessPlan
from tabiya.structures.scores import PlanScorer, score_of

MOST_VARIANTS = 5
PREPARING_MOVES = 3
MOST_PREPARATIONS, MOST_ANSWERS = 3, 2
LEAST_MOVE_SHARE = 0.12
LEAST_PREPARATION_LIFT = 1.25
FEWEST_MOVE_GAMES = 4

MINED_GAMES = 500
FEWEST_SETUP_GAMES = 5
LEAST_SETUP_SHARE = 0.04
MOST_SETUPS = 2  # for each side
MODEL_PLANS = 2  # for each side, the plans that get a game of their own
LONG_GAME = 110  # plies

_PIECES = ("Q", "qR", "kR", "qB", "kB", "qN", "kN")
_LISTS = RelevanceLists([(f"{colour}K", [colour + role for role in _PIECES]) for colour in "wb"])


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
    chapter, player_side = job.chapter, job.player_side
    found = [plan for side in chess.COLORS for plan in _plans(chapter, side, job.background)]
    found.sort(key=lambda plan: -plan[0])
    plans = Plans(plan for _, plan, _ in found)
    rows, openings = np.arange(len(chapter)), commonest_openings(chapter.games)
    white_scores = chapter.scores(chess.WHITE)[0]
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
        openings=openings,
        variants=_variants(chapter),
        results=(wins, draws, losses),
        score=score_of(*chapter.scores(player_side is not chess.BLACK)),
        player_side=None if player_side is None else chess.COLOR_NAMES[player_side],
        fen=chapter.typical_fen(rows, chapter.first + 3),
        plans=plans,
        setups=setups(chapter),
        model_games=model_games(chapter, plans, [played for _, _, played in found]),
    )


def _variants(chapter: ChapterGames) -> tuple[Share, ...]:
    squares = [chess.square(file, rank) for file in range(2, 6) for rank in range(1, 7)]
    pieces = turned_squares(
        chapter.positions(np.arange(len(chapter)), chapter.settled_plies), chapter.reversed
    )[:, squares]
    pawns = np.where(np.isin(pieces, (1, 7)), pieces, 0)
    shares = []
    for codes, games in Counter(map(bytes, pawns)).most_common(MOST_VARIANTS):
        white, black = (
            " ".join(
                chess.square_name(square) for square, code in zip(squares, codes, strict=True) if code == pawn
            )
            for pawn in (1, 7)
        )
        shares.append(Share(f"{white or 'none'} against {black or 'none'}", games, games / len(chapter)))
    return tuple(shares)


def _plans(
    chapter: ChapterGames, side: chess.Color, background: RouteCounts
) -> list[tuple[float, StructurePlan, PlayedRoutes]]:
    """Each plan with its value, and the first time that each of its games plays it."""
    chosen = choose_plans(chapter, side, background)
    if not chosen:
        return []
    routes = chapter.routes[chapter.is_to_move(side, chapter.routes.row, chapter.routes.ply)]
    keys = np.sort([candidate.key for candidate in chosen])
    usual = expected_counts(chapter, side, keys, background, np.ones(len(chapter), bool))[0]
    scorer, usual_moves, found = PlanScorer(chapter, side), _usual_moves(chapter, side), []
    for candidate in chosen:
        every = routes[routes.key == candidate.key]
        played = every[np.unique(every.row, return_index=True)[1]]
        last_plies = played.ply + played.indices[:, -1] - played.indices[:, 0]
        plan = StructurePlan(
            plan=_plan(candidate.key, side),
            side=chess.COLOR_NAMES[side],
            kind=candidate.kind,
            games=len(played),
            share=len(played) / len(chapter),
            begun=len(np.unique(routes.row[routes.key == first_leg(candidate.key)])) / len(chapter),
            lift=float(len(every) / usual[np.searchsorted(keys, candidate.key)]),
            first_move=int(np.median(played.ply)) // 2 + 1,
            last_move=int(np.median(last_plies)) // 2 + 1,
            preparation=_preparation(chapter, side, played, usual_moves),
            answers=_answers(chapter, side, played),
            score=scorer.score(played),
            fen=chapter.typical_fen(played.row, played.ply),
        )
        found.append((candidate.value, plan, played))
    return found


def _plan(key: int, side: chess.Color) -> ChessPlan:
    return ChessPlan((step_of(key, side),), PLAN_MOVES)


def _usual_moves(chapter: ChapterGames, side: chess.Color) -> tuple[np.ndarray, np.ndarray]:
    """The keys of the side's moves in the structure, and each one's share of the moves at each ply."""
    rows, plies, indices = chapter.moves
    is_ours = chapter.is_to_move(side, rows, plies)
    keys, which = np.unique(move_keys(chapter.trace, indices[is_ours]), return_inverse=True)
    counts = np.bincount(which * PLIES + plies[is_ours], minlength=len(keys) * PLIES).reshape(-1, PLIES)
    return keys, counts / np.maximum(counts.sum(0), 1)


def _preparation(
    chapter: ChapterGames, side: chess.Color, played: PlayedRoutes, usual: tuple[np.ndarray, np.ndarray]
) -> tuple[Share, ...]:
    """The side's quiet moves just before the plan or amid it, that other games play less at those plies."""
    shifts = 2 * np.arange(-PREPARING_MOVES, PLAN_MOVES)
    plies, indices = played.ply[:, None] + shifts, played.indices[:, :1] + shifts
    counts = (plies >= chapter.first[played.row, None]) & (plies <= chapter.last[played.row, None])
    counts &= (indices < played.indices[:, -1:]) & (indices[:, :, None] != played.indices[:, None]).all(2)
    keys, rates = usual
    expected = rates @ np.bincount(plies[counts], minlength=PLIES)
    moves = move_keys(chapter.trace, indices[counts])
    once_a_game = np.unique(moves * len(played) + np.nonzero(counts)[0]) // len(played)
    ranked = []
    for key, games in _common_moves(once_a_game, len(played)):
        lift = games / expected[np.searchsorted(keys, key)]
        if lift >= LEAST_PREPARATION_LIFT and not key & 1 and not step_of(key, side).is_castling:
            ranked.append((games * np.log(lift), Share(str(_plan(key, side)), games, games / len(played))))
    return tuple(share for _, share in sorted(ranked, key=lambda pair: -pair[0])[:MOST_PREPARATIONS])


def _answers(chapter: ChapterGames, side: chess.Color, played: PlayedRoutes) -> tuple[Share, ...]:
    replies = played.indices[:, -1] + 1
    keys = move_keys(chapter.trace, replies[replies < chapter.trace.offsets[played.row + 1]])
    return tuple(
        Share(str(_plan(key, not side)), games, games / len(played))
        for key, games in _common_moves(keys, len(played))[:MOST_ANSWERS]
    )


def _common_moves(keys: np.ndarray, total: int) -> list[tuple[int, int]]:
    least = max(FEWEST_MOVE_GAMES, LEAST_MOVE_SHARE * total)
    return [(key, count) for key, count in Counter(keys.tolist()).most_common() if count >= least]


def setups(chapter: ChapterGames) -> tuple[PieceSetup, ...]:
    """Mined in the middle of the stay, from the games that have the structure in its own colours."""
    rows = np.flatnonzero(~chapter.reversed)
    rows = rows[evenly(len(rows), MINED_GAMES)]
    if len(rows) < 2 * FEWEST_SETUP_GAMES:
        return ()
    positions = chapter.positions(rows, chapter.settled_plies[rows])
    with muted():
        support = max(LEAST_SETUP_SHARE, FEWEST_SETUP_GAMES / len(rows))
        mined = mine(positions, _LISTS, min_support=round(support, 4), scheduler=SERIAL)
    itemsets = mined.itemsets()
    # A piece that is gone, or has not moved, is no part of a set-up.
    is_idle = [item.says_absent or _is_at_home(item.attribute, item.values[0]) for item in itemsets.items]
    sizes = itemsets.lengths
    is_whole = (itemsets.total(is_idle) == 0) & (sizes >= 4)
    shares = mined.counts / len(rows)
    found: list[PieceSetup] = []
    for row in np.flatnonzero(is_whole)[np.argsort(-(shares * 2.0**sizes)[is_whole], kind="stable")].tolist():
        selectors = itemsets.items_of(row)
        side = "white" if selectors[0].attribute[0] == "w" else "black"
        others = [setup.pattern.selectors for setup in found if setup.side == side]
        if len(others) < MOST_SETUPS and all(len(set(selectors) - set(other)) >= 2 for other in others):
            found.append(PieceSetup(side, Pattern(selectors), float(shares[row])))
    return tuple(sorted(found, key=lambda setup: setup.side != "white"))


def _is_at_home(attribute: str, square: str) -> bool:
    home = {"Q": "d", "qR": "a", "kR": "h", "qB": "c", "kB": "f", "qN": "b", "kN": "g"}.get(attribute[1:])
    return square == f"{home}{1 if attribute[0] == 'w' else 8}"


def model_games(chapter: ChapterGames, plans: Plans, played: Sequence[PlayedRoutes]) -> tuple[ModelGame, ...]:
    """A game for each side's first plans: one that it won from level material, between strong players."""
    _, leads = chapter.move_context
    chosen: dict[int, int] = {}  # the plan of each row
    for side in chess.COLORS:
        ours = [index for index, plan in enumerate(plans) if plan.side == chess.COLOR_NAMES[side]]
        shown = np.zeros(len(chapter))
        for rank, index in enumerate(ours):
            shown[played[index].row] += 1 / (2 + rank)
        # In points of rating.
        merits = chapter.games.ratings + 200 * shown + 2000 * np.nan_to_num(chapter.scores(side)[0])
        merits -= 150 * chapter.reversed + 3 * np.maximum(chapter.games.lengths - LONG_GAME, 0)
        for index in ours[:MODEL_PLANS]:
            routes = played[index][~np.isin(played[index].row, list(chosen))]
            if len(routes):
                is_level = np.abs(leads[routes.indices[:, 0]]) <= 1
                chosen[int(routes.row[(merits[routes.row] + 500 * is_level).argmax()])] = index
    if not chosen:
        chosen[int(chapter.games.ratings.argmax())] = -1
    ordered = sorted(chosen.items(), key=lambda pair: pair[1])
    return tuple(_model_game(chapter, row, index, plans, played) for row, index in ordered)


def _model_game(
    chapter: ChapterGames, row: int, main: int, plans: Plans, played: Sequence[PlayedRoutes]
) -> ModelGame:
    shown, is_reversed = [], bool(chapter.reversed[row])
    for index in sorted(range(len(plans)), key=lambda index: index != main):
        routes = played[index][played[index].row == row]
        if len(routes):
            plies = np.unique(routes.indices[0]) - routes.indices[0, 0] + routes.ply[0] + 1
            plan = plans[index].plan
            shown.append(PlayedPlan(index, plan.mirrored() if is_reversed else plan, tuple(plies.tolist())))
    games = chapter.games
    return ModelGame(
        id=int(games.ids[row]),
        tags=games.tags(row) | {"Result": RESULTS[games.outcomes[row]]},
        fen=games.start(row).fen(),
        moves=tuple(move.uci() for move in games.moves(row)),
        key_ply=int(chapter.first[row]),
        reversed=is_reversed,
        plans=tuple(shown),
    )
