"""Compiled replay that notes what each move did, and when its piece moves next."""

# mypy: disable-error-code="arg-type"

import numpy as np

from tabiya.compiled import kernel, lowest_bit
from tabiya.datasets.kernels.board_kernel import (
    EN_PASSANT,
    KING,
    PAWN,
    PIECES,
    PLY,
    attacked,
    copy_state,
    occupied,
    push,
)


@kernel
def trace(
    starts: np.ndarray,
    start_of: np.ndarray,
    moves: np.ndarray,
    offsets: np.ndarray,
    state: np.ndarray,  # scratch
    arrived: np.ndarray,  # scratch (64,): the move that brought each square's piece there, or -1
    pieces: np.ndarray,  # out (moves,): the code of the piece that moves
    victims: np.ndarray,  # out: the code of the piece that it takes, or 0
    checks: np.ndarray,  # out: whether it gives check; left alone if it is empty
    waits: np.ndarray,  # out: the half-moves until that piece's next move, or 0
) -> None:
    """Replay every game. A rook that castles has no next move, so castling ends its route."""
    for game in range(len(start_of)):
        copy_state(starts[start_of[game]], state)
        for square in range(64):
            arrived[square] = -1
        for index in range(offsets[game], offsets[game + 1]):
            move = np.int64(moves[index])
            origin, target, side = move & 63, (move >> 6) & 63, state[PLY] & 1
            piece, victim = state[origin], state[target]
            if piece == PAWN + 6 * side and target == state[EN_PASSANT]:
                victim = PAWN + 6 * (1 - side)
            elif piece == KING + 6 * side and abs(target - origin) == 2:
                arrived[(origin + target) >> 1] = -1
            pieces[index], victims[index], waits[index] = piece, victim, 0
            if arrived[origin] >= 0:
                waits[arrived[origin]] = index - arrived[origin]
            arrived[target] = index
            push(state, move)
            if len(checks):
                king = lowest_bit(state[PIECES + 6 * (1 - side) + KING]) & 63
                checks[index] = attacked(state, king, 1 - side, occupied(state), 0)
