"""The moves of some games that begin an exchange or a combination, going by the moves that follow.

Each gets a key that says its piece, its square and what it takes, and that no route has.
"""

from typing import NamedTuple

import chess
import numpy as np

from tabiya.ccas.relations.attack_kernel import KIND
from tabiya.structures.notation import Leg, PlanStep
from tabiya.structures.plans import PLAN_MOVES, ChessPlan, Trace

EXCHANGE, OFFER, BLOW = 1, 2, 3  # an offer is a sacrifice that is accepted; a blow wins without one
FAMILY_SHIFT = 40
MOST_LEAD = 2  # in pawns: with more, the game is decided or a combination is under way
SETTLING = 8  # half-moves after which it is seen what a combination has won or lost

WORTH = np.array([0, *[1, 3, 3, 5, 9, 0] * 2])  # by piece code; a king counts for nothing


class Capture(NamedTuple):
    """What a key stands for, in one side's colours. A ``victim`` of 0 is none."""

    family: int
    colour: chess.Color
    piece: chess.PieceType
    square: chess.Square
    victim: int

    @classmethod
    def of(cls, key: int, colour: chess.Color) -> "Capture":
        return cls(key >> FAMILY_SHIFT, colour, key >> 9 & 7, key & 63 ^ (0 if colour else 56), key >> 6 & 7)

    def plan(self) -> ChessPlan:
        """Such as Bxf6."""
        leg = Leg(self.square, capture=bool(self.victim))
        return ChessPlan([PlanStep(self.colour, self.piece, None, None, (leg,))], PLAN_MOVES)


def settled_gains(trace: Trace, leads: np.ndarray, rows: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """What the movers have won, in pawns, a few moves on. ``leads`` is each mover's lead before its move."""
    last = trace.offsets[rows + 1] - 1
    later = np.minimum(indices + SETTLING, last)
    for _ in range(SETTLING):  # not in the middle of an exchange
        later += (trace.victims[later] > 0) & (later < last)
    lead = leads[later] + WORTH[trace.victims[later]]
    return np.where((later - indices) % 2, -lead, lead) - leads[indices]


def capture_keys(trace: Trace, leads: np.ndarray, rows: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """The key of each of these moves; 0 for one that begins nothing, or that only takes back."""
    keys = np.zeros(len(indices), np.int64)
    is_inside = (indices > trace.offsets[rows]) & (indices + 3 < trace.offsets[rows + 1])
    places = np.flatnonzero(is_inside)
    places = places[trace.victims[indices[places] + 1] | trace.victims[indices[places] + 2] > 0]
    places = places[(trace.victims[indices[places] - 1] == 0) & (np.abs(leads[indices[places]]) <= MOST_LEAD)]
    rows, index = rows[places], indices[places]
    square, reply, answer = (trace.moves[index + step] >> 6 & 63 for step in range(3))
    piece, victim = trace.pieces[index], trace.victims[index]
    given, is_taken = WORTH[piece] - WORTH[victim], reply == square
    is_pawn, gains = KIND[piece] == chess.PAWN, settled_gains(trace, leads, rows, index)
    is_regained = (answer == square) & (leads[index + 3] <= -leads[index])
    is_offer = is_taken & (given > 0) & ~is_regained
    is_offer &= ~is_pawn | (gains < 0) & (leads[index + 2] + WORTH[trace.victims[index + 2]] < leads[index])
    strikes_again = (trace.waits[index] == 2) & (trace.victims[index + 2] > 0)
    is_blow = strikes_again & ~is_pawn & (gains >= 2) & (trace.victims[index + 1] == 0)
    is_blow &= WORTH[trace.victims[index + 2]] > WORTH[piece]
    is_exchange = is_taken & (given == 0) & ~is_pawn & (KIND[piece] != chess.ROOK)
    family = np.select([is_exchange, is_offer, is_blow], [EXCHANGE, OFFER, BLOW])
    parts = KIND[piece] << 9 | KIND[victim] << 6 | square ^ np.where(piece > 6, 56, 0)
    keys[places] = np.where(family > 0, family << FAMILY_SHIFT | parts, 0)
    return keys
