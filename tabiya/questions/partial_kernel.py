"""A partial board: the compiled state of ``board_kernel``, holding only the attributes known so far."""

import numpy as np

from tabiya.compiled import lowest_bit, step
from tabiya.datasets.attributes import ABSENT
from tabiya.datasets.kernels.board_kernel import PAWN, PIECES, SIDES, STATE_SIZE
from tabiya.questions.rules_kernel import KIND_OF_ROLE, PAWN_SQUARES


@step
def clear(state: np.ndarray) -> None:
    for index in range(STATE_SIZE):
        state[index] = 0


@step
def piece_of(column: int) -> int:
    """The piece code of an attribute."""
    return 6 * (column >> 4) + (PAWN if column & 8 else KIND_OF_ROLE[column & 7])


@step
def squares_of(column: int, code: int) -> int:
    """The squares that an attribute's code fills."""
    if code >= ABSENT:
        return 0
    return PAWN_SQUARES[code] << (column & 7) if column & 8 else 1 << code


@step
def toggle(state: np.ndarray, column: int, code: int) -> None:
    """Put an attribute's men on their empty squares, or take them off again."""
    piece, squares = piece_of(column), squares_of(column, code)
    state[PIECES + piece] ^= squares
    state[SIDES + (column >> 4)] ^= squares
    while squares:
        state[lowest_bit(squares) & 63] ^= piece
        squares &= squares - 1
