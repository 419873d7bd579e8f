"""The attributes of a diagram: their names, their printed values, and their one-byte codes.

A position is a row of 96 codes: White's 16 attributes, Black's 16, then the squares a1, b1 … h8. A
piece's code is its square, or 64 for none. A pawn file's code has bit 0 set for a pawn on rank 2, up to
bit 5 for rank 7. A square's code is its index in ``SQUARE_VALUES``. ``wX`` and ``bX`` have no code: they
are the pieces on the squares that the other attributes leave out.
"""

import re
from collections.abc import Mapping
from typing import Literal

import chess

from tabiya.errors import InputError, clipped, suggestion

Identity = Literal["diagram", "tracked"]

ROLES = ("K", "Q", "qR", "kR", "qB", "kB", "qN", "kN", *(f"{file}p" for file in "abcdefgh"))
ATTRIBUTES = tuple(colour + role for colour in "wb" for role in ROLES)
EXTRAS = ("wX", "bX")
SQUARES = tuple(chess.SQUARE_NAMES)
ALL_ATTRIBUTES = (*ATTRIBUTES, *EXTRAS, *SQUARES)  # in the order that patterns print
ORDER = {name: index for index, name in enumerate(ALL_ATTRIBUTES)}
COLUMN = {name: index for index, name in enumerate((*ATTRIBUTES, *SQUARES))}
FIRST_SQUARE = 32
ABSENT = 64

PIECE_VALUES = (*SQUARES, "-")
PAWN_VALUES = tuple(
    "+".join(str(bit + 2) for bit in range(6) if code >> bit & 1) or "0" for code in range(64)
)
SQUARE_VALUES = ("-", *(colour + letter for colour in "wb" for letter in "PNBRQK"))

_CODES = {
    values: {value: code for code, value in enumerate(values)}
    for values in (PIECE_VALUES, PAWN_VALUES, SQUARE_VALUES)
}
_BY_LOWER = {name.lower(): name for name in ALL_ATTRIBUTES}
_SQUARE_VALUE_BY_LOWER = {value.lower(): value for value in SQUARE_VALUES}
_NOTHING = ("-", "--", "(--)", "(-)", "–", "—")


def check_identity(identity: str) -> Identity:
    """Return ``identity`` if it is one of the two."""
    if identity == "diagram":
        return "diagram"
    if identity == "tracked":
        return "tracked"
    raise InputError(f"`identity` must be 'diagram' or 'tracked', not '{clipped(str(identity))}'.")


def is_pawn(attribute: str) -> bool:
    return attribute[-1] == "p"


def is_square(attribute: str) -> bool:
    return attribute[-1].isdigit()


def domain(attribute: str) -> tuple[str, ...]:
    """The printed values of a coded attribute, indexed by code."""
    if is_square(attribute):
        return SQUARE_VALUES
    return PAWN_VALUES if is_pawn(attribute) else PIECE_VALUES


def code_of(attribute: str, value: str) -> int:
    return _CODES[domain(attribute)][value]


def absent_value(attribute: str) -> str:
    """The value that says that nothing is there."""
    return "0" if is_pawn(attribute) else "-"


def value_order(attribute: str, value: str) -> tuple[int, str]:
    """The sort key that fixes the order of values in a selector."""
    if attribute in EXTRAS or is_pawn(attribute):
        return len(value), value
    return code_of(attribute, value), ""


def piece_order(square: int, white: bool) -> int:
    """The rank of a square "in order": by file, then by distance from that side's back rank."""
    rank = chess.square_rank(square)
    return 8 * chess.square_file(square) + (rank if white else 7 - rank)


def parse_attribute(text: str) -> str:
    """The attribute named by ``text``, in any letter case."""
    if text.lower() not in _BY_LOWER:
        hint = suggestion(text, (*ATTRIBUTES, *EXTRAS)) or " Attributes look like wK, bkB, wep or c4."
        if re.fullmatch("[wb][rbn]", text.lower()):
            side, piece = text[0].lower(), text[1].upper()
            hint = f" Did you mean '{side}q{piece}' or '{side}k{piece}'?"
        raise InputError(f"unknown attribute '{clipped(text)}'.{hint}")
    return _BY_LOWER[text.lower()]


