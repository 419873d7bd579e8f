"""lc0's residual tower as a plain torch module. Every layer passes through a named tap, for hooks."""

import copy
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from tabiya.engines.planes import CLOCK_PLANE, MOVES, PLANES, POLICY_PLACES
from tabiya.engines.weights import folded, numbers

Layer = TypeVar("Layer", nn.Conv2d, nn.Linear)

CLOCK_SCALE = 99  # training divides the half-move clock by this, and a saved stem has that folded in


def _filled(layer: Layer, weight: np.ndarray, bias: np.ndarray) -> Layer:
    if not (weight.size and np.isfinite(weight).all() and np.isfinite(bias).all()):
        raise ValueError("a layer is empty, or holds something other than numbers")
    layer.weight = nn.Parameter(torch.tensor(weight, dtype=torch.float32), requires_grad=False)
    layer.bias = nn.Parameter(torch.tensor(bias, dtype=torch.float32), requires_grad=False)
    return layer


def _conv(block: Any, inputs: int, size: int, outputs: int | None = None) -> nn.Conv2d:
    weight, bias = folded(block, inputs, size)
    if outputs not in (None, len(weight)):
        raise ValueError("its layers do not fit together")
    return _filled(
        nn.Conv2d(inputs, max(len(weight), 1), size, padding=size // 2, device="meta"), weight, bias
    )


def _dense(weights: Any, biases: Any, inputs: int, *outputs: int) -> nn.Linear:
    bias = numbers(biases)
    if outputs and len(bias) not in outputs:
        raise ValueError("its layers do not fit together")
    return _filled(
        nn.Linear(inputs, max(len(bias), 1), device="meta"), numbers(weights).reshape(len(bias), inputs), bias
    )


class Block(nn.Module):
    """A residual block's weights: two convolutions, and perhaps squeeze-and-excitation."""

    def __init__(self, message: Any, filters: int, activation: nn.Module) -> None:
        super().__init__()
        self.conv1 = _conv(message.conv1, filters, 3, filters)
        self.conv2 = _conv(message.conv2, filters, 3, filters)
        self.squeeze: nn.Module | None = None
        if message.HasField("se"):
            first = _dense(message.se.w1, message.se.b1, filters)
            self.squeeze = nn.Sequential(
                first, activation, _dense(message.se.w2, message.se.b2, first.out_features, 2 * filters)
            )


class Tower(nn.Module):
    """From planes (n, 112, 8, 8) to 1,858 move logits, and the logits of the value head."""

    def __init__(self, net: Any) -> None:
        super().__init__()
        weights = net.weights
        self.activation = nn.Mish() if net.format.kinds.activation else nn.ReLU()
        self.stem = _conv(weights.input, PLANES, 3)
        filters = self.stem.out_channels
        self.blocks = nn.ModuleList(Block(message, filters, self.activation) for message in weights.residual)
        self.convolutional_policy = weights.HasField("policy1")
        self.policy2: nn.Conv2d | nn.Linear
        if self.convolutional_policy:
            self.policy1 = _conv(weights.policy1, filters, 3)
            self.policy2 = _conv(weights.policy, self.policy1.out_channels, 3, 80)
        else:
            self.policy1 = _conv(weights.policy, filters, 1)
            self.policy2 = _dense(weights.policy_w, weights.policy_b, 64 * self.policy1.out_channels, MOVES)
        self.value0 = _conv(weights.value, filters, 1)
        self.value1 = _dense(weights.value1_w, weights.value1_b, 64 * self.value0.out_channels)
        self.value2 = _dense(weights.value2_w, weights.value2_b, self.value1.out_features, 1, 3)
        names = ["stem_conv", "stem"]
        for number in range(1, len(self.blocks) + 1):
            names += [f"block{number}{part}" for part in ("_conv1", "_relu1", "_conv2", "")]
        names += ["policy_conv1", "policy"]
        if self.convolutional_policy:
            names.append("policy_conv2")
        names += ["value_conv", "value", "value_dense"]
        self.taps = nn.ModuleDict({name: nn.Identity() for name in names})

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """Move logits (n, 1858), and value logits: (n, 3) for win, draw and loss, or (n, 1)."""
        tap, act = self.taps, self.activation
        x = tap["stem"](act(tap["stem_conv"](self.stem(planes))))  # (n, filters, 8, 8)
        for number, block in enumerate(self.blocks, 1):
            assert isinstance(block, Block)
            y = tap[f"block{number}_relu1"](act(tap[f"block{number}_conv1"](block.conv1(x))))
            y = tap[f"block{number}_conv2"](block.conv2(y))
            if block.squeeze:
                gate, shift = block.squeeze(y.mean((2, 3)))[:, :, None, None].chunk(2, 1)
                y = gate.sigmoid() * y + shift
            x = tap[f"block{number}"](act(x + y))
        policy = tap["policy"](act(tap["policy_conv1"](self.policy1(x))))
        if self.convolutional_policy:
            logits = tap["policy_conv2"](self.policy2(policy)).flatten(1)[:, POLICY_PLACES]
        else:
            logits = self.policy2(policy.flatten(1))
        value = tap["value"](act(tap["value_conv"](self.value0(x))))
        return logits, self.value2(tap["value_dense"](act(self.value1(value.flatten(1)))))

    @torch.no_grad()
    def normalise(self, planes: Tensor) -> None:
        """Fold into fresh weights what a saved network has folded in: the clock's scale, and batch norm.

        Each channel of each convolution then has mean 0 and variance 1 on these ``planes``.
        """

        def standardise(conv: nn.Conv2d, _inputs: object, output: Tensor) -> Tensor:
            mean, spread = output.mean((0, 2, 3)), output.std((0, 2, 3)) + 1e-5
            assert conv.bias is not None
            conv.weight.div_(spread[:, None, None, None])
            conv.bias.sub_(mean).div_(spread)
            return (output - mean[:, None, None]) / spread[:, None, None]

        self.stem.weight[:, CLOCK_PLANE] /= CLOCK_SCALE
        with ExitStack() as hooks:
            for part in self.modules():
                if isinstance(part, nn.Conv2d):
                    hooks.enter_context(part.register_forward_hook(standardise))
            self(planes.to(self.stem.weight.device))


class FastTower:
    """A copy of a tower for inference, with its channels last in memory. Later changes do not reach it.

    It runs on the tower's device, and its results come back on the CPU.
    """

    def __init__(self, tower: Tower) -> None:
        self.tower = copy.deepcopy(tower).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.tower.activation.inplace = True

    @torch.inference_mode()
    def __call__(
        self, planes: Tensor, layers: Collection[str] = ()
    ) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        """Move logits, value logits, and each of ``layers`` as (n, features)."""
        with self._keeping(layers, stop=False) as activations:
            policy, value = self._run(planes)
        return policy.cpu(), value.cpu(), activations

    @torch.inference_mode()
    def activations(self, planes: Tensor, layers: Collection[str]) -> dict[str, Tensor]:
        """Each of ``layers`` as (n, features). What lies beyond the last of them is not run."""
        with self._keeping(layers, stop=True) as activations, suppress(_AllKeptError):
            self._run(planes)
        return activations

    def _run(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        planes = planes.to(self.tower.stem.weight.device)
        return self.tower(planes.contiguous(memory_format=torch.channels_last))

    @contextmanager
    def _keeping(self, layers: Collection[str], *, stop: bool) -> Iterator[dict[str, Tensor]]:
        activations: dict[str, Tensor] = {}

        def keep(name: str, _module: nn.Module, _inputs: object, output: Tensor) -> None:
            activations[name] = output.clone(memory_format=torch.contiguous_format).flatten(1).cpu()
            if stop and len(activations) == len(set(layers)):
                raise _AllKeptError

        with ExitStack() as hooks:
            for name in layers:
                hooks.enter_context(self.tower.taps[name].register_forward_hook(partial(keep, name)))
            yield activations


class _AllKeptError(Exception):
    """Ends a forward pass early."""


def expected_value(logits: Tensor) -> Tensor:
    """The mover's value in [-1, 1], from either kind of value head."""
    if logits.shape[1] == 1:
        return logits[:, 0].tanh()
    wdl = logits.softmax(1)
    return wdl[:, 0] - wdl[:, 2]
