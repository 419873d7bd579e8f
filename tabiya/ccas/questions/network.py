"""The neural belief in torch, for training. It computes all 32 steps of ``NeuralBelief`` at once."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from tabiya.ccas.questions.board_rules import ORDER, allowed_in_order, feature_planes
from tabiya.ccas.questions.neural import FIRST_PIECE_STEP, ply_features, weight_shapes
from tabiya.ccas.questions.rules_kernel import VALUES
from tabiya.datasets.attributes import ABSENT

MATRICES = ("down", "expand", "contract")
EMBEDDINGS = ("values", "ply", "start")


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
        w = self.weights()
        targets = torch.from_numpy(codes[:, ORDER].T.astype(np.int64))  # (32, n)
        rows = (targets + VALUES * torch.arange(32)[:, None])[:-1]
        embedded = functional.embedding(rows, w["values"].flatten(0, 1))  # (31, n, width)
        if self.training and self.dropout:  # whole attributes are dropped, so that no game is memorised
            embedded = embedded * functional.dropout(torch.ones(*rows.shape, 1), self.dropout / 8)
        ply_embedding = torch.from_numpy(ply_features(plies)) @ w["ply"]
        terms = torch.cat([ply_embedding[None], embedded])
        summed = (torch.ones(32, 32).tril() @ terms.flatten(1)).view_as(terms)  # far faster than cumsum
        hidden = (summed + w["start"][:, None]).relu_()
        if self.training and self.dropout:  # one mask for all the steps, since drawing it is slow
            hidden = hidden * functional.dropout(torch.ones_like(ply_embedding), self.dropout)
        x = hidden @ w["down"].T + w["step"][:, None]  # (32, n, trunk)
        x = x + (_layer_norm(x) @ w["expand"].T + w["expand_step"][:, None]).relu_() @ w["contract"].T
        out = torch.baddbmm(w["head_bias"][:, None], _layer_norm(x), w["heads"])  # (32, n, VALUES + FEATURES)

        planes = torch.from_numpy(feature_planes(codes, ORDER, np.arange(FIRST_PIECE_STEP, 32)))
        by_square = out[FIRST_PIECE_STEP:, :, None, VALUES:] @ planes.transpose(0, 1).contiguous().float()
        padding = (0, VALUES - ABSENT, 0, 0, FIRST_PIECE_STEP, 0)
        logits = out[..., :VALUES] + functional.pad(by_square[:, :, 0], padding)
        allowed = torch.from_numpy(allowed_in_order(codes, ORDER, self.tracked)).transpose(0, 1)
        masked = logits.masked_fill(~allowed, -50)  # further down, the softmax meets slow denormal numbers
        return 32 * functional.cross_entropy(masked.flatten(0, 1), targets.flatten()) / np.log(2)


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
