"""Compiled hashes: of each game's first positions, and of surnames, however the rest of a name is written."""

import numpy as np

from tabiya.compiled import kernel
from tabiya.datasets.kernels.board_kernel import PIECES, PLY, copy_state, push

_COMMA, _HYPHEN = ord(","), ord("-")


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


@kernel
def hash_surnames(text: np.ndarray, offsets: np.ndarray, hashes: np.ndarray) -> None:
    """For each name in UTF-8, a hash of its last word of two letters or more before any comma.

    Case is ignored. A name with no such word gives that of its first letter, or else 0.
    """
    for name in range(len(hashes)):
        found, found_letters, word, letters = 0, 0, 0, 0
        for index in range(offsets[name], offsets[name + 1] + 1):
            byte = int(text[index]) if index < offsets[name + 1] else _COMMA
            if 97 <= byte | 32 <= 122 or 48 <= byte <= 57 or byte == _HYPHEN or byte >= 128:
                word, letters = (word ^ (byte | 32)) * 0x100000001B3, letters + 1
                continue
            if letters > 1 or letters > found_letters:
                found, found_letters = word, letters
            if byte == _COMMA:
                break
            word, letters = 0, 0
        hashes[name] = found
