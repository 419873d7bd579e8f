"""The reward network and the policy. They share one design of trunk."""

import numpy as np
import torch
from torch import Tensor, nn

from tabiya.rewards.encoding import OBSERVATION, PLANES_A_POSITION
from tabiya.training import muon


def _layer(inputs: int, outputs: int, normed: bool, size: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=size // 2),
        nn.BatchNorm2d(outputs) if normed else nn.Identity(),
    )


class Residual(nn.Module):
    def __init__(self, filters: int, normed: bool) -> None:
        super().__init__()
        self.inner = nn.Sequential(
            _layer(filters, filters, normed), nn.ReLU(), _layer(filters, filters, normed)
        )

    def forward(self, x: Tensor) -> Tensor:
        return (x + self.inner(x)).relu()


class Trunk(nn.Module):
    """From observations (n, 64, 8, 8) to features (n, filters, 8, 8)."""

    def __init__(self, blocks: int, filters: int, normed: bool) -> None:
        super().__init__()
        self.stem = nn.Sequential(_layer(OBSERVATION[0], filters, normed), nn.ReLU())
        self.blocks = nn.Sequential(*(Residual(filters, normed) for _ in range(blocks)))

    def forward(self, x: Tensor) -> Tensor:
        # Earlier positions enter as differences from the next. Nothing is lost, and the moves stand out.
        x = x.contiguous(memory_format=torch.channels_last).float()
        changes = x[:, :-PLANES_A_POSITION] - x[:, PLANES_A_POSITION:]
        return self.blocks(self.stem(torch.cat([x[:, :PLANES_A_POSITION], 3 * changes], 1)))


def _scalar_head(filters: int, channels: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(filters, channels, 1),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(64 * channels, hidden),
        nn.ReLU(),
        nn.Linear(hidden, 1),
    )


class RewardNetwork(nn.Module):
    """How expert-like the position after a move is, from -1 to 1, for the side that made it."""

    def __init__(self, blocks: int, filters: int) -> None:
        super().__init__()
        self.trunk, self.head = Trunk(blocks, filters, normed=True), _scalar_head(filters, 16, 64)
        # Beside the paper's dense head: one judge for every square, which learns 64 times as often.
        self.by_square = nn.Sequential(nn.Conv2d(filters, filters, 1), nn.ReLU(), nn.Conv2d(filters, 1, 1))

    def unbounded(self, x: Tensor) -> Tensor:
        features = self.trunk(x)
        return 0.3 * self.head(features)[:, 0] + self.by_square(features).sum((1, 2, 3)) / 16

    def forward(self, x: Tensor) -> Tensor:
        return self.unbounded(x).tanh()


class PolicyNetwork(nn.Module):
    """Logits for the 4,672 actions, and a value.

    The logits come from a convolution, where the paper has a dense layer: what is learned on one square
    then serves on all. There is no batch normalisation, which would make PPO's old and new policy differ.
    """

    def __init__(self, blocks: int, filters: int) -> None:
        super().__init__()
        self.trunk, self.moves = Trunk(blocks, filters, normed=False), nn.Conv2d(filters, 73, 1)
        self.value = _scalar_head(filters, 4, 32)

    def logits(self, features: Tensor) -> Tensor:
        return self.moves(features).flatten(1)

    def forward(self, x: Tensor) -> Tensor:
        return self.logits(self.trunk(x))


def optimisers_for(network: nn.Module, weight_decay: float) -> list[torch.optim.Optimizer]:
    """Muon for the trunk's convolutions, and AdamW for the rest."""
    kernels = [
        weight for name, weight in network.named_parameters() if name.startswith("trunk") and weight.ndim == 4
    ]
    others = [weight for weight in network.parameters() if all(weight is not kernel for kernel in kernels)]
    return [
        torch.optim.AdamW(others, 2e-3, weight_decay=weight_decay, fused=True),
        muon(kernels, lr=0.02, weight_decay=weight_decay / 2),
    ]


@torch.no_grad()
def outputs(network: nn.Module, observed: np.ndarray) -> np.ndarray:
    """In evaluation mode, a batch at a time."""
    network.eval()
    return torch.cat([network(some) for some in torch.from_numpy(observed).split(256)]).numpy()
