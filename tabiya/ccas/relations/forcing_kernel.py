"""The compiled measures of a move that play out checks and captures, by the search for combinations."""

import numpy as np

from tabiya.ccas.combinations.search_kernel import (
    AHEAD,
    ALPHA,
    BETA,
    DELAYS,
    MOST_DELAYS,
    MOVES,
    STAGE,
    search,
)
from tabiya.ccas.relations.tactics_kernel import list_moves, make_move, points_taken
from tabiya.compiled import kernel, routine
from tabiya.datasets.kernels.board_kernel import copy_state
from tabiya.datasets.kernels.play_kernel import in_check

MOST_POINTS = 10  # a mate, or any greater gain, counts as this


@routine
def _won_by_force(stack: np.ndarray) -> int:
    """The points that the side to move in row 0 can win by checks and captures; below 0 only in check."""
    root = stack[0]
    if not in_check(root) and not list_moves(root, root[MOVES:]):
        return 0
    root[ALPHA], root[BETA], root[AHEAD] = -MOST_POINTS, MOST_POINTS, 0
    root[STAGE], root[DELAYS] = 1, MOST_DELAYS
    return min(root[ALPHA], MOST_POINTS) if search(stack) else 0


@kernel
def play_out(
    states: np.ndarray,  # (n, STATE_SIZE)
    tried: np.ndarray,  # (n,) a legal move in each
    stack: np.ndarray,  # scratch (DEEPEST + 1, NODE)
    out: np.ndarray,  # (n, 2): what the side could win by force, and what this move comes to
) -> None:
    """Play out each position, and the position after its move."""
    for index in range(len(states)):
        copy_state(states[index], stack[0])
        out[index, 0] = _won_by_force(stack)
        make_move(states[index], tried[index], stack[0])
        out[index, 1] = points_taken(states[index], tried[index]) - _won_by_force(stack)
