"""A position as the manager's tokens: no move, no rule and no history."""

import numpy as np

from tabiya.datasets.boards import Boards, movers_castling, movers_view

CLS, COLOUR, CASTLING, CHECK, VOCABULARY = 13, 14, 16, 18, 20  # tokens below 13 are piece codes
LENGTH = 71
SQUARES = slice(1, 65)


def tokens_of(boards: Boards) -> np.ndarray:
    """(n, 71): CLS, the 64 squares from the mover's side, colour, four castling rights, and check."""
    white = boards.white_to_move
    columns = [
        np.full(len(boards), CLS),
        movers_view(boards.squares, white),
        COLOUR + white,
        CASTLING + movers_castling(boards.castling, white),
        CHECK + boards.legal_moves().in_check,
    ]
    return np.column_stack(columns).astype(np.uint8)


def mirrored(tokens: np.ndarray) -> np.ndarray:
    """Left and right swapped, in the positions where nobody may castle."""
    order = np.arange(LENGTH)
    order[SQUARES] = SQUARES.start + (np.arange(64) ^ 7)
    may_castle = (tokens == CASTLING + 1).any(1, keepdims=True)
    return np.where(may_castle, tokens, tokens[:, order])
