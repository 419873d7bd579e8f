"""``ChapterCandidate``: a structure with its games, in the colours that its chapter would have."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import chess
import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.jobs import Runner
from tabiya.structures.chapter_games import TYPICAL_SAMPLE, evenly, typical_fen
from tabiya.structures.collection import AtlasGames
from tabiya.structures.discovery import LEAST_MATERIAL, earliness
from tabiya.structures.names import StructureSketch, commonest_openings, main_opening
from tabiya.structures.outlines import LEAST_VARIANT_SHARE, Outline
from tabiya.structures.pawn_words import difference, distinction
from tabiya.structures.skeletons import Shape, Stays
from tabiya.structures.variants import Variant

FEWEST_VARIANT_GAMES = 3
NAMED_WEIGHT = 2  # readers look for the structures that books name
MOSTLY_REVERSED = (
    0.6  # a named structure keeps the books' colours unless this share of its games reverse them
)
DIAGRAM_PLY = 3  # of a stay, from 0


@dataclass(frozen=True, eq=False, kw_only=True)
class ChapterCandidate:
    """An outline that may become a chapter. A player has two of each, one from each side."""

    place: int  # of the outline
    shape: Shape  # in the outline's colours
    is_named: bool
    side: chess.Color | None  # the player's, in the outline's colours
    is_turned: bool  # whether the chapter's colours are the reverse of the outline's
    stays: Stays  # in the chapter's colours, one for each game
    variants: Sequence[tuple[Shape, Stays]]  # in the chapter's colours, the commonest first

    @property
    def pattern(self) -> Pattern:
        return (self.shape.mirrored() if self.is_turned else self.shape).pattern()

    @property
    def player_side(self) -> chess.Color | None:
        """In the chapter's colours."""
        return None if self.side is None else self.side != self.is_turned

    @property
    def is_ending(self) -> bool:
        """Whether it usually arises with too few pieces left for a middlegame."""
        return bool(len(self.stays)) and self.stays.material.mean() < LEAST_MATERIAL

    @property
    def weight(self) -> int:
        """Its games, each counting for more the earlier it arises, and the more pieces are left."""
        return int(earliness(self.stays.first) @ self.stays.material) * (NAMED_WEIGHT if self.is_named else 1)


def chapter_candidates(
    outlines: Sequence[Outline], collection: AtlasGames, runner: Runner
) -> list[ChapterCandidate]:
    """Each outline's candidates, in the colours that they more often have."""
    variants = [shape for outline in outlines for shape in outline.variants]
    stays, variant_stays = collection.stays([[outline.shape for outline in outlines], variants], runner)
    of_variants, candidates = iter(variant_stays.by_structure(len(variants))), []
    for place, (outline, found) in enumerate(zip(outlines, stays.by_structure(len(outlines)), strict=True)):
        parts = [(shape, next(of_variants)) for shape in outline.variants]
        for side in _sides(outline.shape, collection):
            ours = _of_side(found, outline.shape, side, collection)
            most = MOSTLY_REVERSED if outline.is_named and side is None else 0.5
            is_turned = bool(ours.reversed.mean() > most) if len(ours) else side is chess.BLACK
            candidate = ChapterCandidate(
                place=place,
                shape=outline.shape,
                is_named=outline.is_named,
                side=side,
                is_turned=is_turned,
                stays=replace(ours, reversed=ours.reversed != is_turned),
                variants=_common_variants(parts, outline.shape, side, is_turned, len(ours), collection),
            )
            candidates.append(candidate)
    return candidates


def _sides(shape: Shape, collection: AtlasGames) -> Sequence[chess.Color | None]:
    """Those that get a chapter. In a symmetrical structure both are alike, so a player's games all pool."""
    if collection.player is None:
        return [None]
    return [chess.WHITE] if shape.is_symmetrical else chess.COLORS


def _of_side(stays: Stays, shape: Shape, side: chess.Color | None, collection: AtlasGames) -> Stays:
    """Each game's first stay in which the player, if there is one, has this side."""
    if side is not None:
        is_white = collection.facts.player_is_white[stays.row]
        if shape.is_symmetrical:
            return replace(stays, reversed=~is_white)
        stays = stays[(is_white != stays.reversed) == side]
    return stays.once_a_game()


def _common_variants(
    variants: Sequence[tuple[Shape, Stays]],
    whole: Shape,
    side: chess.Color | None,
    is_turned: bool,
    games: int,
    collection: AtlasGames,
) -> list[tuple[Shape, Stays]]:
    """Those that enough games have, if two do. In a symmetrical structure each takes its usual colours."""
    found = []
    for shape, stays in variants:
        stays = _of_side(stays, shape, None if whole.is_symmetrical else side, collection)
        turns = bool(2 * stays.reversed.sum() > len(stays)) if whole.is_symmetrical else is_turned
        if len(stays) >= max(FEWEST_VARIANT_GAMES, LEAST_VARIANT_SHARE * games):
            found.append(
                (shape.mirrored() if turns else shape, replace(stays, reversed=stays.reversed != turns))
            )
    return sorted(found, key=lambda pair: -len(pair[1])) if len(found) > 1 else []


def typical_stays(stays: Stays) -> Stays:
    """Enough of them to find a typical position and the commonest openings."""
    return stays[evenly(len(stays), TYPICAL_SAMPLE)]


def sketch_of(pattern: Pattern, stays: Stays, games: GameTable, side: chess.Color | None) -> StructureSketch:
    """From some stays, and a table that has the game of each."""
    positions = Positions.at(games, np.arange(len(games)), stays.first + DIAGRAM_PLY - games.start_plies)
    return StructureSketch(pattern, typical_fen(positions, stays.reversed), commonest_openings(games), side)


def variants_of(candidates: Sequence[ChapterCandidate], collection: AtlasGames) -> list[tuple[Variant, ...]]:
    """Each candidate's variants. A name tells one from the commoner ones, and the first from the second."""
    rows = [typical_stays(stays).row for candidate in candidates for _, stays in candidate.variants]
    tables, found = collection.take_each(rows), []
    for candidate in candidates:
        variants = []
        shapes = [shape for shape, _ in candidate.variants]
        for place, (shape, stays) in enumerate(candidate.variants):
            sketch = sketch_of(shape.pattern(), typical_stays(stays), next(tables), None)
            variant = Variant(
                name=f"With {distinction(shape, shapes[:place] or shapes[1:2])}",
                games=len(stays),
                share=len(stays) / len(candidate.stays),
                pattern=sketch.pattern,
                difference=difference(shape, shapes[:place] + shapes[place + 1 :]),
                opening=main_opening(sketch.openings),
                fen=sketch.fen,
                moments=collection.moments(stays),
            )
            variants.append(variant)
        found.append(tuple(variants))
    return found
