"""What the rules of the board say about one attribute, given some of the others.

``known`` holds the 32 codes, with ``UNKNOWN`` for those not yet known. The questioners and the
training of their beliefs share these kernels, so a model learns exactly what it is later asked.
"""

import numpy as np

from tabiya.compiled import kernel, lowest_bit, popcount, step
from tabiya.datasets.attributes import ABSENT
from tabiya.datasets.kernels.board_kernel import BETWEEN, BISHOP, KING, KNIGHT, QUEEN, REACH, ROOK
from tabiya.datasets.kernels.replay_kernel import LIGHT_SQUARES

UNKNOWN = 255
VALUES = 65  # codes of a piece; a pawn file has one fewer
FEATURES = 12  # of each square, for the neural belief: its attackers, defenders and targets

KIND_OF_ROLE = np.array([KING, QUEEN, ROOK, ROOK, BISHOP, BISHOP, KNIGHT, KNIGHT], np.int64)
# The squares on the a-file that each pawn code fills.
PAWN_SQUARES = np.array(
    [sum(1 << 8 * (bit + 1) for bit in range(6) if code >> bit & 1) for code in range(64)]
)
# BEHIND[a, b]: the squares that a piece on b hides from a.
_ON_THE_WAY = (BETWEEN[:, :, None] >> np.arange(64)) & 1
BEHIND = np.bitwise_or.reduce(_ON_THE_WAY << np.arange(64)[:, None], axis=1)


@step
def _squares_of(column: int, code: int) -> int:
    if code == UNKNOWN or code == ABSENT:
        return 0
    return PAWN_SQUARES[code & 63] << (column & 7) if column & 8 else 1 << code


@step
def _order(square: int, side: int) -> int:
    return 8 * (square & 7) + ((square >> 3) ^ (7 * side))


@step
def _pair_fits(queens: int, kings: int, side: int) -> bool:
    """Whether a diagram would name two rooks or knights this way round."""
    if queens == UNKNOWN or kings == UNKNOWN:
        return True
    if queens == ABSENT:
        return kings == ABSENT or kings & 7 >= 4
    return queens & 7 < 4 if kings == ABSENT else _order(queens, side) < _order(kings, side)


@step
def _allow(known: np.ndarray, column: int, taken: int, tracked: bool, allowed: np.ndarray) -> None:
    side, role = column >> 4, column & 15
    if role >= 8:
        room = 8
        for other in range(16 * side + 8, 16 * side + 16):
            if other != column and known[other] != UNKNOWN:
                room -= popcount(np.int64(known[other]))
        for code in range(64):
            allowed[code] = popcount(code) <= room and not _squares_of(column, code) & taken
        allowed[ABSENT] = False
        return
    if role == 0 and known[column ^ 16] < ABSENT:
        taken |= REACH[KING, known[column ^ 16]]
    if role >> 1 == 2:
        taken |= ~LIGHT_SQUARES if (role & 1) != side else LIGHT_SQUARES
    paired, partner = role >> 1 & 1 and not tracked, np.int64(known[column ^ 1])
    for code in range(VALUES):
        fits = role != 0 if code == ABSENT else not (taken >> code) & 1
        if paired and fits:
            fits = _pair_fits(partner, code, side) if role & 1 else _pair_fits(code, partner, side)
        allowed[code] = fits


@kernel
def allow_next(known: np.ndarray, tracked: bool, allowed: np.ndarray) -> None:
    """Fill ``allowed`` (32, VALUES) with the codes that each attribute can have, given the others."""
    taken = 0
    for column in range(32):
        taken |= _squares_of(column, np.int64(known[column]))
    for column in range(32):
        others = taken & ~_squares_of(column, np.int64(known[column]))
        _allow(known, column, others, tracked, allowed[column])


@kernel
def allow_in_order(
    codes: np.ndarray, order: np.ndarray, tracked: bool, known: np.ndarray, allowed: np.ndarray
) -> None:
    """Fill ``allowed`` (n, 32, VALUES): for each step of ``order``, given the steps before it."""
    for row in range(len(codes)):
        for column in range(32):
            known[column] = UNKNOWN
        taken = 0
        for index in range(32):
            column = order[index]
            _allow(known, column, taken, tracked, allowed[row, index])
            known[column] = codes[row, column]
            taken |= _squares_of(column, np.int64(codes[row, column]))


@step
def _attacks(kind: int, square: int, taken: int) -> int:
    reach = REACH[kind, square]
    if kind == KNIGHT or kind == KING:
        return reach
    blockers = reach & taken
    while blockers:
        reach &= ~BEHIND[square, lowest_bit(blockers) & 63]
        blockers &= (blockers - 1) & reach
    return reach


@step
def _square_features(codes: np.ndarray, order: np.ndarray, index: int, features: np.ndarray) -> None:
    """Bitboards of what the pieces known before step ``index`` make of each square for the next one."""
    side, kind = order[index] >> 4, KIND_OF_ROLE[order[index] & 7]
    taken = 0
    for feature in range(FEATURES):
        features[feature] = 0
    for earlier in range(index):
        taken |= _squares_of(order[earlier], np.int64(codes[order[earlier]]))
    for earlier in range(index):
        column = order[earlier]
        enemy, squares = column >> 4 != side, _squares_of(column, np.int64(codes[column]))
        while squares:
            square = lowest_bit(squares) & 63
            squares &= squares - 1
            if column & 8:
                features[0 if enemy else 4] |= REACH[column >> 4, square]
                continue
            other = KIND_OF_ROLE[column & 7]
            group = 1 if other <= BISHOP else 2 if other == ROOK else 3
            features[group if enemy else 5] |= _attacks(other, square, taken)
            if enemy:  # the squares from which the next piece would attack this one
                features[6 if other == KING else 7 if other >= ROOK else 8] |= _attacks(kind, square, taken)
            elif other == kind or other == ROOK:
                features[9] |= _attacks(kind, square, taken)
    features[10] = (features[0] | features[1] | features[2] | features[3]) & ~(features[4] | features[5])
    features[11] = features[6] & ~(features[0] | features[1] | features[2] | features[3])


@kernel
def features_in_order(codes: np.ndarray, order: np.ndarray, steps: np.ndarray, features: np.ndarray) -> None:
    """Fill ``features`` (n, len(steps), FEATURES) for these steps of ``order``, which place pieces."""
    for row in range(len(codes)):
        for index in range(len(steps)):
            _square_features(codes[row], order, steps[index], features[row, index])
