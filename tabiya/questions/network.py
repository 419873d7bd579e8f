"""The neural belief in torch, for training. It computes all 32 steps of ``NeuralBelief`` at once.

Its first and last layers are written twice: in plain torch for a GPU, and as faster kernels for the CPU.
"""

import math
from collections.abc import Mapping

import numpy as np
import torch
from torch import nn
from torch.autograd.function import FunctionCtx
from torch.nn import functional

from tabiya.questions import network_kernel
from tabiya.questions.board_rules import ORDER, allowed_in_order
from tabiya.questions.neural import cues_at, ply_features, weight_shapes
from tabiya.questions.rules_kernel import VALUES
from tabiya.training import device_of

MATRICES = ("down", "expand", "contract")
EMBEDDINGS = ("values", "ply", "start", "counts")


class Nade(nn.Module):
    """A neural autoregressive distribution estimator, with the weights that ``weight_shapes`` lists."""

    def __init__(self, weights: Mapping[str, np.ndarray], *, tracked: bool, dropout: float = 0) -> None:
        super().__init__()
        # The names get a prefix because a ParameterDict has a method called "values".
        self.prefixed = nn.ParameterDict({f"_{name}": torch.tensor(array) for name, array in weights.items()})
        self.tracked = tracked
        self.dropout = dropout

    def weights(self) -> dict[str, nn.Parameter]:
        return {name[1:]: weight for name, weight in self.prefixed.items()}

    def forward(self, codes: np.ndarray, plies: np.ndarray) -> torch.Tensor:
        """The cross-entropy of these positions, in bits a position."""
        w, device = self.weights(), device_of(self)
        accumulate, cross_entropy = (
            (_Accumulate.apply, _CrossEntropy.apply)
            if device.type == "cpu"
            else (_accumulate, _cross_entropy)
        )
        targets = np.ascontiguousarray(codes[:, ORDER].T, np.int64)  # (32, n)
        bitboards, counts = cues_at(codes, range(32))
        dropout = self.dropout if self.training else 0
        # Whole attributes are dropped, so that no game is memorised.
        scales = functional.dropout(torch.ones(targets.shape), dropout / 8).numpy()
        ply_embedding = torch.from_numpy(ply_features(plies)).to(device) @ w["ply"]
        hidden = accumulate(w["values"], w["start"], ply_embedding, targets, scales)  # (32, n, width)
        if dropout:  # one mask for all the steps, since drawing it is slow
            hidden = hidden * functional.dropout(torch.ones_like(ply_embedding), dropout)
        material = torch.from_numpy(counts).to(device) @ w["counts"]
        x = hidden @ w["down"].T + material + w["step"][:, None]  # (32, n, trunk)
        x = x + (_layer_norm(x) @ w["expand"].T + w["expand_step"][:, None]).relu_() @ w["contract"].T
        out = torch.baddbmm(w["head_bias"][:, None], _layer_norm(x), w["heads"])  # (32, n, VALUES + CUES)
        nats = cross_entropy(out, bitboards, allowed_in_order(codes, ORDER, self.tracked), targets)
        return nats / (len(codes) * math.log(2))


def _accumulate(
    values: torch.Tensor,
    start: torch.Tensor,
    ply_embedding: torch.Tensor,
    targets: np.ndarray,
    scales: np.ndarray,
) -> torch.Tensor:
    """At each step, the rectified sum of the embeddings of the steps before it."""
    rows = torch.from_numpy(targets + VALUES * np.arange(32)[:, None]).to(values.device)
    embeddings = functional.embedding(rows, values.flatten(0, 1))  # (32, n, width)
    embeddings = embeddings * torch.from_numpy(scales).to(values.device)[..., None]
    return (torch.cat([ply_embedding[None], embeddings[:-1]]).cumsum(0) + start[:, None]).relu()


def _cross_entropy(
    out: torch.Tensor, bitboards: np.ndarray, allowed: np.ndarray, targets: np.ndarray
) -> torch.Tensor:
    """The summed loss in nats, over the allowed values. Each cue's weight is added to its squares' logits."""
    ranks = torch.from_numpy(bitboards.astype("<i8", order="C")[..., None].view(np.uint8)).to(out.device)
    files = torch.tensor([1 << file for file in range(8)], dtype=torch.uint8).to(out.device)
    cues = ((ranks[..., None] & files) != 0).flatten(-2).float()  # (32, n, CUES, 64)
    logits = out[..., :VALUES] + functional.pad((out[..., None, VALUES:] @ cues)[..., 0, :], (0, 1))
    logits = logits.masked_fill(torch.from_numpy(allowed == 0).to(out.device).transpose(0, 1), -1e9)
    return functional.cross_entropy(
        logits.flatten(0, 1), torch.from_numpy(targets).to(out.device).flatten(), reduction="sum"
    )


class _Context(FunctionCtx):
    """What a forward pass leaves for its backward pass."""

    arrays: tuple[np.ndarray, ...]


class _Accumulate(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: _Context,
        values: torch.Tensor,
        start: torch.Tensor,
        ply_embedding: torch.Tensor,
        targets: np.ndarray,
        scales: np.ndarray,
    ) -> torch.Tensor:
        hidden = np.empty((32, *ply_embedding.shape), np.float32)
        total = ply_embedding.detach().numpy().copy()
        network_kernel.accumulate(
            values.detach().numpy(), start.detach().numpy(), targets, scales, total, hidden
        )
        ctx.arrays = hidden, targets, scales
        return torch.from_numpy(hidden)

    @staticmethod
    def backward(ctx: _Context, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        hidden, targets, scales = ctx.arrays
        _, rows, width = hidden.shape
        values, start, total = (
            torch.zeros(32, VALUES, width),
            torch.zeros(32, width),
            torch.zeros(rows, width),
        )
        network_kernel.accumulate_backward(
            hidden,
            gradient.contiguous().numpy(),
            targets,
            scales,
            values.numpy(),
            start.numpy(),
            total.numpy(),
        )
        return values, start, total, None, None


class _CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: _Context, out: torch.Tensor, bitboards: np.ndarray, allowed: np.ndarray, targets: np.ndarray
    ) -> torch.Tensor:
        gradient = np.empty(out.shape, np.float32)
        ctx.arrays = (gradient,)
        return torch.tensor(
            network_kernel.cross_entropy(out.detach().numpy(), bitboards, allowed, targets, gradient)
        )

    @staticmethod
    def backward(ctx: _Context, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        return gradient * torch.from_numpy(ctx.arrays[0]), None, None, None


def _layer_norm(x: torch.Tensor) -> torch.Tensor:
    return functional.layer_norm(x, x.shape[-1:])


def initial_weights(
    probabilities: np.ndarray, sizes: tuple[int, int, int], rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Weights that start out predicting the marginal ``probabilities`` (32, VALUES) of each attribute."""
    weights = {name: np.zeros(shape, np.float32) for name, shape in weight_shapes(*sizes).items()}
    for name in (*EMBEDDINGS, "down", "expand"):
        std = 0.1 if name in EMBEDDINGS else weights[name].shape[1] ** -0.5
        weights[name][:] = rng.normal(0, std, weights[name].shape)
    weights["head_bias"][:, :VALUES] = np.log(probabilities[ORDER])
    return weights
