"""The manager's transformer. It sees the position and nothing else: no move, no rule, no history."""

import numpy as np
import torch
from torch import Tensor, nn

from tabiya.datasets.boards import Boards, movers_castling, movers_view

CLS, COLOUR, CASTLING, CHECK, VOCABULARY = 13, 14, 16, 18, 20  # tokens below 13 are piece codes
FIRST_SQUARE, LENGTH = 1, 71


def tokens_of(boards: Boards) -> np.ndarray:
    """(n, 71): CLS, the 64 squares from the mover's side, colour, four castling rights, and check."""
    white = boards.white_to_move
    parts = (
        COLOUR + white,
        CASTLING + movers_castling(boards.castling, white),
        CHECK + boards.survey().in_check,
    )
    return np.column_stack([np.full(len(boards), CLS), movers_view(boards.squares, white), *parts]).astype(
        np.uint8
    )


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.norm = heads, nn.LayerNorm(width)
        self.query, self.key_value, self.mix = (
            nn.Linear(width, width),
            nn.Linear(width, 2 * width),
            nn.Linear(width, width),
        )
        self.think = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def _heads(self, x: Tensor, queries: int) -> tuple[Tensor, ...]:
        normed = self.norm(x)
        parts = self.query(normed[:, :queries]), *self.key_value(normed).chunk(2, -1)
        return tuple(
            part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts
        )  # (n, heads, tokens, size)

    def forward(self, x: Tensor, queries: int) -> Tensor:
        """Only the first ``queries`` tokens are brought up to date."""
        query, key, value = self._heads(x, queries)
        seen = nn.functional.scaled_dot_product_attention(query, key, value)
        x = x[:, :queries] + self.mix(seen.transpose(1, 2).flatten(2))
        return x + self.think(x)

    def attention(self, x: Tensor) -> Tensor:
        """(n, tokens): from CLS, averaged over the heads."""
        query, key, _ = self._heads(x, 1)
        return (query @ key.mT / key.shape[-1] ** 0.5).softmax(-1).mean(1)[:, 0]


class ManagerNetwork(nn.Module):
    """From tokens (n, 71) to a logit: above 0, listen to the second member."""

    def __init__(self, width: int = 48, layers: int = 2, heads: int = 3) -> None:
        super().__init__()
        self.shape = {"width": width, "layers": layers, "heads": heads}
        self.tokens, self.places = nn.Embedding(VOCABULARY, width), nn.Embedding(LENGTH, width)
        self.blocks = nn.ModuleList(Block(width, heads) for _ in range(layers))
        self.head = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1)
        )

    def _embedded(self, tokens: Tensor) -> Tensor:
        return self.tokens(tokens.long()) + 0.5 * self.places.weight

    def forward(self, tokens: Tensor) -> Tensor:
        x = self._embedded(tokens)  # (n, 71, width)
        for block in self.blocks:
            x = block(x, 1 if block is self.blocks[-1] else LENGTH)  # nothing reads the last block's squares
        return self.head(x[:, 0])[:, 0]

    @torch.no_grad()
    def attention(self, tokens: Tensor) -> Tensor:
        """(n, 64): from CLS to each square, averaged over layers and heads."""
        x, maps = self._embedded(tokens), []
        for block in self.blocks:
            maps.append(block.attention(x))  # type: ignore[operator]
            x = block(x, LENGTH)
        return torch.stack(maps).mean(0)[:, FIRST_SQUARE : FIRST_SQUARE + 64]
