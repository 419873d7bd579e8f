"""``Vocabulary``: the terms that a search may join into concepts, and the standard vocabularies."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from typing import Any, Self

import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.relations.attributes import MOVES, SIDES, RelationAttribute, relation_attribute, relations_of
from tabiya.ccas.relations.definitions import KINDS
from tabiya.ccas.selectors import Selector
from tabiya.concepts.compounds import Conjunction
from tabiya.concepts.items import Itemsets, sizes
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.datasets import attributes as attrs
from tabiya.datasets.positions import Positions

HERE = "sq"  # as a selector's subject or value, it stands for each square in turn
RAREST = 0.02  # the share of positions in which a term must hold, and fail, to count as varying

# Values for `Vocabulary.from_table`.
EACH_SQUARE = " ".join(attrs.SQUARES)
EACH_FILE = " ".join("|".join(file + rank for rank in "12345678") for file in "abcdefgh")
EACH_RANK = " ".join("|".join(file + rank for file in "abcdefgh") for rank in "12345678")
CENTRE = "d4|e4|d5|e5"
WHITE_PIECES = "wP wN wB wR wQ wN|wB wR|wQ wN|wB|wR|wQ"
BLACK_PIECES = WHITE_PIECES.replace("w", "b")

# Kinds of piece that a selector may name together.
KIND_GROUPS = (*"PNBRQK", *"NB RQ QK PNB NBR BRQ RQK PNBR NBRQ PNBRQ NBRQK PNBRQK".split())  # noqa: SIM905


@dataclass(frozen=True, eq=False)
class Vocabulary(Itemsets):
    """Numbered terms, each a selector, a pattern or another concept, and the ways to join them.

    ``bits`` and ``matches`` evaluate all the terms at once. A term may have a *role*, such as "the piece that
    moved", and *words* that describe it. ``forms`` lists the roles that may go together. A search gives ties
    to the earlier term, so simple terms come first. ``+`` joins two vocabularies.
    """

    roles: tuple[Hashable, ...]
    words: tuple[str, ...]
    forms: frozenset[tuple[Hashable, ...]] | None = None  # None if any terms may go together

    @classmethod
    def of(
        cls,
        terms: Iterable[Selector | Concept] | Itemsets,
        role: Hashable = None,
        words: Iterable[str] | None = None,
    ) -> Self:
        """These terms, in order, all in one role."""
        if not isinstance(terms, Itemsets):
            terms = Itemsets.from_rows(
                term.selectors if isinstance(term, Pattern) else [term] for term in terms
            )
        words = ("",) * len(terms) if words is None else tuple(words)
        return cls(terms.items, terms.members, (role,) * len(terms), words)

    @classmethod
    def from_words(cls, words: Mapping[str, str], role: Hashable = None) -> Self:
        """From the text of patterns, each with its words: ``{"[move.checks=yes]": "gives check"}``."""
        return cls.of(map(Pattern.parse, words), role, words.values())

    @classmethod
    def from_table(
        cls, table: Mapping[Any, Mapping[str, str]], forms: Iterable[Iterable[Hashable]] | None = None
    ) -> Self:
        """From rows such as ``{"move.takes move.attacks": "bQ bN|bB !-"}`` for each role.

        A row gives a selector for each of its attributes with each of its values. ``!`` negates a value.
        Each of the ``forms`` lists the roles of terms that may go together, in any order.
        """
        roles = {
            Selector.of(attribute, values.lstrip("!").split("|"), negated=values.startswith("!")): role
            for role, rows in table.items()
            for attributes, listed in rows.items()
            for attribute in attributes.split()
            for values in listed.split()
        }
        allowed = None if forms is None else frozenset(map(_form, forms))
        return replace(cls.of(roles), roles=tuple(roles.values()), forms=allowed)

    def __add__(self, other: "Vocabulary") -> Self:
        both = Itemsets.from_rows(part.items_of(row) for part in (self, other) for row in range(len(part)))
        forms = self.forms | other.forms if self.forms and other.forms else self.forms or other.forms
        return type(self)(both.items, both.members, self.roles + other.roles, self.words + other.words, forms)

    def take(self, rows: np.ndarray | slice | list[int]) -> Self:
        """Some of the terms, in the order given. It keeps only the selectors that they use."""
        kept = np.arange(len(self))[rows].tolist()
        terms = Itemsets.from_rows(map(self.items_of, kept))
        roles, words = (tuple(column[row] for row in kept) for column in (self.roles, self.words))
        return type(self)(terms.items, terms.members, roles, words, self.forms)

    @property
    def selectors(self) -> list[Selector]:
        """Each term's selector, where every term is a single one."""
        return [self.items[number] for (number,) in self.members.tolist()]

    def concept(self, members: Iterable[int]) -> Concept:
        """The concept that holds where all these terms do: a pattern, if they are all selectors."""
        items = [item for term in members for item in self.items_of(term)]
        selectors = [item for item in items if isinstance(item, Selector)]
        parts = [Pattern(selectors)] if selectors else []
        parts += [item for item in items if not isinstance(item, Selector)]
        return parts[0] if len(parts) == 1 else Conjunction(tuple(parts))

    def concepts(self) -> list[Concept]:
        """Each term alone, as a concept."""
        return [self.concept([term]) for term in range(len(self))]

    def evaluated(self, positions: Positions) -> Iterator[tuple[Concept, str, np.ndarray]]:
        """Each term as a concept, with its words (or else its own description) and its truth values."""
        for concept, words, holds in zip(self.concepts(), self.words, self.matches(positions), strict=True):
            yield concept, words or with_defaults(concept).describe(), holds

    def has_role(self, *roles: Hashable) -> np.ndarray:
        """Which terms have one of these roles."""
        return np.array([role in roles for role in self.roles], bool)

    def allows(self, members: Iterable[int]) -> bool:
        """Whether these terms may go together."""
        return self.forms is None or _form(self.roles[term] for term in members) in self.forms

    def may_extend(self, members: Sequence[int]) -> np.ndarray:
        """For each term, whether it may be added to these."""
        one_of_each = {role: term for term, role in enumerate(self.roles)}
        return self.has_role(*(role for role, term in one_of_each.items() if self.allows([*members, term])))

    def varying(self, positions: Positions, rarest: float = RAREST) -> Self:
        """Terms that hold, and fail, in at least this share of the positions. Of equal ones, the first."""
        bits = self.bits(positions)
        shares = sizes(bits) / len(positions)
        first: dict[bytes, int] = {}
        for term in np.flatnonzero((shares >= rarest) & (shares <= 1 - rarest)).tolist():
            first.setdefault(bits[term].tobytes(), term)
        return self.take(list(first.values()))

    def on_square(self, square: str) -> Self:
        """The same terms, with this square in place of ``HERE``."""
        return replace(self, items=tuple(on_square(selector, square) for selector in self.items))

    def square_matches(self, positions: Positions) -> np.ndarray:
        """Truth values as an array (terms, positions × 64), with each square in turn for ``HERE``."""
        table = np.empty((len(self), len(positions), 64), bool)
        for number, square in enumerate(attrs.SQUARES):
            table[:, :, number] = self.on_square(square).matches(positions)
        return table.reshape(len(self), -1)


