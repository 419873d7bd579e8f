"""Training a GPT-2 to write the next token of the text ``moves``. No other loss teaches it the board."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.utils import parametrize
from transformers import GPT2LMHeadModel

from tabiya import training
from tabiya.belief_maps.language_model import new_gpt2, save_language_model, training_result
from tabiya.belief_maps.model_folders import weights_checksum
from tabiya.belief_maps.results import TrainingResult
from tabiya.belief_maps.settings import MoveModelSettings
from tabiya.devices import current_device
from tabiya.errors import InputError
from tabiya.files import remove
from tabiya.language.move_tokens import START, context_for, move_tokenizer
from tabiya.language.player import load_language_model

BATCH_GAMES = {"cpu": 16, "mps": 64, "cuda": 256}
SORTED_BATCHES = 16  # so many are cut from games sorted by length, which leaves little padding
VALIDATION_GAMES = 256  # at most; they are taken from the training games
EMBEDDING_RATE, OUTPUT_RATE, MATRIX_RATE = 0.015, 0.005, 0.012
WEIGHT_DECAY = 0.05
FINE_TUNING_SCALE = 0.15  # of the rates


class _SharedParts(nn.Module):
    """A token's vector as the sum of its own, one for its sign and square, and one for its sign and piece.

    A rare token then learns from its relatives. Leaving and arriving share nothing, so nothing about the
    board is built in. The sums are stored, which leaves a plain GPT-2.
    """

    def __init__(self, width: int, deviation: float) -> None:
        super().__init__()
        tokens = torch.arange(START + 1, device=current_device())
        self.square, self.piece = tokens // (START // 2) * 64 + tokens % 64, tokens // 64
        self.squares = nn.Parameter(deviation * torch.randn(2 * 64 + 1, width).to(tokens.device))
        self.pieces = nn.Parameter(deviation * torch.randn(2 * 12 + 1, width).to(tokens.device))

    def forward(self, halves: torch.Tensor) -> torch.Tensor:
        squares, pieces = self.squares.index_select(0, self.square), self.pieces.index_select(0, self.piece)
        return halves / 2 + squares + pieces  # (vocabulary, width)

    def right_inverse(self, vectors: torch.Tensor) -> torch.Tensor:
        return 2 * vectors


def _initial_model(settings: MoveModelSettings) -> GPT2LMHeadModel:
    if settings.base:
        base = load_language_model(settings.base, text="moves")
        if not isinstance(base.module, GPT2LMHeadModel) or settings.moves > (base.most_moves or 0):
            raise InputError(
                f"was not trained by Tabiya on {settings.moves} moves a game.", path=settings.base
            )
        model, deviations = base.module, (0.0, 0.0)
    else:
        context = context_for(settings.moves)
        model = new_gpt2(move_tokenizer(), layers=settings.layers, width=settings.width, context=context)
        nn.init.normal_(model.transformer.wte.weight, std=0.1)
        deviations = (0.12, 0.01)
    for layer, deviation in zip((model.transformer.wte, model.lm_head), deviations, strict=True):
        parametrize.register_parametrization(layer, "weight", _SharedParts(model.config.n_embd, deviation))
    return model


def _optimisers(model: GPT2LMHeadModel, scale: float) -> list[torch.optim.Optimizer]:
    blocks = list(model.transformer.h.parameters())
    embeddings = [*model.transformer.wte.parameters(), *model.transformer.wpe.parameters()]
    others = [*model.lm_head.parameters(), *model.transformer.ln_f.parameters()]
    groups = [
        {"params": embeddings, "lr": scale * EMBEDDING_RATE},
        {"params": others + [weight for weight in blocks if weight.ndim == 1], "lr": scale * OUTPUT_RATE},
    ]
    matrices = [weight for weight in blocks if weight.ndim == 2]
    return [
        torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0, fused=True),
        training.muon(matrices, lr=scale * MATRIX_RATE, weight_decay=WEIGHT_DECAY),
    ]


def _batches(tokens: np.ndarray, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Every game once, in a random order, and so on for ever."""
    lengths = (tokens != START).sum(1) + 1
    while True:
        order = rng.permutation(len(tokens))
        for start in range(0, len(order), size * SORTED_BATCHES):
            rows = order[start : start + size * SORTED_BATCHES]
            rows = rows[np.argsort(lengths[rows], kind="stable")]
            for first in rng.permutation(np.arange(0, len(rows), size)):
                batch = rows[first : first + size]
                yield tokens[batch, : lengths[batch].max()]


def _summed_loss(model: GPT2LMHeadModel, batch: np.ndarray) -> torch.Tensor:
    tokens = torch.from_numpy(batch).to(model.device, torch.long)
    logits = model(tokens[:, :-1], use_cache=False).logits.flatten(0, 1)  # (tokens, vocabulary)
    return nn.functional.cross_entropy(logits, tokens[:, 1:].flatten(), ignore_index=START, reduction="sum")


def train_move_model(
    tokens: np.ndarray, settings: MoveModelSettings, folder: Path, stamp: str, seen: np.ndarray
) -> TrainingResult:
    """Train on what ``tokenize_games`` gave, in a random order, and write ``folder``. Losses are per token.

    A broken run is resumed if it had the same settings and the same ``stamp``, which identifies the games.
    The model keeps ``seen``, the fingerprints of the games that it has learned from.
    """
    with training.seeded(settings.seed):
        model = _initial_model(settings)
    validation, tokens = np.split(tokens, [int(np.clip(len(tokens) // 20, 1, VALIDATION_GAMES))])
    checkpoint = training.Checkpoint(
        folder.with_name(f"{folder.name}.checkpoint.safetensors"),
        {"settings": asdict(settings), "games": stamp, "base": weights_checksum(settings.base)},
        optional=["base"],
    )
    # A resumed run must not draw its first batches again.
    resumed_at = checkpoint.path.stat().st_mtime_ns if checkpoint.path.exists() else 0
    batch_size = BATCH_GAMES[current_device().partition(":")[0]]
    batches = _batches(tokens, batch_size, np.random.default_rng([settings.seed, resumed_at]))
    tokens_per_batch = batch_size * float((tokens != START).sum(1).mean())

    def validation_loss() -> float:
        starts = range(0, len(validation), batch_size)
        total = sum(float(_summed_loss(model, validation[start : start + batch_size])) for start in starts)
        return total / int((validation != START).sum())

    by_steps = settings.steps / 200 if settings.steps else np.inf
    checks = int(np.clip(min(settings.minutes / 3, by_steps), 1, 40))
    history = training.train(
        model,
        _optimisers(model, FINE_TUNING_SCALE if settings.base else 1),
        lambda: _summed_loss(model, next(batches)) / tokens_per_batch,
        validation_loss,
        training.Budget(
            steps=settings.steps, minutes=settings.minutes, checks=checks, patience=max(checks // 2, 3)
        ),
        checkpoint,
    )
    for layer in (model.transformer.wte, model.lm_head):
        parametrize.remove_parametrizations(layer, "weight")
    text = {
        "text": "moves",
        "moves": settings.moves,
        "context": model.config.n_positions,
        "whole_games": True,
    }
    model.config.update({"tabiya": text})
    save_language_model(model, move_tokenizer(), folder, seen)
    remove(checkpoint.path)
    return training_result(model, history, tokens_per_batch)
