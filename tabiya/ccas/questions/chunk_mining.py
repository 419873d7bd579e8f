"""Mining the concepts that a chunk belief weighs."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from tabiya.ccas.concepts import Concepts
from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.mining.compact import DEFAULT_SIZE
from tabiya.ccas.mining.miner import mine
from tabiya.ccas.questions.chunk_cues import can_be_judged, have_relations, is_about_moves
from tabiya.ccas.relevance import RelevanceLists
from tabiya.ccas.words import joined
from tabiya.datasets.positions import Positions
from tabiya.errors import InputError
from tabiya.progress import notice

# A weight costs little, so chunks are mined deeper than a report is; past three selectors they add nothing.
CHUNK_SUPPORT = 0.001
CHUNK_MIN_GAMES = 3
CHUNK_LENGTH = 3
CHUNK_BUDGET = 500_000
CHUNK_POSITIONS = 60_000  # fitting on more than this many takes long and gains little


@dataclass(frozen=True, kw_only=True)
class ChunkSettings:
    """The options of ``mine``, with the defaults for chunks."""

    min_support: float | str | None = None  # None is 0.001 or three games, whichever is more
    algorithm: str = "permutation"
    keep: str = "all"
    max_length: int | None = CHUNK_LENGTH
    widen: Collection[str] = ()
    squares: bool = False
    max_patterns: int = CHUNK_BUDGET
    max_concepts: int = DEFAULT_SIZE

    def suited_to(self, positions: Positions) -> "ChunkSettings":
        """These settings with a support filled in. Raises ``InputError`` for ``widen``."""
        if self.widen:
            raise InputError("chunks are exact values, so they cannot be widened.")
        if self.min_support is not None:
            return self
        support = max(CHUNK_SUPPORT, (CHUNK_MIN_GAMES - 0.5) / positions.game_count)
        return replace(self, min_support=round(min(support, 1), 6))

    def mine(self, positions: Positions, lists: RelevanceLists) -> Concepts:
        """The concepts that the lists allow under these settings."""
        return mine(positions, lists, **asdict(self.suited_to(positions)))

    def to_json(self) -> dict[str, Any]:
        """The three limits, and any other setting that is not at its default."""
        defaults = asdict(ChunkSettings())
        limits = ("min_support", "max_length", "max_patterns")
        return {
            name: value for name, value in asdict(self).items() if name in limits or value != defaults[name]
        }


def without_moves(lists: RelevanceLists) -> RelevanceLists:
    """The lists without relations of moves, and without the lists that have one as key. Gives a notice."""
    about_moves = [name for listed in lists for name in listed.mined_attributes if is_about_moves(name)]
    if not about_moves:
        return lists
    notice(
        f"A diagram shows no moves, so {joined(list(dict.fromkeys(about_moves)), 'and')} "
        "cannot help to find it. They are left out, with any list that has one as its key."
    )
    return RelevanceLists(
        replace(listed, attributes=tuple(name for name in listed.attributes if not is_about_moves(name)))
        for listed in lists
        if not is_about_moves(listed.key)
    )


def are_chunks(patterns: PatternSet) -> np.ndarray:
    """Which patterns can carry a weight: those that relate two attributes or more, or judge a relation."""
    judged = patterns.total([not can_be_judged(selector) for selector in patterns.selectors]) == 0
    return np.where(have_relations(patterns), judged, patterns.lengths > 1)


def chunk_patterns(positions: Positions, lists: RelevanceLists, settings: ChunkSettings) -> PatternSet:
    """The mined patterns that can carry a weight."""
    if not lists:
        return PatternSet.of([])
    patterns = settings.mine(positions, lists).patterns
    return patterns.take(are_chunks(patterns))


def subsample_games(positions: Positions, count: int) -> Positions:
    """Whole games, picked by their hash, with about ``count`` positions between them."""
    if len(positions) <= count:
        return positions
    keys = positions.split_keys(len(positions))
    return positions[keys <= np.quantile(keys, count / len(positions))]
