"""Names of structures: the library's formations, or else the games' openings. No two are alike."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import chess
import pyarrow as pa
import pyarrow.compute as pc

from tabiya.ccas.patterns import Pattern
from tabiya.datasets.openings import eco_codes
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.datasets.tags import Tags, by_value
from tabiya.errors import MissingDependencyError
from tabiya.progress import notice
from tabiya.rules.named import NamedConcept, Rules
from tabiya.structures.chapters import Share

# Each name holds from its code up to the next one.
_ECO_TABLE = """
A00 Irregular opening; A01 Nimzo-Larsen Attack; A02 Bird's Opening; A04 Réti Opening;
A07 King's Indian Attack; A09 Réti Opening; A10 English Opening; A20 King's English;
A30 Symmetrical English; A40 Queen's Pawn Game; A43 Old Benoni; A45 Queen's Pawn Game; A51 Budapest Gambit;
A53 Old Indian; A56 Benoni; A57 Benko Gambit; A60 Modern Benoni; A80 Dutch; A87 Leningrad Dutch; A90 Dutch;
B00 King's Pawn Game; B01 Scandinavian; B02 Alekhine's Defence; B06 Modern Defence; B07 Pirc; B10 Caro-Kann;
B12 Advance Caro-Kann; B13 Exchange Caro-Kann; B15 Caro-Kann; B20 Sicilian; B22 Alapin Sicilian;
B23 Closed Sicilian; B27 Sicilian; B30 Rossolimo Sicilian; B32 Open Sicilian; B33 Sveshnikov Sicilian;
B34 Accelerated Dragon; B40 Sicilian; B41 Kan Sicilian; B44 Taimanov Sicilian; B50 Sicilian;
B51 Moscow Sicilian; B53 Open Sicilian; B56 Classical Sicilian; B70 Sicilian Dragon;
B80 Scheveningen Sicilian; B90 Najdorf Sicilian; C00 French; C01 Exchange French; C02 Advance French;
C03 Tarrasch French; C10 French; C11 Classical French; C15 Winawer French; C20 King's Pawn Game;
C23 Bishop's Opening; C25 Vienna Game; C30 King's Gambit; C40 King's Pawn Game; C41 Philidor; C42 Petroff;
C44 King's Pawn Game; C45 Scotch; C46 Four Knights; C50 Italian Game; C55 Two Knights; C60 Spanish;
C65 Berlin Spanish; C68 Exchange Spanish; C70 Spanish; C80 Open Spanish; C84 Closed Spanish;
C89 Marshall Attack; C90 Closed Spanish; D00 Queen's Pawn Game; D06 Queen's Gambit; D10 Slav;
D20 Queen's Gambit Accepted; D30 Queen's Gambit Declined; D32 Tarrasch Defence; D35 Queen's Gambit Declined;
D38 Ragozin; D40 Semi-Tarrasch; D43 Semi-Slav; D50 Queen's Gambit Declined; D70 Grünfeld; E00 Catalan;
E10 Queen's Pawn Game; E11 Bogo-Indian; E12 Queen's Indian; E20 Nimzo-Indian; E60 King's Indian;
E62 Fianchetto King's Indian; E70 King's Indian; E80 Sämisch King's Indian; E90 Classical King's Indian
"""
_ECO_CODES, _ECO_NAMES = zip(
    *(" ".join(entry.split()).split(" ", 1) for entry in _ECO_TABLE.split(";")), strict=True
)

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


def opening_of(eco: str) -> str | None:
    """The family of openings that an ECO code belongs to; None for what is not a code."""
    return _ECO_NAMES[bisect_right(_ECO_CODES, eco[:3]) - 1] if re.match(r"[A-E]\d\d", eco) else None


def commonest_openings(games: GameTable) -> tuple[Share, ...]:
    """The first five, each with its share of the games."""
    names = by_value(games.column("eco"), opening_of, pa.string())
    if names.null_count:
        tagged = Tags.from_column(games.column("tags")).get("Opening")
        families = by_value(tagged, lambda name: re.split("[:,]", name)[0].strip(" ?") or None, pa.string())
        names = pc.coalesce(names, families, by_value(eco_codes(games), opening_of, pa.string()))
    counted = Counter(names.drop_null().to_pylist()).most_common(5)
    return tuple(Share(name, count, count / len(games)) for name, count in counted)


@dataclass(frozen=True)
class StructureSketch:
    """The facts that a structure is named by."""

    pattern: Pattern
    fen: str  # a typical position
    openings: tuple[Share, ...]
    player_side: chess.Color | None


class StructureName(NamedTuple):
    name: str
    formation: str | None  # the id of the library's concept


def names_of(sketches: Sequence[StructureSketch]) -> list[StructureName]:
    """The first structure of a formation has its title alone. All others have their centre pawns added."""
    names, seen = [], Counter[str]()
    for sketch, formation in zip(sketches, _formations([sketch.fen for sketch in sketches]), strict=True):
        name = _title(sketch, formation)
        seen[name] += 1
        if formation is None or seen[name] > 1:
            name = f"{name}: {_centre(sketch.pattern, sketch.fen)}"
            seen[name] += 1
        names.append(
            StructureName(
                f"{name} ({seen[name]})" if seen[name] > 1 else name, formation.id if formation else None
            )
        )
    return names


def _title(sketch: StructureSketch, formation: NamedConcept | None) -> str:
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
