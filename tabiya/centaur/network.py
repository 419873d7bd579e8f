"""The manager's transformer. It sees the position and nothing else: no move, no rule, no history."""

import numpy as np
import torch
from torch import Tensor, nn

from tabiya.datasets.boards import Boards, movers_castling, movers_view

CLS, COLOUR, CASTLING, CHECK, VOCABULARY = 13, 14, 16, 18, 20  # tokens below 13 are piece codes
FIRST_SQUARE, LENGTH = 1, 71
SQUARES = slice(FIRST_SQUARE, FIRST_SQUARE + 64)
STEP_GAIN = 10  # lets the biases for steps keep pace with the other weights


def tokens_of(boards: Boards) -> np.ndarray:
    """(n, 71): CLS, the 64 squares from the mover's side, colour, four castling rights, and check."""
    white = boards.white_to_move
    parts = (
        COLOUR + white,
        CASTLING + movers_castling(boards.castling, white),
        CHECK + boards.legal_moves().in_check,
    )
    return np.column_stack([np.full(len(boards), CLS), movers_view(boards.squares, white), *parts]).astype(
        np.uint8
    )


def mirrored(tokens: np.ndarray) -> np.ndarray:
    """Left and right swapped, in the positions where nobody may castle."""
    order = np.arange(LENGTH)
    order[SQUARES] = FIRST_SQUARE + (np.arange(64) ^ 7)
    return np.where((tokens == CASTLING + 1).any(1, keepdims=True), tokens, tokens[:, order])


def _steps() -> Tensor:
    """(71, 71): a number for each step between squares, and one more for all other pairs of tokens."""
    place, steps = torch.arange(64) // 8 * 15 + torch.arange(64) % 8, torch.full((LENGTH, LENGTH), 225)
    steps[SQUARES, SQUARES] = place - place[:, None] + 112
    return steps


_STEPS = _steps()


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.norm = heads, nn.LayerNorm(width)
        self.query, self.key_value, self.mix = (
            nn.Linear(width, width),
            nn.Linear(width, 2 * width),
            nn.Linear(width, width),
        )
        self.by_step = nn.Parameter(torch.zeros(heads, 226))  # so that what holds on one square serves on all
        self.think = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def _heads(self, x: Tensor, queries: int) -> tuple[Tensor, ...]:
        normed = self.norm(x)
        parts = self.query(normed[:, :queries]), *self.key_value(normed).chunk(2, -1)
        # Each becomes (n, heads, tokens, size).
        return tuple(part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)

    def _weights(self, query: Tensor, key: Tensor) -> Tensor:
        bias = STEP_GAIN * self.by_step[:, _STEPS[: query.shape[2]]]
        return (query / key.shape[-1] ** 0.5 @ key.mT).add_(bias).softmax(-1)

    def forward(self, x: Tensor, queries: int) -> Tensor:
        """Only the first ``queries`` tokens are brought up to date."""
        query, key, value = self._heads(x, queries)
        seen = self._weights(query, key) @ value
        x = x[:, :queries] + self.mix(seen.transpose(1, 2).flatten(2))
        return x + self.think(x)

    def attention(self, x: Tensor) -> Tensor:
        """(n, tokens): from CLS, averaged over the heads."""
        query, key, _ = self._heads(x, 1)
        return self._weights(query, key).mean(1)[:, 0]


class ManagerNetwork(nn.Module):
    """From tokens (n, 71) to a logit: above 0, listen to the second member."""

    def __init__(self, width: int = 48, layers: int = 2, heads: int = 3) -> None:
        super().__init__()
        self.shape = {"width": width, "layers": layers, "heads": heads}
        self.tokens, self.places = nn.Embedding(VOCABULARY, width), nn.Embedding(LENGTH, width)
        self.blocks = nn.ModuleList(Block(width, heads) for _ in range(layers))
        self.head = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 3)
        )

    def _embedded(self, tokens: Tensor) -> Tensor:
        return self.tokens(tokens.long()) + 0.5 * self.places.weight

    def forward(self, tokens: Tensor) -> Tensor:
        return self.outputs(tokens)[:, 0]

    def outputs(self, tokens: Tensor) -> Tensor:
        """(n, 3): the logit; and, to learn from, the position's value and how much the choice matters."""
        x = self._embedded(tokens)  # (n, 71, width)
        for block in self.blocks:
            x = block(x, 1 if block is self.blocks[-1] else LENGTH)  # nothing reads the last block's squares
        return self.head(x[:, 0])

    @torch.no_grad()
    def attention(self, tokens: Tensor) -> Tensor:
        """(n, 64): from CLS to each square, averaged over layers and heads."""
        x, maps = self._embedded(tokens), []
        for block in self.blocks:
            maps.append(block.attention(x))  # type: ignore[operator]
            x = block(x, LENGTH)
        return torch.stack(maps).mean(0)[:, SQUARES]
