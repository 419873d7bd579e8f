"""The plans that a game carries out: those of an atlas's chapter, or else its own breaks and manoeuvres."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import chess

from tabiya.structures.aims import aims
from tabiya.structures.notation import Leg, PlanStep
from tabiya.structures.plans import ChessPlan

ROUTE_PLIES = 8  # the longest wait between two moves of one route
FIRST_MOVE = 6  # before it, pawn moves and routes belong to the opening


@dataclass(frozen=True)
class GamePlan:
    """A plan as one game plays it, in the colours on the board."""

    plan: ChessPlan
    steps: tuple[int, ...]  # the place of each of its moves in the game, from 1
    aims: tuple[str, ...]  # what it achieves on that board, such as "opens the c-file"
    share: float | None = None  # of a chapter's games that have it; None if it is no plan of a chapter

    @classmethod
    def on(
        cls,
        boards: Sequence[chess.Board],
        moves: Sequence[chess.Move],
        plan: ChessPlan,
        steps: Sequence[int],
        share: float | None = None,
    ) -> "GamePlan":
        """With the aims of its last move, given the game's boards and moves."""
        return cls(plan, tuple(steps), tuple(aims(boards[steps[-1] - 1], moves[steps[-1] - 1])), share)

    @property
    def side(self) -> str:
        return self.plan.side


def boards_along(start: chess.Board, moves: Sequence[chess.Move]) -> list[chess.Board]:
    """A board for the start, and for the position after each move."""
    boards = [start]
    for move in moves:
        boards.append(boards[-1].copy(stack=False))
        boards[-1].push(move)
    return boards


def breaks_and_manoeuvres(boards: Sequence[chess.Board], moves: Sequence[chess.Move]) -> list[GamePlan]:
    """Pawn advances that come to attack a pawn, and quiet routes of a piece that achieve something."""
    found = []
    for steps in _routes(boards, moves):
        board, first = boards[steps[0] - 1], moves[steps[0] - 1]
        piece = board.piece_type_at(first.from_square) or chess.PAWN
        if piece == chess.PAWN:
            while steps and not _attacks_pawn(boards[steps[-1]], moves[steps[-1] - 1].to_square):
                steps.pop()
        targets = [moves[step - 1].to_square for step in steps]
        if not steps or boards[steps[-1] - 1].fullmove_number < FIRST_MOVE:
            continue
        if piece != chess.PAWN and (len(steps) < 2 or len({first.from_square, *targets}) <= len(steps)):
            continue
        file, rank = chess.square_file(first.from_square), chess.square_rank(first.from_square)
        route = PlanStep(board.turn, piece, file, rank, tuple(map(Leg, targets)))
        played = GamePlan.on(boards, moves, ChessPlan([route]), steps)
        if played.aims or piece == chess.PAWN:
            found.append(played)
    return found


def _routes(boards: Sequence[chess.Board], moves: Sequence[chess.Move]) -> Iterator[list[int]]:
    """Runs of quiet moves by one piece, each chosen freely and soon after the one before, as they begin."""
    routes, by_square = list[list[int]](), dict[chess.Square, list[int]]()
    for step, (board, move) in enumerate(zip(boards, moves, strict=False), 1):
        route = by_square.pop(move.from_square, None)
        by_square.pop(move.to_square, None)
        if not _is_free_and_quiet(board, move):
            continue
        if route is None or step - route[-1] > ROUTE_PLIES:
            routes.append(route := [])
        route.append(step)
        by_square[move.to_square] = route
    return iter(routes)


def _is_free_and_quiet(board: chess.Board, move: chess.Move) -> bool:
    """Whether a move takes nothing, and is no flight from an attack. Kings and queens have no routes."""
    piece = board.piece_type_at(move.from_square) or chess.PAWN
    if piece >= chess.QUEEN or move.promotion or board.is_capture(move) or board.is_check():
        return False
    return piece == chess.PAWN or not board.is_attacked_by(not board.turn, move.from_square)


def _attacks_pawn(board: chess.Board, square: chess.Square) -> bool:
    return bool(board.attacks_mask(square) & board.pieces_mask(chess.PAWN, board.turn))