def _form(roles: Iterable[Hashable]) -> tuple[Hashable, ...]:
    return tuple(sorted(roles, key=str))


def on_square(selector: Selector, square: str) -> Selector:
    """The selector with this square in place of ``HERE``."""
    values = (square,) if HERE in selector.values else selector.values
    return Selector(selector.attribute.replace(f"{HERE}.", f"{square}."), values, selector.negated)


def kind_values(sides: str = "wb", groups: Sequence[str] = KIND_GROUPS) -> list[tuple[str, ...]]:
    """Each group of kinds in each colour, as values of a selector: ``("wN", "wB")`` for ``"NB"``."""
    return [tuple(side + letter for letter in group) for side in sides for group in groups]


def value_sets(attribute: RelationAttribute) -> Iterator[tuple[str, ...]]:
    """Every set of a relation's values that is worth testing, where White has just moved."""
    relation, subject = attribute.relation, attribute.subject
    if relation.labels == KINDS:
        own = "b" if subject == "reply" else "w" if subject in MOVES else subject[0]
        yield ("-",)
        yield from kind_values({"own": own, "enemy": "wb".replace(own, ""), "either": "wb"}[relation.whose])
    elif relation.banded:
        for cut in range(1, len(relation.labels)):
            yield from (relation.labels[:cut], relation.labels[cut:], relation.labels[cut : cut + 1])
    elif relation.labels:
        for count in range(1, len(relation.labels)):
            yield from combinations(relation.labels, count)
    elif attribute.variable is None:
        yield from ((square,) for square in attrs.SQUARES)


