"""Training a GPT-2 on narrated games: from scratch, or by fine-tuning."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import chess
import numpy as np
import torch
from transformers import GPT2LMHeadModel, PreTrainedTokenizerBase

from tabiya import training
from tabiya.belief_maps.language_model import load_gpt2, new_gpt2, save_language_model, training_result
from tabiya.belief_maps.model_folders import weights_checksum
from tabiya.belief_maps.results import TrainingResult
from tabiya.belief_maps.settings import LanguageModelSettings
from tabiya.belief_maps.tokens import Encoder, word_tokenizer
from tabiya.devices import current_device
from tabiya.errors import InputError
from tabiya.files import remove
from tabiya.language.notations import English
from tabiya.progress import task

# Most tokens are grammar that is learned at once. A greater weight on the square that a move ends on
# changes no optimum, only the pace.
DESTINATION_WEIGHT = 10.0
BETA = 0.5  # of the loss from scratch; fine-tuning uses the log loss
MIN_LOG_PROBABILITY = -9.0  # below it the loss grows linearly, or one rare name would swamp a step
BATCH_TOKENS, FINE_TUNING_BATCH_TOKENS = 1536, 384  # on a CPU; eight times as many on a GPU
VALIDATION_GAMES, VALIDATION_BATCHES = 500, 12
VOCABULARY_GAMES = 3_000
CPU_FINE_TUNING_GAMES = 3_000  # a pretrained model on a CPU reads far fewer, so the rest are not tokenized


def density_power_loss(log_probabilities: torch.Tensor, targets: torch.Tensor, beta: float) -> torch.Tensor:
    """The density power divergence for each row, a proper scoring rule. At ``beta`` 1 it is the log loss.

    The log loss hardly penalises a small probability on a token that never occurs, so a small model spends
    its capacity elsewhere. This loss charges that probability to the power ``beta``.
    """
    target_log = log_probabilities.gather(1, targets[:, None])[:, 0]  # (tokens,)
    if beta == 1:
        return -target_log
    clamped = target_log.clamp(min=MIN_LOG_PROBABILITY)
    slope = ((beta - 1) * clamped).exp()
    target_term = (slope - 1) / (1 - beta) + slope * (clamped - target_log)
    return target_term + ((beta * log_probabilities).exp().sum(1) - 1) / beta


class _Windows:
    """Stretches of the games, each starting where a sentence does, as a prompt will."""

    def __init__(self, games: Sequence[str], encode: Encoder, settings: LanguageModelSettings) -> None:
        encoded = []
        with task("Tokenizing", len(games)) as advance:
            for game in games:
                encoded.append(encode.game(game))
                advance(1)
        tokens = np.concatenate(encoded)
        self.length = settings.context_length
        self.tokens = np.resize(tokens, len(tokens) + self.length + 1)  # the last windows wrap round
        self.without_space = np.arange(len(encode.tokenizer))  # a prompt's first word has none before it
        if settings.whole_games:
            self.starts = np.flatnonzero(tokens == encode.tokenizer.eos_token_id)
            return
        stops = np.isin(tokens, [encode.tokenizer.eos_token_id, *encode("."), *encode("\n")])
        self.starts = np.flatnonzero(np.roll(stops, 1) & ~stops)
        for word in ("White", "Black", "Check"):
            if len(encode(f" {word}")) == len(encode(word)) == 1:
                self.without_space[encode(f" {word}")] = encode(word)

    def draw(self, count: int, rng: np.random.Generator) -> torch.Tensor:
        """A batch of shape (count, length + 1)."""
        indices = rng.choice(self.starts, count)[:, None] + np.arange(self.length + 1)
        windows = self.tokens[indices].astype(np.int64)
        windows[:, 0] = self.without_space[windows[:, 0]]
        return torch.from_numpy(windows).to(current_device())


def _initial_model(
    games: Sequence[str], settings: LanguageModelSettings
) -> tuple[GPT2LMHeadModel, PreTrainedTokenizerBase]:
    with training.seeded(settings.seed):
        if not settings.base:
            words = word_tokenizer(games[:: len(games) // VOCABULARY_GAMES + 1])
            context = settings.context_length
            return new_gpt2(words, layers=settings.layers, width=settings.width, context=context), words
        model, tokenizer = load_gpt2(settings.base)
    if settings.context_length > model.config.n_positions:
        raise InputError(f"`context` is limited to {model.config.n_positions} tokens for this model.")
    model.transformer.wte.requires_grad_(False)  # half the weights, and a short run hardly moves them
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0
    return model, tokenizer


def _optimisers(model: GPT2LMHeadModel, fine_tuning: bool) -> list[torch.optim.Optimizer]:
    def adamw(weights: list[torch.nn.Parameter], lr: float) -> torch.optim.Optimizer:
        return torch.optim.AdamW(weights, lr=lr, betas=(0.9, 0.98), weight_decay=0, fused=True)

    if fine_tuning:
        return [adamw([weight for weight in model.parameters() if weight.requires_grad], lr=4e-4)]
    matrices = [weight for weight in model.transformer.h.parameters() if weight.ndim == 2]
    others = [weight for weight in model.parameters() if all(weight is not matrix for matrix in matrices)]
    return [adamw(others, lr=4e-3), training.muon(matrices, lr=0.015, weight_decay=0.01)]


def train_language_model(
    games: Sequence[str],
    held_out: Sequence[str],
    settings: LanguageModelSettings,
    folder: Path,
    stamp: str,
    narration: English,
    seen: np.ndarray,
) -> TrainingResult:
    """Train on narrated games, and write ``folder``.

    A broken run is resumed if it had the same settings and the same ``stamp``, which identifies the games.
    ``narration`` is how they were told. The model keeps it, so that it is probed on the same text. It also
    keeps ``seen``, the fingerprints of the games that it has learned from.
    """
    fine_tuning, on_cpu = bool(settings.base), current_device() == "cpu"
    if fine_tuning and on_cpu:
        games = games[:CPU_FINE_TUNING_GAMES]
    model, tokenizer = _initial_model(games, settings)
    encode = Encoder(tokenizer)
    windows = _Windows(games, encode, settings)
    validation = _Windows(held_out[:VALIDATION_GAMES], encode, settings)
    batch_tokens = (FINE_TUNING_BATCH_TOKENS if fine_tuning else BATCH_TOKENS) * (1 if on_cpu else 8)
    batch_size = max(batch_tokens // settings.context_length, 1)
    # The weight goes by the token before. If it went by the target token, squares would crowd out words.
    before_destination = torch.tensor(
        [encode(f" {square} to")[-1] for square in chess.SQUARE_NAMES], device=current_device()
    )
    checkpoint = training.Checkpoint(
        folder.with_name("checkpoint.safetensors"),
        {"recipe": asdict(settings), "games": stamp, "base": weights_checksum(settings.base)},
        optional=["base"],
    )
    # A resumed run must not draw its first batches again.
    resumed_at = checkpoint.path.stat().st_mtime_ns if checkpoint.path.exists() else 0
    rng = np.random.default_rng([settings.seed, resumed_at])

    def token_losses(batch: torch.Tensor) -> torch.Tensor:
        logits = model(batch[:, :-1], use_cache=False).logits.flatten(0, 1)  # (tokens, vocabulary)
        return density_power_loss(logits.log_softmax(1), batch[:, 1:].flatten(), 1 if fine_tuning else BETA)

    def batch_loss() -> torch.Tensor:
        batch = windows.draw(batch_size, rng)
        weights = 1 + (DESTINATION_WEIGHT - 1) * torch.isin(batch[:, :-1].flatten(), before_destination)
        return (token_losses(batch) * weights).sum() / weights.sum()

    def held_out_loss() -> float:
        same_batches = np.random.default_rng(0)
        count = 2 if fine_tuning and on_cpu else VALIDATION_BATCHES
        losses = [float(token_losses(validation.draw(batch_size, same_batches)).mean()) for _ in range(count)]
        return sum(losses) / count

    checks = int(np.clip(settings.minutes * (0.3 if fine_tuning else 2), 3, 40))
    budget = training.Budget(
        steps=settings.steps, minutes=settings.minutes, checks=checks, patience=max(checks // 2, 3)
    )
    optimisers = _optimisers(model, fine_tuning)
    history = training.train(model, optimisers, batch_loss, held_out_loss, budget, checkpoint)
    text = {
        "context": settings.context,
        "whole_games": settings.whole_games,
        "narration_seed": narration.seed,
        "infer_eco": narration.infer_eco,
    }
    model.config.update({"tabiya": text})
    save_language_model(model, tokenizer, folder, seen, narration.openings)
    remove(checkpoint.path)
    return training_result(model, history, batch_size * settings.context_length)
