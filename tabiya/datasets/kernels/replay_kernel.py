"""Compiled replay: from stored moves to attribute codes, or straight to a pattern's matches."""

import numpy as np

from tabiya.compiled import kernel, lowest_bit, step
from tabiya.datasets.attributes import ABSENT, FIRST_SQUARE
from tabiya.datasets.kernels.board_kernel import (
    BISHOP,
    CASTLING,
    CLOCK,
    EN_PASSANT,
    FILE_A,
    KING,
    KNIGHT,
    LIGHT_SQUARES,
    PAWN,
    PIECES,
    QUEEN,
    ROOK,
    TRACKED,
    copy_state,
    follow,
    push,
)

# Multiplying by this gathers one file's bits for ranks 2 to 7 into bits 56 to 61.
GATHER_RANKS = sum(1 << (56 + bit - 8 * (bit + 1)) for bit in range(6))
INNER_FILE_A = FILE_A & 0x00FFFFFFFFFFFF00


@step
def _first_in_order(pieces: int, side: int) -> int:
    """The square of the first piece by file, then by distance from the side's back rank."""
    if not pieces & (pieces - 1):
        return lowest_bit(pieces)
    best, best_order = ABSENT, 64
    while pieces:
        square = lowest_bit(pieces)
        order = 8 * (square & 7) + ((square >> 3) ^ (7 * side))
        if order < best_order:
            best, best_order = square, order
        pieces &= pieces - 1
    return best


@step
def _of_pair(pieces: int, side: int, kings: int) -> int:
    """The square of the queen's (``kings`` = 0) or the king's (1) rook or knight."""
    first = _first_in_order(pieces, side)
    if not pieces & (pieces - 1):
        return first if (first >> 2) & 1 == kings else ABSENT
    return _first_in_order(pieces & ~(1 << first), side) if kings else first


@step
def code_at(state: np.ndarray, column: int, tracked: bool) -> int:
    """The code of one attribute or square."""
    if column >= FIRST_SQUARE:
        return state[column - FIRST_SQUARE]
    side, role = column >> 4, column & 15
    bitboards = PIECES + 6 * side
    if role >= 8:
        return (((state[bitboards + PAWN] >> (role - 8)) & INNER_FILE_A) * GATHER_RANKS >> 56) & 63
    if role < 2:
        return _first_in_order(state[bitboards + (QUEEN if role else KING)], side)
    if role >> 1 == 2:
        colour = LIGHT_SQUARES if (role & 1) != side else ~LIGHT_SQUARES
        return _first_in_order(state[bitboards + BISHOP] & colour, side)
    if tracked:
        return state[TRACKED + 4 * side + (role >> 2) * 2 + (role & 1)]
    return _of_pair(state[bitboards + (ROOK if role < 4 else KNIGHT)], side, role & 1)


@step
def start_game(source: np.ndarray, state: np.ndarray, tracked: bool) -> None:
    """Set up a game. Tracked pieces start with the identities that the diagram gives them."""
    copy_state(source, state)
    if tracked:
        for slot in range(8):
            pieces = state[PIECES + 6 * (slot >> 2) + (KNIGHT if slot & 2 else ROOK)]
            state[TRACKED + slot] = _of_pair(pieces, slot >> 2, slot & 1)


@kernel
def replay(
    starts: np.ndarray,  # (distinct starts, STATE_SIZE)
    start_of: np.ndarray,  # (games,) index into starts
    moves: np.ndarray,  # every game's moves, end to end
    offsets: np.ndarray,  # (games + 1,) into moves
    rows: np.ndarray,  # (n,) the game of each position wanted
    steps: np.ndarray,  # (n,) how many of its moves to play
    tracked: bool,
    state: np.ndarray,  # scratch
    codes: np.ndarray,  # out (n, 96)
    extra: np.ndarray,  # out (n, 3): castling, en passant, clock
) -> None:
    """Write the codes of the positions wanted. Fastest when steps ascend within each game."""
    game, played = -1, 0
    for index in range(len(rows)):
        if rows[index] != game or steps[index] < played:
            game, played = rows[index], 0
            start_game(starts[start_of[game]], state, tracked)
        while played < steps[index]:
            move = np.int64(moves[offsets[game] + played])
            if tracked:
                follow(state, move)
            push(state, move)
            played += 1
        for column in range(FIRST_SQUARE):
            codes[index, column] = code_at(state, column, tracked)
        for square in range(64):
            codes[index, FIRST_SQUARE + square] = state[square]
        extra[index, 0] = state[CASTLING]
        extra[index, 1] = state[EN_PASSANT]
        extra[index, 2] = min(state[CLOCK], 32767)


@kernel
def states_at(
    starts: np.ndarray,
    start_of: np.ndarray,
    moves: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    steps: np.ndarray,
    states: np.ndarray,  # out (n, STATE_SIZE)
) -> None:
    """Like ``replay``, writing whole states."""
    for index in range(len(rows)):
        game, goes_on = (
            rows[index],
            index and rows[index] == rows[index - 1] and steps[index] >= steps[index - 1],
        )
        copy_state(states[index - 1] if goes_on else starts[start_of[game]], states[index])
        for played in range(steps[index - 1] if goes_on else 0, steps[index]):
            push(states[index], np.int64(moves[offsets[game] + played]))


@kernel
def branch(
    moves: np.ndarray,  # of the games
    firsts: np.ndarray,  # (n,) where in `moves` each line starts
    lasts: np.ndarray,  # (n,) the move with which it leaves its game
    flips: np.ndarray,  # (n,) the bits to invert in each of its moves
    offsets: np.ndarray,  # (n + 1,) into `lines`
    lines: np.ndarray,  # out
) -> None:
    """Write lines that follow a game, and then end with a move of their own."""
    for line in range(len(firsts)):
        for played in range(offsets[line + 1] - offsets[line] - 1):
            lines[offsets[line] + played] = moves[firsts[line] + played] ^ flips[line]
        lines[offsets[line + 1] - 1] = lasts[line] ^ flips[line]


@kernel
def scan(
    starts: np.ndarray,
    start_of: np.ndarray,
    moves: np.ndarray,
    offsets: np.ndarray,
    first: np.ndarray,  # (games,) the first step to test
    counts: np.ndarray,  # (games,) how many positions to test
    stride: int,
    columns: np.ndarray,  # (selectors,)
    allowed: np.ndarray,  # (selectors, 65) whether each code passes
    tracked: bool,
    state: np.ndarray,  # scratch
    matches: np.ndarray,  # out (sum of counts,)
) -> None:
    """Test selectors along each game, working out only the attributes that the test reaches."""
    out = 0
    for game in range(len(counts)):
        if counts[game]:
            start_game(starts[start_of[game]], state, tracked)
        played = 0
        for index in range(counts[game]):
            while played < first[game] + index * stride:
                move = np.int64(moves[offsets[game] + played])
                if tracked:
                    follow(state, move)
                push(state, move)
                played += 1
            passed = True
            for selector in range(len(columns)):
                if not allowed[selector, code_at(state, columns[selector], tracked)]:
                    passed = False
                    break
            matches[out] = passed
            out += 1


@kernel
def hash_runs(values: np.ndarray, offsets: np.ndarray, hashes: np.ndarray) -> None:
    """Fold each run of values into its entry of ``hashes``. Splits depend on this: never change it."""
    for run in range(len(hashes)):
        folded = hashes[run]
        for index in range(offsets[run], offsets[run + 1]):
            folded = (folded ^ (np.int64(values[index]) + 1)) * 0x2545F4914F6CDD1D
            folded ^= (folded >> 32) & 0xFFFFFFFF
        hashes[run] = folded
