"""Short labels for the nodes of a concept graph."""

import re

import chess

from tabiya.ccas.relations.words import piece_name
from tabiya.views.graph_layout import fits_label, label_lines

_PIECE_CODE = re.compile(r"\b(White|Black)\b|\b([kq][RNB]|(?<=no )[KQ]|(?<=has )[KQ])\b")
_ON_SQUARE = re.compile(r"\b([a-h][1-8])=([wb])([PNBRQK])\b(?!\|)")
_PLACED = re.compile(
    r"\b(?:[Aa] |the )?(?:([Ww]hite|[Bb]lack)(?:'s)? )?(knight|bishop|rook|queen|king) on ([a-h][1-8])"
)
_SHORTER = (
    (r"\b(?:[Aa] )?([Ww]hite|[Bb]lack)(?:'s)? ((?:\w+ )?pawns?) on\b", r"\1 \2"),
    (r", on the ([\w-]+) [a-h]-file,?", r" (\1 file)"),
    (r"\b(?:[Aa]n?|the|is) ", ""),
    (r"\bpawn majority (?:in|on) (\w+)", r"\1 majority"),
    (r"\b(White|Black) has\b", r"\1"),
    (r"\bsupported by\b", "backed by"),
)


def short_label(name: str) -> str:
    """A concept's name in the plainest form that two short lines can hold, or else the start of it."""
    name = _ON_SQUARE.sub(lambda match: _in_words(*match.groups()), name.replace("_", " "))
    choices = [spelled_out(name), name, in_notation(name), name.partition(" + ")[0]]
    return " ".join(label_lines(next(filter(fits_label, choices), in_notation(name))))


def _in_words(square: str, side: str, letter: str) -> str:
    piece = chess.piece_name(chess.Piece.from_symbol(letter).piece_type)
    return f"{chess.COLOR_NAMES[side == 'w']} {piece} on {square}"


def in_notation(text: str) -> str:
    """Words in fewer letters: "A black knight on d5 blockades the pawn" becomes "...Nd5 blockades pawn"."""

    def placed(match: re.Match[str]) -> str:
        letter = chess.piece_symbol(chess.PIECE_NAMES.index(match[2])).upper()
        return f"{'...' if (match[1] or '').lower() == 'black' else ''}{letter}{match[3]}"

    text = _PLACED.sub(placed, text)
    for pattern, replacement in _SHORTER:
        text = re.sub(pattern, replacement, text)
    return text


def spelled_out(label: str) -> str:
    """A pattern's label without its codes: "White Kg1, no kN" becomes "White Kg1, no king's knight"."""
    side = "w"

    def in_words(match: re.Match[str]) -> str:
        nonlocal side
        if match[1]:
            side = match[1][0].lower()
            return match[1]
        return piece_name(side + match[2]).partition(" ")[2]

    return _PIECE_CODE.sub(in_words, label)
