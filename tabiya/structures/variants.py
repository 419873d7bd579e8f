"""``Variant``: one of the forms that a chapter's structure takes."""

from dataclasses import dataclass

from tabiya.ccas.patterns import Pattern
from tabiya.schema import Count, Fraction
from tabiya.structures.moments import Moments


@dataclass(frozen=True, kw_only=True)
class Variant:
    """A narrower pattern inside a structure's, in the same colours.

    A game has it as it has a structure: for 8 positions in a row. So a game may have two variants, one after
    the other, or none for long enough. An atlas of format version 1 has only the first three fields.
    """

    name: str  # such as "With a pawn on e4"
    games: Count
    share: Fraction  # of the structure's games
    pattern: Pattern | None = None
    difference: str = ""  # a sentence that says what sets it apart from the chapter's other variants
    opening: str = ""  # where most of its games come from; empty if no opening stands out
    fen: str | None = None  # a typical position
    moments: Moments | None = None
