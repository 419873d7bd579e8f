"""The selectors that habits and rewards are mined from, and which may go together. White has just moved."""

from enum import Enum, auto
from functools import cache

from tabiya.ccas.vocabulary import (
    BLACK_PIECES,
    CENTRE,
    EACH_FILE,
    EACH_RANK,
    EACH_SQUARE,
    WHITE_PIECES,
    Vocabulary,
)


class Role(Enum):
    """What a selector tells. Material is left out: after a move, it tells mostly of that move's capture."""

    PIECE = auto()  # which piece moved
    SQUARE = auto()  # where from, or where to
    TACTIC = auto()  # what the move does by force
    PLACING = auto()  # how the piece then stands
    EARLIER = auto()  # what the moves before it did
    STATE = auto()  # how any piece stands after it
    KINGS = auto()  # where the kings are
    STAGE = auto()  # the stage of the game


PIECE, SQUARE, TACTIC, PLACING, EARLIER, STATE, KINGS, STAGE = Role

# The roles that a concept may join. Left free, the miner finds riddles that predict a little better, such as
# "the queen has no squares, and the move guards the king" for a developing move. No form has two states, so
# no two selectors speak of the same *some* piece, and each can be tested apart.
_FORMS = (
    # A move of a named piece.
    (PIECE,),
    *((PIECE, role) for role in (SQUARE, TACTIC, PLACING, KINGS, STAGE)),
    *((PIECE, SQUARE, role) for role in (SQUARE, TACTIC, PLACING, KINGS, STAGE)),
    *((PIECE, PLACING, role) for role in (TACTIC, PLACING, STAGE)),
    # A capture, a check, a threat or a blunder.
    (TACTIC,),
    *((TACTIC, role) for role in (TACTIC, STAGE)),
    *((TACTIC, TACTIC, role) for role in (TACTIC, PIECE, STAGE)),
    (TACTIC, PIECE, STAGE),
    # An answer.
    *((EARLIER, role) for role in (PIECE, TACTIC)),
    *((EARLIER, TACTIC, role) for role in (PIECE, TACTIC)),
    # The position that it leaves.
    *((role,) for role in (STATE, KINGS, STAGE)),
    *((role, STAGE) for role in (STATE, KINGS)),
)

# For each role, attributes and the values to try for each of them. "!" negates one.
_TABLE = {
    PIECE: {"move.piece": f"{WHITE_PIECES} wK"},
    SQUARE: {
        "move.on": f"{CENTRE} {EACH_FILE} {EACH_SQUARE}",
        "move.from": f"{CENTRE} {EACH_FILE} {EACH_RANK} {EACH_SQUARE}",
        "move.rank": "1 2 3 4 5 6 7 8 1|2 5|6|7|8 6|7|8",
        "move.edge": "file corner",
    },
    TACTIC: {
        "move.takes": f"- !- {BLACK_PIECES}",
        "move.trade": "down even up free",
        "move.castles": "short long",
        "move.replies": "0",
        "move.loose": "yes no",
        "move.checks move.hanging move.recaptures move.takes_mover move.same_piece": "yes",
        "move.escapes_check move.promotes move.pinned": "yes",
        "move.attacks move.threatens move.uncovers": f"!- {BLACK_PIECES}",
        "move.attacked_by": f"- !- {BLACK_PIECES} bK",
        "move.xrays": "bR bQ bK bR|bQ|bK",
        "move.guarded_by": "- !- wP",
        "move.leaves_loose": f"!- {WHITE_PIECES}",
    },
    PLACING: {
        "move.file": "open half_open exposed closed",
        "move.outpost move.passed move.isolated move.doubled move.backward": "yes",
        "move.hole": "white black",
        "move.blocked_by": "wP bP",
        "move.king_distance move.own_king_distance": "1 2 3 4+ 1|2",
        "move.pawns_on_shade": "0-2 5+",
        "move.mobility": "0|1-2 3-5 6-9 10+",
        "move.shelter": "0 1 2 3+",
        "move.attacks": f"{CENTRE} f7 g7 h7",
        "move.guards": f"- {WHITE_PIECES}",
        "move.shields": "wR wQ",
    },
    EARLIER: {
        "reply.piece": f"{BLACK_PIECES} bK",
        "reply.takes": "- !-",
        "reply.threatens reply.attacks": f"- !- {WHITE_PIECES}",
        "reply.loose": "yes",
        "prev.piece": "wP wN wB wR wQ wK",
        "prev.checks": "yes",
    },
    STATE: {
        "wP.loose wN.loose wB.loose wR.loose wQ.loose bP.loose bN.loose bB.loose bR.loose bQ.loose": "yes",
        "wP.hanging wN.hanging wB.hanging wR.hanging bP.hanging": "yes",
        "wN.attacked_by wB.attacked_by wR.attacked_by wQ.attacked_by": "!- bP",
        "bN.attacked_by bB.attacked_by bR.attacked_by bQ.attacked_by": "!- wP",
        "wN.guarded_by wB.guarded_by wR.guarded_by": "-",
        "wN.mobility wB.mobility wR.mobility wQ.mobility bB.mobility bR.mobility": "0 0|1-2 6-9|10+",
        "wN.rank wB.rank": "1",
        "wN.outpost wN.pinned wB.pinned wR.pinned bN.pinned": "yes",
        "wR.file": "open half_open",
        "wR.guards": "wR",
        "wP.passed wP.isolated wP.doubled wP.backward bP.passed bP.isolated bP.doubled bP.backward": "yes",
        "wK.shelter bK.shelter": "0|1 3+",
        "wK.flights bK.flights": "0 0|1 3+",
        "wK.covered_by bK.covered_by": "!-",
        "white.bishops black.bishops": "2",
    },
    KINGS: {"wK.on": "e1 g1|h1 a1|b1|c1", "bK.on": "e8 g8|h8 a8|b8|c8"},
    STAGE: {
        "black.pieces": "0 0|1-2 0|1-2|3-4 3-4|5+ 5+",
        "black.queens": "0",
    },
}


@cache
def move_vocabulary() -> Vocabulary:
    return Vocabulary.from_table(_TABLE, _FORMS)
