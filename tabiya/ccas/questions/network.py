"""The neural belief in torch, for training. It computes all 32 steps of ``NeuralBelief`` at once."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from tabiya.ccas.questions.board_rules import ORDER, allowed_in_order, cue_planes
from tabiya.ccas.questions.neural import FIRST_PIECE_STEP, ply_features, weight_shapes
from tabiya.ccas.questions.rules_kernel import VALUES
from tabiya.datasets.attributes import ABSENT

MATRICES = ("down", "expand", "contract")
TABLES = ("values", "ply", "start")


class Network(nn.Module):
    def __init__(self, weights: dict[str, np.ndarray], *, tracked: bool, dropout: float = 0) -> None:
        super().__init__()
        self.w = nn.ParameterDict({f"_{name}": torch.tensor(array) for name, array in weights.items()})
        self.tracked, self.dropout = tracked, dropout

    def named(self) -> dict[str, nn.Parameter]:
        return {name[1:]: weight for name, weight in self.w.items()}  # a dictionary has its own "values"

    def forward(self, codes: np.ndarray, plies: np.ndarray) -> torch.Tensor:
        """The mean bits of these positions."""
        w = self.named()
        targets = torch.from_numpy(codes[:, ORDER].T.astype(np.int64))  # (32, n)
        rows = (targets + VALUES * torch.arange(32)[:, None])[:-1]
        seen = functional.embedding(rows, w["values"].flatten(0, 1))  # (31, n, width)
        if self.training and self.dropout:  # whole attributes go missing, so no game can be known by heart
            seen = seen * functional.dropout(torch.ones(*rows.shape, 1), self.dropout / 8)
        first = torch.from_numpy(ply_features(plies)) @ w["ply"]
        terms = torch.cat([first[None], seen])
        summed = (torch.ones(32, 32).tril() @ terms.flatten(1)).view_as(terms)  # far faster than cumsum
        wide = (summed + w["start"][:, None]).relu_()
        if self.training and self.dropout:  # one mask for all the steps, since drawing it is slow
            wide = wide * functional.dropout(torch.ones_like(first), self.dropout)
        x = wide @ w["down"].T + w["step"][:, None]  # (32, n, narrow)
        x = x + (_normed(x) @ w["expand"].T + w["expand_step"][:, None]).relu_() @ w["contract"].T
        out = torch.baddbmm(w["head_bias"][:, None], _normed(x), w["heads"])  # (32, n, VALUES + CUES)
        planes = torch.from_numpy(cue_planes(codes, ORDER, np.arange(FIRST_PIECE_STEP, 32)))
        cued = out[FIRST_PIECE_STEP:, :, None, VALUES:] @ planes.transpose(0, 1).contiguous().float()
        logits = out[..., :VALUES] + functional.pad(
            cued[:, :, 0], (0, VALUES - ABSENT, 0, 0, FIRST_PIECE_STEP, 0)
        )
        allowed = torch.from_numpy(allowed_in_order(codes, ORDER, self.tracked)).transpose(0, 1)
        masked = logits.masked_fill(~allowed, -50)  # further down, the softmax meets slow denormal numbers
        return 32 * functional.cross_entropy(masked.flatten(0, 1), targets.flatten()) / np.log(2)


def _normed(x: torch.Tensor) -> torch.Tensor:
    return functional.layer_norm(x, x.shape[-1:])


def fresh_weights(
    shares: np.ndarray, sizes: tuple[int, int, int], rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Weights that start out believing the plain ``shares`` (32, VALUES) of each attribute's values."""
    weights = {name: np.zeros(shape, np.float32) for name, shape in weight_shapes(*sizes).items()}
    for name in (*TABLES, "down", "expand"):
        spread = 0.1 if name in TABLES else weights[name].shape[1] ** -0.5
        weights[name][:] = rng.normal(0, spread, weights[name].shape)
    weights["head_bias"][:, :VALUES] = np.log(shares[ORDER])
    return weights
