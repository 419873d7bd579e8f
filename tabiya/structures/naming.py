"""Naming structures: by the library's formations, or else by their openings, and never two alike."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import chess

from tabiya.ccas.patterns import Pattern
from tabiya.datasets.positions import Positions
from tabiya.errors import MissingDependencyError
from tabiya.progress import notice
from tabiya.rules.named import NamedConcept, Rules
from tabiya.structures.structures import Share

# A structure is named after the first of the library's concepts here that holds, so narrower ones come first.
FORMATIONS = (
    *("hedgehog", "maroczy_bind", "scheveningen", "dragon_formation", "boleslavsky", "najdorf_formation"),
    *("french_backward_pawn", "carlsbad", "panov_chain", "hanging_pawns", "isolated_pawn_couple"),
    *("isolated_queens_pawn", "winawer_structure", "french_chain", "french_outpost", "kings_indian_attack"),
    *("stonewall", "samisch_structure", "grunfeld_centre", "caro_formation", "slav_formation", "caro_slav"),
    *("czech_benoni", "spanish_chain", "kings_indian_open_c_file", "kings_indian_chain", "benko_structure"),
    *("modern_benoni", "symmetrical_benoni", "benoni_chain", "open_kings_indian", "rauzer_formation"),
    *("spanish_centre", "berlin_structure", "botvinnik_formation", "closed_sicilian", "exchange_slav"),
    *("exchange_french", "rival_majorities", "open_c_and_d_files", "open_centre"),
)
LEAST_OPENING_SHARE = 0.25  # of its games, for a structure to be named after one opening alone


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
    """The first structure of a formation has its title alone. All others have their centre pawns added."""
    names, seen = [], Counter[str]()
    for sketch, formation in zip(sketches, _formations([sketch.fen for sketch in sketches]), strict=True):
        name = _title(sketch, formation)
        seen[name] += 1
        if formation is None or seen[name] > 1:
            name = f"{name}: {_centre(sketch.pattern, sketch.fen)}"
            seen[name] += 1
        names.append(
            Name(f"{name} ({seen[name]})" if seen[name] > 1 else name, formation.id if formation else None)
        )
    return names


def _title(sketch: Sketch, formation: NamedConcept | None) -> str:
    """In a player's atlas, it also says which side is the player's."""
    side = None if sketch.player_side is None else chess.COLOR_NAMES[sketch.player_side]
    if formation:
        title = re.sub(r" \((White|Black)\)$", "", formation.name)
        if side and title != formation.name:
            return f"{'With' if formation.id.endswith(f'({side})') else 'Against'} the {title}"
    elif sketch.openings and sketch.openings[0].share >= LEAST_OPENING_SHARE:
        title = sketch.openings[0].name
    elif sketch.openings:
        title = f"{sketch.openings[0].name} and others"
    else:
        title = "Unknown opening"
    if side and sketch.pattern != sketch.pattern.mirrored():
        title += f", {side.capitalize()}'s side"
    return title[0].upper() + title[1:]


def _centre(pattern: Pattern, fen: str) -> str:
    """Such as "d4 e5 v d5 e6": the pawns of a position on the files that the pattern fixes."""
    board, sides = chess.Board(fen), []
    fixed = {selector.attribute for selector in pattern.selectors if not selector.negated}
    for colour in chess.COLORS:
        squares = sorted(map(chess.square_name, board.pieces(chess.PAWN, colour)))
        sides.append(" ".join(name for name in squares if f"{'bw'[colour]}{name[0]}p" in fixed) or "none")
    return " v ".join(sides)


def formations(rules: Rules) -> list[NamedConcept]:
    """The pawn structures that the library names, for each colour; the narrower ones first."""
    known = rules.concepts
    return [concept for stem in FORMATIONS for concept in known if concept.id.split("(")[0] == stem]


def _formations(fens: Sequence[str]) -> list[NamedConcept | None]:
    """For each position, the first formation that holds."""
    try:
        library = Rules.read()
    except MissingDependencyError:
        notice("Without SWI-Prolog, structures are named after their openings, and not as in the books.")
        return [None] * len(fens)
    concepts = formations(library)
    holds = library.evaluate_many(concepts, Positions.from_fens(fens))
    return [concepts[column.argmax()] if column.any() else None for column in holds.T]
