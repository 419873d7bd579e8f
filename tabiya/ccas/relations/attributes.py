"""A relation as an attribute, written ``subject.relation``: its name, its values and its mirror."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

from tabiya.ccas.relations.definitions import KINDS, RELATIONS, Relation
from tabiya.datasets import attributes as attrs
from tabiya.errors import InputError, clipped, suggestion

SOME_PIECES = tuple(side + kind for side in "wb" for kind in ("P", "N", "B", "R", "Any"))
SIDES = ("white", "black")
MOVES = ("prev", "reply", "move")  # in the order played
SUBJECTS = (*attrs.ATTRIBUTES, *attrs.SQUARES, *SOME_PIECES, *SIDES, *MOVES)  # in the order that they print

_SUBJECT_BY_LOWER = {subject.lower(): subject for subject in SUBJECTS}
_OPPOSITES = {"white": "black", "black": "white", "light": "dark", "dark": "light"}


@dataclass(frozen=True)
class RelationAttribute:
    subject: str
    relation: Relation

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def name(self) -> str:
        return f"{self.subject}.{self.relation.name}"

    @property
    def order(self) -> int:
        """Its place in a printed pattern: after every piece and square."""
        within = list(RELATIONS).index(self.relation.name)
        return len(attrs.ORDER) + len(RELATIONS) * SUBJECTS.index(self.subject) + within

    @property
    def variable(self) -> str | None:
        """The subject, if a position may have several pieces that it could mean."""
        is_file = self.subject in attrs.ATTRIBUTES and attrs.is_pawn(self.subject)
        return self.subject if is_file or self.subject in SOME_PIECES else None

    @property
    def side(self) -> Literal["w", "b"] | None:
        """The subject's colour; None for a square or a move."""
        if self.subject in attrs.SQUARES or self.subject in MOVES:
            return None
        return "w" if self.subject[0] == "w" else "b"

    @property
    def values(self) -> tuple[str, ...]:
        """Those that it can have: a white knight attacks no white piece."""
        whose = self.relation.whose
        if self.side is None or whose == "either":
            return self.relation.values
        barred = self.side if whose == "enemy" else "wb".replace(self.side, "")
        return tuple(value for value in self.relation.values if value not in KINDS or value[0] != barred)

    def parse_value(self, text: str) -> str:
        """The printed form of a value, from any letter case. Raises ``InputError``."""
        word = "".join(text.split()).lower().replace("half-open", "half_open")
        word = "-" if word in ("--", "(--)", "–", "—") else word
        for value in self.values:
            if value.lower() == word:
                return value
        labels = [value for value in self.values if value not in attrs.SQUARES]
        expected = " or ".join(
            filter(None, [", ".join(labels), "a square" if self.relation.has_squares else ""])
        )
        raise InputError(f"'{clipped(text)}' is not a value of {self.name}, which takes {expected}.")

    def mirrored(self) -> "RelationAttribute":
        return RelationAttribute(mirror_subject(self.subject), self.relation)


def moves_since(subject: str) -> int:
    """How many half-moves have been played since the move that one of ``MOVES`` names."""
    return len(MOVES) - 1 - MOVES.index(subject)


def mirror_subject(subject: str) -> str:
    return subject if subject in MOVES else _OPPOSITES.get(subject) or attrs.mirror_attribute(subject)


def mirror_value(value: str) -> str:
    """The value that any relation has on the board with colours swapped."""
    if value in attrs.SQUARES or value in KINDS[1:]:
        return attrs.mirror_attribute(value)
    return _OPPOSITES.get(value, value)


def subject_named(text: str) -> str | None:
    """The printed form of a subject, from any letter case; None if it is none."""
    return _SUBJECT_BY_LOWER.get(text.lower())


def relations_of(subject: str, *, measured: bool = False) -> list[Relation]:
    """Those that a subject has. A move's measures take longer, and are left out unless ``measured``."""
    kinds = ("side",) if subject in SIDES else ("piece", "move") if subject in MOVES else ("piece",)
    found = [relation for relation in RELATIONS.values() if relation.of in kinds]
    return found if measured else [relation for relation in found if not relation.measure]


@cache
def relation_attribute(text: str) -> RelationAttribute | None:
    """What ``subject.relation`` names, in any case; None without a full stop. Raises ``InputError``."""
    written, stop, name = text.partition(".")
    if not stop:
        return None
    subject = subject_named(written)
    if subject is None:
        hint = suggestion(written, SUBJECTS) or " Subjects look like wN, bK, d5, move or white."
        raise InputError(f"unknown subject '{clipped(written)}'.{hint}")
    known = {relation.name: relation for relation in relations_of(subject, measured=True)}
    if name.lower() in known:
        return RelationAttribute(subject, known[name.lower()])
    if name.lower() in RELATIONS:
        owner = {"piece": "wN", "move": "move", "side": "white"}[RELATIONS[name.lower()].of]
        raise InputError(f"{subject} has no relation '{name}'. It is written as in {owner}.{name.lower()}.")
    hint = suggestion(name, known) or " 'tabiya lists relations' shows them all."
    raise InputError(f"unknown relation '{clipped(name)}'.{hint}")
