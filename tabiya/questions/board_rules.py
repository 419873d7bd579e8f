"""What the rules of the board give for free: occupied squares, bishops' colours, the order of pairs."""

from functools import cache

import chess
import numpy as np

from tabiya.datasets import attributes as attrs
from tabiya.datasets.attributes import ABSENT, ATTRIBUTES, COLUMN
from tabiya.questions import rules_kernel
from tabiya.questions.rules_kernel import UNKNOWN, VALUES

# Pawns first, centre outwards: they move least, and say most about where the pieces stand.
_WHITE_ORDER = "dp ep cp fp gp hp bp ap K kB qB qN kN qR kR Q"
ORDER = np.array([COLUMN[side + role] for role in _WHITE_ORDER.split() for side in "wb"])
PAIRS = tuple((COLUMN[f"{side}q{piece}"], COLUMN[f"{side}k{piece}"]) for side in "wb" for piece in "RN")


def nothing_known() -> np.ndarray:
    return np.full(len(ATTRIBUTES), UNKNOWN, np.uint8)


def allowed_now(known: np.ndarray, tracked: bool) -> np.ndarray:
    """(32, VALUES): the codes that each attribute can have, given the others that are known."""
    allowed = np.empty((len(ATTRIBUTES), VALUES), bool)
    rules_kernel.allow_next(known, tracked, allowed)
    return allowed


def allowed_in_order(codes: np.ndarray, order: np.ndarray, tracked: bool) -> np.ndarray:
    """(n, 32, VALUES): the codes open at each step of ``order``, given the steps before it."""
    allowed = np.empty((len(codes), len(order), VALUES), bool)
    rules_kernel.allow_in_order(attribute_codes(codes), order, tracked, nothing_known(), allowed)
    return allowed


def attribute_codes(codes: np.ndarray) -> np.ndarray:
    """The first 32 columns, in the one layout that the kernels are compiled for."""
    return np.array(codes[:, : len(ATTRIBUTES)], np.uint8, order="C")


@cache
def pair_table(queens: int, kings: int) -> np.ndarray:
    """[a, b]: whether the queen's piece can have code a while the king's has code b."""
    known, rows = nothing_known(), []
    for code in range(VALUES):
        known[queens] = code
        rows.append(allowed_now(known, False)[kings])
    return np.array(rows)


def propagate(options: np.ndarray, tracked: bool) -> np.ndarray:
    """Strike from ``options`` (32, VALUES) all that the rules exclude. Returns the codes now certain."""
    while True:
        before = np.count_nonzero(options)
        known = np.where(options.sum(1) == 1, options.argmax(1), UNKNOWN).astype(np.uint8)
        options &= allowed_now(known, tracked)
        for queens, kings in PAIRS:
            if not tracked and known[queens] == known[kings] == UNKNOWN:
                options[queens] &= pair_table(queens, kings) @ options[kings]
                options[kings] &= options[queens] @ pair_table(queens, kings)
        if np.count_nonzero(options) == before:
            return known


@cache
def pieces_of(column: int, code: int) -> dict[int, chess.Piece]:
    """The pieces, by square, that one attribute's code puts on the board."""
    name = ATTRIBUTES[column]
    return {} if code >= len(attrs.domain(name)) else attrs.placed(name, attrs.domain(name)[code])


def known_pieces(known: np.ndarray) -> dict[int, chess.Piece]:
    pieces: dict[int, chess.Piece] = {}
    for column, code in enumerate(known.tolist()):
        pieces |= pieces_of(column, code)
    return pieces


def room_for_extras(known: np.ndarray, side: int, tracked: bool) -> tuple[int, dict[int, list[str]]]:
    """With all 32 attributes known: how many more pieces a side (0 for White) can have, and which where.

    An extra piece comes, in order, after the attributes of its kind, which must all be filled.
    """
    pieces, white = known_pieces(known), side == 0
    piece_codes = known[16 * side : 16 * side + 8].tolist()
    room = 16 - sum(piece.color == white for piece in pieces.values())
    places = {}
    for square in chess.SQUARES:
        if not room or square in pieces:
            continue
        kings_colour = bool(chess.BB_LIGHT_SQUARES >> square & 1) == white
        named = {
            "Q": piece_codes[1:2],
            "N": piece_codes[6:8],
            "R": piece_codes[2:4],
            "B": [piece_codes[4 + kings_colour]],
        }
        place = attrs.piece_order(square, white)
        values = [
            "wb"[side] + letter
            for letter, codes in named.items()
            if tracked or all(code != ABSENT and attrs.piece_order(code, white) < place for code in codes)
        ]
        if values:
            places[square] = values
    return room, places
