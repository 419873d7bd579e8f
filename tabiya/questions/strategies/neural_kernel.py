"""The neural belief's compiled parts: the features of the board known so far, and its first and last layers.

In plain torch, those two layers take half of each training step on a CPU.
"""

# mypy: disable-error-code="arg-type, assignment, return-value"

import numpy as np

from tabiya.ccas.relations.attack_kernel import KIND, WORTH, first_square, reach
from tabiya.ccas.relations.piece_kernel import AHEAD, BESIDE, FILES, pawns
from tabiya.compiled import kernel, lowest_bit, popcount, routine, step
from tabiya.datasets.attributes import ABSENT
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
from tabiya.questions.rules_kernel import KIND_OF_ROLE, VALUES, clear, piece_of, squares_of, toggle

ATTACK_FEATURES = 12  # of each square: its attackers, defenders and targets
RELATION_FEATURES = 28  # of each square: the relations that a piece would have there
# The leads in points, pawns, knights, bishops and rooks; then each side's hanging pieces. Each is a one-hot.
COUNT_SIZES = np.array([25, 7, 5, 5, 5, 3, 3])
COUNT_FEATURES = int(COUNT_SIZES.sum())
COUNT_STARTS = np.cumsum(COUNT_SIZES) - COUNT_SIZES
HOME_FILES = np.array([4, 3, 0, 7, 2, 5, 1, 6])  # by role
# BEHIND[a, b]: the squares that a piece on b hides from a.
_ON_THE_WAY = (BETWEEN[:, :, None] >> np.arange(64)) & 1
BEHIND = np.bitwise_or.reduce(_ON_THE_WAY << np.arange(64)[:, None], axis=1)


