"""Positions that only just lack a concept: boards edited in one piece, and pairs for patching."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import chess
import numpy as np
import pyarrow as pa

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.selectors import Selector
from tabiya.concepts.items import Itemsets
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.datasets import attributes as attrs
from tabiya.datasets.boards import Boards
from tabiya.datasets.colours import with_columns
from tabiya.datasets.positions import Positions
from tabiya.datasets.snapshots import positions_of
from tabiya.datasets.table import SCHEMA, GameTable
from tabiya.probes.causes.directions import holding, material
from tabiya.probes.targets import Target, concept_targets

BATCH = 16  # boards tried at a time

Edit = Callable[[chess.Board, random.Random], chess.Board | None]  # None where no such board is near

NEAR_MISSES = {
    "replayed": "the same game, in which one piece went to another square",
    "edited": "the same board, without its history, with one piece on a nearby square",
    "nearest": "the most similar position from another game, with the same material and side to move",
}
LOOK_BACK = 16  # half-moves, of which one is changed
VARIED_AT_ONCE = 32  # positions
MOST_COMPARED = 2_000  # positions with the concept for which the nearest is sought


# For some positions: each as it is, its variants, and the row that each variant comes from.
Variants = tuple[Positions, Positions, np.ndarray]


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


@dataclass(frozen=True, eq=False)
class Pair:
    """Each member is one position."""

    position: Positions
    near_miss: Positions
    control: Positions | None = None  # changed in the same way, but so that the concept still holds


def _with_moves(positions: Positions, back: np.ndarray, moves: np.ndarray) -> Positions:
    """Each position's game, ended there, with another move ``back`` half-moves earlier, unless that is 0."""
    _, _, played, starts = positions.games.replay_data
    lines = [
        played[starts[row] :][:steps].copy()
        for row, steps in zip(positions.row, positions.steps, strict=True)
    ]
    for line, earlier, move in zip(lines, back, moves, strict=True):
        if earlier:
            line[-earlier] = move
    column = pa.array(lines, SCHEMA.field("moves").type)
    games = GameTable(with_columns(positions.games.take(positions.row).arrow, {"moves": column}))
    return Positions.at(games, np.arange(len(positions)), positions.steps, positions.identity)


def _redirected(positions: Positions, back: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows, and other moves for the piece that moved ``back`` half-moves ago, that let the game go on."""
    rows = np.flatnonzero(positions.steps >= back)
    boards, played = Boards.of(positions[rows].shifted(-back)), positions[rows].move_codes(-back)[:, None]
    legal = boards.legal_moves().moves
    which, column = np.nonzero((legal & 63 == played & 63) & (legal != played) & (legal != 0))
    boards, rows, moves = boards[which], rows[which], legal[which, column]
    boards.push(moves)
    for offset in range(1 - back, 0):
        later = positions[rows].move_codes(offset)
        goes_on = (boards.legal_moves().moves == later[:, None]).any(1)
        boards, rows, moves = boards[goes_on], rows[goes_on], moves[goes_on]
        boards.push(later[goes_on])
    real, final = positions.squares[rows], boards.legal_moves()
    alike = ((boards.squares != real).sum(1) == 2) & (np.sort(boards.squares) == np.sort(real)).all(1)
    alike &= (final.counts > 0) & (final.in_check == Boards.of(positions).legal_moves().in_check[rows])
    return rows[alike], moves[alike]


def _replayed(positions: Positions) -> Variants:
    found = {back: _redirected(positions, back) for back in range(1, LOOK_BACK + 1)}
    rows, moves = map(np.concatenate, zip(*found.values(), strict=True))
    back = np.repeat(list(found), [len(changed) for _, changed in found.values()])
    unchanged = np.zeros(len(positions), int)
    return _with_moves(positions, unchanged, unchanged), _with_moves(positions[rows], back, moves), rows


def _edited(positions: Positions) -> Variants:
    boards, rng = [positions.board(row) for row in range(len(positions))], random.Random(0)
    variants = [
        (row, changed.fen())
        for row, board in enumerate(boards)
        for changed in any_nudges(board, rng)
        if is_playable(changed, board)
    ]
    rows = np.array([row for row, _ in variants], int)
    return positions_of([board.fen() for board in boards]), positions_of([fen for _, fen in variants]), rows


def _loose(positions: Positions) -> np.ndarray:
    """(n, 64): the pieces that hang, or are attacked by something cheaper."""
    selectors = (Selector(f"{square}.loose", ("yes",)) for square in attrs.SQUARES)
    return Itemsets.each_alone(selectors).matches(positions).T


def _varied_pairs(
    positions: Positions, target: Target, vary: Callable[[Positions], Variants], rng: np.random.Generator
) -> Iterator[Pair]:
    """Of each position's variants, those are taken that change least which pieces are loose.

    Otherwise most near misses would simply be blunders.
    """
    assert target.concept
    for batch in positions.batches(VARIED_AT_ONCE):
        originals, variants, rows = vary(batch)
        if not len(rows):
            continue
        still_holds = concept_targets([target.concept], originals, target.view)[0].values > 0
        (varied,) = concept_targets([target.concept], variants, target.view)
        misses = varied.values <= 0 if varied.near_misses is None else varied.near_misses
        upset = (_loose(variants) != _loose(originals)[rows]).sum(1)
        order = np.lexsort((rng.random(len(rows)), upset))
        is_whites = np.where(variants.squares != originals.squares[rows], variants.squares, 0).max(1) <= 6
        for row in np.flatnonzero(still_holds).tolist():  # a plan does not, once the game ends here
            ranked = order[rows[order] == row]
            for miss in ranked[misses[ranked]][:1]:
                controls = ranked[(varied.values[ranked] > 0) & (is_whites[ranked] == is_whites[miss])]
                yield Pair(originals[row], variants[miss], variants[controls[0]] if len(controls) else None)


def _nearest_pairs(positions: Positions, target: Target, having: np.ndarray) -> Iterator[Pair]:
    """The closest first. No game is used twice, so that the pairs are independent."""
    lacking = np.flatnonzero(target.known & ~holding(target))
    lead, games, squares = material(positions, "white"), positions.game, positions.squares
    candidates = []
    for row in having[:MOST_COMPARED]:
        alike = (lead[lacking] == lead[row]) & (
            positions.white_to_move[lacking] == positions.white_to_move[row]
        )
        others = lacking[alike & (games[lacking] != games[row])]
        distances = (squares[others] != squares[row]).sum(1)
        candidates += [
            (distances[index], row, others[index]) for index in np.argsort(distances, kind="stable")[:3]
        ]
    used: set[int] = set()
    for _, row, other in sorted(candidates):
        if used.isdisjoint(both := (games[row], games[other])):
            used.update(both)
            yield Pair(positions[row], positions[other])


def pairs_for(positions: Positions, target: Target, near_miss: str, seed: int) -> Iterator[Pair]:
    """Pairs of one of the kinds in ``NEAR_MISSES``, each from a different game. There may be none."""
    rng = np.random.default_rng(seed)
    having = rng.permutation(np.flatnonzero(holding(target)))
    if near_miss == "nearest":
        return _nearest_pairs(positions, target, having)
    if target.concept is None:
        return iter(())
    having = having[np.sort(np.unique(positions.game[having], return_index=True)[1])]
    return _varied_pairs(positions[having], target, _replayed if near_miss == "replayed" else _edited, rng)
