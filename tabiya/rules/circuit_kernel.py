"""Compiled evaluation of a boolean circuit, 64 positions to a word."""

import numpy as np

from tabiya.compiled import kernel, lowest_bit, step
from tabiya.datasets.kernels.board_kernel import EN_PASSANT, copy_state, occupied, push

BLOCK = 32  # words at a time, so that every node's value stays in the cache
PASSING = 13  # in place of a piece code: the pawn there can be taken en passant


@step
def _conjoin(values: np.ndarray, node: int, literals: np.ndarray) -> None:
    out = values[node]
    for word in range(BLOCK):
        out[word] = -1
    for literal in literals:
        source, flip = values[abs(literal)], np.int64(literal) >> 63
        for word in range(BLOCK):
            out[word] &= source[word] ^ flip


@step
def _add_up(values: np.ndarray, node: int, width: int, inputs: np.ndarray) -> None:
    """``inputs`` are pairs of a literal and the place at which it is added. Row 0 holds the carry."""
    carry = values[0]
    for place in range(width):
        for word in range(BLOCK):
            values[node + place, word] = 0
    for index in range(0, len(inputs), 2):
        source, flip = values[abs(inputs[index])], np.int64(inputs[index]) >> 63
        for word in range(BLOCK):
            carry[word] = source[word] ^ flip
        for place in range(inputs[index + 1], width):
            digit, left = values[node + place], 0
            for word in range(BLOCK):
                digit[word], carry[word] = digit[word] ^ carry[word], digit[word] & carry[word]
                left |= carry[word]
            if not left:
                break


@step
def _mark_pieces(state: np.ndarray, by_piece: np.ndarray, bit: int) -> None:
    """Set a position's bit for each piece on the board, and under the code 0 for each occupied square."""
    squares = occupied(state)
    while squares:
        square = lowest_bit(squares) & 63
        by_piece[16 * square] |= bit
        by_piece[16 * square + (state[square] & 15)] |= bit
        squares &= squares - 1
    if state[EN_PASSANT] >= 0:
        by_piece[16 * (state[EN_PASSANT] & 63 ^ 8) + PASSING] |= bit


@kernel
def run(
    starts: np.ndarray,  # these four are a table's `replay_data`
    start_of: np.ndarray,
    moves: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,  # (n,) the game of each position
    steps: np.ndarray,  # (n,) how many of its moves lead there
    square_leaves: np.ndarray,  # (leaves, 2): a node, and 16 times a square plus the piece code that is on it
    leaves: np.ndarray,  # (other leaves, words)
    leaf_nodes: np.ndarray,  # (other leaves,)
    gates: np.ndarray,  # end to end: a node, then 0 and literals to conjoin, or a sum's width and inputs
    ends: np.ndarray,  # (gates + 1,) into gates
    outputs: np.ndarray,  # literals: a node, negative for its negation
    state: np.ndarray,  # scratch
    by_piece: np.ndarray,  # scratch (16 * 64,)
    values: np.ndarray,  # scratch (nodes, BLOCK), with row 1 all ones
    bits: np.ndarray,  # out (outputs, words)
) -> None:
    """Write each output's bitset. Fastest when steps ascend within each game."""
    game, played = -1, 0
    for first in range(0, bits.shape[1], BLOCK):
        words = min(BLOCK, bits.shape[1] - first)
        for leaf in range(len(leaves)):
            for word in range(words):
                values[leaf_nodes[leaf], word] = leaves[leaf, first + word]
        for word in range(words if len(square_leaves) else 0):
            for index in range(len(by_piece)):
                by_piece[index] = 0
            for index in range(64 * (first + word), min(64 * (first + word + 1), len(rows))):
                if rows[index] != game or steps[index] < played:
                    game, played = rows[index], 0
                    copy_state(starts[start_of[game]], state)
                while played < steps[index]:
                    move = np.int64(moves[offsets[game] + played])
                    push(state, move)  # type: ignore[arg-type]
                    played += 1
                _mark_pieces(state, by_piece, 1 << (index & 63))
            for leaf in range(len(square_leaves)):
                found = by_piece[square_leaves[leaf, 1]]
                values[square_leaves[leaf, 0], word] = found if square_leaves[leaf, 1] & 15 else ~found
        for gate in range(len(ends) - 1):
            node, width = gates[ends[gate]], gates[ends[gate] + 1]
            if width:
                _add_up(values, node, width, gates[ends[gate] + 2 : ends[gate + 1]])
            else:
                _conjoin(values, node, gates[ends[gate] + 2 : ends[gate + 1]])
        for row in range(len(outputs)):
            for word in range(words):
                bits[row, first + word] = values[abs(outputs[row]), word] ^ (outputs[row] >> 63)
