"""Compiled counting for one move: exchanges, threats, mates in one, and room. See ``measures.py``."""

import numpy as np

from tabiya.ccas.relations.attack_kernel import KIND, WORTH, attackers, destinations, first_square
from tabiya.compiled import kernel, popcount, routine
from tabiya.datasets.kernels.board_kernel import (
    EN_PASSANT,
    KING,
    PAWN,
    PIECES,
    PLY,
    REACH,
    SIDES,
    copy_state,
    keeps_king_safe,
    occupied,
    push,
)
from tabiya.datasets.kernels.play_kernel import in_check, legal_moves

TAKES, RISKS, THREATENS, FORKS, ALLOWS_FORK, ALLOWS_CHECKS = range(6)
ALLOWS_MATE, THREATENS_MATE, MOBILITY, ENEMY_MOBILITY, KING_ATTACK, KING_DANGER, COLUMNS = range(6, 13)
MOST_CAPTURES = 64  # on one square


@routine
def _taken(state: np.ndarray, move: int) -> int:
    """The points that a move takes, with what a promotion adds."""
    origin, target, promotion = move & 63, move >> 6 & 63, move >> 12 & 7
    if KIND[state[origin]] == PAWN and target == state[EN_PASSANT]:
        return 1
    return WORTH[state[target]] + (WORTH[promotion] - 1 if promotion else 0)


@routine
def _exchange(state: np.ndarray, move: int, gains: np.ndarray) -> int:
    """Static exchange evaluation: each side takes back with its cheapest piece, unless it would lose."""
    origin, target, promotion = move & 63, move >> 6 & 63, move >> 12 & 7
    side, blockers = state[origin] // 7, occupied(state) & ~(1 << origin)
    if KIND[state[origin]] == PAWN and target == state[EN_PASSANT]:
        blockers &= ~(1 << (target ^ 8))
    exposed, depth = WORTH[promotion if promotion else state[origin]], 0
    gains[0] = _taken(state, move)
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
def _pass_turn(state: np.ndarray) -> None:
    state[PLY] += 1
    state[EN_PASSANT] = -1


@routine
def _threats(state: np.ndarray, gains: np.ndarray) -> tuple[int, int]:
    """What the side to move wins on its best target, and on its second best. A king in check is the best."""
    side, best, second = state[PLY] & 1, 0, 0
    targets = state[SIDES + 1 - side]
    while targets:
        target = first_square(targets)
        targets &= targets - 1
        takers, won = attackers(state, side, target, occupied(state)), 0
        if takers and KIND[state[target]] == KING:
            takers, won = 0, WORTH[KING]
        while takers:
            origin = first_square(takers)
            takers &= takers - 1
            if keeps_king_safe(state, origin, target, target):
                won = max(won, _exchange(state, origin | target << 6, gains))
        best, second = max(best, won), max(second, min(best, won))
    return best, second


@routine
def _mates_after(state: np.ndarray, move: int, later: np.ndarray, moves: np.ndarray) -> bool:
    """It leaves the position after the move in ``later``."""
    copy_state(state, later)
    push(later, move)
    return in_check(later) and not legal_moves(later, moves)


@routine
def _mobility(state: np.ndarray, side: int) -> int:
    pieces = state[SIDES + side] & ~state[PIECES + 6 * side + PAWN] & ~state[PIECES + 6 * side + KING]
    count = 0
    while pieces:
        count += popcount(destinations(state, first_square(pieces)))
        pieces &= pieces - 1
    return count


@routine
def _attacks_round_king(state: np.ndarray, side: int) -> int:
    """How many attacks ``side`` has on the squares next to the enemy king."""
    squares, count = REACH[KING, first_square(state[PIECES + 6 * (1 - side) + KING])], 0
    while squares:
        count += popcount(attackers(state, side, first_square(squares), occupied(state)))
        squares &= squares - 1
    return count


@kernel
def measure(
    states: np.ndarray,  # (n, STATE_SIZE) before the move
    played: np.ndarray,  # (n,) legal moves
    boards: np.ndarray,  # scratch (2, STATE_SIZE)
    moves: np.ndarray,  # scratch (2, MOST_MOVES)
    gains: np.ndarray,  # scratch (MOST_CAPTURES,)
    out: np.ndarray,  # (n, COLUMNS), zeroed
) -> None:
    after, later = boards[0], boards[1]
    for index in range(len(states)):
        row, side = out[index], states[index, PLY] & 1
        row[TAKES] = _taken(states[index], played[index])
        copy_state(states[index], after)
        push(after, played[index])
        row[MOBILITY], row[ENEMY_MOBILITY] = _mobility(after, side), _mobility(after, 1 - side)
        row[KING_ATTACK] = _attacks_round_king(after, side)
        row[KING_DANGER] = _attacks_round_king(after, 1 - side)
        for number in range(legal_moves(after, moves[0])):
            won = _exchange(after, moves[0, number], gains)
            row[RISKS] = max(row[RISKS], won)
            row[ALLOWS_MATE] |= _mates_after(after, moves[0, number], later, moves[1])
            if won >= 0:
                row[ALLOWS_CHECKS] += in_check(later)
                _pass_turn(later)
                row[ALLOWS_FORK] = max(row[ALLOWS_FORK], _threats(later, gains)[1])
        is_check = in_check(after)
        _pass_turn(after)
        best, second = _threats(after, gains)
        row[THREATENS], row[FORKS] = second if is_check else best, second
        if not is_check:
            for number in range(legal_moves(after, moves[0])):
                row[THREATENS_MATE] |= _mates_after(after, moves[0, number], later, moves[1])
