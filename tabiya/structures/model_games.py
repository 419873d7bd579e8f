"""A chapter's model games: a few wins between strong players that together show every plan."""

from collections.abc import Sequence
from dataclasses import replace

import chess
import numpy as np
import pyarrow.compute as pc

from tabiya.datasets.kernels.text_kernel import RESULTS
from tabiya.structures.chapter_games import ChapterGames, PlayedRoutes
from tabiya.structures.chapters import ModelGame, Plans, PlayedPlan

LONG_GAME = 110  # plies

# What counts for a model game, in points of rating.
WIN, LEVEL_MATERIAL, FURTHER_PLAN, OWN_COLOURS, LONG_GAME_PLY = 2_000, 500, 200, 150, -3
CASUAL_EVENT = -400
CASUAL_WORDS = "blitz|bullet|blind|armageddon|simul"


def model_games(
    chapter: ChapterGames, plans: Plans, played: Sequence[PlayedRoutes]
) -> tuple[Plans, tuple[ModelGame, ...]]:
    """The plans, each with the place of its model game, and those games. ``played`` has each plan's games."""
    _, leads = chapter.move_context
    row_of: dict[int, int] = {}  # by plan
    is_casual = pc.match_substring_regex(chapter.games.column("event"), CASUAL_WORDS, ignore_case=True)
    qualities = chapter.games.ratings + CASUAL_EVENT * is_casual.fill_null(False).to_numpy(
        zero_copy_only=False
    )
    for side in chess.COLORS:
        waiting = [index for index, plan in enumerate(plans) if plan.side == chess.COLOR_NAMES[side]]
        merits = qualities + WIN * np.nan_to_num(chapter.scores(side)[0])
        merits += OWN_COLOURS * ~chapter.reversed + LONG_GAME_PLY * np.maximum(
            chapter.games.lengths - LONG_GAME, 0
        )
        while waiting:
            shown = np.bincount(
                np.concatenate([played[index].row for index in waiting]), minlength=len(chapter)
            )
            routes = played[waiting[0]]
            is_level = np.abs(leads[routes.indices[:, 0]]) <= 1
            best = (
                merits[routes.row] + FURTHER_PLAN * shown[routes.row] + LEVEL_MATERIAL * is_level
            ).argmax()
            row_of |= {
                index: int(routes.row[best]) for index in waiting if routes.row[best] in played[index].row
            }
            waiting = [index for index in waiting if index not in row_of]
    rows = list(dict.fromkeys(row_of[index] for index in sorted(row_of))) or [int(qualities.argmax())]
    games = tuple(
        _model_game(
            chapter, row, sorted(row_of, key=lambda index: (row_of[index] != row, index)), plans, played
        )
        for row in rows
    )
    return Plans(
        replace(plan, model_game=rows.index(row_of[index])) for index, plan in enumerate(plans)
    ), games


def _model_game(
    chapter: ChapterGames, row: int, order: Sequence[int], plans: Plans, played: Sequence[PlayedRoutes]
) -> ModelGame:
    """``order`` has the places of all the plans, with those that the game was chosen for first."""
    shown, is_reversed = [], bool(chapter.reversed[row])
    for index in order:
        routes = played[index]
        for place in np.flatnonzero(routes.row == row).tolist():
            indices = routes.indices[place].tolist()
            plies = tuple(int(routes.ply[place]) + later - indices[0] + 1 for later in dict.fromkeys(indices))
            plan = plans[index].plan
            shown.append(PlayedPlan(index, plan.mirrored() if is_reversed else plan, plies))
    games = chapter.games
    return ModelGame(
        id=int(games.ids[row]),
        tags=games.tags(row) | {"Result": RESULTS[games.outcomes[row]]},
        fen=games.start(row).fen(),
        moves=tuple(move.uci() for move in games.moves(row)),
        key_ply=int(chapter.key_plies[row]),
        reversed=is_reversed,
        plans=tuple(shown),
    )
