"""Where the manager's CLS token looks, with the paper's controls."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tabiya.centaur.models import ManagerModel
from tabiya.datasets.boards import Boards, movers_view
from tabiya.datasets.snapshots import fens_from, positions_of
from tabiya.stats import effect_size


@dataclass(frozen=True, eq=False)
class Contrast:
    """Attention to two kinds of square, one number a position for each."""

    test: str
    condition: str
    first: np.ndarray
    second: np.ndarray

    def to_json(self) -> dict[str, Any]:
        means = {"first": float(self.first.mean()), "second": float(self.second.mean())}
        return {
            "test": self.test,
            "condition": self.condition,
            **means,
            "a_w": effect_size(self.first, self.second),
        }


def on_real_squares(model: ManagerModel, boards: Boards, tokens: np.ndarray) -> np.ndarray:
    found = model.on_tokens(tokens, attention=True)
    return np.where(boards.white_to_move[:, None], found, found[:, np.arange(64) ^ 56])


def _means(attention: np.ndarray, *masks: np.ndarray) -> list[np.ndarray]:
    rows = np.all([mask.any(1) for mask in masks], axis=0)
    return [(attention * mask).sum(1)[rows] / mask.sum(1)[rows] for mask in masks]


def square_contrasts(model: ManagerModel, boards: Boards, seed: int) -> list[Contrast]:
    """Pieces against empty squares, and attacked pieces against safe ones."""
    from tabiya.centaur.network import FIRST_SQUARE, tokens_of

    tokens, none = tokens_of(boards), np.zeros(len(boards), np.int64)
    squares = np.random.default_rng(seed).permuted(boards.squares, axis=1)
    jumbled, jumbled_tokens = (
        Boards.of(positions_of(fens_from(squares, boards.ply, none, none - 1, none))),
        tokens.copy(),
    )
    jumbled_tokens[:, FIRST_SQUARE : FIRST_SQUARE + 64] = movers_view(squares, boards.white_to_move)
    conditions = {
        "untrained": (replace(model, network=model.subject().untrained(seed).module), boards, tokens),
        "shuffled positions": (model, jumbled, jumbled_tokens),
        "trained": (model, boards, tokens),
    }
    found = []
    for condition, (own, some, some_tokens) in conditions.items():
        attention, attacks, filled = on_real_squares(own, some, some_tokens), some.attacks(), some.squares > 0
        attacked = filled & np.where(some.squares > 6, attacks[:, 0], attacks[:, 1])
        found.append(Contrast("pieces against empty squares", condition, *_means(attention, filled, ~filled)))
        found.append(
            Contrast(
                "attacked against safe pieces", condition, *_means(attention, attacked, filled & ~attacked)
            )
        )
    return sorted((one for one in found if len(one.first)), key=lambda one: one.test, reverse=True)


def move_contrasts(
    attention: np.ndarray, moves: dict[str, np.ndarray], random_moves: np.ndarray
) -> list[Contrast]:
    """Each player's origin and destination squares, against those of a random legal move."""
    rows = np.arange(len(attention))
    return [
        Contrast(
            f"{end} against a random move's",
            name,
            *(attention[rows, some >> shift & 63] for some in (own, random_moves)),
        )
        for end, shift in (("origin", 0), ("destination", 6))
        for name, own in moves.items()
    ]
