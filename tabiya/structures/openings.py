"""The name of each game's opening: from its ECO tag, or else its Opening tag, or else its moves."""

import re
from bisect import bisect_right
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from tabiya.datasets.openings import eco_codes
from tabiya.datasets.table import GameTable
from tabiya.datasets.tags import Tags, by_value
from tabiya.structures.structures import Share

# Each name holds from its code up to the next one.
_TABLE = """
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
_CODES, _NAMES = zip(*(" ".join(entry.split()).split(" ", 1) for entry in _TABLE.split(";")), strict=True)


def opening_of(eco: str) -> str | None:
    """The family of openings that an ECO code belongs to; None for what is not a code."""
    return _NAMES[bisect_right(_CODES, eco[:3]) - 1] if re.match(r"[A-E]\d\d", eco) else None


def commonest_openings(games: GameTable) -> tuple[Share, ...]:
    """The first five, each with its share of the games."""
    names = by_value(games.column("eco"), opening_of, pa.string())
    if names.null_count:
        tagged = Tags.from_column(games.column("tags")).get("Opening")
        families = by_value(tagged, lambda name: re.split("[:,]", name)[0].strip(" ?") or None, pa.string())
        names = pc.coalesce(names, families, by_value(eco_codes(games), opening_of, pa.string()))
    counted = Counter(names.drop_null().to_pylist()).most_common(5)
    return tuple(Share(name, count, count / len(games)) for name, count in counted)
