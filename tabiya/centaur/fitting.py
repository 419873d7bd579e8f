"""Fit the manager to judged decisions. This module needs torch.

To a network that sees only the position, which move was better is mostly noise. So it has two auxiliary
targets, the position's value and how much the choice matters, which the same labels give with less noise.
"""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tabiya import training
from tabiya.centaur.encoding import mirrored
from tabiya.centaur.network import BATCH, ManagerNetwork
from tabiya.centaur.values import values_of
from tabiya.errors import EmptySelectionError
from tabiya.stats import mean_by_game, mixed

HOLDOUT, MAX_VALIDATION_ROWS, EPOCHS = 0.08, 16_000, 4
VALUE_WEIGHT, GAP_WEIGHT = 1, 0.3  # of the auxiliary losses


def _standardised(x: np.ndarray) -> np.ndarray:
    return (x - x.mean()) / (x.std() or 1)


def _optimisers(network: ManagerNetwork) -> list[torch.optim.Optimizer]:
    """Muon for the blocks' matrices, and AdamW for the rest."""
    matrices = [
        weight
        for name, weight in network.blocks.named_parameters()
        if name.endswith("weight") and weight.ndim == 2
    ]
    others = [weight for weight in network.parameters() if all(weight is not matrix for matrix in matrices)]
    return [
        torch.optim.AdamW(others, 3e-3, weight_decay=0.02, fused=True),
        training.muon(matrices, lr=0.01, weight_decay=0.02),
    ]


def _loss(network: ManagerNetwork, tokens: np.ndarray, targets: Tensor) -> Tensor:
    """The logistic loss for the better member, weighted by the gap between the moves; and the auxiliaries."""
    device = training.device_of(network)
    batches = torch.from_numpy(tokens).to(device).split(BATCH)
    outputs = torch.cat([network.outputs(batch) for batch in batches])  # (B, 3)
    logit, value, gap = outputs.T
    advantage, true_value, true_gap = targets.to(device).T
    return (
        functional.softplus(-logit * advantage.sign()) * advantage.abs()
        + VALUE_WEIGHT * (value - true_value).square()
        + GAP_WEIGHT * (gap - true_gap).square()
    ).mean()


def fit_manager(
    network: ManagerNetwork, data: Mapping[str, np.ndarray], seconds: float, seed: int
) -> dict[str, Any]:
    """Train ``network`` in place. Returns its held-out figures, as the JSON that the model's file keeps."""
    rng = np.random.default_rng(seed)
    tokens, games = data["tokens"], data["games"]
    values = values_of(data["outlooks"], data["chosen"], data["results"])  # (n, 2)
    advantages = values[:, 1] - values[:, 0]
    held_out = mixed(games, 0) / 2.0**64 < HOLDOUT
    if not held_out.any():
        held_out = np.isin(games, games[:1])
    if not advantages[~held_out].any():
        raise EmptySelectionError(
            "the members hardly ever disagree in a way that matters, so there is nothing to manage."
        )
    train_rows = np.flatnonzero(~held_out)
    held_out_rows = np.flatnonzero(held_out)
    validation_rows = rng.permutation(held_out_rows)[:MAX_VALIDATION_ROWS]
    gaps = abs(advantages)
    columns = advantages / gaps.mean(), _standardised(values.mean(1)), _standardised(gaps**0.5)
    targets = torch.tensor(np.column_stack(columns)).float()  # (n, 3)
    batch_size = int(np.clip(len(train_rows) // 1_500, 64, 256))

    def batch_loss() -> Tensor:
        rows = rng.choice(train_rows, batch_size)
        batch = tokens[rows]
        batch[::2] = mirrored(batch[::2])
        return _loss(network, batch, targets[rows])

    def held_out_loss() -> float:
        return float(_loss(network, tokens[validation_rows], targets[validation_rows]))

    steps = max(EPOCHS * len(train_rows) // batch_size, 10)
    budget = training.Budget(steps=steps, minutes=seconds / 60, checks=5, patience=5)
    training.train(network, _optimisers(network), batch_loss, held_out_loss, budget)
    choices = np.sign(network.predict(tokens[held_out_rows]))
    gain = mean_by_game(choices * advantages[held_out_rows] / 2, games[held_out_rows])
    return {
        "decisions": len(tokens),
        "gain_a_decision": asdict(gain),
        "second_share": float((choices > 0).mean()),
    }
