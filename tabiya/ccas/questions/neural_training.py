"""Training the neural belief on the plies around the chosen positions, with early stopping by game."""

from dataclasses import dataclass

import numpy as np

from tabiya import training
from tabiya.ccas.questions.beliefs import smoothed, value_counts
from tabiya.ccas.questions.neural import NeuralBelief
from tabiya.datasets.positions import Positions
from tabiya.errors import InputError

DEFAULT_MINUTES = 4.5
CHECKED_SHARE, CHECKED_MOST = 0.06, 2_000  # positions kept back to tell when to stop


@dataclass(frozen=True, kw_only=True)
class Recipe:
    sizes: tuple[int, int, int]  # the summed vector, the trunk, its hidden layer
    dropout: float  # of the summed vector's units; an eighth of it for whole attributes
    spread: float  # the standard deviation, in plies, of the neighbours that are trained on
    draws: int  # samples for each game: beyond this, games are learned by heart
    rate: float  # scales all learning rates
    decay: float
    batch: int = 256

    @classmethod
    def suited_to(cls, games: int, minutes: float, *, tuning: bool) -> "Recipe":
        """Few games need dropout and distant plies; a long run can fill a larger network."""
        scarcity, long = min((3_000 / games) ** 0.6, 1.25), minutes > 10 and games > 20_000
        if tuning:
            return cls(sizes=(0, 0, 0), dropout=0.15 * scarcity, spread=6, draws=20, rate=0.15, decay=0.03)
        return cls(
            sizes=(512, 128, 256) if long else (384, 96, 192),
            dropout=0.4 * scarcity,
            spread=7 + 4 * scarcity,
            draws=70,
            rate=0.7 if long else 1,
            decay=0.05 if long else 0.1,
        )


def train_belief(
    positions: Positions,
    *,
    start: NeuralBelief | None = None,
    minutes: float | None = None,
    seed: int = 0,
    recipe: Recipe | None = None,
) -> tuple[NeuralBelief, training.History]:
    """A belief trained from scratch, or tuned from ``start``, with its held-out bits along the way."""
    torch = training.import_torch("--strategy neural")
    from tabiya.ccas.questions import network

    minutes = DEFAULT_MINUTES if minutes is None else minutes
    recipe = recipe or Recipe.suited_to(positions.game_count, minutes, tuning=start is not None)
    learned, checked = _split(positions, seed)
    rng = np.random.default_rng(seed)
    weights = (
        start.weights
        if start
        else network.fresh_weights(smoothed(value_counts(learned.codes)), recipe.sizes, rng)
    )
    module = network.Network(weights, tracked=positions.identity == "tracked", dropout=recipe.dropout)
    named = module.named()
    others = [weight for name, weight in named.items() if name not in (*network.MATRICES, *network.TABLES)]
    groups = [
        {"params": [named[name] for name in network.TABLES], "lr": 0.01 * recipe.rate},
        {"params": [weight for weight in others if weight.ndim == 3]},
        {"params": [weight for weight in others if weight.ndim < 3], "weight_decay": 0},
    ]
    optimisers = [
        torch.optim.AdamW(
            groups, lr=0.003 * recipe.rate, betas=(0.9, 0.99), weight_decay=recipe.decay, fused=True
        ),
        training.muon(
            (named[name] for name in network.MATRICES), lr=0.02 * recipe.rate, weight_decay=recipe.decay / 4
        ),
    ]
    steps, lengths = learned.steps, learned.games.lengths[learned.row]

    def batch_loss() -> object:
        rows = rng.integers(len(learned), size=recipe.batch)
        wanted = steps[rows] + np.round(rng.normal(0, recipe.spread, recipe.batch)).astype(int)
        wanted = np.where((wanted < 0) | (wanted > lengths[rows]), steps[rows], wanted)
        batch = Positions.at(learned.games, learned.row[rows], wanted, learned.identity)
        return module(batch.codes, batch.ply)

    def held_out_loss() -> float:
        return sum(float(module(some.codes, some.ply)) * len(some) for some in checked.batches(256)) / len(
            checked
        )

    # A game's many positions are worth less than as many games.
    worth = learned.game_count * (len(learned) / learned.game_count) ** 0.3
    budget = training.Budget(
        steps=max(int(recipe.draws * worth / recipe.batch), 20),
        minutes=minutes,
    )
    with training.seeded(seed):
        history = training.train(module, optimisers, batch_loss, held_out_loss, budget)
    reach = 0 if positions.games.is_diagram.all() else int(2 * recipe.spread)
    ply_range = max(int(positions.ply.min()) - reach, 0), int(positions.ply.max()) + reach
    return NeuralBelief({name: weight.detach().numpy() for name, weight in named.items()}, ply_range), history


def _split(positions: Positions, seed: int) -> tuple[Positions, Positions]:
    keys = positions.split_keys(seed + 1)  # not the keys of `--holdout`
    if keys.min() == keys.max():
        raise InputError("--strategy neural needs at least two games: one to learn from, one to check on.")
    last = np.quantile(keys, min(CHECKED_SHARE, CHECKED_MOST / len(keys)), method="lower")
    checked = keys <= last if last < keys.max() else keys < last
    return positions[~checked], positions[checked]
