"""Finding the pawn structures that games settle into.

Skeletons with one centre make a family. A family is divided where one pawn makes a lasting difference, and
the games with it go on differently from those without. Any other variants stay together.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tabiya.concepts.stays import SETTLED_PLIES
from tabiya.datasets.table import GameTable
from tabiya.structures.skeletons import (
    CENTRE,
    FIFTH,
    FOURTH,
    LAST_PLY,
    THIRD,
    Columns,
    Shape,
    Spans,
    families,
    turned,
)
from tabiya.structures.traces import Trace

FEWEST_CENTRE_PAWNS = 2
LEAST_MATERIAL = 36  # of 62, without the pawns: with less when it arises, a structure is an ending
SEQUEL_PLIES = 12
LEAST_PART = 0.0006  # of all the stays, for each part of a divided family
LARGE_PART, LARGE_PART_DIFFERENCE = 7, 0.1  # with parts so many times that size, this difference is enough

_CODES = np.arange(64)
_MOVE_KINDS = 13 * 64


class Question(NamedTuple):
    """What may divide a family."""

    column: int
    codes: np.ndarray  # (64,): those that answer yes
    least_lasting: float  # the correlation between the answers at the start of a stay and at its end
    least_difference: float  # between the two parts' sequels: 0 for the same moves, 1 for none in common


# Has a centre pawn taken its first step? Has an f-pawn joined the centre?
_QUESTIONS = [
    *(Question(column, _CODES == THIRD, 0.7, 0.175) for column in CENTRE),
    *(Question(column, np.isin(_CODES, (FOURTH, FIFTH)), 0.6, 0.13) for column in (5, 13)),
]


@dataclass(frozen=True, eq=False)
class Settlings(Columns):
    """Each time that a game's centre settles, in the colours of its family."""

    family: np.ndarray
    material: np.ndarray
    weight: np.ndarray  # more for a structure that arises early, with many pieces left to play with
    at_first: np.ndarray  # (n, 16): the skeleton when the centre arises
    settled: np.ndarray  # when it has stood for long enough
    at_last: np.ndarray
    sequel: np.ndarray  # (n, SEQUEL_PLIES): the next moves, as 64 * piece + target; 0 after the game's end


def earliness(plies: np.ndarray) -> np.ndarray:
    """What a stay counts for in the ranking: from move 19, an eighth of what it does from move 8."""
    return (LAST_PLY - plies.astype(np.int64)) ** 3


def find_settlings(games: GameTable) -> Settlings:
    spans, trace = Spans.of(games), Trace.of(games)
    family, is_reversed = families(spans.files)
    heads, tails = spans.settled(2 * family + is_reversed)
    rows, flip = spans.row[heads].astype(np.int64), is_reversed[heads]
    ply = spans.first[heads] + SETTLED_PLIES // 2
    middles = np.searchsorted(spans.row.astype(np.int64) * 256 + spans.last, rows * 256 + ply)
    indices = (trace.offsets[rows] + ply - games.start_plies[rows])[:, None] + np.arange(SEQUEL_PLIES)
    played = indices < trace.offsets[rows + 1, None]
    indices = np.where(played, indices, 0)
    pieces, targets = trace.pieces[indices].astype(np.int16), (trace.moves[indices] >> 6) & 63
    moves = np.where(flip[:, None], 64 * ((pieces + 5) % 12 + 1) + (targets ^ 56), 64 * pieces + targets)
    return Settlings(
        family=family[heads],
        material=spans.material[heads],
        weight=spans.material[heads] * earliness(spans.first[heads]),
        at_first=turned(spans.files[heads], flip),
        settled=turned(spans.files[middles], flip),
        at_last=turned(spans.files[tails], flip),
        sequel=np.where(played, moves, 0).astype(np.int16),
    )


def discover(settlings: Settlings, fewest_games: int, most: int) -> list[Shape]:
    """Up to ``most`` shapes that do not overlap, the weightiest first."""
    order = np.argsort(settlings.family, kind="stable")
    numbers, starts, counts = np.unique(settlings.family[order], return_index=True, return_counts=True)
    least_part = max(LEAST_PART * len(settlings), 2 * fewest_games)
    found: list[tuple[int, Shape]] = []
    for index in np.argsort(-counts, kind="stable")[: 4 * most].tolist():
        family = int(numbers[index])
        if counts[index] >= fewest_games and family.bit_count() >= FEWEST_CENTRE_PAWNS:
            members = settlings[order[starts[index] : starts[index] + counts[index]]]
            for shape, part in _divided(Shape.whole(family), members, least_part):
                if part.material.mean() >= LEAST_MATERIAL:
                    found.append((int(part.weight.sum()), shape))
    return [shape for _, shape in sorted(found, key=lambda pair: -pair[0])[:most]]


def _divided(shape: Shape, members: Settlings, least_part: float) -> Iterator[tuple[Shape, Settlings]]:
    best, most_gained = None, 0.0
    for column, codes, least_lasting, least_difference in () if shape.is_symmetrical else _QUESTIONS:
        answers = codes[members.settled[:, column]]
        smaller = min(answers.sum(), (~answers).sum())
        if smaller < least_part:
            continue
        lasting = _correlation(codes[members.at_first[:, column]], codes[members.at_last[:, column]])
        difference = _difference(members.sequel[answers], members.sequel[~answers], column)
        is_wide = difference >= (
            LARGE_PART_DIFFERENCE if smaller >= LARGE_PART * least_part else least_difference
        )
        if lasting >= least_lasting and is_wide and difference * smaller > most_gained:
            best, most_gained = (column, codes, answers), difference * smaller
    if best is None:
        yield shape, members
        return
    column, codes, answers = best
    yield from _divided(shape.narrowed(column, codes), members[answers], least_part)
    yield from _divided(shape.narrowed(column, ~codes), members[~answers], least_part)


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    spread = first.std() * second.std()
    return float(((first & second).mean() - first.mean() * second.mean()) / spread) if spread else 0.0


def _difference(first: np.ndarray, second: np.ndarray, column: int) -> float:
    """One less the cosine between two parts' move frequencies, without the moves of the pawn in question.

    A count ``n`` is squared as ``n * (n - 1)``, so that chance alone makes no difference in few games.
    """
    counts = np.array([np.bincount(part.ravel(), minlength=_MOVE_KINDS) for part in (first, second)], float)
    pawn = 64 * (1 if column < 8 else 7)
    counts[:, 0] = counts[:, pawn + column % 8 : pawn + 64 : 8] = 0
    lengths = np.sqrt((counts * (counts - 1)).sum(1).prod())
    return float(1 - counts[0] @ counts[1] / lengths) if lengths else 0.0
