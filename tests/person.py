"""A chess player who reads only the English of a question, and looks only at the diagram."""

import re

import chess

SIDE, PIECE, SQUARES = "(White|Black)", "(?:white|black) [a-z]+", "([a-h][1-8](?:(?:, | or )[a-h][1-8])*)"
EXTRA = "two queens, three rooks, three knights or two bishops on one colour"


def squares_of(board, side, name):
    found = board.pieces(chess.PIECE_NAMES.index(name), side.lower() == "white")
    return {chess.square_name(square) for square in found}


def on_file(board, side, file):
    return {square for square in squares_of(board, side, "pawn") if square[0] == file}


def listed(text):
    return re.split(", | or ", text)


def is_there(board, kinds, squares):
    return any(squares_of(board, *kind.split()) & set(listed(squares)) for kind in listed(kinds))


def pawns_are(board, side, file, options):
    """``options`` is such as "on c3 or c2, or two, on c4 and c5"."""
    choices = []
    for option in options.split(", or "):
        squares = re.findall("[a-h][1-8]", option)
        choices += [set(squares)] if " and " in option else [{square} for square in squares]
    return on_file(board, side, file) in choices


def the(board, side, name):
    """The squares of "White's queen" or of "Black's dark-squared bishop"."""
    shade, _, piece = name.rpartition("-squared ")
    shades = {"light": chess.BB_LIGHT_SQUARES, "dark": chess.BB_DARK_SQUARES, "": chess.BB_ALL}
    return {
        s for s in squares_of(board, side, piece) if chess.parse_square(s) in chess.SquareSet(shades[shade])
    }


def has_extra(board, side):
    most = {"queen": 1, "rook": 2, "knight": 2, "light-squared bishop": 1, "dark-squared bishop": 1}
    return any(len(the(board, side, name)) > count for name, count in most.items())


READINGS = {
    rf"there is a ({PIECE}(?:(?:, | or ){PIECE})*) on {SQUARES}": is_there,
    rf"there is no ({PIECE}) on {SQUARES}": lambda *given: not is_there(*given),
    r"([a-h][1-8]) is empty": lambda board, square: not board.piece_at(chess.parse_square(square)),
    rf"{SIDE} has a pawn on the (.)-file": on_file,
    rf"{SIDE} has no pawn on the (.)-file": lambda *given: not on_file(*given),
    r"the (.)-file is open \(no pawn on it\)": lambda board, file: (
        not (on_file(board, "White", file) or on_file(board, "Black", file))
    ),
    rf"{SIDE} has (?:either )?just \w+ pawns? on the (.)-file, (on .+)": pawns_are,
    rf"{SIDE} has either no pawn on the (.)-file,? or (.+)": (
        lambda board, side, file, options: (
            not on_file(board, side, file) or pawns_are(board, side, file, options)
        )
    ),
    rf"{SIDE}'s king is on {SQUARES}": lambda board, side, where: is_there(board, f"{side} king", where),
    rf"{SIDE}'s (queen|\S+ bishop) is gone": lambda *given: not the(*given),
    rf"{SIDE}'s (queen|\S+ bishop) is on the board": the,
    rf"{SIDE}'s (queen|\S+ bishop) is either gone or on {SQUARES}": (
        lambda board, side, name, where: the(board, side, name) <= set(listed(where))
    ),
    rf"{SIDE} has two (rook|knight)s": lambda *given: len(squares_of(*given)) == 2,
    rf"{SIDE} has no (rook|knight)": lambda *given: not squares_of(*given),
    rf"{SIDE} has just one (rook|knight), on (..)": lambda board, side, name, where: (
        squares_of(board, side, name) == {where}
    ),
    rf"{SIDE} has {EXTRA}": has_extra,
    rf"{SIDE} does not have {EXTRA}": lambda *given: not has_extra(*given),
    rf"neither side has {EXTRA}": lambda board: not (has_extra(board, "White") or has_extra(board, "Black")),
}
AS_STATEMENT = [
    (r"Is all this true: (.*)|Is it true that (.*)", r"\1\2"),
    (r"Does (\w+) have (.*)", r"\1 has \2"),
    (r"Is (there|[a-h][1-8]|the .-file|.*? (?:king|queen|bishop)) (.*)", r"\1 is \2"),
]


def is_true(statement, board):
    for form, reading in READINGS.items():
        if found := re.fullmatch(form, statement):
            return bool(reading(board, *found.groups()))
    raise AssertionError(f"a player cannot answer this from the diagram: {statement}")


def says_yes(english, board):
    for form, statement in AS_STATEMENT:
        if found := re.fullmatch(form, english.removesuffix("?")):
            answers = [is_true(part, board) for part in found.expand(statement).split("; ")]
            return all(answers)
    raise AssertionError(f"this is no question: {english}")
