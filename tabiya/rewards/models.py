"""A learned reward with its policies, and their file."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tabiya import training
from tabiya.compatibility import former_fields
from tabiya.datasets.boards import Boards
from tabiya.datasets.positions import Positions
from tabiya.files import PathLike
from tabiya.probes.subjects import Outputs, TorchSubject
from tabiya.rewards.encoding import HISTORY, observations
from tabiya.stored import envelope, read_stored, reading, write_weights

if TYPE_CHECKING:
    from torch import Tensor, nn

    from tabiya.rewards.networks import PolicyNetwork, RewardNetwork

KIND, VERSION = "reward", 1
POLICY_BLOCKS, POLICY_FILTERS = 2, 32
MAX_BLOCKS, MAX_FILTERS = 100, 1_024
CHUNK = 2_048  # positions that are encoded at once


@former_fields(made="provenance")
@dataclass(frozen=True, eq=False)
class RewardModel:
    """A learned reward: call it on boards. ``provenance`` has its games, settings and learning curve."""

    reward: "RewardNetwork"
    policy: "PolicyNetwork"  # as the IRL loop left it
    imitation: "PolicyNetwork"  # as it was before that loop
    seen: np.ndarray  # the fingerprints of the games that training read
    provenance: Mapping[str, Any]
    name: str = "reward"

    @classmethod
    def fresh(cls, blocks: int, filters: int, seed: int = 0) -> "RewardModel":
        """An untrained model. Raises ``InputError`` for a number out of range."""
        training.check_integer("blocks", blocks, 0, MAX_BLOCKS)
        training.check_integer("filters", filters, 1, MAX_FILTERS)
        training.check_integer("seed", seed, 0, training.MAX_SEED)
        with training.seeded(seed):
            from tabiya.rewards.networks import PolicyNetwork, RewardNetwork

            reward = RewardNetwork(blocks, filters).eval()
            policy = PolicyNetwork(POLICY_BLOCKS, POLICY_FILTERS).eval()
        return cls(reward, policy, copy.deepcopy(policy), np.empty(0, np.int64), {}, "untrained")

    @property
    def shape(self) -> tuple[int, int]:
        """The reward network's blocks and filters."""
        return len(self.reward.trunk.blocks), int(self.reward.state_dict()["head.0.weight"].shape[1])

    def __call__(self, boards: Boards) -> np.ndarray:
        """The reward of each position, from -1 to 1, for the side that has just moved."""
        from tabiya.rewards.networks import outputs

        chunks = (boards[start : start + CHUNK] for start in range(0, len(boards) or 1, CHUNK))
        return np.concatenate(
            [outputs(self.reward, observations(chunk, ~chunk.white_to_move)) for chunk in chunks]
        )

    def subject(self) -> TorchSubject:
        """The reward network, ready to probe. It sees the board from the side that has just moved."""
        import torch

        def encode(positions: Positions) -> "Tensor":
            return torch.from_numpy(observations(Boards.of(positions), ~positions.white_to_move)).float()

        blocks = {f"block{n + 1}": f"trunk.blocks.{n}" for n in range(self.shape[0])}
        return TorchSubject(
            name=self.name,
            module=self.reward,
            encode=encode,
            taps={"stem": "trunk.stem", **blocks, "hidden": "head.4"},
            view="moved",
            read_out=lambda reward, _: Outputs(reward),
            on_squares=lambda planes: planes.reshape(len(planes), HISTORY, -1, 64)[:, :, :12].sum((1, 2)),
        )

    def _networks(self) -> dict[str, "nn.Module"]:
        return {"reward/": self.reward, "policy/": self.policy, "imitation/": self.imitation}

    def arrays(self) -> dict[str, np.ndarray]:
        """A copy of the three networks' weights, under the names that its file gives them."""
        arrays: dict[str, np.ndarray] = {}
        for prefix, network in self._networks().items():
            arrays |= training.weights_of(network, prefix)
        return arrays

    def load(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Take the weights that ``arrays`` gave, in place. Raises ``ValueError`` if they do not fit."""
        for prefix, network in self._networks().items():
            training.load_weights(network, arrays, prefix)

    def save(self, path: PathLike) -> None:
        """Write one safetensors file, atomically, for ``load_reward``."""
        write_weights(path, envelope(KIND, VERSION, self.provenance), self.arrays() | {"seen": self.seen})


def load_reward(path: PathLike) -> RewardModel:
    """The reward that ``train_reward`` wrote, named after its file.

    Raises ``InputError`` if the file is missing, damaged or of another kind. Needs torch.
    """
    data, arrays = read_stored(path, what="a reward from 'tabiya reward train'", versions={KIND: VERSION})
    with reading(path):
        blocks = {name.split(".")[2] for name in arrays if name.startswith("reward/trunk.blocks.")}
        model = RewardModel.fresh(len(blocks), arrays["reward/head.0.weight"].shape[1])
        model.load(arrays)
        return replace(model, seen=arrays["seen"], provenance=dict(data["made"]), name=Path(path).stem)
