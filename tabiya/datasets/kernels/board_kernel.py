"""The compiled board: making a move, and testing whether it would leave the king in check.

A state is one ``int64`` array: the piece code on each square, then the fields named below. Piece codes
are 1 to 6 for White's pawn … king and 7 to 12 for Black's. A side is 0 for White and 1 for Black.
A move is ``from | to << 6 | promotion << 12``; castling is the king's two-square step.
"""

import chess
import numpy as np

from tabiya.compiled import lowest_bit, step

PAWN, KNIGHT, BISHOP, ROOK, QUEEN, KING = 1, 2, 3, 4, 5, 6
PIECES = 64  # + piece code: its bitboard
SIDES = 77  # + side: all of its pieces
PLY = 79  # half-moves since the start of move 1; odd when Black is to move
CASTLING = 80  # bits for K, Q, k, q
EN_PASSANT = 81  # the square behind a double step that an enemy pawn stands beside, else -1
CLOCK = 82
TRACKED = 83  # + 4 * side + (0 … 3): the squares of qR, kR, qN and kN, followed from the start
STATE_SIZE = 91

FILE_A = 0x0101010101010101
LIGHT_SQUARES = 0x55AA55AA55AA55AA
TRACKED_COLUMNS = np.array([2, 3, 6, 7, 18, 19, 22, 23])  # the attributes that the `TRACKED` slots hold


def as_bitboards(masks: list[int] | list[list[int]]) -> np.ndarray:
    return np.array(masks, np.uint64).view(np.int64)


def _empty_board_reach() -> np.ndarray:
    """Row 0 and row 1: where a white and a black pawn capture. Rows 2 to 6: knight … king."""
    diagonal = [chess.BB_DIAG_ATTACKS[square][0] for square in chess.SQUARES]
    straight = [
        chess.BB_RANK_ATTACKS[square][0] | chess.BB_FILE_ATTACKS[square][0] for square in chess.SQUARES
    ]
    queen = [a | b for a, b in zip(diagonal, straight, strict=True)]
    pawns = [chess.BB_PAWN_ATTACKS[chess.WHITE], chess.BB_PAWN_ATTACKS[chess.BLACK]]
    return as_bitboards([*pawns, chess.BB_KNIGHT_ATTACKS, diagonal, straight, queen, chess.BB_KING_ATTACKS])


REACH = _empty_board_reach()
BETWEEN = as_bitboards([[chess.between(a, b) for b in chess.SQUARES] for a in chess.SQUARES])
RIGHTS_KEPT = np.full(64, 15, np.int64)  # the castling rights that survive a move from or to a square
RIGHTS_KEPT[[chess.H1, chess.A1, chess.E1, chess.H8, chess.A8, chess.E8]] = [14, 13, 12, 11, 7, 3]


@step
def copy_state(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(STATE_SIZE):
        target[index] = source[index]


@step
def occupied(state: np.ndarray) -> int:
    return state[SIDES] | state[SIDES + 1]


@step
def attacked(state: np.ndarray, square: int, side: int, blockers: int, captured: int) -> bool:
    """Whether the opponent of ``side`` attacks ``square``, leaving out the ``captured`` bitboard."""
    enemy = PIECES + 6 * (1 - side)
    steppers = (
        (REACH[side, square] & state[enemy + PAWN])
        | (REACH[KNIGHT, square] & state[enemy + KNIGHT])
        | (REACH[KING, square] & state[enemy + KING])
    )
    if steppers & ~captured:
        return True
    sliders = REACH[BISHOP, square] & (state[enemy + BISHOP] | state[enemy + QUEEN])
    sliders |= REACH[ROOK, square] & (state[enemy + ROOK] | state[enemy + QUEEN])
    sliders &= ~captured
    while sliders:
        if not BETWEEN[square, lowest_bit(sliders) & 63] & blockers:
            return True
        sliders &= sliders - 1
    return False


@step
def keeps_king_safe(state: np.ndarray, origin: int, target: int, victim: int) -> bool:
    """Whether a move is legal, given that the piece can make it. ``victim`` is the square it clears."""
    side = state[PLY] & 1
    king = lowest_bit(state[PIECES + 6 * side + KING]) & 63
    blockers = (occupied(state) & ~(1 << origin) & ~(1 << victim)) | (1 << target)
    return not attacked(state, target if king == origin else king, side, blockers, 1 << victim)


@step
def _remove(state: np.ndarray, square: int) -> None:
    piece = state[square]
    state[square] = 0
    state[PIECES + piece] &= ~(1 << square)
    state[SIDES + (piece > 6)] &= ~(1 << square)


@step
def _put(state: np.ndarray, square: int, piece: int) -> None:
    state[square] = piece
    state[PIECES + piece] |= 1 << square
    state[SIDES + (piece > 6)] |= 1 << square


@step
def castling_rook(origin: int, target: int) -> tuple[int, int]:
    return (origin + 3 if target > origin else origin - 4) & 63, (origin + target) >> 1


@step
def push(state: np.ndarray, move: int) -> None:
    """Make a legal move. Any other 16 bits give a wrong board, but stay inside the array."""
    origin, target, promotion = move & 63, (move >> 6) & 63, min((move >> 12) & 7, QUEEN)
    side = state[PLY] & 1
    piece = state[origin]
    en_passant = state[EN_PASSANT]
    state[EN_PASSANT] = -1
    state[CLOCK] += 1
    if state[target]:
        _remove(state, target)
        state[CLOCK] = 0
    _remove(state, origin)
    _put(state, target, promotion + 6 * side if promotion else piece)
    if piece == PAWN + 6 * side:
        state[CLOCK] = 0
        if target == en_passant:
            _remove(state, target ^ 8)
        elif origin ^ target == 16 and REACH[side, target ^ 8] & state[PIECES + 6 * (1 - side) + PAWN]:
            state[EN_PASSANT] = target ^ 8
    elif piece == KING + 6 * side and abs(target - origin) == 2:
        corner, crossed = castling_rook(origin, target)
        _remove(state, corner)
        _put(state, crossed, ROOK + 6 * side)
    state[CASTLING] &= RIGHTS_KEPT[origin] & RIGHTS_KEPT[target]
    state[PLY] += 1


@step
def follow(state: np.ndarray, move: int) -> None:
    """Update the tracked rooks and knights for a move that is about to be pushed."""
    origin, target = move & 63, (move >> 6) & 63
    if state[origin] == KING + 6 * (state[PLY] & 1) and abs(target - origin) == 2:
        origin, target = castling_rook(origin, target)
    for slot in range(TRACKED, TRACKED + 8):
        if state[slot] == target:
            state[slot] = 64
        elif state[slot] == origin:
            state[slot] = target
