"""Positions in blocks, so that a pass over them can be shared out and need not fit in memory."""

from collections.abc import Callable
from functools import cached_property
from operator import add
from typing import Protocol, TypeVar

import numpy as np

from tabiya.datasets.positions import Positions

R = TypeVar("R")


class Block:
    """Positions with each game's rows together. Alone, it is also the simplest ``Blocks``."""

    def __init__(self, positions: Positions) -> None:
        self.positions = by_game(positions)

    @cached_property
    def game_starts(self) -> np.ndarray:
        """For each position, the row at which its game's positions start."""
        games = self.positions.game
        return np.searchsorted(games, games)

    @cached_property
    def keys(self) -> np.ndarray:
        """A 49-bit name for each position: its game's id, then its place among that game's positions."""
        places = np.arange(len(self.positions)) - self.game_starts
        return self.positions.game << 15 | np.minimum(places, 32767)

    def fold(
        self, function: Callable[["Block"], R], merge: Callable[[R, R], R] = add, *, tags: bool = False
    ) -> R:
        return function(self)


class Blocks(Protocol):
    def fold(
        self, function: Callable[[Block], R], merge: Callable[[R, R], R] = add, *, tags: bool = False
    ) -> R:
        """One pass: ``function`` of every block, merged in order. ``tags`` says that it reads game tags."""


def by_game(positions: Positions) -> Positions:
    games = positions.game
    return positions if (np.diff(games) >= 0).all() else positions[np.argsort(games, kind="stable")]
