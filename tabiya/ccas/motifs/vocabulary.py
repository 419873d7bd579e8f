"""The selectors that a motif may be made of, for a position in which White has just moved."""

from collections.abc import Iterator
from itertools import combinations

from tabiya.ccas.relations.attributes import MOVES, SIDES, RelationAttribute, relations_of
from tabiya.ccas.relations.definitions import KINDS
from tabiya.ccas.selectors import Selector
from tabiya.datasets import attributes as attrs

WHITE_HAS_MOVED = Selector("black.to_move", ("yes",))

_KIND_GROUPS = (
    *"PNBRQK",
    "NB",
    "RQ",
    "QK",
    "PNB",
    "NBR",
    "BRQ",
    "RQK",
    "PNBR",
    "NBRQ",
    "PNBRQ",
    "NBRQK",
    "PNBRQK",
)
_PIECE_SUBJECTS = ("wK", "bK", "wQ", "wN", "wB", "wR", "wAny", "bAny")
# These tell more of the opening or the ending that a motif arose in than of the motif.
_LEFT_OUT = ("shade", "pawns_on_shade", "islands", "pawns", "to_move", "from")
# A denial holds where a move is not known, so of an earlier move it could pick out the start of each puzzle.
# Only these may be denied of one: they say that it was quiet, as most moves of real games are.
_FORCING = ("checks", "takes", "threatens")
_OF_KINGS = ("free", "flights", "covered_by", "shelter")


def _colour(subject: str) -> str:
    return "b" if subject == "reply" else "w" if subject in MOVES else subject[0]


def _value_sets(attribute: RelationAttribute) -> Iterator[tuple[str, ...]]:
    relation, us = attribute.relation, _colour(attribute.subject)
    if relation.labels == KINDS:
        sides = {"own": us, "enemy": "wb".replace(us, ""), "either": "wb"}[relation.whose]
        yield ("-",)
        yield from (tuple(side + letter for letter in group) for side in sides for group in _KIND_GROUPS)
    elif relation.banded:
        for cut in range(1, len(relation.labels)):
            yield from (relation.labels[:cut], relation.labels[cut:], relation.labels[cut : cut + 1])
    elif relation.labels:
        for count in range(1, len(relation.labels)):
            yield from combinations(relation.labels, count)
    elif attribute.variable is None:
        yield from ((square,) for square in attrs.SQUARES)


def _selectors_on(attribute: RelationAttribute) -> Iterator[Selector]:
    """Of an earlier move, only what it did: what its piece attacked would put the motif a move late."""
    relation = attribute.relation
    is_earlier = attribute.subject in ("prev", "reply")
    may_assert = not is_earlier or relation.of == "move" or relation.name in ("piece", "on")
    may_deny = relation.name in _FORCING if is_earlier else relation.several
    for values in _value_sets(attribute):
        if may_assert:
            yield Selector.of(attribute.name, values)
        if may_deny and values not in (("-",), ("no",)):
            yield Selector.of(attribute.name, values, negated=True)


def relation_selectors() -> list[Selector]:
    """Each subject's together, the simplest first."""
    attributes = [
        RelationAttribute(subject, relation)
        for subject in (*reversed(MOVES), *_PIECE_SUBJECTS, *SIDES)
        for relation in relations_of(subject)
        if relation.name not in _LEFT_OUT
        and (relation.name not in _OF_KINGS or subject in ("wK", "bK"))
        and (relation.name != "piece" or subject in (*MOVES, "wAny", "bAny"))
    ]
    return list(dict.fromkeys(selector for attribute in attributes for selector in _selectors_on(attribute)))


def square_selectors() -> list[Selector]:
    """What stands on each square, and which files have no pawn."""
    pieces = [Selector(square, (value,)) for square in attrs.SQUARES for value in attrs.SQUARE_VALUES]
    return pieces + [Selector(name, ("0",)) for name in attrs.ATTRIBUTES if attrs.is_pawn(name)]


def says_white_has_moved(selector: Selector) -> bool:
    """Whether it names a colour of piece that only that mover's relation can have."""
    attribute = selector.relation
    if attribute is None or attribute.subject not in MOVES or attribute.relation.whose == "either":
        return selector == WHITE_HAS_MOVED
    return not selector.negated and all(value in KINDS[1:] for value in selector.values)
