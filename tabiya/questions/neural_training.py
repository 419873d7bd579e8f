"""Training the neural belief on the plies around the chosen positions, with early stopping by game."""

from dataclasses import dataclass

import numpy as np
import torch

from tabiya import training
from tabiya.datasets.positions import Positions
from tabiya.devices import current_device
from tabiya.errors import InputError
from tabiya.questions.frequencies import Frequencies
from tabiya.questions.network import EMBEDDINGS, MATRICES, Nade, initial_weights
from tabiya.questions.neural import NeuralBelief

DEFAULT_MINUTES = 4.5
VALIDATION_SHARE = 0.06
MAX_VALIDATION_POSITIONS = 2_000


@dataclass(frozen=True, kw_only=True)
class NeuralSettings:
    sizes: tuple[int, int, int]  # the summed embedding, the trunk, its hidden layer
    dropout: float  # of the summed embedding's units; an eighth of it for whole attributes
    ply_std: float  # the standard deviation, in plies, of the neighbours that are trained on
    samples_per_game: float  # beyond this, games are memorised
    lr_scale: float  # scales all learning rates
    weight_decay: float
    batch_size: int = 256
    checks: int = 20  # on the validation games

    @classmethod
    def suited_to(cls, games: int, minutes: float, *, tuning: bool) -> "NeuralSettings":
        """Few games need dropout and distant plies; a long run can fill a larger network."""
        scarcity = min((3_000 / games) ** 0.6, 1.25)
        if tuning:
            return cls(
                sizes=(0, 0, 0),  # the earlier model's are kept
                dropout=0.15 * scarcity,
                ply_std=6,
                samples_per_game=20,
                lr_scale=0.15,
                weight_decay=0.03,
            )
        long = minutes > 10 and games > 20_000
        return cls(
            sizes=(512, 128, 256) if long else (384, 96, 192),
            dropout=0.4 * scarcity if games < 40_000 else 0,
            ply_std=4 + 7 * scarcity,
            samples_per_game=70,
            lr_scale=0.7 if long else 1,
            weight_decay=0.05 if long else 0.1,
            batch_size=256 if long else 128,
        )


def train_belief(
    positions: Positions,
    *,
    start: NeuralBelief | None = None,
    minutes: float | None = None,
    seed: int = 0,
    settings: NeuralSettings | None = None,
) -> tuple[NeuralBelief, training.History]:
    """A belief trained from scratch, or tuned from ``start``, with its validation bits along the way.

    By default, the ``settings`` suit the number of games and the ``minutes``.
    """
    minutes = DEFAULT_MINUTES if minutes is None else minutes
    settings = settings or NeuralSettings.suited_to(positions.game_count, minutes, tuning=start is not None)
    train, validation = _split(positions, seed)
    rng = np.random.default_rng(seed)
    if start is None:
        weights = initial_weights(Frequencies.of(train).probabilities, settings.sizes, rng)
    else:
        weights = start.weights
    module = Nade(weights, tracked=positions.identity == "tracked", dropout=settings.dropout)
    module.to(current_device())
    steps, lengths = train.steps, train.games.lengths[train.row]

    def batch_loss() -> torch.Tensor:
        rows = rng.integers(len(train), size=settings.batch_size)
        shifted = steps[rows] + np.round(rng.normal(0, settings.ply_std, settings.batch_size)).astype(int)
        shifted = np.where((shifted < 0) | (shifted > lengths[rows]), steps[rows], shifted)
        batch = Positions.at(train.games, train.row[rows], shifted, train.identity)
        return module(batch.codes, batch.ply)

    def validation_loss() -> float:
        total = sum(float(module(batch.codes, batch.ply)) * len(batch) for batch in validation.batches(256))
        return total / len(validation)

    # A game's many positions are worth less than as many games.
    effective_games = train.game_count * (len(train) / train.game_count) ** 0.3
    step_count = max(int(settings.samples_per_game * effective_games / settings.batch_size), 20)
    budget = training.Budget(steps=step_count, minutes=minutes, checks=settings.checks)
    with training.seeded(seed):
        history = training.train(module, _optimisers(module, settings), batch_loss, validation_loss, budget)

    margin = 0 if positions.games.is_diagram.all() else int(2 * settings.ply_std)
    ply_range = max(int(positions.ply.min()) - margin, 0), int(positions.ply.max()) + margin
    trained = {name: weight.detach().cpu().numpy() for name, weight in module.weights().items()}
    return NeuralBelief(trained, ply_range), history


def _optimisers(module: Nade, settings: NeuralSettings) -> list[torch.optim.Optimizer]:
    """Muon for the trunk's matrices, and AdamW for the rest."""
    weights, scale, decay = module.weights(), settings.lr_scale, settings.weight_decay
    others = [weight for name, weight in weights.items() if name not in (*MATRICES, *EMBEDDINGS)]
    groups: list[dict[str, object]] = [
        {"params": [weights[name] for name in EMBEDDINGS], "lr": 0.01 * scale},
        {"params": [weight for weight in others if weight.ndim == 3]},
        {"params": [weight for weight in others if weight.ndim < 3], "weight_decay": 0},
    ]
    return [
        torch.optim.AdamW(groups, lr=0.003 * scale, betas=(0.9, 0.99), weight_decay=decay, fused=True),
        training.muon([weights[name] for name in MATRICES], lr=0.02 * scale, weight_decay=decay / 4),
    ]


def _split(positions: Positions, seed: int) -> tuple[Positions, Positions]:
    """The positions to train on, and those to validate on, by game."""
    keys = positions.split_keys(seed + 1)  # not the keys that `holdout` splits by
    if keys.min() == keys.max():
        raise InputError('`strategy="neural"` needs at least two games: one to learn from, one to check on.')
    last = np.quantile(keys, min(VALIDATION_SHARE, MAX_VALIDATION_POSITIONS / len(keys)), method="lower")
    validation = keys <= last if last < keys.max() else keys < last
    return positions[~validation], positions[validation]
