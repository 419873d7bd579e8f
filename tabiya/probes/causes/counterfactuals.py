"""Legal boards that differ from a real one in a single piece."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import chess
import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.selectors import Selector
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.datasets import attributes as attrs
from tabiya.datasets.positions import Positions
from tabiya.datasets.snapshots import positions_of
from tabiya.probes.targets import Target

BATCH = 16  # boards tried at a time

Edit = Callable[[chess.Board, random.Random], chess.Board | None]  # None where no such board is near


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


def any_nudges(board: chess.Board, rng: random.Random) -> Iterator[chess.Board]:
    """Each piece in turn, in random order, on each nearby empty square."""
    origins = rng.sample(list(board.piece_map()), len(board.piece_map()))
    return (changed for origin in origins for changed in _nudges(board, origin, rng))


def is_playable(changed: chess.Board, board: chess.Board) -> bool:
    """Whether a changed board is legal, has a move, and is in check just if the real one is."""
    return changed.is_valid() and changed.is_check() == board.is_check() and any(changed.legal_moves)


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
    board: chess.Board, candidates: Iterator[chess.Board], fits: Callable[[Positions], np.ndarray]
) -> chess.Board | None:
    """The first candidate that is playable and fits."""
    while batch := list(islice(candidates, BATCH)):
        if playable := [changed for changed in batch if is_playable(changed, board)]:
            for row in np.flatnonzero(fits(positions_of([changed.fen() for changed in playable]))):
                return playable[row]
    return None


def break_selector(
    pattern: Pattern, selector: Selector, board: chess.Board, rng: random.Random
) -> chess.Board | None:
    """A legal board on which the pattern fails for want of this selector alone, if one is near."""
    others = [other for other in pattern.selectors if other != selector]

    def fits(positions: Positions) -> np.ndarray:
        return ~pattern.evaluate(positions) & (Pattern(others).evaluate(positions) if others else True)

    if selector.relation:  # it may depend on any piece
        return _first_fitting(board, any_nudges(board, rng), fits)
    value = positions_of([board.fen()]).values(selector.attribute)[0]
    return _first_fitting(board, _breakers(board, selector, value, rng), fits)


def move_piece(
    concept: Concept, square: int, piece: chess.Piece, board: chess.Board, rng: random.Random
) -> chess.Board | None:
    """A legal board on which the concept fails because this piece has left its square, if one is near."""
    if board.piece_at(square) != piece:
        return None
    return _first_fitting(board, _nudges(board, square, rng), lambda changed: concept.evaluate(changed) <= 0)


def nudge_elsewhere(concept: Concept, board: chess.Board, rng: random.Random) -> chess.Board | None:
    """The control: a change of the same size that leaves the concept whole."""
    return _first_fitting(board, any_nudges(board, rng), lambda changed: concept.evaluate(changed) > 0)


def board_edits(target: Target) -> dict[str | None, Edit]:
    """An edit that breaks each selector, or else moves each piece of the diagram; under None, the control.

    There are none for a number, or for a concept that looks at moves, which an edited board lacks.
    """
    if target.concept is None or target.share is None:
        return {}
    concept, edits = with_defaults(target.concept), dict[str | None, Edit]()
    if concept.needs_moves():
        return {}
    if pattern := target.pattern:
        for selector in pattern.selectors:
            edits[str(selector)] = partial(break_selector, pattern, selector)
    else:
        for square, piece in concept.diagram().pieces.items():
            name = f"{chess.COLOR_NAMES[piece.color]} {chess.piece_name(piece.piece_type)}"
            edits[f"{name} on {chess.square_name(square)}"] = partial(move_piece, concept, square, piece)
    if edits:
        edits[None] = partial(nudge_elsewhere, concept)
    return edits
