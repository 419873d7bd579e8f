"""Many games between an agent and an opponent, played in step, so that each is called once a move for all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import count
from typing import Self

import numpy as np

from tabiya.datasets.boards import Boards
from tabiya.datasets.kernels.play_kernel import CHECKMATE, FIFTY_MOVES, REPEATS, REPETITION


@dataclass(eq=False)
class GameBatch:
    """Games under way. Indexing with rows or a mask makes a copy.

    A subclass may add fields, each an array with a row for every game, and override ``after`` to update them.
    An agent or an opponent is a function from some of the games to a legal move in each.
    """

    boards: Boards
    white: np.ndarray  # whether the agent has White

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """The games of each part in turn."""
        arrays = (np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)[1:])
        return cls(Boards.concat([part.boards for part in parts]), *arrays)

    def __len__(self) -> int:
        return len(self.white)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def agent_to_move(self) -> np.ndarray:
        return self.boards.white_to_move == self.white

    def after(self, moves: np.ndarray) -> Self:
        """A copy with a move made in each game; 0 leaves a game as it is."""
        boards = self.boards[:]
        boards.push(moves)
        return replace(self, boards=boards)

    def scores(self, *, claim_draws: bool = True, most_plies: int | None = None) -> np.ndarray:
        """The agent's points in each game that is over: 1, 0.5 or 0. NaN where a game goes on.

        Unless the players ``claim_draws``, a game goes on until fivefold repetition or the 75-move rule. One
        that has lasted ``most_plies`` is a draw.
        """
        boards = self.boards
        endings = boards.legal_moves().endings
        over = endings > 0
        if not claim_draws:
            may_go_on = (boards.history(1)[:, 0, REPEATS] < 4) & (boards.halfmove_clock < 150)
            over &= ~(np.isin(endings, (FIFTY_MOVES, REPETITION)) & may_go_on)
        if most_plies is not None:
            over |= boards.played >= most_plies
        return np.where(endings == CHECKMATE, ~self.agent_to_move, np.where(over, 0.5, np.nan))

    def step(self, moves: np.ndarray, opponent: Callable[[Self], np.ndarray]) -> tuple[Self, Self]:
        """The games after the agent's moves; and after the opponent's replies, in those that go on."""
        moved = self.after(moves)
        return moved, moved.after(moved._replies(opponent, np.isnan(moved.scores())))

    def play_out(
        self,
        agent: Callable[[Self], np.ndarray],
        opponent: Callable[[Self], np.ndarray],
        *,
        most_moves: int | None = None,
        most_plies: int | None = None,
        claim_draws: bool = True,
        on_move: Callable[[np.ndarray, np.ndarray], None] | None = None,
    ) -> tuple[np.ndarray, Self]:
        """Play each game to its end, or to the reply to the agent's move number ``most_moves``.

        Returns the ``scores``, and the games that were cut off, whose scores are NaN. Before each half-move,
        ``on_move`` gets the rows of the games that go on, and their moves: 0 where the agent is waiting.
        """
        games, rows, scores = self, np.arange(len(self)), np.empty(len(self))
        for ply in count():
            moves_made, is_agents_turn = divmod(ply, 2)
            scores[rows] = games.scores(claim_draws=claim_draws, most_plies=most_plies)
            going = np.isnan(scores[rows])
            if not going.all():
                games, rows = games[going], rows[going]
            if not len(rows) or (is_agents_turn and moves_made == most_moves):
                break
            moves = agent(games) if is_agents_turn else games._replies(opponent, ~games.agent_to_move)
            if on_move:
                on_move(rows, moves)
            games = games.after(moves)
        return scores, games

    def _replies(self, opponent: Callable[[Self], np.ndarray], asked: np.ndarray) -> np.ndarray:
        moves = np.zeros(len(self), np.int64)
        if asked.any():
            moves[asked] = opponent(self[asked])
        return moves
