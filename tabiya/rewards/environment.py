"""The Gymnasium environment ``Tabiya/Chess-v0``, and its wrappers. Importing this module registers it."""

from typing import Any, ClassVar

import chess
import numpy as np

from tabiya.datasets.boards import ENDINGS, Boards
from tabiya.errors import InputError, require
from tabiya.rewards.encoding import ACTIONS, OBSERVATION, moves_of
from tabiya.rewards.episodes import MOST_MOVES, Episodes, Shaping, Step, new_games
from tabiya.rewards.players import Player, player_named

require("gymnasium", extra="rl", purpose="The chess environment")
import gymnasium  # noqa: E402

ENVIRONMENT = "Tabiya/Chess-v0"


def spaces() -> tuple[Any, Any]:
    return gymnasium.spaces.Box(0, 1, OBSERVATION, np.uint8), gymnasium.spaces.Discrete(ACTIONS)


class ChessEnv(gymnasium.Env):
    """A step is the agent's move and the opponent's reply. The reward is 1 for a win, -1 for a loss, else 0.

    ``opponent`` is a function or a name: see ``players.player_named``. ``colour`` is white, black, or
    None for a coin. ``reset`` takes the option ``fen``, with the agent to move. An illegal action loses.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["ansi"], "render_fps": 1}

    def __init__(
        self,
        opponent: str | Player = "random",
        *,
        depth: int = 1,
        colour: str | None = None,
        most_moves: int = MOST_MOVES,
        render_mode: str | None = None,
    ) -> None:
        if colour not in (None, "white", "black"):
            raise InputError(f"the colour must be white or black, not '{colour}'.")
        self.observation_space, self.action_space = spaces()
        self.opponent = player_named(opponent, depth) if isinstance(opponent, str) else opponent
        self.colour, self.most_moves, self.render_mode = colour, most_moves, render_mode
        self.last_step: Step | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        white = self.colour == "white" if self.colour else self.np_random.random() < 0.5
        fen = (options or {}).get("fen")
        start = Boards.after(fen) if fen else new_games(np.array([white]), self.opponent, self.np_random)
        self.episodes = Episodes(
            1, self.opponent, self.np_random, starts=lambda *_: start, most_moves=self.most_moves
        )
        return self.episodes.observe()[0], {"fen": start.fens()[0]}

    def action_masks(self) -> np.ndarray:
        return self.episodes.masks()[0]

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        boards = self.episodes.boards
        move, self.last_step = moves_of(boards, boards.legal_moves().moves, np.array([action])), None
        if not move[0]:
            return (
                self.episodes.observe()[0],
                -1.0,
                True,
                False,
                {"fen": boards.fens()[0], "ending": "illegal action"},
            )
        step = self.last_step = self.episodes.step(move)
        info = {"fen": boards.fens()[0], "ending": ENDINGS[boards.legal_moves().endings[0]]}
        return (
            self.episodes.observe()[0],
            float(step.result[0]),
            bool(step.ended[0]),
            bool(step.cut_off[0]),
            info,
        )

    def render(self) -> str:
        return str(chess.Board(self.episodes.boards.fens()[0]))


class _Masked(gymnasium.Wrapper):
    def action_masks(self) -> np.ndarray:
        return self.unwrapped.action_masks()


class ReplaceIllegal(_Masked, gymnasium.utils.RecordConstructorArgs):
    """An illegal action costs ``penalty``, and a random legal one is played in its place."""

    def __init__(self, env: Any, penalty: float = 0.1) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, penalty=penalty)
        gymnasium.Wrapper.__init__(self, env)
        self.penalty = penalty

    def step(self, action: int) -> tuple[Any, ...]:
        legal = np.flatnonzero(self.action_masks())
        replaced = action not in legal and len(legal) > 0
        observed, reward, *ends, info = self.env.step(self.np_random.choice(legal) if replaced else action)
        return observed, reward - self.penalty * replaced, *ends, info | {"replaced": replaced}


class LearnedReward(_Masked):
    """Pays a learned reward for the position after the agent's move. ``options`` are those of ``Shaping``.

    As in the paper it replaces the result, unless ``keep_result``. Put ``ReplaceIllegal`` outside this.
    """

    def __init__(self, env: Any, reward: Any, *, keep_result: bool = False, **options: Any) -> None:
        super().__init__(env)
        self.shaping, self._last = Shaping(reward, keep_result=keep_result, **options), np.zeros(1)

    def reset(self, **options: Any) -> tuple[Any, ...]:
        self._last = np.zeros(1)
        return self.env.reset(**options)

    def step(self, action: int) -> tuple[Any, ...]:
        observed, result, *ends, info = self.env.step(action)
        paid = [result]
        if (step := self.unwrapped.last_step) is not None:
            paid, self._last = self.shaping.pay(step, self._last)  # type: ignore[assignment]
        return observed, float(paid[0]), *ends, info | {"result": result}


if ENVIRONMENT not in gymnasium.registry:
    gymnasium.register(ENVIRONMENT, entry_point=f"{__name__}:ChessEnv")