@routine
def _attacked(state: np.ndarray, side: int) -> tuple[int, int, int]:
    """The squares that a side attacks at all, twice, and with a pawn."""
    once = twice = by_pawn = 0
    pieces = state[SIDES + side]
    while pieces:
        square = first_square(pieces)
        squares = reach(state[square], square, occupied(state))
        twice |= once & squares
        once |= squares
        if KIND[state[square]] == PAWN:
            by_pawn |= squares
        pieces &= pieces - 1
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
def _count_features(state: np.ndarray, side: int, counts: np.ndarray) -> None:
    points = 0
    for kind in range(PAWN, KING):
        lead = popcount(state[PIECES + 6 * side + kind]) - popcount(state[PIECES + 6 - 6 * side + kind])
        points += WORTH[kind] * lead
        if kind < QUEEN:
            _count(counts, kind, lead + COUNT_SIZES[kind] // 2)
    _count(counts, 0, points + COUNT_SIZES[0] // 2)


@routine
def _relation_features(state: np.ndarray, column: int, features: np.ndarray, counts: np.ndarray) -> None:
    """A bitboard for each feature: where it would hold of the piece that is placed next."""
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
        for feature in range(len(holding)):
            features[feature] |= np.int64(holding[feature]) << square
    features[18] = our_pawns << 8 if side else our_pawns >> 8  # behind its own pawn
    features[19] = their_pawns << 8 if side else their_pawns >> 8  # blockading
    features[20] = our_pawns >> 8 if side else our_pawns << 8  # in its own pawn's way
    features[21] = attacked_twice
    features[22] = guarded_twice
    features[23] = attacked_twice & ~guarded_twice
    features[24] = _reach_of_all(KNIGHT, state[them + KNIGHT])
    features[25] = _reach_of_all(KNIGHT, state[us + KNIGHT])
    features[26] = _reach_of_all(KING, state[us + KING])
    features[27] = _checking_lines(state, side)


@kernel
def relations_in_order(
    codes: np.ndarray,  # (n, 32)
    order: np.ndarray,
    first: int,  # the first step that is wanted
    state: np.ndarray,  # scratch
    features: np.ndarray,  # out, zeroed (steps, n, RELATION_FEATURES): bitboards; none for a pawn
    counts: np.ndarray,  # out, zeroed (steps, n, COUNT_FEATURES)
) -> None:
    for row in range(len(codes)):
        clear(state)
        for index in range(first + len(features)):
            column = order[index]
            if index >= first:
                _count_features(state, column >> 4, counts[index - first, row])
                if not column & 8:
                    _relation_features(
                        state, column, features[index - first, row], counts[index - first, row]
                    )
            toggle(state, column, np.int64(codes[row, column]))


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
def _attack_features(codes: np.ndarray, order: np.ndarray, index: int, features: np.ndarray) -> None:
    """Bitboards of what the pieces known before step ``index`` make of each square for the next one."""
    side, kind = order[index] >> 4, KIND_OF_ROLE[order[index] & 7]
    taken = 0
    for feature in range(ATTACK_FEATURES):
        features[feature] = 0
    for earlier in range(index):
        taken |= squares_of(order[earlier], np.int64(codes[order[earlier]]))
    for earlier in range(index):
        column = order[earlier]
        enemy, squares = column >> 4 != side, squares_of(column, np.int64(codes[column]))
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
def attacks_in_order(codes: np.ndarray, order: np.ndarray, steps: np.ndarray, features: np.ndarray) -> None:
    """Fill ``features`` (n, len(steps), ATTACK_FEATURES) for these steps of ``order``, which place pieces."""
    for row in range(len(codes)):
        for index in range(len(steps)):
            _attack_features(codes[row], order, steps[index], features[row, index])


@kernel
def accumulate(
    values: np.ndarray,  # (32, VALUES, width)
    start: np.ndarray,  # (32, width)
    targets: np.ndarray,  # (32, n): the code at each step
    scales: np.ndarray,  # (32, n): the dropout of each attribute
    total: np.ndarray,  # (n, width): the ply's embedding; used up
    hidden: np.ndarray,  # out (32, n, width)
) -> None:
    """At each step, the rectified sum of the embeddings of the steps before it."""
    for row in range(len(total)):
        summed = total[row]
        for index in range(32):
            bias, out, embedding = start[index], hidden[index, row], values[index, targets[index, row]]
            scale = scales[index, row]
            for unit in range(len(summed)):
                out[unit] = max(summed[unit] + bias[unit], np.float32(0))
            for unit in range(len(summed)):
                summed[unit] += scale * embedding[unit]


@kernel
def accumulate_backward(
    hidden: np.ndarray,
    gradient: np.ndarray,  # of `hidden`
    targets: np.ndarray,
    scales: np.ndarray,
    values: np.ndarray,  # out, zeroed: the gradients of these three
    start: np.ndarray,
    total: np.ndarray,
) -> None:
    for row in range(len(total)):
        summed = total[row]
        for index in range(31, -1, -1):
            bias, embedding, scale = start[index], values[index, targets[index, row]], scales[index, row]
            active, incoming = hidden[index, row], gradient[index, row]
            for unit in range(len(summed)):
                embedding[unit] += scale * summed[unit]
            for unit in range(len(summed)):
                passed = incoming[unit] * np.float32(active[unit] > 0)
                bias[unit] += passed
                summed[unit] += passed


@kernel
def cross_entropy(
    out: np.ndarray,  # (32, n, VALUES + features): a logit for each value, then a weight for each feature
    features: np.ndarray,  # (32, n, features): bitboards
    allowed: np.ndarray,  # (n, 32, VALUES)
    targets: np.ndarray,
    gradient: np.ndarray,  # out, like `out`
) -> float:
    """The summed loss in nats, over the allowed values, with its gradient."""
    loss = 0.0
    for index in range(32):
        for row in range(out.shape[1]):
            given, odds, free = out[index, row], gradient[index, row], 0
            for code in range(ABSENT):
                free |= np.int64(allowed[row, index, code]) << code
            for code in range(VALUES):
                odds[code] = given[code]
            for feature in range(features.shape[2]):
                squares = features[index, row, feature] & free
                while squares:
                    odds[lowest_bit(squares)] += given[VALUES + feature]
                    squares &= squares - 1
            top, total = np.float32(-1e30), np.float32(0)
            for code in range(VALUES):
                if allowed[row, index, code]:
                    top = max(top, odds[code])
            loss += top - odds[targets[index, row]]
            for code in range(VALUES):
                # Far below the top, the gradient would be a denormal number, and those are slow.
                counts = allowed[row, index, code] and odds[code] > top - 25
                odds[code] = np.exp(odds[code] - top) if counts else np.float32(0)
                total += odds[code]
            loss += np.log(total)
            for code in range(VALUES):
                odds[code] /= total
            odds[targets[index, row]] -= 1
            for feature in range(features.shape[2]):
                squares, summed = features[index, row, feature] & free, np.float32(0)
                while squares:
                    summed += odds[lowest_bit(squares)]
                    squares &= squares - 1
                odds[VALUES + feature] = summed
    return loss
