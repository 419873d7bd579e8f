"""The compiled attack planes that the reward network sees beside the observation."""

import numpy as np

from tabiya.ccas.relations.attack_kernel import KIND, first_square, is_loose, reach
from tabiya.compiled import kernel
from tabiya.datasets.kernels.board_kernel import SIDES, occupied

TWICE, LOOSE, PLANES_PER_SIDE = 6, 7, 8  # after the squares that each kind of piece attacks


@kernel
def attack_masks(states: np.ndarray, out: np.ndarray) -> None:
    """Write bitboards into ``out`` (n, sides, PLANES_PER_SIDE), which is zeroed."""
    for index in range(len(states)):
        state = states[index]
        for side in range(2):
            pieces, attacked = state[SIDES + side], 0
            while pieces:
                square = first_square(pieces)
                squares = reach(state[square], square, occupied(state))
                out[index, side, KIND[state[square]] - 1] |= squares
                out[index, side, TWICE] |= attacked & squares
                out[index, side, LOOSE] |= np.int64(is_loose(state, square)) << square
                attacked |= squares
                pieces &= pieces - 1
