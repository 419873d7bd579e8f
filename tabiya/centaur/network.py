"""The manager's transformer. In shapes, B is the batch, T the 71 tokens, C the width and H the heads."""

from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from tabiya.centaur.encoding import LENGTH, SQUARES, VOCABULARY
from tabiya.training import device_of

OFFSETS = 15 * 15  # from one square to another, in ranks and files
BIAS_SCALE = 10  # lets the relative position biases learn as fast as the other weights
BATCH = 128


def _offset_index() -> Tensor:
    """(T, T): a number for each offset between squares, and one more for all other pairs of tokens."""
    coordinates = torch.arange(64) // 8 * 15 + torch.arange(64) % 8
    index = torch.full((LENGTH, LENGTH), OFFSETS)
    index[SQUARES, SQUARES] = coordinates - coordinates[:, None] + OFFSETS // 2
    return index


class Block(nn.Module):
    """Pre-norm self-attention with a relative position bias, then an MLP."""

    offset_index: Tensor

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.projection = nn.Linear(width, width)
        self.relative_bias = nn.Parameter(torch.zeros(heads, OFFSETS + 1))
        self.register_buffer("offset_index", _offset_index(), persistent=False)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def _split_heads(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)  # (B, T, C) to (B, H, T, C / H)

    def attend(self, x: Tensor, queries: int) -> tuple[Tensor, Tensor]:
        """The attention weights of the first Q = ``queries`` tokens, and every token's value."""
        x = self.norm(x)  # (B, T, C)
        query = self._split_heads(self.query(x[:, :queries]))  # (B, H, Q, C / H)
        key, value = map(self._split_heads, self.key_value(x).chunk(2, -1))  # each (B, H, T, C / H)
        bias = BIAS_SCALE * self.relative_bias[:, self.offset_index[:queries]]  # (H, Q, T)
        scores = query / key.shape[-1] ** 0.5 @ key.mT  # (B, H, Q, T)
        return scores.add_(bias).softmax(-1), value

    def forward(self, x: Tensor, queries: int) -> Tensor:
        """Only the first ``queries`` tokens are computed."""
        weights, value = self.attend(x, queries)
        attended = (weights @ value).transpose(1, 2).flatten(2)  # (B, Q, C)
        x = x[:, :queries] + self.projection(attended)  # (B, Q, C)
        return x + self.mlp(x)  # (B, Q, C)


class ManagerNetwork(nn.Module):
    """From tokens to a logit: above 0, play the second member's move."""

    stored_names: ClassVar[dict[str, str]] = {
        "token_embedding": "tokens",
        "position_embedding": "places",
        "projection": "mix",
        "relative_bias": "by_step",
        "mlp": "think",
    }

    def __init__(self, width: int = 48, layers: int = 2, heads: int = 3) -> None:
        super().__init__()
        self.shape = {"width": width, "layers": layers, "heads": heads}
        self.token_embedding = nn.Embedding(VOCABULARY, width)
        self.position_embedding = nn.Embedding(LENGTH, width)
        self.blocks = nn.ModuleList(Block(width, heads) for _ in range(layers))
        self.head = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 3)
        )

    def embed(self, tokens: Tensor) -> Tensor:
        return self.token_embedding(tokens.long()) + 0.5 * self.position_embedding.weight  # (B, T, C)

    def outputs(self, tokens: Tensor) -> Tensor:
        """The logit, and two auxiliary outputs: the position's value, and how much the choice matters."""
        x = self.embed(tokens)  # (B, T, C)
        for block in self.blocks[:-1]:
            x = block(x, LENGTH)  # (B, T, C)
        x = self.blocks[-1](x, 1)  # (B, 1, C): the head reads only CLS
        return self.head(x[:, 0])  # (B, 3)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.outputs(tokens)[:, 0]  # (B,)

    def attention(self, tokens: Tensor) -> Tensor:
        """From CLS to each square, averaged over layers and heads."""
        x = self.embed(tokens)  # (B, T, C)
        layers = []
        for block in self.blocks:
            assert isinstance(block, Block)
            weights, _ = block.attend(x, 1)  # (B, H, 1, T)
            layers.append(weights.mean(1)[:, 0])  # (B, T)
            x = block(x, LENGTH)
        return torch.stack(layers).mean(0)[:, SQUARES]  # (B, 64)

    @torch.no_grad()
    def predict(self, tokens: np.ndarray, *, attention: bool = False) -> np.ndarray:
        """The logits, or the attention, a batch at a time."""
        function = self.attention if attention else self
        batches = torch.from_numpy(tokens).to(device_of(self)).split(BATCH)
        return torch.cat([function(batch) for batch in batches]).cpu().numpy()
