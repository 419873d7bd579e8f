"""An expert's decisions: positions from games, each with the move that was played."""

from dataclasses import dataclass, replace

import numpy as np

from tabiya.datasets.boards import Boards
from tabiya.datasets.filters import Plies, has_the_move
from tabiya.datasets.games import Games
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.errors import EmptySelectionError
from tabiya.stats import mixed


@dataclass(frozen=True, eq=False)
class Teacher:
    games: GameTable
    rows: np.ndarray  # each decision's game
    steps: np.ndarray
    origin: dict[str, object]

    @classmethod
    def of(cls, games: Games, plies: Plies | None = None) -> "Teacher":
        """Both sides' moves; if the games were chosen by a player, only that player's own."""
        table = games.table()
        rows, steps = (plies or Plies()).rows_and_steps(table)
        own = steps < table.lengths[rows]
        if games.filter.player:
            own &= has_the_move(games.filter.player, table, rows, (table.start_plies[rows] + steps) % 2 == 0)
        if not own.any():
            raise EmptySelectionError(
                "there is no move to learn from or to score. Give games: a FEN has no moves."
            )
        return cls(table, rows[own], steps[own], games.origin)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: np.ndarray) -> "Teacher":
        return replace(self, rows=self.rows[index], steps=self.steps[index])

    @property
    def fingerprints(self) -> np.ndarray:
        return self.games.fingerprints[self.rows]

    def split(self, share: float, seed: int) -> tuple["Teacher", "Teacher"]:
        """By game, with at least one game in each part."""
        keys = mixed(self.fingerprints, seed) / 2.0**64
        held = ((keys < share) | (keys == keys.min())) & (keys < keys.max())
        if not held.any():
            raise EmptySelectionError(
                "this needs at least two games: one to learn from, and one to check on."
            )
        return self[~held], self[held]

    def some(self, count: int, rng: np.random.Generator) -> "Teacher":
        """At most ``count``, in their order."""
        return self[np.sort(rng.choice(len(self), min(count, len(self)), replace=False))]

    def positions(self) -> Positions:
        return Positions.at(self.games, self.rows, self.steps)

    def decisions(self) -> tuple[Boards, np.ndarray]:
        positions = self.positions()
        return Boards.of(positions), positions.move_codes().astype(np.int64)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Boards, np.ndarray]:
        return self[rng.integers(len(self), size=count)].decisions()


def after(boards: Boards, moves: np.ndarray) -> Boards:
    later = boards[:]
    later.push(moves)
    return later
