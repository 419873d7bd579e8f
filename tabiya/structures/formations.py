"""The pawn structures that books have named, from ``formations.tsv``. No two of them overlap.

A row gives a name, the library's Prolog concept if there is one, and the pawns in their usual colours. The
*owner* is the side that is said to have the structure, and the *mark* is what that side is known by.
"""

import csv
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import chess

from tabiya.ccas.patterns import Pattern
from tabiya.structures.skeletons import Shape, ShapeIndex, skeleton_of


@dataclass(frozen=True, eq=False, kw_only=True)
class Formation:
    """A structure that books treat as one, whichever of its variants is on the board."""

    name: str  # as it is written inside a sentence
    concept: str  # the library's of that name, such as "carlsbad(white)"; empty if it has none
    owner: chess.Color | None  # in the colours of `shape`; None if it is symmetrical
    mark: str  # such as "isolated pawn"
    shape: Shape
    aliases: tuple[str, ...]

    def mirrored(self) -> "Formation":
        """The same with the colours reversed, if it is not symmetrical."""
        old, new = ("(white)", "(black)") if "(white)" in self.concept else ("(black)", "(white)")
        concept = self.concept.replace(old, new)
        return replace(self, concept=concept, owner=not self.owner, shape=self.shape.mirrored())


@cache
def named_formations() -> tuple[Formation, ...]:
    with Path(__file__).with_suffix(".tsv").open(encoding="utf-8", newline="") as file:
        return tuple(map(_formation, csv.DictReader(file, delimiter="\t")))


def _formation(row: dict[str, str]) -> Formation:
    selectors = [
        f"[{side[0]}{test[0]}p{test[1:]}]"
        for side in chess.COLOR_NAMES
        for test in row[f"{side} pawns"].split()
    ]
    return Formation(
        name=row["name"],
        concept=row["concept"],
        owner=row["owner"] == "white" if row["owner"] else None,
        mark=row["mark"] or row["name"],
        shape=Shape.of(Pattern.parse(" & ".join(selectors))),
        aliases=tuple(filter(None, (row["other names"] or "").split(", "))),
    )


@cache
def _index() -> ShapeIndex:
    return ShapeIndex([formation.shape for formation in named_formations()])


def formation_on(board: chess.Board) -> Formation | None:
    """The formation that a board has, in the board's colours; None if it has none."""
    label = int(_index().labels(skeleton_of(board))[0])
    if label < 0:
        return None
    formation = named_formations()[label // 2]
    return formation.mirrored() if label % 2 else formation
