"""A trained manager, and its file."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tabiya import training
from tabiya.datasets.boards import Boards
from tabiya.files import PathLike
from tabiya.probes.subjects import Outputs, TorchSubject
from tabiya.stored import envelope, read_stored, reading, write_weights

if TYPE_CHECKING:
    from tabiya.centaur.network import ManagerNetwork

KIND, VERSION = "manager", 1


@dataclass(frozen=True, eq=False)
class ManagerModel:
    network: "ManagerNetwork"
    made: Mapping[str, Any]  # with its team, its variant, and the boards of the openings that it trained on
    name: str = "manager"

    @property
    def checksum(self) -> str:
        return hashlib.sha256(
            b"".join(x.tobytes() for x in training.weights_of(self.network).values())
        ).hexdigest()

    def on_tokens(self, tokens: np.ndarray, *, attention: bool = False) -> np.ndarray:
        torch, function = (
            training.import_torch("A manager"),
            self.network.attention if attention else self.network,
        )
        with torch.no_grad():
            return torch.cat([function(some) for some in torch.from_numpy(tokens).split(128)]).numpy()

    def leanings(self, boards: Boards) -> np.ndarray:
        from tabiya.centaur.network import tokens_of

        return self.on_tokens(tokens_of(boards))

    def subject(self) -> TorchSubject:
        """Its value is its leaning to the second member, from -1 to 1."""
        from tabiya.centaur.network import tokens_of

        torch = training.import_torch("A manager")
        return TorchSubject(
            name=self.name,
            module=self.network,
            encode=lambda positions: torch.from_numpy(tokens_of(Boards.of(positions))),
            taps={f"block{n + 1}": f"blocks.{n}" for n in range(len(self.network.blocks))}
            | {"head": "head.2"},
            read_out=lambda logits, _: Outputs((logits / 2).tanh()),
        )

    def save(self, path: PathLike) -> None:
        write_weights(
            path,
            envelope(KIND, VERSION, self.made) | {"shape": self.network.shape},
            training.weights_of(self.network),
        )


def load_manager(path: PathLike) -> ManagerModel:
    data, arrays = read_stored(path, what="a manager from 'tabiya centaur train'", versions={KIND: VERSION})
    training.import_torch("A manager")
    from tabiya.centaur.network import ManagerNetwork

    with reading(path):
        width, layers, heads = (int(data["shape"][name]) for name in ("width", "layers", "heads"))
        if (
            width != arrays["tokens.weight"].shape[1]
            or not 0 < layers < len(arrays)
            or heads < 1
            or width % heads
        ):
            raise ValueError("its weights do not fit its description")
        network = ManagerNetwork(width, layers, heads).eval()
        training.load_weights(network, arrays)
        made = data["made"] | {name: data["made"][name] for name in ("team", "variant", "openings")}
    return ManagerModel(network, made, Path(path).stem)
