"""Which chapters there may be: discovery's shapes, gathered into whole structures with their variants.

Shapes that books give one name are one structure. So are a short-lived shape and the one that a pawn's
advance often makes of it.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabiya.concepts.stays import SETTLED_PLIES
from tabiya.datasets.table import GameTable
from tabiya.jobs import Runner
from tabiya.structures.discovery import StructureVisits, discover, find_visits, halves
from tabiya.structures.formations import named_formations
from tabiya.structures.skeletons import CENTRE, SECOND, THIRD, Shape, ShapeIndex, Spans

SHORT_LIVED = 0.75  # a shape is, if it stands in less than this share of the times that it is reached
LEAST_FLOW = 0.1  # of those times, for the advance that joins it to another shape
FEWEST_FLOW_GAMES = 5

MOST_VARIANTS = 6
LEAST_VARIANT_SHARE = 0.02
MAIN_FAMILY_SHARE = 0.6  # a family with so much of its chapter is divided once more, into two variants
LEAST_HALF_SHARE, FEWEST_HALF_GAMES = 0.12, 15
VARIANT_STRICTNESS = 0.5

_D_AND_E = (3, 4, 11, 12)
_PAWNS = np.array([code.bit_count() for code in range(64)])


@dataclass(frozen=True, eq=False)
class Outline:
    """A structure's pawns, and those of its variants, which lie inside them and do not overlap."""

    shape: Shape
    variants: tuple[Shape, ...]
    is_named: bool  # whether it is one of the books' formations


def find_outlines(
    samples: Sequence[GameTable], fewest_games: int, most: int, runner: Runner
) -> list[Outline]:
    """The named formations, and up to ``most`` other structures of these games. No two overlap."""
    visits = StructureVisits.concat(list(runner.map(find_visits, samples)))
    named = [formation.shape for formation in named_formations()]
    shapes = _outside(discover(visits, max(fewest_games // 2, 1), 3 * most), named)
    shapes = _joined(shapes, _advances(shapes, list(runner.map(Spans.of, samples))), named)
    labels = ShapeIndex(shapes).labels(visits.settled)
    weights = np.bincount(labels[labels >= 0] // 2, visits.weight[labels >= 0], minlength=len(shapes))
    shapes = [
        *named,
        *(shapes[place] for place in np.argsort(-weights, kind="stable")[:most] if weights[place]),
    ]
    labels = ShapeIndex(shapes).labels(visits.settled)
    return [
        Outline(shape, _variants(shape, visits[np.flatnonzero(labels // 2 == place)]), place < len(named))
        for place, shape in enumerate(shapes)
    ]


def _in_both_colours(shapes: Sequence[Shape]) -> list[Shape]:
    """As a ``ShapeIndex`` labels them."""
    return [each for shape in shapes for each in (shape, shape.mirrored())]


def _outside(shapes: Sequence[Shape], named: Sequence[Shape]) -> list[Shape]:
    """What is left of the shapes without the named ones."""
    taken, left = _in_both_colours(named), []
    allowed = np.array([shape.allowed for shape in taken], bool).reshape(-1, 16, 64)
    for shape in shapes:
        parts = [shape]
        for place in np.flatnonzero((allowed & shape.allowed).any(2).all(1)).tolist():
            parts = [rest for part in parts for rest in part.without(taken[place])]
        left += parts
    return left


def _advances(shapes: Sequence[Shape], samples: Sequence[Spans]) -> list[tuple[Shape, Shape]]:
    """Each short-lived shape with those that a pawn's advance often makes of it; the commonest first."""
    index, flows = ShapeIndex(shapes), Counter[tuple[int, int]]()
    reached, stood = np.zeros((2, len(shapes)))
    for spans in samples:
        labels = index.labels(spans.files)
        heads, tails = spans.runs(labels)
        heads, tails = heads[labels[heads] >= 0], tails[labels[heads] >= 0]
        stands = spans.last[tails] + 1 - spans.first[heads] >= SETTLED_PLIES
        reached += np.bincount(labels[heads] // 2, minlength=len(shapes))
        stood += np.bincount(labels[heads[stands]] // 2, minlength=len(shapes))
        ends = tails[tails + 1 < len(spans)]
        ends = ends[(spans.row[ends] == spans.row[ends + 1]) & (labels[ends + 1] >= 0)]
        ends = ends[(_PAWNS[spans.files[ends]] == _PAWNS[spans.files[ends + 1]]).all(1)]  # no capture
        before, after = labels[ends], labels[ends + 1]
        flows.update(zip((before // 2).tolist(), (after ^ before % 2).tolist(), strict=True))
    coloured = _in_both_colours(shapes)
    return [
        (shapes[place], coloured[label])
        for (place, label), games in sorted(flows.items(), key=lambda flow: (-flow[1], flow[0]))
        if stood[place] < SHORT_LIVED * reached[place]
        and games >= max(LEAST_FLOW * reached[place], FEWEST_FLOW_GAMES)
    ]


def _joined(shapes: list[Shape], pairs: Sequence[tuple[Shape, Shape]], named: Sequence[Shape]) -> list[Shape]:
    """The shapes, with each pair made one wherever that takes nothing from a third or from a named one."""
    taken = _in_both_colours(named)
    for first, second in pairs:
        present = _in_both_colours(shapes)
        allowed = np.array([shape.allowed for shape in present])
        holders = [present[(allowed & part.allowed).any(2).all(1).argmax()] for part in (first, second)]
        whole = holders[0] | holders[1]
        touched = np.flatnonzero((allowed & whole.allowed).any(2).all(1)).tolist()
        is_clean = all(whole.contains(present[label]) for label in touched)
        if is_clean and _is_tight(whole) and not any(map(whole.overlaps, [whole.mirrored(), *taken])):
            absorbed = {label // 2 for label in touched}
            shapes = [whole, *(shape for place, shape in enumerate(shapes) if place not in absorbed)]
    return shapes


def _is_tight(shape: Shape) -> bool:
    """Whether it fixes the d- and e-pawns, or else has doubled pawns, which outlast the rest of a centre."""
    codes = {column: np.array(shape.codes(column)) for column in CENTRE}
    places = [{SECOND if code == THIRD else code for code in codes[column]} for column in _D_AND_E]
    return all(len(own) == 1 for own in places) or any((_PAWNS[file] > 1).all() for file in codes.values())


def _variants(shape: Shape, visits: StructureVisits) -> tuple[Shape, ...]:
    """Its commonest families. One that has most of the games is divided where a pawn makes a difference."""
    families, counts = np.unique(visits.family, return_counts=True)
    variants = []
    for place in np.argsort(-counts, kind="stable")[:MOST_VARIANTS].tolist():
        if counts[place] < LEAST_VARIANT_SHARE * len(visits):
            break
        family = Shape.whole(int(families[place]))
        is_turned = not family.overlaps(shape)  # visits are in the colours of their family
        parts = [family & (shape.mirrored() if is_turned else shape)]
        if counts[place] >= MAIN_FAMILY_SHARE * len(visits):
            members = visits[visits.family == families[place]]
            least = max(LEAST_HALF_SHARE * len(members), FEWEST_HALF_GAMES)
            parts = [half for half, _ in halves(parts[0], members, least, VARIANT_STRICTNESS)] or parts
        variants += [part.mirrored() if is_turned else part for part in parts]
    return tuple(variants) if len(variants) > 1 else ()
