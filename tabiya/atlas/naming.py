"""Naming structures: by the library's formations, or else by their openings, and never two alike."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import chess
import numpy as np

from tabiya import rules
from tabiya.atlas.structures import Share
from tabiya.ccas.patterns import Pattern
from tabiya.datasets.positions import Positions
from tabiya.errors import MissingDependencyError
from tabiya.progress import notice
from tabiya.rules.named import Rules

FORMATIONS = Path(rules.__file__).with_name("prolog") / "formations.pl"
LEAST_OPENING_SHARE = 0.2  # of its games, for a structure to be named after an opening


@dataclass(frozen=True)
class Sketch:
    """What a structure is named by."""

    pattern: Pattern
    fen: str  # a typical position
    openings: tuple[Share, ...]
    player_side: chess.Color | None


class Name(NamedTuple):
    name: str
    formation: str | None  # the id of the library's concept


def names_of(sketches: Sequence[Sketch]) -> list[Name]:
    """The first structure of a formation has its title alone. Others have their centre pawns added."""
    names, seen = [], Counter[str]()
    for sketch, formation in zip(sketches, _formations([sketch.fen for sketch in sketches]), strict=True):
        side = "" if sketch.player_side is None else f", as {chess.COLOR_NAMES[sketch.player_side].title()}"
        pawns = _centre(sketch.pattern, sketch.fen)
        if formation:
            name = f"{formation.name}: {pawns}" if seen[formation.name + side] else formation.name
        elif sketch.openings and sketch.openings[0].share >= LEAST_OPENING_SHARE:
            name = f"{sketch.openings[0].name}: {pawns}"
        else:
            name = f"Pawns {pawns}"
        seen[name + side] += 1
        number = f" ({seen[name + side]})" if seen[name + side] > 1 else ""
        names.append(Name(name + number + side, formation.formation if formation else None))
    return names


def _centre(pattern: Pattern, fen: str) -> str:
    """Such as "d4 e5 v d5 e6": the pawns of a position on the files that the pattern fixes."""
    board, sides = chess.Board(fen), []
    fixed = {selector.attribute for selector in pattern.selectors if not selector.negated}
    for colour in chess.COLORS:
        squares = sorted(map(chess.square_name, board.pieces(chess.PAWN, colour)))
        sides.append(" ".join(name for name in squares if f"{'bw'[colour]}{name[0]}p" in fixed) or "none")
    return " v ".join(sides)


def _formations(fens: Sequence[str]) -> list[Name | None]:
    """For each position, the title and the id of the first formation in ``name_order/1`` that holds."""
    order = re.search(r"^name_order\(\[(.*?)\]\)", FORMATIONS.read_text("utf-8"), re.M | re.S)
    stems = re.findall(r"\w+", order[1]) if order else []
    try:
        library = Rules.read()
        concepts = [
            concept for stem in stems for concept in library.concepts if concept.id.split("(")[0] == stem
        ]
        holds = library.evaluate_many(concepts, Positions.from_fens(fens))
    except MissingDependencyError:
        notice("Without SWI-Prolog, structures are named after their openings, and not as in the books.")
        return [None] * len(fens)
    found: list[Name | None] = []
    for column in holds.T:
        concept = concepts[int(np.argmax(column))] if column.any() else None
        title = re.sub(r" \((White|Black)\)$", "", concept.name) if concept else ""
        found.append(Name(title[0].upper() + title[1:], concept.id) if concept else None)
    return found
