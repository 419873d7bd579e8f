"""The paper's features of a board, and of a move."""

from itertools import combinations

import chess

_POINTS = {chess.PAWN: 1, chess.KNIGHT: 3, chess.BISHOP: 3, chess.ROOK: 5, chess.QUEEN: 9}


def _of_side(board: chess.Board, side: chess.Color) -> dict[str, float]:
    own, turned = list(chess.SquareSet(board.occupied_co[side])), board.copy(stack=False)
    turned.turn, turned.ep_square = side, board.ep_square if side == board.turn else None
    moves, files = list(turned.legal_moves), {square % 8 for square in board.pieces(chess.PAWN, side)}
    distances = [chess.square_distance(a, b) for a, b in combinations(own, 2)] or [0]
    return {
        "material points": sum(points * len(board.pieces(kind, side)) for kind, points in _POINTS.items()),
        "pawn islands": sum(file - 1 not in files for file in files),
        "defended pieces": sum(board.is_attacked_by(side, square) for square in own) / len(own),
        "concentration": sum(distances) / len(distances),
        "legal moves": len(moves),
        "attacks": sum(map(turned.is_capture, moves)),
        "king freedom": sum(
            move.from_square == board.king(side) and not turned.is_castling(move) for move in moves
        ),
    }


def board_features(board: chess.Board) -> dict[str, float]:
    """For the side to move, and for its adversary. An attack is a capture that could be made."""
    own, theirs = _of_side(board, board.turn), _of_side(board, not board.turn)
    return {"ply": board.ply()} | {
        key: x for name in own for key, x in ((name, own[name]), (f"adversary {name}", theirs[name]))
    }


def move_features(board: chess.Board, move: chess.Move) -> dict[str, bool]:
    files, climb = (move.from_square % 8, move.to_square % 8), move.to_square // 8 - move.from_square // 8
    return {
        "backward": climb < 0 if board.turn else climb > 0,
        "flank": max(files) <= 2 or min(files) >= 5,
        **{
            chess.piece_name(kind): board.piece_type_at(move.from_square) == kind
            for kind in chess.PIECE_TYPES
        },
        "check": board.gives_check(move),
        "capture": board.is_capture(move),
        "castling": board.is_castling(move),
    }
