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
from tabiya.structures.plans import Trace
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

FEWEST_CENTRE_PAWNS = 2
LEAST_MATERIAL = 36  # of 62, without the pawns: with less when it arises, a structure is an ending
SEQUEL_PLIES = 12
LEAST_PART = 0.0006  # of all the stays, for each part of a divided family
LARGE_PART, LARGE_PART_DIFFERENCE = 7, 0.1  # with parts so many times that size, this difference is enough

_CODES = np.arange(64)
_MOVE_KINDS = 13 * 64


class FamilySplit(NamedTuple):
    """A test of one pawn file, which may divide a family in two."""

    column: int
    codes: np.ndarray  # (64,): those that pass
    least_lasting: float  # the correlation between the test's results at the start of a stay and at its end
    least_difference: float  # between the two parts' sequels: 0 for the same moves, 1 for none in common


# Has a centre pawn taken its first step? Has an f-pawn joined the centre?
_SPLITS = [
    *(FamilySplit(column, _CODES == THIRD, 0.7, 0.175) for column in CENTRE),
    *(FamilySplit(column, np.isin(_CODES, (FOURTH, FIFTH)), 0.6, 0.13) for column in (5, 13)),
]


@dataclass(frozen=True, eq=False)
class StructureVisits(Columns):
    """One row for each time that a game's centre stands for long enough, in the colours of its family."""

    family: np.ndarray
    material: np.ndarray
    weight: np.ndarray  # more for a structure that arises early, with many pieces left to play with
    at_first: np.ndarray  # (n, 16): the skeleton when the centre arises
    settled: np.ndarray  # when it has stood for long enough
    at_last: np.ndarray
    sequel: np.ndarray  # (n, SEQUEL_PLIES): the next moves, as 64 * piece + target; 0 after the game's end


def earliness(plies: np.ndarray) -> np.ndarray:
    """What a stay counts for in the ranking: from move 19, a sixteenth of what it does from move 8."""
    return (LAST_PLY - plies.astype(np.int64)) ** 4


def find_visits(games: GameTable) -> StructureVisits:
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
    return StructureVisits(
        family=family[heads],
        material=spans.material[heads],
        weight=spans.material[heads] * earliness(spans.first[heads]),
        at_first=turned(spans.files[heads], flip),
        settled=turned(spans.files[middles], flip),
        at_last=turned(spans.files[tails], flip),
        sequel=np.where(played, moves, 0).astype(np.int16),
    )


def discover(visits: StructureVisits, fewest_games: int, most: int) -> list[Shape]:
    """Up to ``most`` shapes that do not overlap, the weightiest first."""
    order = np.argsort(visits.family, kind="stable")
    numbers, starts, counts = np.unique(visits.family[order], return_index=True, return_counts=True)
    least_part = max(LEAST_PART * len(visits), 2 * fewest_games)
    found: list[tuple[int, Shape]] = []
    for index in np.argsort(-counts, kind="stable")[: 4 * most].tolist():
        family = int(numbers[index])
        if counts[index] >= fewest_games and family.bit_count() >= FEWEST_CENTRE_PAWNS:
            members = visits[order[starts[index] : starts[index] + counts[index]]]
            for shape, part in _divided(Shape.whole(family), members, least_part):
                if part.material.mean() >= LEAST_MATERIAL:
                    found.append((int(part.weight.sum()), shape))
    return [shape for _, shape in sorted(found, key=lambda pair: -pair[0])[:most]]


def _divided(
    shape: Shape, members: StructureVisits, least_part: float
) -> Iterator[tuple[Shape, StructureVisits]]:
    parts = halves(shape, members, least_part)
    if not parts:
        yield shape, members
    for part in parts:
        yield from _divided(*part, least_part)


def halves(
    shape: Shape, members: StructureVisits, least_part: float, strictness: float = 1.0
) -> list[tuple[Shape, StructureVisits]]:
    """A shape and its visits, divided by the pawn that matters most; empty if none matters enough."""
    best, most_gained = None, 0.0
    for column, codes, least_lasting, least_difference in () if shape.is_symmetrical else _SPLITS:
        has_it = codes[members.settled[:, column]]
        smaller = min(has_it.sum(), (~has_it).sum())
        if smaller < least_part:
            continue
        lasting = _correlation(codes[members.at_first[:, column]], codes[members.at_last[:, column]])
        difference = _difference(members.sequel[has_it], members.sequel[~has_it], column)
        is_wide = difference >= strictness * (
            LARGE_PART_DIFFERENCE if smaller >= LARGE_PART * least_part else least_difference
        )
        if lasting >= strictness * least_lasting and is_wide and difference * smaller > most_gained:
            best, most_gained = (column, codes, has_it), difference * smaller
    if best is None:
        return []
    column, codes, has_it = best
    return [
        (shape.narrowed(column, codes), members[has_it]),
        (shape.narrowed(column, ~codes), members[~has_it]),
    ]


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
