"""Fit the manager to judged decisions.

Which move was better is nearly all chance, to one who sees only the position. So the network also guesses the
position's value and how much the choice matters. The same labels give both, and far more plainly.
"""

from dataclasses import asdict
from typing import Any

import numpy as np

from tabiya import training
from tabiya.centaur.models import ManagerModel
from tabiya.centaur.outlooks import values_of
from tabiya.errors import EmptySelectionError
from tabiya.stats import mean_by_game, mixed

HELD_OUT, MOST_CHECKED, EPOCHS = 0.08, 16_000, 4
VALUE_WEIGHT, STAKE_WEIGHT = 1, 0.3


def _standardised(x: np.ndarray) -> np.ndarray:
    return (x - x.mean()) / (x.std() or 1)


def _optimisers(network: Any) -> list[Any]:
    matrices = [x for name, x in network.blocks.named_parameters() if name.endswith("weight") and x.ndim == 2]
    others = [x for x in network.parameters() if all(x is not matrix for matrix in matrices)]
    return [
        training.import_torch("Training").optim.AdamW(others, 3e-3, weight_decay=0.02, fused=True),
        training.muon(matrices, lr=0.01, weight_decay=0.02),
    ]


def fit_manager(
    model: ManagerModel, data: dict[str, np.ndarray], seconds: float, seed: int
) -> dict[str, Any]:
    """Classify the better member, each decision weighing as much as the choice mattered."""
    from tabiya.centaur.network import mirrored

    torch, network, rng = training.import_torch("Training"), model.network, np.random.default_rng(seed)
    tokens, values = data["tokens"], values_of(data["outlooks"], data["chosen"], data["results"])
    advantages, held = values[:, 1] - values[:, 0], mixed(data["games"], 0) / 2.0**64 < HELD_OUT
    if not advantages[~held].any():
        raise EmptySelectionError(
            "the members hardly ever disagree in a way that matters, so there is nothing to manage."
        )
    learned, checked = np.flatnonzero(~held), np.flatnonzero(held if held.any() else ~held)
    stakes = abs(advantages)
    columns = advantages / stakes.mean(), _standardised(values.mean(1)), _standardised(stakes**0.5)
    targets, batch = torch.tensor(np.column_stack(columns)).float(), np.clip(len(learned) // 1_500, 64, 256)

    def loss(shown: np.ndarray, rows: np.ndarray) -> Any:
        logit, value, stake = torch.cat(list(map(network.outputs, torch.from_numpy(shown).split(128)))).T
        advantage, true_value, true_stake = targets[rows].T
        return (
            torch.nn.functional.softplus(-logit * advantage.sign()) * advantage.abs()
            + VALUE_WEIGHT * (value - true_value).square()
            + STAKE_WEIGHT * (stake - true_stake).square()
        ).mean()

    def batch_loss() -> Any:
        rows = rng.choice(learned, batch)
        shown = tokens[rows]
        shown[::2] = mirrored(shown[::2])
        return loss(shown, rows)

    some = rng.permutation(checked)[:MOST_CHECKED]
    budget = training.Budget(
        steps=max(EPOCHS * len(learned) // int(batch), 10), minutes=seconds / 60, checks=5, patience=5
    )
    training.train(network, _optimisers(network), batch_loss, lambda: float(loss(tokens[some], some)), budget)
    choices = np.sign(model.on_tokens(tokens[checked]))
    return {
        "decisions": len(held),
        "gain_a_decision": asdict(mean_by_game(choices * advantages[checked] / 2, data["games"][checked])),
        "second_share": float((choices > 0).mean()),
    }
