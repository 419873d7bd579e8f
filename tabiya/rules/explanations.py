"""What holds in one position, which production rules fire, and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import chess

from tabiya.ccas.prolog_text import atom
from tabiya.concepts.inputs import PositionsLike, one_position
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
        """Its text, then that of its parts, each level indented further."""
        return ["  " * depth + self.text, *(line for part in self.parts for line in part.lines(depth + 1))]


@dataclass(frozen=True)
class Firing:
    """A production rule whose condition holds."""

    rule: str  # its label, or its file and line
    side: str | None
    advice: str  # mirrored if `side` is black
    reasons: tuple[Reason, ...]
    file: str
    line: int


@dataclass(frozen=True)
class Explanation:
    """What ``explain`` found: each concept that holds, with its proof, and each rule that fires."""

    board: chess.Board
    concepts: list[tuple[NamedConcept, Reason]]
    firings: list[Firing]


def explain(rules: Rules, position: PositionsLike) -> Explanation:
    """The concepts that hold in a position, and the production rules that fire.

    Raises ``InputError`` for an impossible position.

    Args:
        rules: The library, with any files of your own.
        position: A FEN, a board, or one row of ``Positions``, which alone has the moves that tactics need.

    Returns:
        The ``concepts`` that hold, each with its proof, and the ``firings``, each with its advice.

    Example:
        position = tabiya.sample_games().positions(move=12)[0]
        found = tabiya.explain(tabiya.Rules.read(), position)
        [concept.name for concept, proof in found.concepts]
    """
    positions = one_position(position)
    ids = listed([atom(id_) for id_ in rules.program.load().definitions])
    (instance,) = instance_terms(positions, handed=rules.program.load().handed)
    proofs, fired = rules.program.ask("explain", ids, instance)
    steps, known = dict(proofs), rules.program.load().definitions

    def reason(kind: str, text: str, squares: Sequence[str], above: tuple[str, ...] = ()) -> Reason:
        name = rules[text].name if text in known else text
        if kind != "concept":
            return Reason(f"not {name}" if kind == "not" else text, tuple(dict.fromkeys(squares)))
        below: list[Any] = [] if text in above else steps.get(text, [])
        parts = tuple(reason(*step, (*above, text)) for step in below)  # type: ignore[call-arg]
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
