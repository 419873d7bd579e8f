"""Compiled steps of tactics, for any kernel: exchanges, material left loose, threats and mates in one.

Points are those of ``WORTH``. The caller supplies scratch arrays: ``gains`` of ``MOST_CAPTURES`` numbers,
``moves`` and ``replies`` of ``MOST_MOVES``, and ``later``, which is a state.
"""

import numpy as np

from tabiya.ccas.relations.attack_kernel import KIND, WORTH, attackers, first_square
from tabiya.compiled import routine, step
from tabiya.datasets.kernels.board_kernel import (
    EN_PASSANT,
    KING,
    PAWN,
    PIECES,
    PLY,
    SIDES,
    copy_state,
    keeps_king_safe,
    occupied,
    push,
)
from tabiya.datasets.kernels.play_kernel import in_check, legal_moves

MOST_CAPTURES = 64  # on one square


@routine
def list_moves(state: np.ndarray, moves: np.ndarray) -> int:
    """``legal_moves``, compiled once for all its callers."""
    return legal_moves(state, moves)


@routine
def make_move(state: np.ndarray, move: int, later: np.ndarray) -> None:
    """Write the position after a move into ``later``, which may be ``state`` itself."""
    copy_state(state, later)
    push(later, move)


@step
def pass_turn(state: np.ndarray) -> None:
    """Give the move to the other side."""
    state[PLY] += 1
    state[EN_PASSANT] = -1


@routine
def points_taken(state: np.ndarray, move: int) -> int:
    """The points that a move takes, with what a promotion adds."""
    origin, target, promotion = move & 63, move >> 6 & 63, move >> 12 & 7
    if KIND[state[origin]] == PAWN and target == state[EN_PASSANT]:
        return 1
    return WORTH[state[target]] + (WORTH[promotion] - 1 if promotion else 0)


@routine
def exchange(state: np.ndarray, move: int, gains: np.ndarray) -> int:
    """Static exchange evaluation: the points that a move wins on its square, or loses if negative.

    Each side takes back with its cheapest piece, pinned or not, unless that would lose. The move need not
    be a capture.
    """
    origin, target, promotion = move & 63, move >> 6 & 63, move >> 12 & 7
    side, blockers = state[origin] // 7, occupied(state) & ~(1 << origin)
    if KIND[state[origin]] == PAWN and target == state[EN_PASSANT]:
        blockers &= ~(1 << (target ^ 8))
    exposed, depth = WORTH[promotion if promotion else state[origin]], 0
    gains[0] = points_taken(state, move)
    while True:
        side = 1 - side
        takers = attackers(state, side, target, blockers) & blockers
        if not takers:
            break
        kind = PAWN
        while not takers & state[PIECES + 6 * side + kind]:
            kind += 1
        depth += 1
        gains[depth], exposed = exposed - gains[depth - 1], WORTH[kind]
        blockers &= ~(1 << first_square(takers & state[PIECES + 6 * side + kind]))
    while depth:
        depth -= 1
        gains[depth] = min(gains[depth], -gains[depth + 1])
    return gains[0]


@routine
def won_on(state: np.ndarray, target: int, gains: np.ndarray) -> int:
    """The most that the side to move wins by legally taking the enemy piece on a square; 0 if nothing."""
    takers, won = attackers(state, state[PLY] & 1, target, occupied(state)), 0
    if takers and KIND[state[target]] == KING:
        return WORTH[KING]
    while takers:
        origin = first_square(takers)
        takers &= takers - 1
        if keeps_king_safe(state, origin, target, target):
            won = max(won, exchange(state, origin | target << 6, gains))
    return won


@routine
def two_best_targets(state: np.ndarray, gains: np.ndarray) -> tuple[int, int]:
    """What the side to move wins on its best target, and on its second best. A king in check is the best."""
    targets, best, second = state[SIDES + 1 - (state[PLY] & 1)], 0, 0
    while targets:
        won = won_on(state, first_square(targets), gains)
        best, second = max(best, won), max(second, min(best, won))
        targets &= targets - 1
    return best, second


@routine
def best_exchange(state: np.ndarray, moves: np.ndarray, gains: np.ndarray) -> int:
    """The material that is loose: the most that one legal capture or promotion wins for the side to move."""
    best = 0
    for number in range(list_moves(state, moves)):
        if points_taken(state, moves[number]) > best:
            best = max(best, exchange(state, moves[number], gains))
    return best


@routine
def is_checkmate(state: np.ndarray, replies: np.ndarray) -> bool:
    return in_check(state) and not list_moves(state, replies)


@routine
def mating_move(state: np.ndarray, later: np.ndarray, moves: np.ndarray, replies: np.ndarray) -> int:
    """A move with which the side to move mates at once; 0 if there is none."""
    for number in range(list_moves(state, moves)):
        make_move(state, moves[number], later)
        if is_checkmate(later, replies):
            return moves[number]
    return 0
