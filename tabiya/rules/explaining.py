"""What holds in one position, which production rules fire, and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import chess

from tabiya.ccas.prolog_text import atom
from tabiya.datasets.positions import Positions
from tabiya.rules.named import NamedConcept, Rules
from tabiya.rules.program import listed
from tabiya.rules.terms import instance_terms


@dataclass(frozen=True)
class Reason:
    """One step of a proof: a concept with its own reasons, an absent concept, or a goal with its values."""

    text: str
    squares: tuple[str, ...] = ()  # its own and those of its parts
    parts: tuple["Reason", ...] = ()

    def lines(self, depth: int = 0) -> list[str]:
        return ["  " * depth + self.text, *(line for part in self.parts for line in part.lines(depth + 1))]


@dataclass(frozen=True)
class Firing:
    """A production rule whose condition holds."""

    rule: str  # its label, or its file and line
    side: str | None
    advice: str
    reasons: tuple[Reason, ...]
    file: str
    line: int


@dataclass(frozen=True)
class Explanation:
    board: chess.Board
    concepts: list[tuple[NamedConcept, Reason]]
    firings: list[Firing]


def explain(rules: Rules, position: str | chess.BaseBoard) -> Explanation:
    """The concepts that hold in a position, given as a FEN or a board, and the rules that fire."""
    positions = Positions.from_fens([position])
    ids = listed([atom(id_) for id_ in rules.program.load().definitions])
    proofs, fired = rules.program.ask("explain", ids, instance_terms(positions)[0])
    steps, known = dict(proofs), rules.program.load().definitions

    def reason(kind: str, text: str, squares: Sequence[str], above: tuple[str, ...] = ()) -> Reason:
        name = rules[text].name if text in known else text
        if kind != "concept":
            return Reason(f"not {name}" if kind == "not" else text, tuple(dict.fromkeys(squares)))
        own: list[Any] = [] if text in above else steps.get(text, [])
        parts = tuple(reason(*step, (*above, text)) for step in own)  # type: ignore[call-arg]
        return Reason(name, tuple(dict.fromkeys(square for part in parts for square in part.squares)), parts)

    firings = []
    for (number, offset, _), label, side, advice, why in fired:
        source = rules.program.sources[number]
        line, reasons = source.line_of(offset), tuple(reason(*step) for step in why)
        firings.append(
            Firing(label or f"{source.name}:{line}", side or None, advice, reasons, source.name, line)
        )
    concepts = [
        (rules[id_], reason("concept", id_, ())) for id_ in steps if known[id_].source.kind != "mined"
    ]
    return Explanation(positions.board(0), concepts, firings)
