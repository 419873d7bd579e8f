"""Where the manager's CLS token looks, with the controls of *Modeling the Centaur*."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

import numpy as np

from tabiya.centaur.encoding import SQUARES, tokens_of
from tabiya.centaur.models import ManagerModel
from tabiya.centaur.results import AttentionTest
from tabiya.datasets.boards import Boards, movers_view
from tabiya.datasets.snapshots import fens_from, positions_of
from tabiya.stats import effect_size

if TYPE_CHECKING:
    from tabiya.centaur.network import ManagerNetwork


@dataclass(frozen=True, eq=False)
class AttentionSamples:
    """Attention to two kinds of square, one number a position for each."""

    test: str
    condition: str
    first: np.ndarray
    second: np.ndarray

    def summary(self) -> AttentionTest:
        return AttentionTest(
            test=self.test,
            condition=self.condition,
            first=float(self.first.mean()),
            second=float(self.second.mean()),
            a_w=effect_size(self.first, self.second),
        )


def attention_by_square(model: ManagerModel, boards: Boards, tokens: np.ndarray) -> np.ndarray:
    """(n, 64), from a1 to h8 whoever is to move."""
    attention = model.on_tokens(tokens, attention=True)
    return np.where(boards.white_to_move[:, None], attention, attention[:, np.arange(64) ^ 56])


def _compare(
    test: str, condition: str, attention: np.ndarray, first: np.ndarray, second: np.ndarray
) -> AttentionSamples:
    """The mean attention under each of two masks, in the positions that have squares of both."""
    rows = first.any(1) & second.any(1)

    def mean(mask: np.ndarray) -> np.ndarray:
        return (attention * mask).sum(1)[rows] / mask.sum(1)[rows]

    return AttentionSamples(test, condition, mean(first), mean(second))


def _shuffled(boards: Boards, seed: int) -> tuple[Boards, np.ndarray]:
    """The same pieces on random squares, and their tokens, of which only the squares' change."""
    squares = np.random.default_rng(seed).permuted(boards.squares, axis=1)
    zeros = np.zeros(len(boards), np.int64)
    tokens = tokens_of(boards)
    tokens[:, SQUARES] = movers_view(squares, boards.white_to_move)
    return Boards.of(positions_of(fens_from(squares, boards.ply, zeros, zeros - 1, zeros))), tokens


def square_tests(model: ManagerModel, boards: Boards, seed: int) -> list[AttentionSamples]:
    """Pieces against empty squares, and attacked pieces against safe ones."""
    tokens = tokens_of(boards)
    shuffled_boards, shuffled_tokens = _shuffled(boards, seed)
    untrained = replace(model, network=cast("ManagerNetwork", model.subject().untrained(seed).module))
    conditions = {
        "untrained": (boards, attention_by_square(untrained, boards, tokens)),
        "shuffled positions": (shuffled_boards, attention_by_square(model, shuffled_boards, shuffled_tokens)),
        "trained": (boards, attention_by_square(model, boards, tokens)),
    }
    by_occupancy, by_attack = [], []
    for condition, (shown, attention) in conditions.items():
        occupied, attacks = shown.squares > 0, shown.attacks()
        attacked = occupied & np.where(shown.squares > 6, attacks[:, 0], attacks[:, 1])
        safe = occupied & ~attacked
        by_occupancy.append(
            _compare("pieces against empty squares", condition, attention, occupied, ~occupied)
        )
        by_attack.append(_compare("attacked against safe pieces", condition, attention, attacked, safe))
    return [samples for samples in by_occupancy + by_attack if len(samples.first)]


def move_tests(
    attention: np.ndarray, moves_by_player: Mapping[str, np.ndarray], random_moves: np.ndarray
) -> list[AttentionSamples]:
    """Each player's origin and destination squares, against those of a random legal move."""
    rows = np.arange(len(attention))
    return [
        AttentionSamples(
            test=f"{end} against a random move's",
            condition=player,
            first=attention[rows, moves >> shift & 63],
            second=attention[rows, random_moves >> shift & 63],
        )
        for end, shift in (("origin", 0), ("destination", 6))
        for player, moves in moves_by_player.items()
    ]
