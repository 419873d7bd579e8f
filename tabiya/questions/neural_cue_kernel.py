"""The cues that the network is given at each step: relations and counts on the board known so far."""

import numpy as np

from tabiya.ccas.relations.attack_kernel import KIND, WORTH, first_square, reach
from tabiya.ccas.relations.piece_kernel import AHEAD, BESIDE, FILES, pawns
from tabiya.compiled import kernel, popcount, routine, step
from tabiya.datasets.kernels.board_kernel import (
    BETWEEN,
    BISHOP,
    KING,
    KNIGHT,
    PAWN,
    PIECES,
    QUEEN,
    REACH,
    ROOK,
    SIDES,
    occupied,
)
from tabiya.questions.partial_kernel import clear, piece_of, toggle

SQUARE_CUES = 28
# The leads in points, pawns, knights, bishops and rooks; then each side's hanging men. Each is a one-hot.
COUNT_SIZES = np.array([25, 7, 5, 5, 5, 3, 3])
COUNT_CUES = int(COUNT_SIZES.sum())
COUNT_STARTS = np.cumsum(COUNT_SIZES) - COUNT_SIZES
HOME_FILES = np.array([4, 3, 0, 7, 2, 5, 1, 6])  # by role


@routine
def _attacked(state: np.ndarray, side: int) -> tuple[int, int, int]:
    """The squares that a side attacks at all, twice, and with a pawn."""
    once = twice = by_pawn = 0
    men = state[SIDES + side]
    while men:
        square = first_square(men)
        squares = reach(state[square], square, occupied(state))
        twice |= once & squares
        once |= squares
        if KIND[state[square]] == PAWN:
            by_pawn |= squares
        men &= men - 1
    return once, twice, by_pawn


@step
def _reach_of_all(kind: int, squares: int) -> int:
    found = 0
    while squares:
        found |= REACH[kind, first_square(squares)]
        squares &= squares - 1
    return found


@step
def _checking_lines(state: np.ndarray, side: int) -> int:
    """The squares between a side's king and the enemy pieces that attack it."""
    king, enemies, lines = (
        state[PIECES + 6 * side + KING],
        state[SIDES + 1 - side] & ~pawns(state, 1 - side),
        0,
    )
    while enemies:
        square = first_square(enemies)
        if reach(state[square], square, occupied(state)) & king:
            lines |= BETWEEN[square, first_square(king)]
        enemies &= enemies - 1
    return lines


@step
def _count(counts: np.ndarray, number: int, value: int) -> None:
    counts[COUNT_STARTS[number] + min(max(value, 0), COUNT_SIZES[number] - 1)] = 1


@step
def _count_cues(state: np.ndarray, side: int, counts: np.ndarray) -> None:
    points = 0
    for kind in range(PAWN, KING):
        lead = popcount(state[PIECES + 6 * side + kind]) - popcount(state[PIECES + 6 - 6 * side + kind])
        points += WORTH[kind] * lead
        if kind < QUEEN:
            _count(counts, kind, lead + COUNT_SIZES[kind] // 2)
    _count(counts, 0, points + COUNT_SIZES[0] // 2)


@routine
def _square_cues(state: np.ndarray, column: int, cues: np.ndarray, counts: np.ndarray) -> None:
    """A bitboard for each cue: where it would hold of the piece that is placed next."""
    side, piece = column >> 4, piece_of(column)
    us, them = PIECES + 6 * side, PIECES + 6 - 6 * side
    ours, theirs = state[SIDES + side], state[SIDES + 1 - side]
    our_pawns, their_pawns = state[us + PAWN], state[them + PAWN]
    guarded, guarded_twice, _ = _attacked(state, side)
    attacked, attacked_twice, attacked_by_pawn = _attacked(state, 1 - side)
    king_zone = _reach_of_all(KING, state[them + KING])
    home = 1 << (HOME_FILES[column & 7] + 56 * side)
    _count(counts, 5, popcount(ours & attacked & ~guarded))
    _count(counts, 6, popcount(theirs & guarded & ~attacked))
    for square in range(64):
        squares, file = reach(piece, square, ours | theirs), square & 7
        mobility = popcount(squares & ~ours & ~attacked_by_pawn)
        holding = (
            squares & their_pawns != 0,
            squares & their_pawns & ~attacked != 0,
            squares & theirs & ~their_pawns & ~attacked != 0,
            squares & our_pawns != 0,
            squares & (state[us + KNIGHT] | state[us + BISHOP]) != 0,
            squares & ours & attacked & ~guarded != 0,
            squares & ours & attacked != 0,
            squares & king_zone != 0,
            squares & home != 0,
            mobility <= 1,
            mobility <= 3,
            mobility >= 6,
            mobility >= 9,
            REACH[KIND[piece], square] & (state[them + KING] | state[them + QUEEN] | state[them + ROOK]) != 0,
            our_pawns & FILES[file] == 0,
            their_pawns & FILES[file] == 0,
            (our_pawns | their_pawns) & FILES[file] == 0,
            their_pawns & BESIDE[file] & AHEAD[side, square >> 3] == 0,
        )
        for cue in range(len(holding)):
            cues[cue] |= np.int64(holding[cue]) << square
    cues[18] = our_pawns << 8 if side else our_pawns >> 8  # behind its own pawn
    cues[19] = their_pawns << 8 if side else their_pawns >> 8  # blockading
    cues[20] = our_pawns >> 8 if side else our_pawns << 8  # in its own pawn's way
    cues[21] = attacked_twice
    cues[22] = guarded_twice
    cues[23] = attacked_twice & ~guarded_twice
    cues[24] = _reach_of_all(KNIGHT, state[them + KNIGHT])
    cues[25] = _reach_of_all(KNIGHT, state[us + KNIGHT])
    cues[26] = _reach_of_all(KING, state[us + KING])
    cues[27] = _checking_lines(state, side)


@kernel
def cues_in_order(
    codes: np.ndarray,  # (n, 32)
    order: np.ndarray,
    first: int,  # the first step that is wanted
    state: np.ndarray,  # scratch
    cues: np.ndarray,  # out, zeroed (steps, n, SQUARE_CUES): bitboards; none for a pawn
    counts: np.ndarray,  # out, zeroed (steps, n, COUNT_CUES)
) -> None:
    for row in range(len(codes)):
        clear(state)
        for index in range(first + len(cues)):
            column = order[index]
            if index >= first:
                _count_cues(state, column >> 4, counts[index - first, row])
                if not column & 8:
                    _square_cues(state, column, cues[index - first, row], counts[index - first, row])
            toggle(state, column, np.int64(codes[row, column]))
