"""The words that all sentences about pieces share."""

from collections.abc import Sequence

import chess

from tabiya.datasets import attributes as attrs

_SIDES = {"w": "White", "b": "Black"}
_WINGS = {"q": "queen's", "k": "king's"}
_LIGHT_BISHOPS = ("wkB", "bqB")


def joined(words: Sequence[str], conjunction: str) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def piece_name(attribute: str) -> str:
    """Such as "White's queen's rook", "Black's e-pawn" or "the square c4"."""
    if attrs.is_square(attribute):
        return f"the square {attribute}"
    side = _SIDES[attribute[0]]
    if attribute in attrs.EXTRAS:
        return f"{side}'s extra promoted pieces"
    if attrs.is_pawn(attribute):
        return f"{side}'s {attribute[1]}-pawn"
    piece = chess.piece_name(attrs.piece_of(attribute).piece_type)
    if piece == "bishop":
        return f"{side}'s {'light' if attribute in _LIGHT_BISHOPS else 'dark'}-squared bishop"
    return f"{side}'s {_WINGS[attribute[1]]} {piece}" if len(attribute) == 3 else f"{side}'s {piece}"
