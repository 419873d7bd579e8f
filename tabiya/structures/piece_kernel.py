"""Compiled loops for the atlas: where the pieces stand, the endings that games reach, typical boards."""

# mypy: disable-error-code="arg-type"

import numpy as np

from tabiya.compiled import kernel, lowest_bit, popcount, step
from tabiya.datasets.kernels.board_kernel import (
    BISHOP,
    KNIGHT,
    LIGHT_SQUARES,
    PAWN,
    PIECES,
    PLY,
    QUEEN,
    ROOK,
    SIDES,
    copy_state,
    push,
)

POSTS = 13 * 64  # a post is 64 times a piece's code, plus its square

# What the two sides have beside any rooks. An ending's number is twice this, plus one if there are rooks.
NO_PIECES, KNIGHTS, LIKE_BISHOPS, OPPOSITE_BISHOPS = range(4)
WHITES_KNIGHT, BLACKS_KNIGHT, WHITES_PAIR, BLACKS_PAIR, QUEENS = range(4, 9)
ENDINGS = 2 * QUEENS + 2
ENDING_PLIES = 6  # positions in a row

POINTS = np.array([0, 1, 3, 3, 5, 9, 0, -1, -3, -3, -5, -9, 0])  # by piece code
PAWN_WEIGHT = 3  # how much more pawns count than pieces, in a position's likeness to others


@kernel
def posts(
    starts: np.ndarray,
    start_of: np.ndarray,
    moves: np.ndarray,
    offsets: np.ndarray,
    first: np.ndarray,  # for each game: the plies to look at, all below 64
    last: np.ndarray,
    is_reversed: np.ndarray,  # for each game: whether to exchange its colours
    columns: np.ndarray,  # (POSTS,): each one's column in `held`, or -1
    state: np.ndarray,  # scratch
    counts: np.ndarray,  # out, added to (POSTS, plies): the games with that piece there; no pawns
    held: np.ndarray,  # out, added to (games, columns): a bit for each ply at which the piece is there
) -> None:
    for game in range(len(start_of)):
        copy_state(starts[start_of[game]], state)
        for index in range(offsets[game], offsets[game + 1] + 1):
            ply = state[PLY]
            if ply > last[game]:
                break
            pieces = state[SIDES] & ~state[PIECES + PAWN] | state[SIDES + 1] & ~state[PIECES + 6 + PAWN]
            while pieces and ply >= first[game]:
                square = lowest_bit(pieces) & 63
                pieces &= pieces - 1
                post = 64 * state[square] + square
                if is_reversed[game]:
                    post = 64 * ((state[square] + 5) % 12 + 1) + (square ^ 56)
                counts[post, ply] += 1
                if columns[post] >= 0:
                    held[game, columns[post]] |= 1 << ply
            if index < offsets[game + 1]:
                push(state, np.int64(moves[index]))


@kernel
def bitboards(
    starts: np.ndarray,
    start_of: np.ndarray,
    moves: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    plies: np.ndarray,
    state: np.ndarray,  # scratch
    found: np.ndarray,  # out (positions, 8): the pawns … the kings, White's pieces and Black's
) -> None:
    for place in range(len(rows)):
        copy_state(starts[start_of[rows[place]]], state)
        index = offsets[rows[place]]
        while state[PLY] < plies[place] and index < offsets[rows[place] + 1]:
            push(state, np.int64(moves[index]))
            index += 1
        for kind in range(6):
            found[place, kind] = state[PIECES + PAWN + kind] | state[PIECES + PAWN + kind + 6]
        found[place, 6], found[place, 7] = state[SIDES], state[SIDES + 1]


@kernel
def typicality(
    squares: np.ndarray,  # (positions, 64)
    counts: np.ndarray,  # scratch (64, 14), all 0: the positions with each code there, and then with no pawn
    found: np.ndarray,  # out (positions, 3), all 0: its likeness to the rest, its centre, and White's lead
) -> None:
    for place in range(len(squares)):
        for square in range(64):
            code = squares[place, square]
            counts[square, code] += 1
            counts[square, 13] += code % 6 != PAWN
    for place in range(len(squares)):
        for square in range(64):
            code = squares[place, square]
            is_pawn = code % 6 == PAWN
            found[place, 0] += PAWN_WEIGHT * counts[square, code if is_pawn else 13]
            found[place, 0] += counts[square, code] if code else 0
            found[place, 2] += POINTS[code]
            if 2 <= square & 7 <= 4:
                found[place, 1] = 3 * found[place, 1] + (1 + code // 6 if is_pawn else 0)


@step
def _ending(state: np.ndarray, white: int, black: int) -> int:
    """Its number, or -1. ``white`` and ``black`` are where each side's bitboards begin in the state."""
    rooks, queens = popcount(state[white + ROOK]), popcount(state[white + QUEEN])
    ours, theirs = popcount(state[white + BISHOP]), popcount(state[black + BISHOP])
    minors = ours + popcount(state[white + KNIGHT])
    if rooks != popcount(state[black + ROOK]) or queens != popcount(state[black + QUEEN]):
        return -1
    if minors != theirs + popcount(state[black + KNIGHT]):
        return -1
    if abs(popcount(state[white + PAWN]) - popcount(state[black + PAWN])) > 1:
        return -1
    if minors == 0:
        kind = QUEENS if queens else NO_PIECES
    elif queens or minors > 2:
        return -1
    elif minors == 2:
        if rooks > 1 or (ours == 2) == (theirs == 2):
            return -1
        kind = WHITES_PAIR if ours == 2 else BLACKS_PAIR
    elif ours != theirs:
        kind = BLACKS_KNIGHT if ours else WHITES_KNIGHT
    elif ours:
        on_light = popcount((state[white + BISHOP] | state[black + BISHOP]) & LIGHT_SQUARES)
        kind = OPPOSITE_BISHOPS if on_light == 1 else LIKE_BISHOPS
    else:
        kind = KNIGHTS
    return 2 * kind + (rooks > 0)


@kernel
def endings(
    starts: np.ndarray,
    start_of: np.ndarray,
    moves: np.ndarray,
    offsets: np.ndarray,
    first: np.ndarray,  # for each game: the first ply to look at
    is_reversed: np.ndarray,
    state: np.ndarray,  # scratch
    plies: np.ndarray,  # in and out (games, ENDINGS): -1, or where that ending first arises and then lasts
) -> None:
    for game in range(len(start_of)):
        copy_state(starts[start_of[game]], state)
        white, black = PIECES + 6 * is_reversed[game], PIECES + 6 - 6 * is_reversed[game]
        current, since = -1, 0
        for index in range(offsets[game], offsets[game + 1]):
            push(state, np.int64(moves[index]))
            ending = _ending(state, white, black) if state[PLY] >= first[game] else -1
            if ending != current:
                current, since = ending, state[PLY]
            elif ending >= 0 and state[PLY] + 1 - since == ENDING_PLIES and plies[game, ending] < 0:
                plies[game, ending] = since
