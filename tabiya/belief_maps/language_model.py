"""A ``transformers`` GPT-2, trained from scratch or fine-tuned, and kept as a Hugging Face folder."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import chess
import numpy as np

from tabiya import training
from tabiya.belief_maps.tokens import Encoder, word_tokenizer
from tabiya.errors import InputError, clipped, require
from tabiya.files import PathLike, write_failure
from tabiya.progress import task

WHOLE_GAME_CONTEXT = 1024  # tokens: about 60 moves
# Most tokens are grammar that is learned at once.
# Weighing up the square that a move ends on changes no optimum, only the pace.
SQUARE_WEIGHT = 10.0
WAVES = 0.2  # the height of those that the position embeddings start from
POWER, SURPRISE_CAP = 0.5, -9.0
BATCH_TOKENS, CHECKED_BATCHES = 1536, 12


@dataclass(frozen=True, kw_only=True)
class Recipe:
    base: str | None = None  # a model to fine-tune; with none, a compact one from scratch
    layers: int = 2
    width: int = 96
    context: int = 64  # tokens
    whole_games: bool = False  # every window starts at a game's beginning, as probing needs
    minutes: float = 5
    steps: int | None = None  # stop after so many, which makes a run repeatable
    seed: int = 0

    def __post_init__(self) -> None:
        if self.width % 32 or min(self.layers, self.width) < 1 or self.context < 32:
            raise InputError(
                "a model needs a layer, a width that is a multiple of 32, and a context of at least 32."
            )


def transformers() -> Any:
    training.import_torch("A language model")
    module = require("transformers", extra="neural", purpose="A language model")
    module.utils.logging.disable_progress_bar()
    return module


def load_language_model(name: PathLike) -> tuple[Any, Any]:
    """The model and tokenizer in a folder, or on the Hugging Face hub. Only safetensors are read."""
    library = transformers()
    try:
        config = library.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if config.model_type != "gpt2":
            raise InputError(f"is a {clipped(config.model_type)} model, where a GPT-2 is needed.", path=name)
        model = library.GPT2LMHeadModel.from_pretrained(name, use_safetensors=True)
        tokenizer = library.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except InputError:
        raise
    except Exception as error:  # the hub, safetensors and tokenizers each have errors of their own
        cause = clipped(str(error).strip().split("\n")[0], 200)
        raise InputError(
            f"is no GPT-2 folder with safetensors, nor one that could be downloaded ({cause}).", path=name
        ) from error
    return model.to(training.device()).eval(), tokenizer


def _fresh(recipe: Recipe, tokenizer: Any) -> Any:
    library = transformers()
    config = library.GPT2Config(
        vocab_size=len(tokenizer),
        n_positions=recipe.context,
        n_embd=recipe.width,
        n_layer=recipe.layers,
        n_head=max(recipe.width // 24 if recipe.width % 24 == 0 else recipe.width // 32, 1),
        activation_function="relu",  # a fifth faster than GELU on a CPU
        resid_pdrop=0,
        embd_pdrop=0,
        attn_pdrop=0,
        bos_token_id=tokenizer.eos_token_id,
        eos_token_id=tokenizer.eos_token_id,
        tie_word_embeddings=False,
    )
    model, torch = library.GPT2LMHeadModel(config), training.import_torch("Training")
    # Starting from waves, "three tokens back" is one linear map, and need not be learned place by place.
    angles = torch.outer(
        torch.arange(recipe.context), (2 * recipe.context) ** -torch.linspace(0, 1, recipe.width // 4) * 2
    )
    with torch.no_grad():
        model.transformer.wpe.weight.zero_()[:, : recipe.width // 2] = WAVES * torch.hstack(
            [angles.sin(), angles.cos()]
        )
    return model.to(training.device())


def _optimisers(model: Any, tuning: bool) -> list[Any]:
    torch = training.import_torch("Training")
    if tuning:
        model.transformer.wte.requires_grad_(False)  # half the weights, and a short run hardly moves them
        for part in model.modules():
            if isinstance(part, torch.nn.Dropout):
                part.p = 0
        return [
            torch.optim.AdamW(
                [w for w in model.parameters() if w.requires_grad],
                4e-4,
                (0.9, 0.98),
                weight_decay=0,
                fused=True,
            )
        ]
    matrices = [weight for weight in model.transformer.h.parameters() if weight.ndim == 2]
    others = [weight for weight in model.parameters() if all(weight is not matrix for matrix in matrices)]
    return [
        torch.optim.AdamW(others, 4e-3, (0.9, 0.98), weight_decay=0, fused=True),
        training.muon(matrices, lr=0.015, weight_decay=0.01),
    ]


class _Windows:
    """Stretches of the games, each starting where a sentence does, as a prompt will."""

    def __init__(self, games: Sequence[str], encode: Encoder, recipe: Recipe) -> None:
        with task("Tokenizing", len(games)) as advance:
            parts = []
            for game in games:
                parts.append(encode.game(game))
                advance(1)
        self.length, end = recipe.context, encode.tokenizer.eos_token_id
        tokens = np.concatenate(parts)
        self.tokens = np.resize(tokens, len(tokens) + self.length + 1)
        stops = np.isin(tokens, [end, *encode("."), *encode("\n")])
        starts = tokens == end if recipe.whole_games else (np.roll(stops, 1) & ~stops)
        self.starts = np.flatnonzero(starts)
        # At the start of a prompt a word has no space before it.
        self.unspaced = np.arange(len(encode.tokenizer))
        for word in () if recipe.whole_games else ("White", "Black", "Check"):
            if len(encode(f" {word}")) == len(encode(word)) == 1:
                self.unspaced[encode(f" {word}")] = encode(word)

    def draw(self, count: int, rng: np.random.Generator) -> Any:
        windows = self.tokens[rng.choice(self.starts, count)[:, None] + np.arange(self.length + 1)].astype(
            np.int64
        )
        windows[:, 0] = self.unspaced[windows[:, 0]]
        return training.import_torch("Training").from_numpy(windows).to(training.device())


def power_score(log_chances: Any, came: Any, power: float) -> Any:
    """A loss for each row that is least, on average, for the true chances. At ``power`` 1 it is the log loss.

    The log loss hardly minds a little chance on what never happens, so a small model spends itself on other
    things. Below 1, the density power score charges for that chance to this power instead.
    """
    own = log_chances.gather(1, came[:, None])[:, 0]
    if power == 1:
        return -own
    floor = own.clamp(
        min=SURPRISE_CAP
    )  # past it the loss grows in a line, or one rare name would swamp a step
    missed = ((power - 1) * floor).exp()
    return (
        (missed - 1) / (1 - power) + missed * (floor - own) + ((power * log_chances).exp().sum(1) - 1) / power
    )


def train_language_model(
    learned: Sequence[str], held_out: Sequence[str], recipe: Recipe, folder: Path, job: Any = None
) -> dict[str, Any]:
    """Train on narrated games and write ``folder``. A broken run of the same ``job`` is resumed."""
    torch = training.import_torch("Training")
    transformers()
    with training.seeded(recipe.seed):
        model, tokenizer = (
            load_language_model(recipe.base)
            if recipe.base
            else (None, word_tokenizer(learned[:: len(learned) // 3000 + 1]))
        )
        model = model or _fresh(recipe, tokenizer)
    if recipe.context > model.config.n_positions:
        raise InputError(f"this model's context is limited to {model.config.n_positions} tokens.")
    encode, on_cpu = Encoder(tokenizer), training.device() == "cpu"
    windows, checked = _Windows(learned, encode, recipe), _Windows(held_out[:500], encode, recipe)
    batch = max((384 if recipe.base else BATCH_TOKENS) * (1 if on_cpu else 8) // recipe.context, 1)
    # The weight goes by the token before. If it went by the token that came, squares would crowd out words.
    leads = torch.tensor([encode(f" {name} to")[-1] for name in chess.SQUARE_NAMES], device=training.device())
    checkpoint = training.Checkpoint(
        folder.with_name("checkpoint.safetensors"), {"recipe": asdict(recipe), "games": job}
    )
    rng = np.random.default_rng(
        [recipe.seed, checkpoint.path.stat().st_mtime_ns if checkpoint.path.exists() else 0]
    )

    def log_chances(tokens: Any) -> Any:
        return (
            model(tokens[:, :-1], use_cache=False).logits.flatten(0, 1).log_softmax(1)
        )  # (tokens, vocabulary)

    def batch_loss() -> Any:
        tokens = windows.draw(batch, rng)
        scale = 1 + (SQUARE_WEIGHT - 1) * torch.isin(tokens[:, :-1].flatten(), leads)
        return (
            power_score(log_chances(tokens), tokens[:, 1:].flatten(), 1 if recipe.base else POWER) * scale
        ).sum() / scale.sum()

    def held_out_loss() -> float:
        fixed, count = np.random.default_rng(0), 2 if recipe.base and on_cpu else CHECKED_BATCHES
        batches = (checked.draw(batch, fixed) for _ in range(count))
        return (
            sum(
                float(
                    power_score(log_chances(some), some[:, 1:].flatten(), 1 if recipe.base else POWER).mean()
                )
                for some in batches
            )
            / count
        )

    checks = int(np.clip(recipe.minutes * (0.3 if recipe.base else 2), 3, 40))
    budget = training.Budget(
        steps=recipe.steps, minutes=recipe.minutes, checks=checks, patience=max(checks // 2, 3)
    )
    history = training.train(
        model, _optimisers(model, bool(recipe.base)), batch_loss, held_out_loss, budget, checkpoint
    )
    model.config.tabiya = {"context": recipe.context, "whole_games": recipe.whole_games}
    _save(model, tokenizer, folder)
    checkpoint.path.unlink(missing_ok=True)
    tokens = history.steps[-1] * batch * recipe.context
    return {
        "tokens": tokens,
        "parameters": model.num_parameters(),
        "held_out_loss": history.best,
        **asdict(history),
    }


def _save(model: Any, tokenizer: Any, folder: Path) -> None:
    """The old folder goes only once the new one is whole."""
    try:
        with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as name:
            model.save_pretrained(Path(name) / "new")
            tokenizer.save_pretrained(Path(name) / "new")
            if folder.exists():
                shutil.move(folder, Path(name) / "old")
            shutil.move(Path(name) / "new", folder)
    except OSError as error:
        raise write_failure(error, folder) from error


def trained_context(model: Any) -> int:
    return int(getattr(model.config, "tabiya", {}).get("context", min(model.config.n_positions, 128)))
