"""``Collection``: games in memory for an atlas, and the structures that they have."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import chess
import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.datasets.filters import has_the_move
from tabiya.datasets.table import GameTable
from tabiya.jobs import Runner
from tabiya.structures.skeletons import Shape, Stays, find_stays

BATCH_GAMES = 10_000


@dataclass(frozen=True, eq=False)
class Collection:
    games: GameTable
    player: str | None = None

    def __len__(self) -> int:
        return len(self.games)

    def batches(self) -> Iterator[GameTable]:
        for start in range(0, len(self), BATCH_GAMES):
            yield self.games.take(np.arange(start, min(start + BATCH_GAMES, len(self))))

    @cached_property
    def player_is_white(self) -> np.ndarray:
        """For each game. Without a player, it is true of all."""
        everywhere = np.ones(len(self), bool)
        return (
            has_the_move(self.player, self.games, np.arange(len(self)), everywhere)
            if self.player
            else everywhere
        )

    def stays(self, shapes: Sequence[Shape], runner: Runner) -> Stays:
        """With each shape's place as its ``structure``, and its family's colours."""
        parts = runner.map(partial(find_stays, shapes), self.batches())
        return Stays.concat(
            [replace(part, row=part.row + BATCH_GAMES * number) for number, part in enumerate(parts)]
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Entry:
    """A shape as a chapter would have it. A player has two of each shape, one from each side."""

    place: int  # of the shape
    shape: Shape
    side: chess.Color | None  # the player's, in the family's colours
    is_turned: bool  # whether the chapter's colours are the reverse of the family's
    stays: Stays  # in the chapter's colours

    @property
    def pattern(self) -> Pattern:
        return self.shape.pattern().mirrored() if self.is_turned else self.shape.pattern()

    @property
    def player_side(self) -> chess.Color | None:
        """In the chapter's colours."""
        return None if self.side is None else self.side != self.is_turned


def entries_of(shapes: Sequence[Shape], stays: Stays, collection: Collection) -> list[Entry]:
    """Each shape's entries, in the colours that they more often have."""
    order = np.argsort(stays.structure, kind="stable")
    bounds, entries = np.searchsorted(stays.structure[order], np.arange(len(shapes) + 1)), []
    for place, shape in enumerate(shapes):
        found = stays[order[bounds[place] : bounds[place + 1]]]
        is_white = collection.player_is_white[found.row]
        sides: Sequence[chess.Color | None] = chess.COLORS if collection.player else [None]
        if collection.player and shape.is_symmetrical:  # both sides are alike, so the player's games all pool
            found, sides = replace(found, reversed=~is_white), [chess.WHITE]
        for side in sides:
            part = found if side is None else found[(is_white != found.reversed) == side]
            is_turned = bool(2 * part.reversed.sum() > len(part)) if len(part) else side is chess.BLACK
            part = replace(part, reversed=part.reversed != is_turned)
            entries.append(Entry(place=place, shape=shape, side=side, is_turned=is_turned, stays=part))
    return entries