@cache
def piece_placement() -> Vocabulary:
    """What stands on each square, and which files have no pawn."""
    pieces = [Selector(square, (value,)) for square in attrs.SQUARES for value in attrs.SQUARE_VALUES]
    return Vocabulary.of(
        pieces + [Selector(name, ("0",)) for name in attrs.ATTRIBUTES if attrs.is_pawn(name)]
    )


_OF_PIECES = ("on", "rank", "file", "outpost", "attacks", "attacked_by", "pinned", "loose", "mobility")
_OF_PAWNS = ("rank", "passed", "isolated", "doubled", "backward", "blocked_by", "attacked_by", "guarded_by")
_OF_KINGS = ("on", "shelter", "flights")
_OF_SQUARES = ("attacked_by", "hole")  # on the third to sixth ranks


def _positional_attributes() -> Iterator[str]:
    for side in "wb":
        yield from (f"{side}{kind}.{name}" for kind in "NBRQ" for name in _OF_PIECES)
        yield from (f"{side}{file}p.{name}" for file in "abcdefgh" for name in _OF_PAWNS)
        yield from (f"{side}K.{name}" for name in _OF_KINGS)
    yield from (f"{square}.{name}" for square in attrs.SQUARES[16:48] for name in _OF_SQUARES)
    yield from (f"{side}.{relation.name}" for side in SIDES for relation in relations_of(side))


@cache
def positional_relations() -> Vocabulary:
    """How the pieces, pawns, central squares and sides stand, one relation to a term.

    Each value is tested alone and, if values come in bands, also with all those above it.
    """
    selectors: list[Selector] = []
    for attribute in filter(None, map(relation_attribute, _positional_attributes())):
        values = attribute.values
        selectors += (Selector(attribute.name, (value,)) for value in values if value != "no")
        if attribute.relation.banded:
            selectors += (Selector(attribute.name, values[start:]) for start in range(2, len(values) - 1))
    return Vocabulary.of(selectors)


_TACTICAL_SUBJECTS = (*reversed(MOVES), "wK", "bK", "wQ", "wN", "wB", "wR", "wAny", "bAny", *SIDES)
# These tell more of the opening or the ending that a tactic arose in than of the tactic.
_NOT_TACTICAL = ("shade", "pawns_on_shade", "islands", "pawns", "to_move", "from")
_KINGS_ONLY = ("free", "flights", "covered_by", "shelter")
# A negation holds where a move is not known, so on an earlier move it could mark the start of each puzzle.
# Only these may be negated there: they say that the move was quiet, as most moves of real games are.
_FORCING = ("checks", "takes", "threatens")


def _tactical_selectors(attribute: RelationAttribute) -> Iterator[Selector]:
    """Of an earlier move, only what it did: what its piece attacked would put a tactic one move late."""
    relation = attribute.relation
    is_earlier = attribute.subject in ("prev", "reply")
    may_assert = not is_earlier or relation.of == "move" or relation.name in ("piece", "on")
    may_negate = relation.name in _FORCING if is_earlier else relation.several
    for values in value_sets(attribute):
        if may_assert:
            yield Selector.of(attribute.name, values)
        if may_negate and values not in (("-",), ("no",)):
            yield Selector.of(attribute.name, values, negated=True)


@cache
def tactical_relations() -> Vocabulary:
    """What the last moves did and what the pieces attack, where White has just moved."""
    attributes = [
        RelationAttribute(subject, relation)
        for subject in _TACTICAL_SUBJECTS
        for relation in relations_of(subject)
        if relation.name not in _NOT_TACTICAL
        and (relation.name not in _KINGS_ONLY or subject in ("wK", "bK"))
        and (relation.name != "piece" or subject in (*MOVES, "wAny", "bAny"))
    ]
    return Vocabulary.of(
        dict.fromkeys(one for attribute in attributes for one in _tactical_selectors(attribute))
    )
