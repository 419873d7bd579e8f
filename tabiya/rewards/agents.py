"""MaskablePPO over many episodes at once, around a ``PolicyNetwork``."""

from typing import Any

import numpy as np

from tabiya.errors import require
from tabiya.rewards.encoding import moves_of
from tabiya.rewards.environment import spaces
from tabiya.rewards.episodes import Episodes, Shaping

require("sb3_contrib", extra="rl", purpose="Training an agent")
import torch  # noqa: E402
from sb3_contrib import MaskablePPO  # noqa: E402
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy  # noqa: E402
from stable_baselines3.common.logger import Logger  # noqa: E402
from stable_baselines3.common.vec_env import VecEnv  # noqa: E402

EPISODES, STEPS = 64, 16  # at once, and of each between updates
ROLLOUT = EPISODES * STEPS


class VectorEnv(VecEnv):
    """The opponent and the reward are each called once a step, for all the episodes."""

    def __init__(self, episodes: Episodes, shaping: Shaping) -> None:
        self.episodes, self.shaping, self.render_mode = episodes, shaping, None
        self.results: list[float] = []  # of the episodes that have finished
        self._last = np.zeros(len(episodes.boards))
        super().__init__(len(episodes.boards), *spaces())

    def reset(self) -> np.ndarray:
        return self.episodes.observe()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        episodes = self.episodes
        step = self.last_step = episodes.step(
            moves_of(episodes.boards, episodes.boards.legal_moves().moves, self._actions)
        )
        rewards, self._last = self.shaping.pay(step, self._last)
        done, infos = step.ended | step.cut_off, [dict[str, Any]() for _ in rewards]
        self.results += ((step.result[done] + 1) / 2).tolist()
        self.on_step(step)
        episodes.restart(np.flatnonzero(done))
        return episodes.observe(), rewards.astype(np.float32), done, infos

    def on_step(self, step: Any) -> None:
        """Replace this to see each step."""

    def action_masks(self) -> np.ndarray:
        return self.episodes.masks()

    def env_method(self, method_name: str, *arguments: Any, **options: Any) -> Any:
        return getattr(self, method_name)()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name)] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def close(self) -> None:
        """It holds nothing open."""


class _Logits(torch.nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.network.logits(features)


class _Policy(MaskableActorCriticPolicy):
    """sb3's policy with the parts of ``network``, which it trains in place, for its own."""

    def __init__(self, *arguments: Any, network: Any, **options: Any) -> None:
        self._parts = [network]  # not yet a module that can hold another
        super().__init__(*arguments, net_arch=[], normalize_images=False, **options)

    def _build(self, lr_schedule: Any) -> None:
        (network,) = self._parts
        self._build_mlp_extractor()
        self.features_extractor = self.pi_features_extractor = self.vf_features_extractor = network.trunk
        self.action_net, self.value_net = _Logits(network), network.value
        self.optimizer = torch.optim.Adam(network.parameters(), lr_schedule(1), fused=True)


def ppo_for(network: Any, env: VectorEnv, *, entropy: float, seed: int, rate: float = 3e-4) -> Any:
    agent = MaskablePPO(
        _Policy,
        env,
        learning_rate=rate,
        n_steps=STEPS,
        batch_size=256,
        n_epochs=2,
        gamma=env.shaping.discount,
        gae_lambda=0.9,
        ent_coef=entropy,
        policy_kwargs={"network": network},
        seed=seed,
        device="cpu",
    )
    agent.set_logger(Logger(None, []))  # or it makes a folder for logs
    return agent
