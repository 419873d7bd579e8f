"""The compiled relations of a piece or a square. Each gives its labels, as bits in their listed order."""

import chess
import numpy as np

from tabiya.ccas.relations.attack_kernel import (
    KIND,
    NOTHING,
    attackers,
    destinations,
    first_square,
    is_loose,
    kinds_on,
    reach,
    shielded,
    threatened,
    xrayed,
)
from tabiya.compiled import popcount, routine, step
from tabiya.datasets.kernels.board_kernel import (
    BETWEEN,
    EN_PASSANT,
    KING,
    LIGHT_SQUARES,
    PAWN,
    PIECES,
    QUEEN,
    REACH,
    SIDES,
    as_bitboards,
    occupied,
)

PIECE, ON, EDGE, SHADE, FILE, HOLE, NEXT_TO, ATTACKED_BY, GUARDED_BY = range(9)  # an empty square has these
PINNED, HANGING, LOOSE, OUTPOST, PASSED, ISOLATED, DOUBLED, BACKWARD = range(9, 17)  # and these, as "no"
ATTACKS, GUARDS, THREATENS, XRAYS, SHIELDS, MOBILITY, RANK, BLOCKED_BY = range(17, 25)
KING_DISTANCE, OWN_KING_DISTANCE, PAWNS_ON_SHADE = range(25, 28)
FREE, FLIGHTS, COVERED_BY, SHELTER = range(28, 32)  # only a king has these

NO, YES = 1, 2


FILES = as_bitboards(chess.BB_FILES)
BESIDE = as_bitboards(
    [sum(chess.BB_FILES[near] for near in (file - 1, file + 1) if 0 <= near < 8) for file in range(8)]
)
# By side and rank: the ranks in front of it, as that side looks.
AHEAD = as_bitboards(
    [
        [sum(chess.BB_RANKS[rank + 1 :]) for rank in range(8)],
        [sum(chess.BB_RANKS[:rank]) for rank in range(8)],
    ]
)
MOBILITY_BANDS = np.array([0, 1, 1, 2, 2, 2, 3, 3, 3, 3, 4])


@step
def yes_if(holds: bool) -> int:
    return YES if holds else NO


@step
def pawns(state: np.ndarray, side: int) -> int:
    return state[PIECES + 6 * side + PAWN]


@step
def king_of(state: np.ndarray, side: int) -> int:
    return first_square(state[PIECES + 6 * side + KING])


@step
def _distance(square: int, other: int) -> int:
    return max(abs((square & 7) - (other & 7)), abs((square >> 3) - (other >> 3)))


@step
def _is_out_of_reach(state: np.ndarray, square: int, side: int) -> bool:
    """Whether no pawn of ``side`` attacks a square, or could by advancing."""
    return not pawns(state, side) & BESIDE[square & 7] & AHEAD[1 - side, square >> 3]


@routine
def _of_square(state: np.ndarray, square: int, relation: int) -> int:
    piece, file, rank = state[square], square & 7, square >> 3
    side = piece // 7
    if relation == PIECE:
        return 1 << piece
    if relation == EDGE:
        return 1 << ((rank == 0 or rank == 7) + 2 * (file == 0 or file == 7))
    if relation == SHADE:
        return 1 << (LIGHT_SQUARES >> square & 1)
    if relation == FILE:
        ours, theirs = pawns(state, side) & FILES[file] != 0, pawns(state, 1 - side) & FILES[file] != 0
        return 1 << (2 * ours + theirs) if piece or ours == theirs else 2
    if relation == HOLE:
        weak = rank >> 2
        return 2 << weak if 2 <= rank <= 5 and _is_out_of_reach(state, square, weak) else NOTHING
    if relation == NEXT_TO:
        return kinds_on(state, REACH[KING, square] & occupied(state))
    if relation == ON:
        return 0
    by = side if relation == GUARDED_BY else 1 - side
    found = attackers(state, by, square, occupied(state))
    return kinds_on(state, found if piece else found | attackers(state, 1 - by, square, occupied(state)))


@step
def _is_free_to_take(state: np.ndarray, square: int) -> bool:
    """Whether an enemy attacks the piece there, and nothing guards it, even through that enemy."""
    side = state[square] // 7
    enemies = attackers(state, 1 - side, square, occupied(state))
    while enemies:
        if not attackers(state, side, square, occupied(state) & ~(enemies & -enemies)):
            return True
        enemies &= enemies - 1
    return False


