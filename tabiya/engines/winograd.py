"""The tower again, for inference on a CPU, with a quarter of the multiplications in each 3x3 convolution.

This is Winograd's F(4x4, 3x3): a board is four tiles, and a convolution becomes 144 products of matrices
(positions, channels). Activations are laid out (rank, file, position, channel) so that each step is one
call of the matrix library, and positions go through in batches that stay in the cache.
"""

from collections.abc import Callable, Collection
from typing import Any

import torch
from torch import Tensor, nn

from tabiya.engines.planes import POLICY_PLACES
from tabiya.engines.tower import Tower

BATCH = 64
FEWEST = 8  # for fewer positions, reading the larger weights takes longer than is saved
_POINTS = (0, 0.7, -0.7, 1.5, -1.5)  # with infinity; points near 1 in size keep rounding errors small


def _powers(count: int) -> Tensor:
    rows = [[point**power for power in range(count)] for point in _POINTS]
    return torch.tensor([*rows, [0] * (count - 1) + [1]], dtype=torch.float64)


def _into_tiles() -> Tensor:
    """(12, 8): one axis of a zero-padded board, cut into two overlapping tiles and transformed."""
    both = torch.zeros(12, 10, dtype=torch.float64)
    both[:6, :6] = both[6:, 4:] = torch.linalg.inv(_powers(6)).T
    return both[:, 1:9].float().contiguous()


_INTO, _OUT_OF = _into_tiles(), torch.block_diag(_powers(4).T, _powers(4).T).float()


def _convolution(conv: nn.Conv2d) -> Callable[[Tensor], Tensor]:
    bias: Any = conv.bias
    if conv.kernel_size == (1, 1):
        return lambda x: nn.functional.linear(x, conv.weight[:, :, 0, 0], bias)
    kernels = torch.einsum("ah,oihw,bw->abio", _powers(3), conv.weight.double(), _powers(3)).float()
    kernels = kernels.repeat(2, 2, 1, 1).flatten(0, 1).contiguous()  # (144, in, out)

    def apply(x: Tensor) -> Tensor:
        count = x.shape[2]
        y = _INTO @ (_INTO @ x.view(8, -1)).view(12, 8, -1)
        y = torch.bmm(y.view(144, count, -1), kernels)
        return (_OUT_OF @ (_OUT_OF @ y.view(12, 12, -1)).view(12, -1)).view(8, 8, count, -1).add_(bias)

    return apply


def _by_position(x: Tensor) -> Tensor:
    """(n, channels * 64), in the order of the plain module."""
    return x.permute(2, 3, 0, 1).flatten(1) if x.ndim == 4 else x


class FastTower:
    """It copies the weights, so make a new one if the tower changes."""

    def __init__(self, tower: Tower) -> None:
        self.tower = tower
        self.convs = {conv: _convolution(conv) for conv in tower.modules() if isinstance(conv, nn.Conv2d)}
        self.act = torch.relu_ if isinstance(tower.activation, nn.ReLU) else tower.activation

    @torch.inference_mode()
    def __call__(
        self, planes: Tensor, layers: Collection[str] = ()
    ) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        """Move logits, value logits, and the flattened ``layers``."""
        if len(planes) < FEWEST and not layers:
            logits, heads = self.tower(planes)
            return logits, heads, {}
        parts = [self._batch(some.permute(2, 3, 0, 1).contiguous(), layers) for some in planes.split(BATCH)]
        policy, value, tapped = zip(*parts, strict=True)
        return (
            torch.cat(policy),
            torch.cat(value),
            {name: torch.cat([own[name] for own in tapped]) for name in layers},
        )

    def _batch(self, x: Tensor, layers: Collection[str]) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        tower, act, tapped = self.tower, self.act, {}

        def tap(name: str, own: Tensor) -> Tensor:
            if name in layers:
                tapped[name] = _by_position(own).clone()
            return own

        def conv(name: str, layer: Any, own: Tensor) -> Tensor:
            return tap(name, self.convs[layer](own))

        x = tap("stem", act(conv("stem_conv", tower.stem, x)))
        block: Any
        for number, block in enumerate(tower.blocks, 1):
            y = tap(f"block{number}_relu1", act(conv(f"block{number}_conv1", block.conv1, x)))
            y = conv(f"block{number}_conv2", block.conv2, y)
            if block.squeeze:
                gate, shift = block.squeeze(y.flatten(0, 1).mean(0)).chunk(2, 1)
                y.mul_(gate.sigmoid()).add_(shift)
            x = tap(f"block{number}", act(y.add_(x)))
        policy = tap("policy", act(conv("policy_conv1", tower.policy1, x)))
        if tower.convolutional_policy:
            logits = (
                conv("policy_conv2", tower.policy2, policy)
                .flatten(0, 1)[POLICY_PLACES % 64, :, POLICY_PLACES // 64]
                .T
            )
        else:
            logits = tower.policy2(_by_position(policy))
        value = _by_position(tap("value", act(conv("value_conv", tower.value0, x))))
        return logits, tower.value2(tap("value_dense", act(tower.value1(value)))), tapped
