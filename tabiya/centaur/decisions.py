"""Disagreements from fresh games, each with what the two moves turn out to be worth."""

from collections.abc import Sequence
from dataclasses import dataclass

import chess
import numpy as np

from tabiya.centaur.arena import MAX_DEPTH, Arena, GameBatch, Turn, after_each_proposal
from tabiya.centaur.managers import Manager
from tabiya.centaur.openings import after_sampled_moves, games_from
from tabiya.centaur.values import values_of
from tabiya.stats import mixed
from tabiya.training import check_integer

EXTRA_PLIES = 2  # sampled after an opening, or every game from it would begin alike
OPENING_PLIES = 6  # sampled in place of an opening
FULL_ROLLOUT = -1  # as a horizon


@dataclass(frozen=True)
class Judge:
    """How a move is valued: the expert engine, at ``depth``, scores the position after the opponent's reply.

    With a ``horizon``, the team first plays so many more moves; -1 plays to the result, and asks no engine.
    Raises ``InputError`` for a number out of range.
    """

    horizon: int = 0
    depth: int = 1

    def __post_init__(self) -> None:
        check_integer("horizon", self.horizon, FULL_ROLLOUT)
        check_integer("depth", self.depth, 1, MAX_DEPTH)

    def __str__(self) -> str:
        names = {0: "engine-scored", 1: "rollouts cut at 1 move", FULL_ROLLOUT: "full rollouts"}
        return names.get(self.horizon, f"rollouts cut at {self.horizon} moves")

    def leaves(self, arena: Arena, games: GameBatch, proposals: np.ndarray, manager: Manager) -> np.ndarray:
        """(games, 2, features): where the rollout of each member's move stops.

        Both rollouts get the same coins, so they differ only by the move.
        """
        starts = after_each_proposal(games, proposals)
        leaves = arena.rollout(starts, manager, horizon=self.horizon, depth=self.depth)
        return np.stack(np.split(leaves, 2), 1).astype(np.float32)


@dataclass(frozen=True, eq=False, kw_only=True)
class Decisions:
    """Positions in which the members disagreed, one a row."""

    games: GameBatch
    proposals: np.ndarray  # (n, 2)
    leaves: np.ndarray  # (n, 2, features)
    chosen: np.ndarray  # the member whose move was played
    results: np.ndarray  # of the games that went on from it

    @classmethod
    def concat(cls, parts: Sequence["Decisions"]) -> "Decisions":
        return cls(
            games=GameBatch.concat([part.games for part in parts]),
            proposals=np.concatenate([part.proposals for part in parts]),
            leaves=np.concatenate([part.leaves for part in parts]),
            chosen=np.concatenate([part.chosen for part in parts]),
            results=np.concatenate([part.results for part in parts]),
        )

    @property
    def advantages(self) -> np.ndarray:
        """Of the second member's move over the first's, in expected score."""
        return np.diff(values_of(self.leaves, self.chosen, self.results))[:, 0]


def held_out_games(games: np.ndarray, seed: int, parts: int) -> np.ndarray:
    """A mask of the decisions of about one game in ``parts``: at least one game, and never all."""
    mask = mixed(games, seed) % np.uint64(parts) == 0
    return mask if 0 < mask.mean() < 1 else games == games[0]


def _start_games(
    arena: Arena, openings: Sequence[str], ids: np.ndarray, rng: np.random.Generator
) -> GameBatch:
    if openings:
        fens = [openings[index] for index in rng.integers(len(openings), size=len(ids))]
        plies = EXTRA_PLIES
    else:
        fens = [chess.STARTING_FEN] * len(ids)
        plies = OPENING_PLIES + EXTRA_PLIES
    return games_from(after_sampled_moves(fens, arena.networks[0], plies, rng), ids)


def gather_decisions(
    arena: Arena,
    manager: Manager,
    judge: Judge,
    openings: Sequence[str],
    ids: np.ndarray,
    limit: int | None,
    rng: np.random.Generator,
) -> Decisions:
    """Play a game for each id, and judge at most ``limit`` disagreements. No openings means sampled ones."""
    start = _start_games(arena, openings, ids, rng)
    batches = [start[np.arange(0)]]
    records = [np.empty((0, 4), np.int64)]  # both proposals, the member chosen, and the game's row

    def record(rows: np.ndarray, games: GameBatch, moves: np.ndarray, turn: Turn | None) -> None:
        if turn:
            disputed = turn.proposals[:, 0] != turn.proposals[:, 1]
            batches.append(games[disputed])
            records.append(np.column_stack([turn.proposals, moves == turn.proposals[:, 1], rows])[disputed])

    results = arena.play_out(start, manager, on_move=record)
    kept = np.sort(rng.permutation(sum(map(len, batches)))[:limit])
    games, table = GameBatch.concat(batches)[kept], np.vstack(records)[kept]
    proposals, chosen, rows = table[:, :2], table[:, 2], table[:, 3]
    leaves = judge.leaves(arena, games, proposals, manager)
    return Decisions(games=games, proposals=proposals, leaves=leaves, chosen=chosen, results=results[rows])