def parse_value(attribute: str, text: str) -> str:
    """The printed form of a value of ``attribute``, from any letter case or the paper's ``(--)``."""
    word = "".join(text.split()).lower()
    if word in _NOTHING:
        return absent_value(attribute)
    parts = word.split("+")
    if attribute in EXTRAS:
        expected = "- or promoted pieces, such as Nb1+Qe8"
        pieces = {part[1:]: part[:1].upper() for part in parts if re.fullmatch("[nbrq][a-h][1-8]", part)}
        if len(pieces) == len(parts):
            return extras_value({SQUARES.index(name): pieces[name] for name in pieces}, attribute == "wX")
    elif is_square(attribute):
        expected = "- or a colour and a piece, such as wN or bP"
        if word in _SQUARE_VALUE_BY_LOWER:
            return _SQUARE_VALUE_BY_LOWER[word]
    elif is_pawn(attribute):
        expected = "a rank from 2 to 7, 0 for no pawn, or doubled ranks such as 3+4"
        if "+".join(sorted(parts)) in PAWN_VALUES:
            return "+".join(sorted(parts))
    else:
        expected = "a square such as g1, or - for none"
        if word in SQUARES:
            return word
    raise InputError(f"'{clipped(text)}' is not a value of {attribute}, which takes {expected}.")


def extras_value(letters: Mapping[int, str], white: bool) -> str:
    """The value of ``wX`` or ``bX`` for these piece letters by square."""
    squares = sorted(letters, key=lambda square: piece_order(square, white))
    return "+".join(letters[square] + SQUARES[square] for square in squares) or "-"


def placed(attribute: str, value: str) -> dict[int, chess.Piece]:
    """The pieces, by square, that one printed value puts on the board; none for ``-`` or ``0``."""
    if value == absent_value(attribute):
        return {}
    if is_square(attribute):
        return {SQUARES.index(attribute): _piece(value[0], value[1])}
    if attribute in EXTRAS:
        return {SQUARES.index(part[1:]): _piece(attribute[0], part[0]) for part in value.split("+")}
    names = [attribute[1] + rank for rank in value.split("+")] if is_pawn(attribute) else [value]
    return {SQUARES.index(name): piece_of(attribute) for name in names}


def piece_of(attribute: str) -> chess.Piece:
    """The kind of piece that one of the 32 attributes follows."""
    return _piece(attribute[0], attribute[-1])


def _piece(colour: str, letter: str) -> chess.Piece:
    return chess.Piece.from_symbol(letter.upper() if colour == "w" else letter.lower())


def board_from_attributes(values: Mapping[str, str]) -> chess.BaseBoard:
    """The diagram that these attribute values describe. Attributes left out place nothing."""
    board = chess.BaseBoard.empty()
    for attribute, value in values.items():
        for square, piece in placed(attribute, value).items():
            board.set_piece_at(square, piece)
    return board


def mirror_attribute(attribute: str) -> str:
    """The same attribute for the other colour; a square is flipped top to bottom."""
    if is_square(attribute):
        return attribute[0] + str(9 - int(attribute[1]))
    return _other(attribute[0]) + attribute[1:]


def mirror_value(attribute: str, value: str) -> str:
    """The value that ``mirror_attribute(attribute)`` has on the board with colours swapped."""
    if value == absent_value(attribute):
        return value
    if is_square(attribute):
        return _other(value[0]) + value[1]
    flipped = re.sub(r"\d", lambda rank: str(9 - int(rank[0])), value)
    return parse_value(mirror_attribute(attribute), flipped)


def _other(colour: str) -> str:
    return "b" if colour == "w" else "w"