@routine
def _holds(state: np.ndarray, square: int, relation: int) -> bool:
    piece, file, rank = state[square], square & 7, square >> 3
    side = piece // 7
    ours, theirs = pawns(state, side), pawns(state, 1 - side)
    if relation == PINNED:
        king = king_of(state, side)
        if not REACH[QUEEN, king] >> square & 1 or BETWEEN[king, square] & occupied(state):
            return False
        return shielded(state, square) >> king & 1 != 0
    if relation == LOOSE:
        return is_loose(state, square)
    if relation == HANGING:
        return KIND[piece] != KING and _is_free_to_take(state, square)
    if relation == OUTPOST:
        guarded = REACH[1 - side, square] & ours != 0
        return guarded and 3 <= rank ^ (7 * side) <= 5 and _is_out_of_reach(state, square, 1 - side)
    if KIND[piece] != PAWN:
        return False
    if relation == PASSED:
        return (
            not theirs & (FILES[file] | BESIDE[file]) & AHEAD[side, rank] and square ^ 8 != state[EN_PASSANT]
        )
    if relation == DOUBLED:
        return popcount(ours & FILES[file]) > 1
    neighbours, stop = ours & BESIDE[file], (square + 8 - 16 * side) & 63
    if relation == ISOLATED or not neighbours:
        return relation == ISOLATED and not neighbours
    return not neighbours & ~AHEAD[side, rank] and not state[stop] and REACH[side, stop] & theirs != 0


@routine
def _of_king(state: np.ndarray, square: int, relation: int) -> int:
    side, rank = state[square] // 7, square >> 3
    if relation == SHELTER:
        two_ranks = AHEAD[side, rank] & ~AHEAD[side, min(max(rank + 2 - 4 * side, 0), 7)]
        return 1 << min(
            popcount(pawns(state, side) & (FILES[square & 7] | BESIDE[square & 7]) & two_ranks), 3
        )
    free = REACH[KING, square] & ~state[SIDES + side]
    if relation == FREE:
        return 1 << min(popcount(free), 4)
    flights = covering = 0
    while free:
        enemies = attackers(state, 1 - side, first_square(free), occupied(state) & ~(1 << square))
        flights += enemies == 0
        covering |= enemies
        free &= free - 1
    return 1 << min(flights, 3) if relation == FLIGHTS else kinds_on(state, covering)


@routine
def _of_piece(state: np.ndarray, square: int, relation: int) -> int:
    side = state[square] // 7
    rank = (square >> 3) ^ (7 * side)
    if relation == THREATENS:
        return kinds_on(state, threatened(state, square))
    if relation == XRAYS:
        return kinds_on(state, xrayed(state, square))
    if relation == SHIELDS:
        return kinds_on(state, shielded(state, square))
    if relation == MOBILITY:
        return 1 << MOBILITY_BANDS[min(popcount(destinations(state, square)), 10)]
    if relation == RANK:
        return 1 << rank
    if relation == BLOCKED_BY:
        return 1 << state[square + 8 - 16 * side] if rank < 7 else NOTHING
    if relation == PAWNS_ON_SHADE:
        shade = LIGHT_SQUARES if LIGHT_SQUARES >> square & 1 else ~LIGHT_SQUARES
        return 1 << min(max(popcount(pawns(state, side) & shade) - 1, 0) >> 1, 2)
    return 1 << min(_distance(square, king_of(state, side if relation == OWN_KING_DISTANCE else 1 - side)), 4)


@routine
def piece_values(state: np.ndarray, square: int, relation: int) -> tuple[int, int]:
    """A relation's labels, and the squares among its values."""
    piece = state[square]
    if relation == ATTACKS or relation == GUARDS:
        if not piece:
            return 0, 0
        squares = reach(piece, square, occupied(state))
        return kinds_on(state, squares & state[SIDES + (piece // 7 ^ (relation == ATTACKS))]), squares
    if relation < PINNED:
        return _of_square(state, square, relation), 1 << square if relation == ON else 0
    if relation < ATTACKS:
        return yes_if(piece != 0 and _holds(state, square, relation)), 0
    if relation < FREE:
        return _of_piece(state, square, relation) if piece else 0, 0
    return _of_king(state, square, relation) if KIND[piece] == KING else 0, 0
