"""The relations that induction may use beside named concepts, each as a pattern."""

from collections.abc import Iterator

import numpy as np

from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.patterns import Pattern
from tabiya.ccas.relations.attributes import SIDES, relation_attribute, relations_of
from tabiya.ccas.selectors import Selector
from tabiya.concepts.items import sizes
from tabiya.datasets import attributes as attrs
from tabiya.datasets.positions import Positions

RAREST = 0.02  # a pattern must hold, and must fail, in this share of the positions

_OF_PIECES = ("on", "rank", "file", "outpost", "attacks", "attacked_by", "pinned", "loose", "mobility")
_OF_PAWNS = ("rank", "passed", "isolated", "doubled", "backward", "blocked_by", "attacked_by", "guarded_by")
_OF_KINGS = ("on", "shelter", "flights")
_OF_SQUARES = ("attacked_by", "hole")  # on the third to sixth ranks


def _attributes() -> Iterator[str]:
    for side in "wb":
        yield from (f"{side}{kind}.{name}" for kind in "NBRQ" for name in _OF_PIECES)
        yield from (f"{side}{file}p.{name}" for file in "abcdefgh" for name in _OF_PAWNS)
        yield from (f"{side}K.{name}" for name in _OF_KINGS)
    yield from (f"{square}.{name}" for square in attrs.SQUARES[16:48] for name in _OF_SQUARES)
    yield from (f"{side}.{relation.name}" for side in SIDES for relation in relations_of(side))


def _selectors() -> Iterator[Selector]:
    """Each value alone; of one that comes in bands, also each with all those above it."""
    for attribute in filter(None, map(relation_attribute, _attributes())):
        values = attribute.values
        yield from (Selector(attribute.name, (value,)) for value in values if value != "no")
        if attribute.relation.banded:
            yield from (Selector(attribute.name, values[start:]) for start in range(2, len(values) - 1))


def relation_features(positions: Positions) -> PatternSet:
    """Patterns of one relation that are neither rare nor nearly certain here. Of equal ones, the first."""
    patterns = PatternSet.of(Pattern([selector]) for selector in _selectors())
    bits = patterns.bits(positions)
    shares = sizes(bits) / len(positions)
    first: dict[bytes, int] = {}
    for row in np.flatnonzero((shares >= RAREST) & (shares <= 1 - RAREST)).tolist():
        first.setdefault(bits[row].tobytes(), row)
    return PatternSet.of(patterns.take(list(first.values())))
