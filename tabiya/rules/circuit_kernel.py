"""Compiled evaluation of a boolean circuit, 64 positions to a word."""

import numpy as np

from tabiya.compiled import kernel, step
from tabiya.datasets.attributes import FIRST_SQUARE

BLOCK = 32  # words at a time, so that every node's value stays in the cache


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
def _load_squares(
    codes: np.ndarray, men: np.ndarray, by_man: np.ndarray, values: np.ndarray, word: int
) -> None:
    """One word of the leaves that say what stands on a square, from up to 64 positions."""
    for index in range(len(by_man)):
        by_man[index] = 0
    for bit in range(len(codes)):
        for square in range(64):
            by_man[16 * square + (codes[bit, FIRST_SQUARE + square] & 15)] |= 1 << bit
    for leaf in range(len(men)):
        values[men[leaf, 0], word] = by_man[men[leaf, 1]]


@kernel
def run(
    leaves: np.ndarray,  # (leaves, words)
    leaf_nodes: np.ndarray,  # (leaves,)
    codes: np.ndarray,  # (positions, 96)
    men: np.ndarray,  # (more leaves, 2): a node, and 16 times a square plus the piece code that is on it
    gates: np.ndarray,  # end to end: a node, then 0 and literals to conjoin, or a sum's width and inputs
    ends: np.ndarray,  # (gates + 1,) into gates
    outputs: np.ndarray,  # literals: a node, negative for its negation
    values: np.ndarray,  # scratch (nodes, BLOCK), with row 1 all ones
    by_man: np.ndarray,  # scratch (16 * 64,)
    bits: np.ndarray,  # out (outputs, words)
) -> None:
    """Write each output's bitset."""
    for first in range(0, bits.shape[1], BLOCK):
        words = min(BLOCK, bits.shape[1] - first)
        for leaf in range(len(leaves)):
            for word in range(words):
                values[leaf_nodes[leaf], word] = leaves[leaf, first + word]
        for word in range(words if len(men) else 0):
            _load_squares(codes[64 * (first + word) : 64 * (first + word + 1)], men, by_man, values, word)
        for gate in range(len(ends) - 1):
            node, width = gates[ends[gate]], gates[ends[gate] + 1]
            if width:
                _add_up(values, node, width, gates[ends[gate] + 2 : ends[gate + 1]])
            else:
                _conjoin(values, node, gates[ends[gate] + 2 : ends[gate + 1]])
        for row in range(len(outputs)):
            for word in range(words):
                bits[row, first + word] = values[abs(outputs[row]), word] ^ (outputs[row] >> 63)
