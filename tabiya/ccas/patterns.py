"""``Pattern``: a conjunction of selectors, with its one printed form."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabiya.ccas import phrases
from tabiya.ccas.drawing import diagram_of
from tabiya.ccas.prolog_text import atom
from tabiya.ccas.selectors import Selector
from tabiya.concepts.protocol import BaseConcept, Concept
from tabiya.datasets import attributes as attrs
from tabiya.datasets.filters import Plies
from tabiya.datasets.kernels import replay_kernel
from tabiya.datasets.kernels.board_kernel import STATE_SIZE
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.errors import InputError, LimitError
from tabiya.views.boards import Diagram

MAX_PATTERN_CHARACTERS = 20_000

_SELECTOR = re.compile(r"\s*(\[)?\s*([^\s\[\]=!≠<>&]+)\s*(!=|≠|<>|==|=)([^\[\]&=∧]*)(?(1)\])\s*")


@dataclass(frozen=True, init=False, repr=False)
class Pattern(BaseConcept):
    """Such as ``[bK=g8] & [bkB=g7]``. Selectors on one attribute are merged, and all are put in order."""

    selectors: tuple[Selector, ...]

    def __init__(self, selectors: Iterable[Selector]) -> None:
        merged: dict[str, Selector] = {}
        for selector in selectors:
            earlier = merged.get(selector.attribute)
            merged[selector.attribute] = earlier.both(selector) if earlier else selector
        if not merged:
            raise InputError("a pattern needs at least one selector, such as [bK=g8].")
        object.__setattr__(
            self, "selectors", tuple(merged[name] for name in sorted(merged, key=attrs.ORDER.__getitem__))
        )

    @classmethod
    def parse(cls, text: str) -> "Pattern":
        """Read a pattern in any letter case and spacing, with ``≠`` or ``!=``, and the paper's ``(--)``."""
        if len(text) > MAX_PATTERN_CHARACTERS:
            raise LimitError(f"the pattern is over the limit of {MAX_PATTERN_CHARACTERS:,} characters.")
        return cls(_selectors_in(" ".join(text.split())))

    def __str__(self) -> str:
        return " & ".join(map(str, self.selectors))

    def __repr__(self) -> str:
        return f"Pattern.parse('{self}')"

    def __len__(self) -> int:
        return len(self.selectors)

    @property
    def id(self) -> str:
        return "p" + hashlib.sha256(str(self).encode()).hexdigest()[:12]

    @property
    def name(self) -> str:
        return phrases.label(self.selectors)

    @property
    def attributes(self) -> tuple[str, ...]:
        return tuple(selector.attribute for selector in self.selectors)

    def describe(self) -> str:
        """The pattern in plain English."""
        return phrases.sentence(self.selectors)

    def notation(self) -> str:
        return str(self)

    def parts(self) -> tuple["Pattern", ...]:
        return tuple(Pattern([selector]) for selector in self.selectors)

    def topics(self) -> frozenset[str]:
        return frozenset(self.attributes)

    def absences(self) -> int:
        return sum(selector.says_absent for selector in self.selectors)

    def prolog_goal(self) -> str:
        return f"pattern(P, {atom(str(self))})"

    @property
    def has_relations(self) -> bool:
        """Whether some selector is on a relation."""
        return any("." in name for name in self.attributes)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Pattern":
        return cls.parse(data["pattern"])

    def scan(self, games: GameTable, plies: Plies, identity: str) -> np.ndarray | None:
        if not all(name in attrs.COLUMN for name in self.attributes):
            return None
        first, counts, stride = plies.steps(games)
        columns = np.array([attrs.COLUMN[name] for name in self.attributes])
        allowed = np.array([selector.accepted_codes() for selector in self.selectors])
        matches, state = np.empty(int(counts.sum()), bool), np.empty(STATE_SIZE, np.int64)
        tracked = identity == "tracked"
        replay_kernel.scan(
            *games.replay_data, first, counts, stride, columns, allowed, tracked, state, matches
        )
        return matches

    def diagram(self) -> Diagram:
        return diagram_of(self.selectors)

    def evaluate(self, positions: Positions) -> np.ndarray:
        """Whether each position matches."""
        return np.logical_and.reduce([selector.evaluate(positions) for selector in self.selectors])

    def support(self, positions: Positions) -> float:
        """The satisfaction factor: the share of positions that match."""
        return float(self.evaluate(positions).mean())

    def holds(self, values: Mapping[str, str]) -> bool:
        """Whether one position, given as the values of its attributes, matches."""
        return all(selector.accepts(values[selector.attribute]) for selector in self.selectors)

    def implies(self, other: Concept) -> bool:
        """Whether each selector of ``other`` follows from one of this pattern's."""
        wanted = getattr(other, "selectors", ())
        return bool(wanted) and all(any(mine.implies(theirs) for mine in self.selectors) for theirs in wanted)

    def mirrored(self) -> "Pattern":
        return Pattern(selector.mirrored() for selector in self.selectors)

    def to_json(self) -> dict[str, Any]:
        return {"kind": "pattern", "id": self.id, "name": self.name, "pattern": str(self)}


def _selectors_in(text: str) -> Iterator[Selector]:
    def fault(cause: str, start: int, width: int = 1) -> InputError:
        return InputError(cause, column=start + 1, excerpt=text, width=max(width, 1))

    at = 0
    while True:
        match = _SELECTOR.match(text, at)
        if not match:
            raise fault("expected a selector here, such as [bK=g8] or [wK!=g1|h1].", at)
        start, word = match.start(2), match[2]
        try:
            attribute = attrs.parse_attribute(word)
            start = match.start(4)
            for word in match[4].split("|"):
                attrs.parse_value(attribute, word)
                start += len(word) + 1
        except InputError as error:
            raise fault(error.cause, start, len(word)) from error
        yield Selector.of(attribute, match[4].split("|"), negated="=" not in match[3][0])
        at = match.end()
        if at == len(text):
            return
        if text[at] not in "&∧":
            raise fault("expected & between selectors.", at)
        at += 1
