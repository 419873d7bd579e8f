"""Where the manager's CLS token looks, with the controls of *Modeling the Centaur*."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from tabiya.centaur.arena import Arena, TeamGames
from tabiya.centaur.models import SQUARES, ManagerModel, tokens_of
from tabiya.datasets.boards import Boards, movers_view
from tabiya.datasets.snapshots import fens_from, positions_of
from tabiya.stats import effect_size
from tabiya.views import plots

if TYPE_CHECKING:
    from tabiya.centaur.network import ManagerNetwork


ENGINE_DEPTH = 5  # of the third player, whose moves the attention is also tested against
HEAT_MAPS = 6


@dataclass(frozen=True)
class AttentionTest:
    """The mean attention to two kinds of square. ``a_w`` is the probability that the first gets more."""

    test: str
    condition: str
    first: float
    second: float
    a_w: float


@dataclass(frozen=True)
class HeatMap:
    """The attention of the CLS token to each square of one position, from a1 to h8."""

    fen: str
    attention: list[float]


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


def attention_tests(
    arena: Arena, model: ManagerModel, games: TeamGames, proposals: np.ndarray
) -> tuple[list[AttentionSamples], list[HeatMap]]:
    """Every test of the attention in these disputes, and heat maps of the first few."""
    boards, seed = games.boards, arena.setup.seed
    attention = attention_by_square(model, boards, tokens_of(boards))
    moves = {
        "first member": proposals[:, 0],
        "second member": proposals[:, 1],
        f"engine, depth {ENGINE_DEPTH}": arena.expert(ENGINE_DEPTH).moves(games.lines),
    }
    legal = boards.legal_moves()
    random_moves = legal.moves[np.arange(len(boards)), np.random.default_rng(seed).integers(legal.counts)]
    heat_maps = [HeatMap(fen, attention[row].tolist()) for row, fen in enumerate(boards[:HEAT_MAPS].fens())]
    return square_tests(model, boards, seed) + move_tests(attention, moves, random_moves), heat_maps


def plot_attention(attention: Sequence[AttentionSamples], path: Path) -> None:
    """A panel of box plots for each test."""
    tests = list(dict.fromkeys(samples.test for samples in attention))
    with plots.figure(path, rows=2, columns=2, panel=(5.4, 2.9)) as panels:
        for axes, test in zip(panels.flat, tests, strict=False):
            shown = [samples for samples in attention if samples.test == test]
            for columns, shift, colour in (
                ([samples.first for samples in shown], -0.17, plots.COLOURS[0]),
                ([samples.second for samples in shown], 0.17, "#bbbbbb"),
            ):
                axes.boxplot(
                    columns,
                    positions=np.arange(len(shown)) + shift,
                    widths=0.28,
                    patch_artist=True,
                    showfliers=False,
                    boxprops={"facecolor": colour},
                    medianprops={"color": "black"},
                )
            labels = [f"{samples.condition}\nA_w {samples.summary().a_w:.2f}" for samples in shown]
            axes.set_xticks(range(len(shown)), labels)
            axes.set_title(test.replace(" against", " (blue) against"), fontsize=10)
        panels[0, 0].set_ylabel("attention")
