"""Pairs for patching: a position with a concept, and one as like it as can be without."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tabiya.ccas.selectors import Selector
from tabiya.concepts.items import Itemsets
from tabiya.datasets import attributes as attrs
from tabiya.datasets.boards import Boards
from tabiya.datasets.colours import with_columns
from tabiya.datasets.positions import Positions
from tabiya.datasets.snapshots import positions_of
from tabiya.datasets.table import SCHEMA, GameTable
from tabiya.probes.causes.counterfactuals import any_nudges, is_playable
from tabiya.probes.causes.directions import holding, material
from tabiya.probes.targets import Target, concept_targets

NEAR_MISSES = {
    "replayed": "the same game, in which one piece went to another square",
    "edited": "the same board, without its history, with one piece on a nearby square",
    "nearest": "the most similar position from another game, with the same material and side to move",
}
LOOK_BACK = 16  # half-moves, of which one is changed
BATCH = 32
MOST_COMPARED = 2_000  # positions with the concept for which the nearest is sought


@dataclass(frozen=True, eq=False)
class Pair:
    """Each member is one position."""

    position: Positions
    near_miss: Positions
    control: Positions | None = None  # changed in the same way, but so that the concept still holds


# For some positions: each as it is, its variants, and the row that each variant comes from.
Variants = tuple[Positions, Positions, np.ndarray]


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
    for batch in positions.batches(BATCH):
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
