"""The compiled relations of a side: material, counts of pieces, and the shape of its pawns."""

import numpy as np

from tabiya.ccas.relations.attack_kernel import NOTHING, WORTH
from tabiya.ccas.relations.piece_kernel import FILES, pawns, yes_if
from tabiya.compiled import popcount, routine
from tabiya.datasets.kernels.board_kernel import KING, KNIGHT, PAWN, PIECES, PLY, SIDES

KNIGHTS, BISHOPS, ROOKS, QUEENS, PAWNS, OFFICERS, TO_MOVE, MATERIAL, ISLANDS, MAJORITY = range(10)

WINGS = np.array([np.bitwise_or.reduce(FILES[low:high]) for low, high in ((0, 3), (3, 5), (5, 8))])


@routine
def side_values(state: np.ndarray, side: int, relation: int) -> int:
    """A relation's labels, as bits in their listed order."""
    ours, found = pawns(state, side), 0
    if relation < PAWNS:
        return 1 << min(popcount(state[PIECES + 6 * side + KNIGHT + relation]), 3)
    if relation == PAWNS:
        return 1 << min(popcount(ours), 8)
    if relation == OFFICERS:
        return 1 << min(popcount(state[SIDES + side] & ~ours) >> 1, 3)  # the king rounds each band up
    if relation == TO_MOVE:
        return yes_if(state[PLY] & 1 == side)
    if relation == MATERIAL:
        for kind in range(PAWN, KING):
            more = popcount(state[PIECES + 6 * side + kind]) - popcount(state[PIECES + 6 - 6 * side + kind])
            found += WORTH[kind] * more
        return 1 << ((found > -3) + (found >= 0) + (found > 0) + (found >= 3))
    if relation == ISLANDS:
        for file in range(8):
            found |= (ours & FILES[file] != 0) << file
        return 1 << popcount(found & ~(found << 1))
    for wing in range(3):
        if popcount(ours & WINGS[wing]) > popcount(pawns(state, 1 - side) & WINGS[wing]):
            found |= 2 << wing
    return found if found else NOTHING
