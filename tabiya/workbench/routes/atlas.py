"""The atlas of the chosen games: its structures, each one's plans, and its model games."""

import chess

from tabiya.concepts.evidence import Results
from tabiya.datasets.tags import game_title
from tabiya.structures.chapters import Structure, StructurePlan
from tabiya.workbench.routes.games import moves_json, plan_marks
from tabiya.workbench.selections import STANDING, WHITES_PART
from tabiya.workbench.state import ATLAS_GAMES, Page, Reply

FIRST_PLANS = 2  # of each side, which a structure's diagram shows together
LONGEST_WAIT = 3  # moves from a structure's arising to the move at which lists are written for it


def atlas(page: Page) -> Reply:
    book = page.atlas
    return {
        "games": book.games,
        "is_sample": page.workbench.given_atlas is None and book.games == ATLAS_GAMES,
        "structures": [
            {
                "name": structure.name,
                "games": structure.games,
                "share": structure.share,
                "plans": [str(plan) for plan in _first_plans(structure, 1)],
                "svg": page.svg(structure.diagram(_first_plans(structure, 1)), structure.describe()),
            }
            for structure in book
        ],
    }


def chapter(page: Page, number: int) -> Reply:
    """The structure at this place in the atlas, from 0."""
    book = page.atlas
    structure = book[number]
    wins, draws, losses = structure.results
    # Where the player's games are all turned to one colour, a search needs the chapter in that colour.
    player_as = page.selection.games.player_as
    is_turned = bool(player_as and structure.player_side) and structure.player_side != player_as
    return {
        "name": structure.name,
        "pattern": str(structure.pattern.mirrored() if is_turned else structure.pattern),
        "sought": f"{STANDING}{structure.pattern.mirrored() if is_turned else structure.pattern}",
        "either": structure.reversed_games > 0 and not player_as,
        "description": structure.describe(),
        "games": structure.games,
        "reversed_games": structure.reversed_games,
        "player_side": structure.player_side,
        "score": None if book.chosen_by_result else Results(wins, draws, losses).score,
        "score_for": WHITES_PART if structure.reversed_games and not structure.player_side else "White",
        "first_move": structure.first_move,
        "duration": structure.duration,
        "move": structure.first_move + min(structure.duration // 2, LONGEST_WAIT),
        "svg": page.svg(structure.diagram(_first_plans(structure, FIRST_PLANS)), structure.describe()),
        "plans": [
            {
                "plan": str(plan),
                "sought": str(plan.mirrored() if is_turned else plan),
                "side": plan.side,
                "kind": plan.kind,
                "share": plan.share,
                "description": plan.describe(),
                "first_move": plan.first_move,
                "preparation": [move.name for move in plan.preparation],
                "answers": [move.name for move in plan.answers],
                "svg": page.svg(plan.diagram(), plan.describe()),
            }
            for plan in structure.plans
        ],
        "model_games": [
            {
                "row": row,
                "title": game_title(game.tags),
                "plan": str(game.plans[0].plan) if game.plans else "",
            }
            for row, game in enumerate(structure.model_games)
        ],
        "leads_to": [
            {
                "number": edge.target,
                "name": book[edge.target].name,
                "moves": str(edge.moves),
                "share": edge.share,
            }
            for edge in book.transitions
            if edge.source == number
        ][:4],
    }


def model_game(page: Page, number: int, row: int) -> Reply:
    """As ``replay`` gives a game, with arrows for the plan that it was chosen for."""
    game = page.atlas[number].model_games[row]
    board, moves = chess.Board(game.fen), list(map(chess.Move.from_uci, game.moves))
    start = board.ply()
    marks: dict[int, Reply] = {game.key_ply - start: {"squares": [], "arrows": []}}
    for played in game.plans[:1]:
        marks = plan_marks(
            moves, game.key_ply - start, [ply - start for ply in played.plies], played.plan.side
        )
    return moves_json(board, moves) | {"at": game.key_ply - start, "marks": marks, "reversed": game.reversed}


def _first_plans(structure: Structure, count: int) -> list[StructurePlan]:
    return [plan for side in ("white", "black") for plan in structure.plans.of(side)[:count]]
