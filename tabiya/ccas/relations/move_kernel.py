"""The compiled relations of a move. ``ring`` holds the last few states, each at its step modulo 8."""

import numpy as np

from tabiya.ccas.relations.attack_kernel import (
    KIND,
    NOTHING,
    WORTH,
    attackers,
    destinations,
    first_square,
    is_loose,
    kinds_on,
    reach,
)
from tabiya.ccas.relations.piece_kernel import king_of, pawns, yes_if
from tabiya.compiled import routine, step
from tabiya.datasets.kernels.board_kernel import (
    BETWEEN,
    EN_PASSANT,
    KING,
    PAWN,
    PLY,
    REACH,
    SIDES,
    keeps_king_safe,
    occupied,
)

MOVER, FROM, TAKES, TRADE, RECAPTURES, TAKES_MOVER, SAME_PIECE, CROSSES = range(32, 40)
CHECKS, ESCAPES_CHECK, CASTLES, PROMOTES, UNCOVERS, LEAVES_LOOSE, REPLIES = range(40, 47)

RING = 8
ENOUGH_REPLIES = 3  # castling need not be counted: where it is legal, so are three other moves


@step
def target_of(move: int) -> int:
    return move >> 6 & 63


@routine
def _victim_square(before: np.ndarray, move: int) -> int:
    """Where the piece stands that a move takes; an empty square if it takes none."""
    is_en_passant = KIND[before[move & 63]] == PAWN and target_of(move) == before[EN_PASSANT]
    return target_of(move) ^ 8 if is_en_passant else target_of(move)


@routine
def _is_check(state: np.ndarray) -> bool:
    side = state[PLY] & 1
    return attackers(state, 1 - side, king_of(state, side), occupied(state)) != 0


@routine
def _replies(state: np.ndarray) -> int:
    side, behind, count = state[PLY] & 1, state[EN_PASSANT], 0
    movers = state[SIDES + side]
    while movers and count < ENOUGH_REPLIES:
        origin = first_square(movers)
        targets, is_pawn = destinations(state, origin), KIND[state[origin]] == PAWN
        if is_pawn and behind >= 0:
            targets |= REACH[side, origin] & 1 << behind
        while targets:
            target = first_square(targets)
            if keeps_king_safe(state, origin, target, target ^ 8 if is_pawn and target == behind else target):
                count += 4 if is_pawn and (target >> 3) ^ (7 * side) == 7 else 1
            targets &= targets - 1
        movers &= movers - 1
    return min(count, ENOUGH_REPLIES)


@routine
def _uncovered(before: np.ndarray, after: np.ndarray) -> int:
    """The enemy pieces that a piece which stayed where it was has come to attack."""
    side, found = before[PLY] & 1, 0
    stayed = before[SIDES + side] & after[SIDES + side] & ~pawns(after, side)
    while stayed:
        square = first_square(stayed)
        found |= reach(after[square], square, occupied(after)) & ~reach(
            after[square], square, occupied(before)
        )
        stayed &= stayed - 1
    return found & after[SIDES + 1 - side]


@routine
def _left_loose(before: np.ndarray, after: np.ndarray) -> int:
    """The mover's pieces that are loose, and were not loose on those squares before."""
    side, found = before[PLY] & 1, 0
    pieces = after[SIDES + side]
    while pieces:
        square = first_square(pieces)
        if is_loose(after, square) and not (before[SIDES + side] >> square & 1 and is_loose(before, square)):
            found |= 1 << square
        pieces &= pieces - 1
    return found


@routine
def _trade(before: np.ndarray, after: np.ndarray, move: int) -> int:
    victim, mover = before[_victim_square(before, move)], before[move & 63]
    if not victim:
        return NOTHING
    if not attackers(after, after[PLY] & 1, target_of(move), occupied(after)):
        return 16
    return 2 << ((WORTH[victim] >= WORTH[mover]) + (WORTH[victim] > WORTH[mover]))


@routine
def move_values(ring: np.ndarray, moves: np.ndarray, index: int, relation: int) -> tuple[int, int]:
    """A relation's labels and squares, for the move at ``index`` among its game's ``moves``."""
    before, after, move = ring[index % RING], ring[(index + 1) % RING], np.int64(moves[index])
    origin, target = move & 63, target_of(move)
    theirs = np.int64(moves[index - 1]) if index >= 1 else 0  # the opponent's last move
    ours = np.int64(moves[index - 2]) if index >= 2 else 0
    if relation == MOVER:
        return 1 << before[origin], 0
    if relation == FROM:
        return 0, 1 << origin
    if relation == TAKES:
        return 1 << before[_victim_square(before, move)], 0
    if relation == TRADE:
        return _trade(before, after, move), 0
    if relation == TAKES_MOVER or relation == RECAPTURES:
        holds = theirs != 0 and _victim_square(before, move) == target_of(theirs)
        if holds and relation == RECAPTURES:
            earlier = ring[(index - 1) % RING]
            holds = earlier[_victim_square(earlier, theirs)] != 0
        return yes_if(holds), 0
    if relation == SAME_PIECE:
        return yes_if(ours != 0 and target_of(ours) == origin), 0
    if relation == CROSSES:
        path = BETWEEN[origin, target]
        left = 2 * (path >> (ours & 63) & (ours != 0)) + 4 * (path >> (theirs & 63) & (theirs != 0))
        return left if left else NOTHING, 0
    if relation == CHECKS or relation == ESCAPES_CHECK:
        return yes_if(_is_check(after if relation == CHECKS else before)), 0
    if relation == CASTLES:
        if KIND[before[origin]] != KING or abs(target - origin) != 2:
            return NOTHING, 0
        return 2 if target > origin else 4, 0
    if relation == PROMOTES:
        return yes_if(move >> 12 != 0), 0
    if relation == UNCOVERS:
        return kinds_on(after, _uncovered(before, after)), 0
    if relation == LEAVES_LOOSE:
        return kinds_on(after, _left_loose(before, after)), 0
    return 1 << _replies(after), 0
