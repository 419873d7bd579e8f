"""A learned reward with its policies, and their file."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tabiya import training
from tabiya.datasets.boards import Boards
from tabiya.files import PathLike
from tabiya.probes.subjects import Outputs, TorchSubject
from tabiya.rewards.encoding import HISTORY, observations
from tabiya.stored import envelope, read_stored, reading, write_weights

if TYPE_CHECKING:
    from tabiya.rewards.networks import PolicyNetwork, RewardNetwork

KIND, VERSION = "reward", 1
POLICY_SHAPE = 2, 32  # blocks and filters


@dataclass(frozen=True, eq=False)
class RewardModel:
    reward: "RewardNetwork"
    policy: "PolicyNetwork"  # as the IRL loop left it
    imitation: "PolicyNetwork"  # as it was before that loop
    seen: np.ndarray  # the fingerprints of the games that training read
    made: Mapping[str, Any]
    name: str = "reward"

    @classmethod
    def fresh(cls, blocks: int, filters: int, seed: int = 0) -> "RewardModel":
        with training.seeded(seed):
            from tabiya.rewards.networks import PolicyNetwork, RewardNetwork

            reward, policy = RewardNetwork(blocks, filters).eval(), PolicyNetwork(*POLICY_SHAPE).eval()
        return cls(reward, policy, copy.deepcopy(policy), np.empty(0, np.int64), {}, "untrained")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.reward.trunk.blocks), int(self.reward.state_dict()["head.0.weight"].shape[1])

    def __call__(self, boards: Boards) -> np.ndarray:
        """The reward of each position, for the side that has just moved."""
        from tabiya.rewards.networks import outputs

        parts = (boards[start : start + 2048] for start in range(0, len(boards) or 1, 2048))
        return np.concatenate(
            [outputs(self.reward, observations(some, ~some.white_to_move)) for some in parts]
        )

    def subject(self) -> TorchSubject:
        torch = training.import_torch("A reward")
        return TorchSubject(
            name=self.name,
            module=self.reward,
            encode=lambda some: torch.from_numpy(observations(Boards.of(some), ~some.white_to_move)).float(),
            taps={
                "stem": "trunk.stem",
                **{f"block{n + 1}": f"trunk.blocks.{n}" for n in range(self.shape[0])},
                "hidden": "head.4",
            },
            view="moved",
            read_out=lambda reward, _: Outputs(reward),
            on_squares=lambda planes: planes.reshape(len(planes), HISTORY, -1, 64)[:, :, :12].sum((1, 2)),
        )

    def arrays(self) -> dict[str, np.ndarray]:
        parts = (
            training.weights_of(getattr(self, name), f"{name}/") for name in ("reward", "policy", "imitation")
        )
        return {name: x for part in parts for name, x in part.items()}

    def load(self, arrays: Mapping[str, np.ndarray]) -> None:
        for name in ("reward", "policy", "imitation"):
            training.load_weights(getattr(self, name), arrays, f"{name}/")

    def save(self, path: PathLike) -> None:
        write_weights(path, envelope(KIND, VERSION, self.made), self.arrays() | {"seen": self.seen})


def load_reward(path: PathLike) -> RewardModel:
    data, arrays = read_stored(path, what="a reward from 'tabiya reward train'", versions={KIND: VERSION})
    with reading(path):
        blocks = {name.split(".")[2] for name in arrays if name.startswith("reward/trunk.blocks.")}
        model = RewardModel.fresh(len(blocks), arrays["reward/head.0.weight"].shape[1])
        model.load(arrays)
        return RewardModel(
            model.reward, model.policy, model.imitation, arrays["seen"], dict(data["made"]), Path(path).stem
        )
