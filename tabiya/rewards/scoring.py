"""Does a reward prefer the expert's move to a random one, and does it use its range?"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tabiya.datasets.boards import PIECE_WORTH, Boards
from tabiya.errors import EmptySelectionError
from tabiya.progress import notice
from tabiya.rewards.models import RewardModel
from tabiya.rewards.players import random_player
from tabiya.rewards.teachers import Teacher, after
from tabiya.stats import Estimate, mean_by_game
from tabiya.training import MAX_SEED, check_integer

SATURATED, MAX_SATURATED = 0.95, 0.1
_CENTRALITY = np.add.outer(*[3.5 - abs(np.arange(8) - 3.5)] * 2).ravel()


def simple_rule(boards: Boards) -> np.ndarray:
    """The baseline, for the side that just moved: material, less its dearest loose piece, and the centre."""
    sign = np.where(boards.white_to_move, -1, 1)
    worth = PIECE_WORTH[boards.squares] * sign[:, None]  # above 0 for the side that just moved
    attacks, rows = boards.attacks(), np.arange(len(boards))
    guarded, attacked = attacks[rows, (sign < 0).astype(int)], attacks[rows, (sign > 0).astype(int)]
    cheapest_attacker = np.where(_by_pawns(worth == -1, sign), 1, 3)
    loss_if_taken = np.where(guarded, np.maximum(worth - cheapest_attacker, 0), worth)
    loose = np.where(attacked & (worth > 0), loss_if_taken, 0).max(1)
    centre = np.where((worth > 0) & (worth < 4), _CENTRALITY, 0).sum(1)  # of pawns and minor pieces
    return worth.sum(1) - loose + 0.05 * centre + 0.01 * guarded.sum(1)


def _by_pawns(pawns: np.ndarray, sign: np.ndarray) -> np.ndarray:
    """The squares that the opponent's pawns attack."""
    padded = np.pad(pawns.reshape(-1, 8, 8), ((0, 0), (1, 1), (1, 1)))
    behind = np.where(sign[:, None, None] > 0, padded[:, 2:], padded[:, :-2])
    return (behind[..., 2:] | behind[..., :-2]).reshape(-1, 64)


class PairScores(NamedTuple):
    preferred: Estimate  # how often the expert's move has the higher reward; a tie is half
    saturated: float  # the share of rewards beyond ±SATURATED
    expert_reward: float  # the mean


class MovePairs:
    """Positions after the expert's move, and after a random legal one, which may be the same."""

    def __init__(self, teacher: Teacher, count: int, seed: int) -> None:
        rng = np.random.default_rng(seed)
        sample = teacher.sample(count, rng)
        boards, moves = sample.decisions()
        self.games = sample.rows
        self.expert = after(boards, moves)
        self.random = after(boards, random_player(boards, rng))

    def score(self, reward: Callable[[Boards], np.ndarray]) -> PairScores:
        expert, random = reward(self.expert), reward(self.random)
        same = (self.expert.squares == self.random.squares).all(1)
        return PairScores(
            preferred=mean_by_game(np.where(same, 0.5, (1 + np.sign(expert - random)) / 2), self.games),
            saturated=float((abs(np.concatenate([expert, random])) > SATURATED).mean()),
            expert_reward=float(expert.mean()),
        )


@dataclass(frozen=True)
class RewardScore:
    """The share of positions in which the expert's move outranks a random legal one; a tie counts half.

    ``simple_rule`` and ``untrained`` are that share for two baselines. ``saturated`` is the share of rewards
    beyond ±0.95.
    """

    positions: int
    games: int
    expert_preferred: Estimate
    saturated: float
    simple_rule: Estimate
    untrained: Estimate


def score_reward(
    model: RewardModel, teacher: Teacher, *, count: int = 20_000, seen: bool = False, seed: int = 0
) -> RewardScore:
    """How often the reward prefers the teacher's move to a random one, on up to ``count`` decisions.

    Games that training read are left out, unless ``seen``; if it read them all, they are scored with a
    warning. Raises ``EmptySelectionError`` if there is no move to score.
    """
    check_integer("count", count, 1, 10**9)
    check_integer("seed", seed, 0, MAX_SEED)
    known = np.isin(teacher.fingerprints, model.seen)
    if known.all():
        notice(
            "Warning: training read all of these games, so this score flatters the reward. Give other games."
        )
    elif known.any() and not seen:
        notice(f"Left out {len(np.unique(teacher.rows[known])):,} games that training read.")
        teacher = teacher[~known]
    if not len(teacher):
        raise EmptySelectionError("there is no move to score.")
    pairs = MovePairs(teacher, count, seed)
    scores = pairs.score(model)
    if scores.saturated > MAX_SATURATED:
        notice(
            f"Warning: {scores.saturated:.0%} of the rewards lie beyond ±{SATURATED}. "
            "Such a reward gives an agent little to climb."
        )
    blocks, filters = model.shape
    return RewardScore(
        positions=len(pairs.games),
        games=len(np.unique(pairs.games)),
        expert_preferred=scores.preferred,
        saturated=scores.saturated,
        simple_rule=pairs.score(simple_rule).preferred,
        untrained=pairs.score(RewardModel.fresh(blocks, filters, seed)).preferred,
    )
