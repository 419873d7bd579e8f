"""Disagreements from fresh games, each with what the two moves turn out to be worth."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import chess
import numpy as np

from tabiya.centaur.arena import Arena, Games, Turn, both_ways
from tabiya.centaur.managers import Manager
from tabiya.centaur.openings import games_from, played_on
from tabiya.centaur.outlooks import values_of

EXTRA_PLIES = 2  # drawn after an opening, or every game from it would begin alike
WHOLE = -1


@dataclass(frozen=True)
class Judge:
    """When a move is valued: after the reply (horizon 0), after some more team moves, or at the result."""

    horizon: int = 0
    depth: int = 1

    def __str__(self) -> str:
        return {0: "engine-scored", 1: "rollouts cut at 1 move", WHOLE: "full rollouts"}.get(
            self.horizon, f"rollouts cut at {self.horizon} moves"
        )

    def outlooks(self, arena: Arena, games: Games, proposals: np.ndarray, manager: Manager) -> np.ndarray:
        """One for each game and member. Both rollouts get the same coins, so they differ only by the move."""
        found = arena.look_ahead(both_ways(games, proposals), manager, horizon=self.horizon, depth=self.depth)
        return np.stack(np.split(found, 2), 1).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Decisions:
    games: Games
    proposals: np.ndarray
    outlooks: np.ndarray
    chosen: np.ndarray  # the member whose move was played
    results: np.ndarray  # of the games that went on from it

    @classmethod
    def concat(cls, parts: Sequence["Decisions"]) -> "Decisions":
        columns = (np.concatenate([getattr(part, one.name) for part in parts]) for one in fields(cls)[1:])
        return cls(Games.concat([part.games for part in parts]), *columns)

    @property
    def advantages(self) -> np.ndarray:
        """Of the second member's move over the first's."""
        return np.diff(values_of(self.outlooks, self.chosen, self.results))[:, 0]


def gather_decisions(
    arena: Arena,
    manager: Manager,
    judge: Judge,
    openings: Sequence[str],
    ids: np.ndarray,
    most: int,
    rng: np.random.Generator,
) -> Decisions:
    """Play a game for each id, and judge at most ``most`` of the disagreements. No openings means any."""
    fens = (
        [openings[index] for index in rng.integers(len(openings), size=len(ids))]
        if openings
        else [chess.STARTING_FEN] * len(ids)
    )
    start = games_from(played_on(fens, arena.networks[0], EXTRA_PLIES + 6 * (not openings), rng), ids)
    found, notes = [start[np.arange(0)]], [np.empty((0, 4), np.int64)]

    def watch(rows: np.ndarray, games: Games, moves: np.ndarray, turn: Turn | None) -> None:
        if turn:
            disputed = turn.proposals[:, 0] != turn.proposals[:, 1]
            found.append(games[disputed])
            notes.append(np.column_stack([turn.proposals, moves == turn.proposals[:, 1], rows])[disputed])

    results = arena.play_out(start, manager, watch=watch)
    kept = np.sort(rng.permutation(sum(map(len, found)))[:most])
    games, noted = Games.concat(found)[kept], np.vstack(notes)[kept]
    outlooks = judge.outlooks(arena, games, noted[:, :2], manager)
    return Decisions(games, noted[:, :2], outlooks, noted[:, 2], results[noted[:, 3]])
