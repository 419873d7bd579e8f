"""Episodes of chess, many at once. Both the Gymnasium environment and the vectorised one stand on this."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import chess
import numpy as np

from tabiya.datasets.boards import PIECE_WORTH, Boards
from tabiya.datasets.kernels.play_kernel import CHECKMATE
from tabiya.datasets.snapshots import positions_of
from tabiya.rewards.encoding import action_masks, observations
from tabiya.rewards.players import Player

MOST_MOVES = 150  # of the agent's, before an episode is cut off
PAWN = 0.1  # what one is worth in material shaping

Starts = Callable[[int, np.random.Generator], Boards]  # with the agent to move


class Step(NamedTuple):
    moved: Boards  # after the agent's move, before the reply
    result: np.ndarray  # the sparse reward: 1, -1, or 0
    ended: np.ndarray
    cut_off: np.ndarray
    material: np.ndarray  # gained over the move and the reply


class Episodes:
    """Unless ``starts`` are given, each episode is a new game, in which a coin gives the agent its colour."""

    def __init__(
        self,
        count: int,
        opponent: Player,
        rng: np.random.Generator,
        *,
        starts: Starts | None = None,
        most_moves: int = MOST_MOVES,
    ) -> None:
        self.opponent, self.rng, self.most_moves, self.starts = (
            opponent,
            rng,
            most_moves,
            starts or self._new_games,
        )
        self.boards = self.starts(count, rng)
        self.white, self.moves = self.boards.white_to_move, np.zeros(count, np.int64)

    def _new_games(self, count: int, rng: np.random.Generator) -> Boards:
        return new_games(rng.random(count) < 0.5, self.opponent, rng)

    def restart(self, rows: np.ndarray) -> None:
        if len(rows):
            self.boards[rows] = self.starts(len(rows), self.rng)
            self.white[rows], self.moves[rows] = self.boards.white_to_move[rows], 0

    def observe(self) -> np.ndarray:
        return observations(self.boards, self.white)

    def masks(self) -> np.ndarray:
        return action_masks(self.boards, self.boards.legal_moves().moves)

    def _material(self) -> np.ndarray:
        return PIECE_WORTH[self.boards.squares].sum(1) * np.where(self.white, 1, -1)

    def step(self, moves: np.ndarray) -> Step:
        """The agent's legal moves, and then the opponent's replies."""
        before = self._material()
        self.boards.push(moves)
        moved, replies = self.boards[:], np.zeros(len(moves), np.int64)
        if (going := self.boards.legal_moves().endings == 0).any():
            replies[going] = self.opponent(self.boards[going], self.rng)
        self.boards.push(replies)
        self.moves += 1
        endings = self.boards.legal_moves().endings
        result = (endings == CHECKMATE) * np.where(going, -1.0, 1.0)
        return Step(
            moved,
            result,
            endings > 0,
            (endings == 0) & (self.moves >= self.most_moves),
            self._material() - before,
        )


def new_games(white: np.ndarray, opponent: Player, rng: np.random.Generator) -> Boards:
    boards = _START[np.zeros(len(white), np.int64)]
    if not white.all():
        boards.push(np.where(white, 0, opponent(boards, rng)))
    return boards


_START = Boards.of(positions_of([chess.STARTING_FEN]))


@dataclass
class Shaping:
    """What the agent is paid for a step. With nothing set, it is the sparse reward."""

    learned: Callable[[Boards], np.ndarray] | None = None
    scale: float = 1
    # Pay the change in the learned reward instead, down to 0 at the end: then stalling earns nothing.
    potential: bool = False
    keep_result: bool = True
    material: bool = False
    discount: float = 0.99

    def pay(self, step: Step, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rewards, and the potentials to pass as ``last`` next time: 0 when an episode starts."""
        own = np.zeros(len(last)) if self.learned is None else self.scale * self.learned(step.moved)
        now = np.where(step.ended, 0, own)
        dense = self.discount * now - last if self.potential else own
        return dense + self.keep_result * step.result + self.material * PAWN * step.material, np.where(
            step.cut_off, 0, now
        )


def play_games(player: Player, opponent: Player, count: int, rng: np.random.Generator) -> np.ndarray:
    """The player's score in each game, with colours in turn. A game that is cut off is a draw."""
    scores, rows = np.full(count, 0.5), np.arange(count)
    episodes = Episodes(count, opponent, rng, starts=lambda *_: new_games(rows % 2 == 0, opponent, rng))
    while len(rows):
        step = episodes.step(player(episodes.boards, rng))
        scores[rows], going = (step.result + 1) / 2, ~(step.ended | step.cut_off)
        episodes.boards, episodes.white, episodes.moves, rows = (
            episodes.boards[going],
            episodes.white[going],
            episodes.moves[going],
            rows[going],
        )
    return scores
