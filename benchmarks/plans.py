"""What the atlas says that its plans achieve, checked on more of their games than it looked at.

python benchmarks/plans.py DATA [JOB ...]
"""

from collections import Counter
from pathlib import Path

import chess
import numpy as np
from harness import masters, run_jobs, show

import tabiya
from tabiya.datasets.table import GameTable
from tabiya.structures.aims import MoveView
from tabiya.structures.chapters import StructurePlan
from tabiya.structures.usual_aims import OPENING_PLIES

CHAPTERS, GAMES = 20, 60  # the games are drawn at random, for each plan


def achieved(plan: StructurePlan, board: chess.Board, moves: list[chess.Move], last: int) -> set[str]:
    """In one game, replayed from just before the plan. ``last`` is the place of the plan's last move."""
    colour, found = plan.side == "white", set[str]()
    flip, is_pawn = 0 if colour else 56, plan.plan.steps[0].piece == chess.PAWN
    for place, move in enumerate(moves[: last + OPENING_PLIES]):
        if place == last or (place == 0 and is_pawn):
            seen = board if colour else board.mirror()
            view = MoveView(
                chess.BaseBoard.copy(seen), move.from_square ^ flip, move.to_square ^ flip, colour
            )
            found |= {aim.words for aim in view.aims(moves[0].from_square ^ flip)}
        board.push(move)
    file = chess.square_file(moves[last].to_square)
    if is_pawn and not board.pieces_mask(chess.PAWN, colour) & chess.BB_FILES[file]:
        found.add(f"opens the {chess.FILE_NAMES[file]}-file")
    return found


def usual_aims(plan: StructurePlan, games: GameTable, rng: np.random.Generator) -> set[str]:
    """Those that hold in more than half of the games drawn."""
    assert plan.moments
    drawn, counts = rng.permutation(np.column_stack(plan.moments.columns()))[:GAMES], Counter[str]()
    for game, ply, until, is_reversed in drawn.tolist():
        row = int(np.searchsorted(games.ids, game))
        step = ply - games.start_plies[row]
        board, moves = (
            tabiya.Positions.at(games, np.array([row]), np.array([step])).board(0),
            games.moves(row)[step:],
        )
        if is_reversed:
            board, moves = (
                board.mirror(),
                [chess.Move(m.from_square ^ 56, m.to_square ^ 56, m.promotion) for m in moves],
            )
        counts.update(achieved(plan, board, moves, until - 1 - ply))
    return {words for words, count in counts.items() if count > len(drawn) / 2}


def is_borne_out(said: str, true: set[str]) -> bool:
    """A phrase such as "eyes c4 and e4" says two things."""
    first, _, second = said.partition(" and ")
    return said in true or {first, f"{first[:-2]}{second}"} <= true


def check_aims(plans: list[StructurePlan], games: GameTable) -> None:
    rng = np.random.default_rng(0)
    truths = [usual_aims(plan, games, rng) for plan in plans]
    for label, order in (("its own", range(len(plans))), ("another plan's", rng.permutation(len(plans)))):
        held = [
            is_borne_out(said, truths[other])
            for plan, other in zip(plans, order, strict=True)
            for said in plan.aims
        ]
        show(f"of {len(held)} aims, true in most of {label} games", float(np.mean(held)))


def aims(data: Path) -> None:
    games = tabiya.read_games(*masters(data))
    chapters = tabiya.atlas(games, structures=CHAPTERS)
    check_aims([plan for chapter in chapters for plan in chapter.plans], games.table())


if __name__ == "__main__":
    run_jobs(__doc__, {"aims": aims})
