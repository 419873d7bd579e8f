"""Legal boards that differ from a real one in a single piece."""

import random
from collections.abc import Iterator

import chess

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.selectors import Selector
from tabiya.datasets import attributes as attrs
from tabiya.datasets.positions import Positions

CANDIDATES = 8  # tried for each board


def _moved(board: chess.Board, piece: chess.Piece, origin: int | None, target: int) -> chess.Board:
    changed = board.copy(stack=False)
    if origin is not None:
        changed.remove_piece_at(origin)
    changed.set_piece_at(target, piece)
    changed.ep_square = None
    changed.castling_rights = changed.clean_castling_rights()
    return changed


def _nudges(board: chess.Board, origin: int, rng: random.Random) -> Iterator[chess.Board]:
    """The piece on a nearby empty square: a pawn on its file, a bishop on its shade."""
    piece = board.piece_at(origin)
    assert piece
    reach = (
        chess.BB_KNIGHT_ATTACKS[origin] if piece.piece_type == chess.KNIGHT else chess.BB_KING_ATTACKS[origin]
    )
    if piece.piece_type == chess.PAWN:
        reach &= chess.BB_FILES[origin % 8] & ~chess.BB_BACKRANKS
    elif piece.piece_type == chess.BISHOP:
        reach &= chess.BB_DIAG_ATTACKS[origin][0]
    targets = list(chess.SquareSet(reach & ~board.occupied))
    return (_moved(board, piece, origin, target) for target in rng.sample(targets, len(targets)))


def _breakers(
    board: chess.Board, selector: Selector, value: str, rng: random.Random
) -> Iterator[chess.Board]:
    name, present = selector.attribute, attrs.placed(selector.attribute, value)
    if selector.negated:  # bring about what it rules out
        for other in selector.values:
            for target, piece in attrs.placed(name, other).items():
                if not board.piece_at(target):
                    yield _moved(
                        board, piece, None if attrs.is_square(name) else next(iter(present), None), target
                    )
    for origin in present:
        yield from _nudges(board, origin, rng)
    if not present and name not in attrs.EXTRAS:  # put back what is gone
        piece = chess.Piece(chess.PAWN, rng.random() < 0.5) if attrs.is_square(name) else attrs.piece_of(name)
        home = (
            chess.BB_ALL
            if attrs.is_square(name)
            else sum(chess.BB_RANKS[:4] if piece.color else chess.BB_RANKS[4:])
        )
        if attrs.is_square(name) or attrs.is_pawn(name):
            home &= (
                chess.BB_SQUARES[chess.parse_square(name)]
                if attrs.is_square(name)
                else chess.BB_FILES[ord(name[1]) - 97]
            )
        targets = list(chess.SquareSet(home & ~board.occupied))
        yield from (_moved(board, piece, None, target) for target in rng.sample(targets, len(targets)))


def _first_fitting(
    candidates: Iterator[chess.Board], pattern: Pattern, broken: Selector | None, check: bool
) -> chess.Board | None:
    legal = [
        b
        for _, b in zip(range(CANDIDATES), candidates, strict=False)
        if b.is_valid() and b.is_check() == check and any(b.legal_moves)
    ]
    if not legal:
        return None
    positions = Positions.from_fens(legal)
    fits = zip(
        *(selector.evaluate(positions) != (selector == broken) for selector in pattern.selectors), strict=True
    )
    return next((board for board, own in zip(legal, fits, strict=True) if all(own)), None)


def break_selector(
    board: chess.Board, pattern: Pattern, selector: Selector, rng: random.Random
) -> chess.Board | None:
    """A legal board on which this selector fails and all the pattern's others still hold, if one is near."""
    value = Positions.from_fens([board]).values(selector.attribute)[0]
    return _first_fitting(_breakers(board, selector, value, rng), pattern, selector, board.is_check())


def nudge_elsewhere(board: chess.Board, pattern: Pattern, rng: random.Random) -> chess.Board | None:
    """The control: a change of the same size that leaves the pattern whole."""
    origins = rng.sample(list(board.piece_map()), len(board.piece_map()))
    candidates = (
        changed for origin in origins for changed in [next(_nudges(board, origin, rng), None)] if changed
    )
    return _first_fitting(candidates, pattern, None, board.is_check())
