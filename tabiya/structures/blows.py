"""``Blow``: a chapter's typical combination as a test on positions, for the graph to follow through games."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabiya.concepts.protocol import BaseConcept
from tabiya.datasets.filters import Plies
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.structures.captures import EXCHANGE, FAMILY_SHIFT, capture_keys
from tabiya.structures.chapter_games import move_context
from tabiya.structures.plans import ChessPlan, Trace


@dataclass(frozen=True)
class Blow(BaseConcept):
    """Holds where ``move`` is played next, as a sacrifice that is accepted or a blow that wins material."""

    move: ChessPlan

    @property
    def id(self) -> str:
        return f"blow-{self.move.id}"

    @property
    def name(self) -> str:
        return str(self.move)

    def mirrored(self) -> "Blow":
        return Blow(self.move.mirrored())

    def to_json(self) -> dict[str, Any]:
        return {"kind": "blow", "move": str(self.move)}

    def notation(self) -> str:
        return str(self.move)

    def owner(self) -> str:
        return self.move.side

    def needs_moves(self) -> bool:
        return True

    def looks_ahead(self) -> bool:
        return True

    def move_plies(self, positions: Positions) -> np.ndarray:
        """For positions at which it holds, the ply that its move leads to, as one column."""
        return positions.ply[:, None] + 1

    def evaluate(self, positions: Positions) -> np.ndarray:
        return self.evaluate_many([self], positions)[0]

    @property
    def family(self) -> type["Blow"]:
        """Blows are sought together, so that each game is replayed once."""
        return Blow

    @staticmethod
    def evaluate_many(blows: Sequence["Blow"], positions: Positions) -> list[np.ndarray]:
        """Each one's truth values."""
        return _holds(blows, positions.games, positions.row, positions.steps)

    @staticmethod
    def scan_many(blows: Sequence["Blow"], games: GameTable, plies: Plies) -> list[np.ndarray]:
        """A row of packed bits for each."""
        return list(map(np.packbits, _holds(blows, games, *plies.rows_and_steps(games))))


def _holds(blows: Sequence[Blow], games: GameTable, rows: np.ndarray, steps: np.ndarray) -> list[np.ndarray]:
    trace = Trace.of(games)
    leads, following = (
        move_context(trace)[1],
        np.where(steps < games.lengths[rows], trace.offsets[rows] + steps, -1),
    )
    found = []
    for blow in blows:
        played = trace.occurrences(blow.move.steps)[:, 0]
        is_blow = np.zeros(len(trace.moves) + 1, bool)
        is_blow[played] = capture_keys(trace, leads, trace.rows(played), played) >> FAMILY_SHIFT > EXCHANGE
        found.append(is_blow[following])
    return found
