"""``Motif``: a concept that holds where any of a few patterns does."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tabiya.ccas.patterns import Pattern, PatternSet
from tabiya.ccas.prolog_text import comment, name_for, readable_atom
from tabiya.concepts.protocol import BaseConcept, Concept
from tabiya.datasets.decisions import Decisions
from tabiya.datasets.filters import Plies
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.errors import InputError, clipped
from tabiya.schema import from_plain
from tabiya.views.boards import Diagram

SIDES = ("either", "white", "black")


@dataclass(frozen=True)
class Motif(BaseConcept):
    """An idea with a few forms. Its ``patterns`` are written for White; ``side`` says who may carry it out.

    Raises ``InputError`` if it has no pattern.
    """

    title: str
    patterns: tuple[Pattern, ...]
    side: str = "either"  # or "white", "black"

    def __post_init__(self) -> None:
        if not self.patterns:
            raise InputError("a motif needs at least one pattern.")
        if self.side not in SIDES:
            raise InputError(f"`side` must be one of {', '.join(SIDES)}, not '{clipped(str(self.side))}'.")

    @cached_property
    def forms(self) -> tuple[Pattern, ...]:
        """The patterns in the colours that ``side`` allows."""
        white = self.patterns if self.side != "black" else ()
        black = [pattern.mirrored() for pattern in self.patterns] if self.side != "white" else []
        return tuple(dict.fromkeys([*white, *black]))

    @property
    def id(self) -> str:
        return "m" + hashlib.sha256(" ".join(sorted(map(str, self.forms))).encode()).hexdigest()[:12]

    @property
    def name(self) -> str:
        return self.title if self.side == "either" else f"{self.title} ({self.side.title()})"

    def evaluate(self, positions: Positions) -> np.ndarray:
        return np.logical_or.reduce(PatternSet.of(self.forms).matches(positions))

    def scan(self, games: GameTable, plies: Plies, identity: str) -> np.ndarray | None:
        found = np.zeros(int(plies.steps(games)[1].sum()), bool)
        for pattern in self.forms:
            matches = pattern.scan(games, plies, identity)
            if matches is None:
                return None
            found |= matches
        return found

    def scan_moves(self, decisions: Decisions, as_white: bool) -> np.ndarray:
        return np.logical_or.reduce([decisions.evaluate(form, as_white=as_white) for form in self.forms])

    def mirrored(self) -> "Motif":
        return replace(self, side={"white": "black", "black": "white"}.get(self.side, self.side))

    def owner(self) -> str | None:
        return None if self.side == "either" else self.side

    def by_side(self) -> "tuple[Motif, Motif] | None":
        return (replace(self, side="white"), replace(self, side="black")) if self.side == "either" else None

    def to_json(self) -> dict[str, Any]:
        words = {"kind": "motif", "id": self.id, "name": self.name, "title": self.title}
        return words | {"side": self.side, "patterns": list(map(str, self.patterns))}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Motif":
        return from_plain(data, cls, decode=lambda _, text: Pattern.parse(text))

    def describe(self) -> str:
        shown = self.patterns if self.side == "either" else self.forms
        sentences = " Or: ".join(pattern.describe() for pattern in shown)
        return f"{sentences} The same for Black." if self.side == "either" else sentences

    def notation(self) -> str:
        return " or ".join(map(str, self.patterns if self.side == "either" else self.forms))

    def diagram(self) -> Diagram:
        return self.forms[0].diagram()

    def illustrate(self, example: Positions) -> Diagram:
        """The first of its forms that holds there."""
        holds = PatternSet.of(self.forms).matches(example)[:, 0]
        return self.forms[int(holds.argmax())].illustrate(example)

    def size(self) -> int:
        return sum(map(len, self.patterns))

    def implies(self, other: Concept) -> bool:
        wanted = getattr(other, "forms", [other])
        return all(any(form.implies(general) for general in wanted) for form in self.forms)

    def topics(self) -> frozenset[str]:
        return frozenset().union(*(pattern.topics() for pattern in self.forms))

    def needs_moves(self) -> bool:
        return any(pattern.needs_moves() for pattern in self.patterns)

    def prolog_goal(self) -> str:
        return f"({' ; '.join(pattern.prolog_goal() for pattern in self.forms)})"

    def to_prolog(self) -> str:
        """A rule file for an expert to edit: a clause for each pattern, and one that gives Black the same."""
        stem = readable_atom(f"learned_{name_for(self.title)}")
        clauses = [
            f"{comment(pattern.describe())}concept({stem}(white), P) :-\n    {pattern.prolog_goal()}.\n"
            for pattern in self.patterns
        ]
        for_black = f"concept({stem}(black), P) :- swapped(P, Q), concept({stem}(white), Q).\n"
        title = f"title({stem}(_), {readable_atom(self.title)}).\n"
        return "\n".join([*clauses, comment("The same, with the colours exchanged.") + for_black, title])
