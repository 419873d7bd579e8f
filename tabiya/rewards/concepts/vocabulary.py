"""The selectors that a reward's concepts are mined from, and which may go together. White has just moved."""

from functools import cache

from tabiya.ccas.selectors import Selector
from tabiya.datasets.attributes import SQUARES

# A selector's role: which piece moved; where from or to; what the move does by force; how the piece then
# stands; what the moves before it did; how any piece stands after it; where the kings are; and the stage of
# the game. The lead in material is left out: after a move, it tells mostly of that move's capture.
PIECE, SQUARE, TACTIC, PLACING, EARLIER, STATE, KINGS, STAGE = "PQTLESKG"

# The roles that a concept may join. Left free, the miner finds riddles that predict a little better, such as
# "the queen has no squares, and the move guards the king" for a developing move.
_FORMS = (
    "P PG PK PQ PQQ PQK PQG PQT PL PLL PLG PLT PLQ "  # a move of a named piece
    "T TT TTT TG TTG PT PTT PTG "  # a capture, a check, a threat or a blunder
    "EP ET EPT ETT "  # an answer
    "S SG K KG G"  # the position that it leaves
)
_READABLE = {"".join(sorted(form)) for form in _FORMS.split()}

_FILES = " ".join("|".join(file + rank for rank in "12345678") for file in "abcdefgh")
_RANKS = " ".join("|".join(file + rank for file in "abcdefgh") for rank in "12345678")
_CENTRE = "d4|e4|d5|e5"
_OURS, _THEIRS = "wP wN wB wR wQ wN|wB wR|wQ wN|wB|wR|wQ", "bP bN bB bR bQ bN|bB bR|bQ bN|bB|bR|bQ"

# For each role, attributes and the values to try for each of them. "!" denies one.
_TABLE = {
    PIECE: {"move.piece": f"{_OURS} wK"},
    SQUARE: {
        "move.on": " ".join([_CENTRE, _FILES, *SQUARES]),
        "move.from": " ".join([_CENTRE, _FILES, _RANKS, *SQUARES]),
        "move.rank": "1 2 3 4 5 6 7 8 1|2 5|6|7|8 6|7|8",
        "move.edge": "file corner",
    },
    TACTIC: {
        "move.takes": f"- !- {_THEIRS}",
        "move.trade": "down even up free",
        "move.castles": "short long",
        "move.replies": "0",
        "move.loose": "yes no",
        "move.checks move.hanging move.recaptures move.takes_mover move.same_piece": "yes",
        "move.escapes_check move.promotes move.pinned": "yes",
        "move.attacks move.threatens move.uncovers": f"!- {_THEIRS}",
        "move.attacked_by": f"- !- {_THEIRS} bK",
        "move.xrays": "bR bQ bK bR|bQ|bK",
        "move.guarded_by": "- !- wP",
        "move.leaves_loose": f"!- {_OURS}",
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
        "move.attacks": f"{_CENTRE} f7 g7 h7",
        "move.guards": f"- {_OURS}",
        "move.shields": "wR wQ",
    },
    EARLIER: {
        "reply.piece": f"{_THEIRS} bK",
        "reply.takes": "- !-",
        "reply.threatens reply.attacks": f"- !- {_OURS}",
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
def move_vocabulary() -> dict[Selector, str]:
    """Each selector, with its role."""
    return {
        Selector.of(attribute, values.lstrip("!").split("|"), negated=values.startswith("!")): role
        for role, rows in _TABLE.items()
        for attributes, listed in rows.items()
        for attribute in attributes.split()
        for values in listed.split()
    }


@cache
def is_readable(roles: str) -> bool:
    """Whether selectors with these roles make a concept.

    No form has two states, so no two selectors speak of the same *some* piece, and each can be tested apart.
    """
    return "".join(sorted(roles)) in _READABLE
