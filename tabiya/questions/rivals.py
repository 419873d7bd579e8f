"""Whether any board but the hidden one still fits a quiz's answers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.datasets.attributes import ATTRIBUTES
from tabiya.datasets.fen import PIECE_LETTERS
from tabiya.datasets.positions import Positions
from tabiya.datasets.snapshots import fens_from, positions_of
from tabiya.questions.board_rules import ORDER, allowed_in_order, known_pieces
from tabiya.questions.knowledge import Knowledge

MOST_TRIED = 100_000  # where elimination leaves more diagrams than this, some rival is taken to fit
FIRST_BATCH, BATCH = 32, 2_000
# The king's and the rook's square and code, for each bit of the castling rights.
_HOMES = ((4, 6, 7, 4), (4, 6, 0, 4), (60, 12, 63, 10), (60, 12, 56, 10))


def has_other_board(hidden: Positions, knowledge: Knowledge, facts: Sequence[tuple[Concept, bool]]) -> bool:
    """``hidden`` is one position. Facts about the moves around it exclude no diagram."""
    if not knowledge.open_attributes():
        return False
    about_board = [(concept, answer) for concept, answer in facts if not with_defaults(concept).needs_moves()]
    options = [np.flatnonzero(row) for row in knowledge.attribute_options()]
    if any(_fits(hidden, codes, about_board) for codes in _neighbours(hidden, options)):
        return True
    if math.prod(map(len, options)) > MOST_TRIED:
        return True
    return any(_fits(hidden, codes, about_board) for codes in _all_codes(options))


def _neighbours(hidden: Positions, options: list[np.ndarray]) -> list[np.ndarray]:
    """Batches of boards that differ from the hidden one in one attribute. A rival is usually among them."""
    changes = np.array([(column, code) for column, codes in enumerate(options) for code in codes])
    rows = np.tile(hidden.codes[0, : len(ATTRIBUTES)], (len(changes), 1))
    rows[np.arange(len(rows)), changes[:, 0]] = changes[:, 1]
    return [rows[-FIRST_BATCH:], rows[:-FIRST_BATCH]]


def _all_codes(options: list[np.ndarray]) -> Iterator[np.ndarray]:
    count = math.prod(map(len, options))
    for start in range(0, count, BATCH):
        numbers, columns = np.arange(start, min(start + BATCH, count)), []
        for codes in options:
            numbers, index = np.divmod(numbers, len(codes))
            columns.append(codes[index])
        yield np.column_stack(columns).astype(np.uint8)


def _fits(hidden: Positions, codes: np.ndarray, facts: Sequence[tuple[Concept, bool]]) -> bool:
    """Whether one of these rows of 32 codes is another diagram that gives the same answers."""
    allowed = allowed_in_order(codes, ORDER, hidden.identity == "tracked")
    codes = codes[np.take_along_axis(allowed, codes[:, ORDER, None], 2).all((1, 2))]
    squares = np.zeros((len(codes), 64), np.uint8)
    for row, known in zip(squares, codes, strict=True):
        for square, piece in known_pieces(known).items():
            row[square] = PIECE_LETTERS.index(piece.symbol())
    differs = (squares != hidden.squares).any(1)
    if not differs.any():
        return False
    others = _positions(hidden, codes[differs], squares[differs])
    for concept, answer in facts:
        others = others[(concept.evaluate(others) > 0) == answer]
        if not len(others):
            return False
    return True


def _positions(hidden: Positions, codes: np.ndarray, squares: np.ndarray) -> Positions:
    """They keep the hidden position's turn, and such of its castling rights as they can."""
    count = len(codes)
    possible = sum(
        ((squares[:, king_square] == king) & (squares[:, rook_square] == rook)) << bit
        for bit, (king_square, king, rook_square, rook) in enumerate(_HOMES)
    )
    plies, castling = np.repeat(hidden.ply, count), possible & hidden.castling
    positions = positions_of(fens_from(squares, plies, castling, np.full(count, -1), np.zeros(count, int)))
    positions.codes[:, : len(ATTRIBUTES)] = codes
    return replace(positions, identity=hidden.identity)
