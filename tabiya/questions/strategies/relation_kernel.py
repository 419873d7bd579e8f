"""Relations on a partial board, evaluated once for each value that the next attribute could have."""

import numpy as np

from tabiya.ccas.relations.attack_kernel import first_square
from tabiya.ccas.relations.piece_kernel import piece_values
from tabiya.ccas.relations.side_kernel import side_values
from tabiya.ccas.relations.walk_kernel import (
    LABELS,
    NEGATED,
    RELATION,
    ROLE,
    SIDE,
    SOME_KIND,
    SOME_PIECE,
    SORT,
    SQUARE,
    SQUARES,
    SUBJECT_END,
    WHICH,
)
from tabiya.compiled import highest_bit, kernel, lowest_bit, step
from tabiya.datasets.attributes import ABSENT
from tabiya.datasets.kernels.board_kernel import PIECES, PLY, SIDES, occupied
from tabiya.questions.rules_kernel import clear, squares_of, toggle

# Two more sorts of subject than in `walk_kernel`.
PLACED = 7  # some piece or pawn, which is the one being placed
CODE = 8  # no relation: SQUARES holds the codes of the column WHICH that pass, and LABELS whether "gone" does

RELATIONS = 32  # of a piece; a side has fewer
MEMO_SIZE = RELATIONS * 66  # for each square and side


@step
def _subjects(state: np.ndarray, known: np.ndarray, column: int, sort: int, which: int) -> int:
    """The squares that a subject may mean. Of doubled pawns that are being placed, it is the one in front."""
    if sort == PLACED:
        squares = squares_of(column, known[column])
        if not squares:
            return 0
        return 1 << (first_square(squares) if column >> 4 else highest_bit(squares))
    if sort == SOME_KIND:
        return state[PIECES + which]
    if sort == SOME_PIECE:
        return state[SIDES + which]
    return 1 << which if sort == SQUARE else squares_of(which, known[which])


@step
def _passes(state: np.ndarray, test: np.ndarray, place: int, memo: np.ndarray, board: int) -> bool:
    """``place`` is a square, or 64 plus a side. ``memo`` keeps what was found on this ``board``."""
    kept = memo[RELATIONS * place + test[RELATION]]
    if kept[0] != board:
        kept[0] = board
        if place < 64:
            kept[1], kept[2] = piece_values(state, place, test[RELATION])
        else:
            kept[1], kept[2] = side_values(state, place - 64, test[RELATION]), 0
    return (kept[1] & test[LABELS] | kept[2] & test[SQUARES] != 0) != (test[NEGATED] != 0)


@step
def _part_holds(
    state: np.ndarray,
    known: np.ndarray,
    column: int,
    tests: np.ndarray,
    first: int,
    memo: np.ndarray,
    board: int,
) -> bool:
    """Whether one piece passes the tests from ``first`` to the end of its subject."""
    test = tests[first]
    if test[SORT] == CODE:
        code = known[test[WHICH]]
        return (test[LABELS] if code == ABSENT else test[SQUARES] >> code & 1) != 0
    if test[SORT] == SIDE:
        return _passes(state, test, 64 + test[WHICH], memo, board)
    left = _subjects(state, known, column, test[SORT], test[WHICH])
    if not left:
        return test[SORT] == ROLE and test[NEGATED] != 0
    while left:
        number = first
        while number < test[SUBJECT_END] and _passes(state, tests[number], first_square(left), memo, board):
            number += 1
        if number == test[SUBJECT_END]:
            return True
        left &= left - 1
    return False


@kernel
def evaluate(
    codes: np.ndarray,  # (n, 32)
    plies: np.ndarray,
    earlier: np.ndarray,  # the columns that are known
    column: int,  # the one being placed
    candidates: np.ndarray,  # the codes to try for it
    tests: np.ndarray,  # rows as in `walk_kernel.scan`, with each part's together
    state: np.ndarray,  # scratch
    known: np.ndarray,  # scratch (32,)
    memo: np.ndarray,  # scratch, zeroed (MEMO_SIZE, 3)
    holding: np.ndarray,  # out, zeroed (n, candidates, words): a bit for each part; none on a taken square
) -> None:
    board = 0
    for row in range(len(codes)):
        clear(state)
        state[PLY] = plies[row]
        for other in earlier:
            known[other] = codes[row, other]
            toggle(state, other, known[other])
        for index in range(len(candidates)):
            known[column] = candidates[index]
            if squares_of(column, known[column]) & occupied(state):
                continue
            toggle(state, column, known[column])
            board += 1
            first = part = 0
            while first < len(tests):
                holds = _part_holds(state, known, column, tests, first, memo, board)
                holding[row, index, part >> 6] |= np.int64(holds) << (part & 63)
                first, part = tests[first, SUBJECT_END], part + 1
            toggle(state, column, known[column])


@kernel
def list_cases(parts: np.ndarray, members: np.ndarray, ends: np.ndarray, cases: np.ndarray) -> None:
    """For each row of ``members``, the bits that all its ``parts`` have. ``ends`` says where each row stops.

    With no room in ``cases``, it only counts.
    """
    found = 0
    for feature in range(len(members)):
        for word in range(parts.shape[1]):
            bits = -1
            for part in members[feature]:
                bits &= parts[part, word]
            while bits:
                if len(cases):
                    cases[found] = 64 * word + lowest_bit(bits)
                found += 1
                bits &= bits - 1
        ends[feature] = found
