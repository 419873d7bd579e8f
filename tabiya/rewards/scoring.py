"""Does a reward prefer the expert's move to a random one, and does it use its range?"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tabiya.datasets.boards import PIECE_WORTH, Boards
from tabiya.errors import EmptySelectionError
from tabiya.progress import notice
from tabiya.rewards.models import RewardModel
from tabiya.rewards.players import random_player
from tabiya.rewards.teachers import Teacher, after
from tabiya.stats import Estimate, mean_by_game

SATURATED, MOST_SATURATED = 0.95, 0.1
_CENTRALITY = np.add.outer(*[3.5 - abs(np.arange(8) - 3.5)] * 2).ravel()


def simple_rule(boards: Boards) -> np.ndarray:
    """The baseline, for the side that just moved: material, less its dearest loose piece, and the centre."""
    sign, rows = np.where(boards.white_to_move, -1, 1), np.arange(len(boards))
    worth, attacks = PIECE_WORTH[boards.squares] * sign[:, None], boards.attacks()
    own, theirs = attacks[rows, (sign < 0).astype(int)], attacks[rows, (sign > 0).astype(int)]
    cheapest = np.where(_by_pawns(worth == -1, sign), 1, 3)
    loose = np.where(theirs & (worth > 0), np.where(own, np.maximum(worth - cheapest, 0), worth), 0).max(1)
    return worth.sum(1) - loose + 0.05 * ((worth > 0) * (worth < 4) * _CENTRALITY).sum(1) + 0.01 * own.sum(1)


def _by_pawns(pawns: np.ndarray, sign: np.ndarray) -> np.ndarray:
    """The squares that the opponent's pawns attack."""
    padded = np.pad(pawns.reshape(-1, 8, 8), ((0, 0), (1, 1), (1, 1)))
    behind = np.where(sign[:, None, None] > 0, padded[:, 2:], padded[:, :-2])
    return (behind[..., 2:] | behind[..., :-2]).reshape(-1, 64)


class Trial:
    """Positions after the expert's move, and after a random legal one, which may be the same."""

    def __init__(self, teacher: Teacher, count: int, seed: int) -> None:
        rng = np.random.default_rng(seed)
        some = teacher.some(count, rng)
        boards, moves = some.decisions()
        self.games, self.expert, self.random = (
            some.rows,
            after(boards, moves),
            after(boards, random_player(boards, rng)),
        )

    def run(self, reward: Callable[[Boards], np.ndarray]) -> tuple[Estimate, float, float]:
        """How often the expert's is preferred (a tie is half), the saturated share, and its mean reward."""
        expert, other = reward(self.expert), reward(self.random)
        same = (self.expert.squares == self.random.squares).all(1)
        preferred = mean_by_game(np.where(same, 0.5, (1 + np.sign(expert - other)) / 2), self.games)
        return (
            preferred,
            float((abs(np.concatenate([expert, other])) > SATURATED).mean()),
            float(expert.mean()),
        )


@dataclass(frozen=True)
class RewardScore:
    positions: int
    games: int
    expert_preferred: Estimate
    saturated: float
    simple_rule: Estimate
    untrained: Estimate


def score_reward(
    model: RewardModel, teacher: Teacher, *, count: int = 20_000, seen: bool = False, seed: int = 0
) -> RewardScore:
    """On up to ``count`` decisions.

    Games that training read are left out, unless ``seen`` or they are all.
    """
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
    trial = Trial(teacher, count, seed)
    preferred, saturated, _ = trial.run(model)
    if saturated > MOST_SATURATED:
        notice(
            f"Warning: {saturated:.0%} of the rewards lie beyond ±{SATURATED}. "
            "Such a reward gives an agent little to climb."
        )
    baselines = (trial.run(own)[0] for own in (simple_rule, RewardModel.fresh(*model.shape, seed)))
    return RewardScore(len(trial.games), len(np.unique(trial.games)), preferred, saturated, *baselines)
