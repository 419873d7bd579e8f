"""``Disputes``: what a rule manager sees."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from tabiya.ccas.relations.measures import measure_moves
from tabiya.centaur.arena import GameBatch, extended
from tabiya.datasets.positions import Positions
from tabiya.datasets.snapshots import positions_of
from tabiya.datasets.turning import turned_games


@dataclass(frozen=True, eq=False)
class Disputes:
    """Positions in which the members propose different moves, each with its game so far."""

    ids: np.ndarray  # of the games; the team has White in the even ones
    starts: np.ndarray  # FENs
    moves: np.ndarray  # a tuple for each
    proposals: np.ndarray  # (n, 2)

    @classmethod
    def of(cls, games: GameBatch, proposals: np.ndarray) -> "Disputes":
        return cls(games.ids, games.starts, games.moves, proposals)

    @classmethod
    def concat(cls, parts: Sequence["Disputes"]) -> "Disputes":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: np.ndarray | slice) -> "Disputes":
        return Disputes(self.ids[rows], self.starts[rows], self.moves[rows], self.proposals[rows])

    @cached_property
    def _as_played(self) -> Positions:
        """The position after each first proposal, then after each second."""
        moves = np.concatenate([extended(self.moves, column) for column in self.proposals.T])
        table = positions_of(self.starts.tolist() * 2, np.tile(self.ids, 2), moves=list(moves)).games
        return Positions.at(table, np.arange(len(table)), table.lengths)

    @cached_property
    def positions(self) -> Positions:
        """The disputed positions, in their real colours."""
        return self._as_played[: len(self)].shifted(-1)

    @cached_property
    def outcomes(self) -> Positions:
        """The position after each first proposal, then after each second, with the team as White."""
        table = turned_games(self._as_played.games, self._as_played.white_to_move)
        return Positions.at(table, np.arange(len(table)), table.lengths)

    @cached_property
    def team_views(self) -> Positions:
        """The disputed positions, with the team as White."""
        return self.outcomes[: len(self)].shifted(-1)

    @cached_property
    def measures(self) -> dict[str, np.ndarray]:
        """Each measure of the two proposals, as an array (2, n)."""
        first, second = (measure_moves(self.positions, column) for column in self.proposals.T)
        return {name: np.array([first[name], second[name]]) for name in first}
