"""The measures of a move, against python-chess."""

import re

import chess
import numpy as np
import pytest

import tabiya
from tabiya.centaur.rules.measures import MEASURES, measure_moves
from tabiya.datasets.fen import encode_move
from tabiya.rules.engine import PROLOG_FILES

WORTH = {
    None: 0,
    chess.PAWN: 1,
    chess.KNIGHT: 3,
    chess.BISHOP: 3,
    chess.ROOK: 5,
    chess.QUEEN: 9,
    chess.KING: 100,
}


def after(board, move):
    later = board.copy()
    later.push(move)
    return later


def material(board, side):
    return sum(WORTH[board.piece_type_at(square)] for square in chess.SquareSet(board.occupied_co[side]))


def taken(board, move):
    later, side = after(board, move), board.turn
    return (
        material(board, not side) - material(later, not side) + material(later, side) - material(board, side)
    )


def taking_back(board, side, square):
    takers = sorted(board.attackers(side, square), key=board.piece_type_at)
    if not takers:
        return 0
    later = board.copy(stack=False)
    later.set_piece_at(square, later.remove_piece_at(takers[0]))
    return max(0, WORTH[board.piece_type_at(square)] - taking_back(later, not side, square))


def exchange(board, move):
    return taken(board, move) - taking_back(after(board, move), not board.turn, move.to_square)


def threats(board):
    """Of the side that has just moved, by target, the greatest first. A pawn that takes does not promote."""
    passed, won = after(board, chess.Move.null()), {}
    for move in passed.generate_pseudo_legal_captures():
        if move.to_square != board.king(board.turn) and not after(passed, move).was_into_check():
            plain = chess.Move(move.from_square, move.to_square)
            won[move.to_square] = max(won.get(move.to_square, 0), exchange(passed, plain))
    return sorted([*won.values(), 100 * board.is_check(), 0], reverse=True)


def can_mate(board):
    return any(after(board, move).is_checkmate() for move in board.legal_moves)


def mobility(board, side):
    pieces = chess.SquareSet(board.occupied_co[side] & ~board.pawns & ~board.kings)
    return sum(len(board.attacks(square) - chess.SquareSet(board.occupied_co[side])) for square in pieces)


def round_king(board, side):
    return sum(len(board.attackers(side, square)) for square in board.attacks(board.king(not side)))


def slow_measures(board, move):
    later, side = after(board, move), board.turn
    replies = {reply: exchange(later, reply) for reply in later.legal_moves}
    safe = [after(later, reply) for reply, won in replies.items() if won >= 0]
    risks, best = max([0, *replies.values()]), threats(later)
    is_over = later.is_game_over() or later.is_repetition(3) or later.is_fifty_moves()
    centre = [chess.D4, chess.D5, chess.E4, chess.E5]
    steps = [
        min(chess.square_manhattan_distance(a, b) for b in centre) for a in (move.from_square, move.to_square)
    ]
    return {
        "nets": taken(board, move) - risks,
        "takes": taken(board, move),
        "risks": risks,
        "threatens": best[later.is_check()],
        "forks": best[1],
        "allows_fork": max([0, *(threats(replied)[1] for replied in safe)]),
        "allows_checks": sum(replied.is_check() for replied in safe),
        "mates": later.is_checkmate(),
        "allows_mate": can_mate(later),
        "threatens_mate": not later.is_check() and can_mate(after(later, chess.Move.null())),
        "draws": is_over and not later.is_checkmate(),
        "repeats": later.is_repetition(2),
        "mobility": mobility(later, side),
        "enemy_mobility": mobility(later, not side),
        "king_attack": round_king(later, side),
        "king_danger": round_king(later, not side),
        "advances": (chess.square_rank(move.to_square) - chess.square_rank(move.from_square))
        * (1 if side else -1),
        "centralises": steps[0] - steps[1],
    }


def measured(fen, *moves):
    boards, board = tabiya.Boards.after(fen, moves[:-1]), chess.Board(fen)
    for move in moves[:-1]:
        board.push_san(move)
    last = board.parse_san(moves[-1])
    found = {
        name: int(values[0]) for name, values in measure_moves(boards, np.array([encode_move(last)])).items()
    }
    assert found == slow_measures(board, last)
    return found


def test_every_measure_agrees_with_python_chess_in_random_games():
    rng, boards, moves = np.random.default_rng(0), [], []
    for _ in range(5):
        board = chess.Board()
        while not board.is_game_over() and board.ply() < 150:
            legal = list(board.legal_moves)
            move = legal[rng.integers(len(legal))]
            if board.ply() % 7 == 0:
                boards.append(board.copy(stack=False))
                moves.append(move)
            board.push(move)
    codes = np.array(list(map(encode_move, moves)))
    found = measure_moves(tabiya.Boards.of(tabiya.Positions.from_fens(boards)), codes)
    for row, (board, move) in enumerate(zip(boards, moves, strict=True)):
        assert {name: values[row] for name, values in found.items()} == slow_measures(board, move), (
            board.fen()
        )


@pytest.mark.parametrize(
    ("fen", "moves", "expected"),
    [
        (chess.STARTING_FEN, "f3 e5 g4", {"allows_mate": 1}),
        (chess.STARTING_FEN, "f3 e5 g4 Qh4#", {"mates": 1, "draws": 0}),
        (chess.STARTING_FEN, "e4 e5 Bc4 Nc6 Qh5", {"threatens_mate": 1, "threatens": 1}),
        (chess.STARTING_FEN, "e4 e5 Nf3 Nc6 Nxe5", {"takes": 1, "risks": 3, "nets": -2}),
        (chess.STARTING_FEN, "e4 a6 e5 d5 exd6", {"takes": 1, "nets": 0}),
        (chess.STARTING_FEN, "Nf3 Nf6 Ng1 Ng8", {"repeats": 1, "draws": 0}),
        (chess.STARTING_FEN, "Nf3 Nf6 Ng1 Ng8 Nf3 Nf6 Ng1 Ng8", {"draws": 1}),
        ("7k/8/8/6Q1/8/8/8/K7 w - - 0 1", "Qg6", {"draws": 1}),
        ("r3k3/7p/8/3N4/8/8/8/4K3 w - - 0 1", "Nc7+", {"forks": 5}),
        ("r3k3/7p/8/3N4/8/8/8/4K3 b - - 0 1", "h6", {"allows_fork": 5, "risks": 0}),
        ("7k/P7/8/8/8/8/8/4K3 b - - 0 1", "Kh7", {"risks": 8}),
        (
            "3rk3/8/8/3p4/8/8/3R4/3RK3 b - - 0 1",
            "Ke7",
            {"risks": 1},
        ),  # the second rook counts, behind the first
    ],
)
def test_textbook_cases(fen, moves, expected):
    assert expected.items() <= measured(fen, *moves.split()).items()


def test_prolog_knows_the_same_measures():
    listed = re.search(
        r"^measures\(\[(.*?)\]", (PROLOG_FILES / "vocabulary.pl").read_text("utf-8"), re.M | re.S
    )
    assert re.findall(r"\w+", listed[1]) == list(MEASURES)
