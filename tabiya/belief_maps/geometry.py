"""Where the squares really lie, and how the pieces move between them on an empty board."""

from collections.abc import Iterable
from functools import cache

import chess

PIECES = ("pawn", "knight", "bishop", "rook", "queen", "king")


def are_squares(names: Iterable[str]) -> bool:
    return set(names) <= set(chess.SQUARE_NAMES)


def file_and_rank(square: str) -> tuple[int, int]:
    """From (0, 0) for a1 to (7, 7) for h8."""
    number = chess.parse_square(square)
    return chess.square_file(number), chess.square_rank(number)


@cache
def could_move(colour: str, piece: str, origin: str, target: str) -> bool:
    """Feldman's geometric test: whether that piece could make that move on some board."""
    (file, rank), (target_file, target_rank) = file_and_rank(origin), file_and_rank(target)
    if colour != "white":
        rank, target_rank = 7 - rank, 7 - target_rank
    across, forward = abs(target_file - file), target_rank - rank
    straight, diagonal = (across == 0) != (forward == 0), across == abs(forward) > 0
    double_step = rank == 1 and forward == 2 and across == 0
    castling = (file, rank) == (4, 0) and forward == 0 and across == 2
    return {
        "pawn": (rank > 0 and forward == 1 and across <= 1) or double_step,
        "knight": across * abs(forward) == 2,
        "bishop": diagonal,
        "rook": straight,
        "queen": straight or diagonal,
        "king": max(across, abs(forward)) == 1 or castling,
    }[piece]


def pieces_that_could_move(origin: str, target: str) -> list[str]:
    """Of either colour; none if the two ends are not squares."""
    if not are_squares([origin, target]):
        return []
    return [
        piece
        for piece in PIECES
        if any(could_move(colour, piece, origin, target) for colour in ("white", "black"))
    ]
