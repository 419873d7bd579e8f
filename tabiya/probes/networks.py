"""Leela and Maia as subjects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from tabiya.datasets.boards import Boards
from tabiya.datasets.positions import Positions
from tabiya.engines.leela import Network
from tabiya.engines.planes import move_indices
from tabiya.probes.subjects import Outputs, TorchSubject
from tabiya.training import import_torch


@dataclass(frozen=True, eq=False, kw_only=True)
class NetworkSubject(TorchSubject):
    network: Network

    @cached_property
    def checksum(self) -> str:
        return f"{self.network.checksum}-{self.network.fill}"

    def activations(self, positions: Positions, layers: Sequence[str]) -> dict[str, np.ndarray]:
        return {
            name: own.numpy() for name, own in self.network.fast(self.encode(positions), layers)[2].items()
        }

    def untrained(self, seed: int) -> "NetworkSubject":
        """Networks of one shape share theirs, so it is run only once."""
        fresh = TorchSubject(name="", module=super().untrained(seed).module, encode=self.encode, taps={})
        return network_subject(
            replace(self.network, name="untrained", checksum=fresh.checksum, module=fresh.module)
        )


def _read_out(output: Any, positions: Positions) -> Outputs:
    from tabiya.engines.tower import expected_value

    torch, boards = import_torch("Probing"), Boards.of(positions)
    moves = boards.legal_moves().moves
    legal = np.zeros(tuple(output[0].shape), bool)
    legal[np.nonzero(moves)[0], move_indices(boards, moves)[moves != 0]] = True
    legal[~legal.any(1), 0] = True
    return Outputs(expected_value(output[1]), output[0].masked_fill(torch.from_numpy(~legal), -torch.inf))


def _on_squares(planes: Any) -> Any:
    """Each of the eight boards has twelve planes of pieces, then one that belongs to no square."""
    return planes[:, :104].reshape(-1, 8, 13, 64)[:, :, :12].sum((1, 2))


def network_subject(network: Network) -> NetworkSubject:
    blocks = len(network.module.blocks)
    usual = np.unique(np.linspace(1, blocks, min(blocks, 6)).round().astype(int))
    return NetworkSubject(
        name=network.name,
        module=network.module,
        encode=partial(Network.planes, network),
        taps={name: f"taps.{name}" for name in network.layers},
        usual_layers=["stem", *(f"block{number}" for number in usual)],
        read_out=_read_out,
        on_squares=_on_squares,
        network=network,
    )
