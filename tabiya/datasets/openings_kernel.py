"""Compiled replay of each game's first moves, into a hash of each position."""

import numpy as np

from tabiya.compiled import kernel
from tabiya.datasets.kernels.board_kernel import PIECES, PLY, copy_state, push


@kernel
def hash_positions(
    starts: np.ndarray,  # the first four are a table's `replay_data`
    start_of: np.ndarray,
    moves: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,  # (n,) the games wanted
    state: np.ndarray,  # scratch
    hashes: np.ndarray,  # out (n, steps): left as it is past a game's end
) -> None:
    """Hash the pieces and the side to move, at the start of each game and after each of its moves."""
    for index in range(len(rows)):
        game = rows[index]
        copy_state(starts[start_of[game]], state)
        for played in range(min(hashes.shape[1], offsets[game + 1] - offsets[game] + 1)):
            if played:
                push(state, np.int64(moves[offsets[game] + played - 1]))
            folded = 1 + (state[PLY] & 1)
            for piece in range(1, 13):
                folded = (folded * 0x2545F4914F6CDD1D) ^ state[PIECES + piece]
                folded ^= (folded >> 32) & 0xFFFFFFFF
            hashes[index, played] = folded
