"""Behaviour cloning. This needs torch."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tabiya import training
from tabiya.datasets.boards import Boards
from tabiya.rewards.encoding import actions_of, observations
from tabiya.rewards.networks import PolicyNetwork, optimisers_for

BATCH = 128

Decisions = tuple[Boards, np.ndarray]  # with the move that was played on each


def imitate(
    policy: PolicyNetwork, draw: Callable[[int], Decisions], held_out: Decisions, budget: training.Budget
) -> float:
    """Train the policy in place on batches from ``draw``. Returns the best held-out cross-entropy."""

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(training.device_of(policy))

    def loss(decisions: Decisions) -> Tensor:
        boards, moves = decisions
        legal = boards.legal_moves().moves  # (B, M), padded with 0
        logits = policy(tensor(observations(boards, boards.white_to_move)))  # (B, 4672)
        logits = logits.gather(1, tensor(actions_of(boards, legal)))  # (B, M)
        logits = logits.masked_fill(tensor(legal == 0), -1e9)
        played = tensor((legal == moves[:, None]).argmax(1))  # (B,)
        return functional.cross_entropy(logits, played)

    history = training.train(
        policy,
        optimisers_for(policy, 0.01),
        batch_loss=lambda: loss(draw(BATCH)),
        held_out_loss=lambda: float(loss(held_out)),
        budget=budget,
    )
    return history.best
