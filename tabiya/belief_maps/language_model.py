"""``transformers`` models: a new compact GPT-2, and loading and saving a Hugging Face folder."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, cast

from tabiya import training
from tabiya.belief_maps.openings import OPENINGS_FILE, Openings, save_openings
from tabiya.belief_maps.pretrained import read_pretrained
from tabiya.belief_maps.results import TrainingResult
from tabiya.belief_maps.stages import WRITER
from tabiya.devices import current_device
from tabiya.errors import InputError, clipped
from tabiya.files import PathLike, atomic_path, together, write_failure

if TYPE_CHECKING:
    from transformers import GPT2LMHeadModel, PreTrainedModel, PreTrainedTokenizerBase

SINUSOID_AMPLITUDE = 0.2  # of the position embeddings, at the start
LARGE_MODEL = 20_000_000  # parameters; past this many, the stages do less by default


def new_gpt2(
    tokenizer: "PreTrainedTokenizerBase", *, layers: int, width: int, context: int
) -> "GPT2LMHeadModel":
    """A compact GPT-2 with random weights."""
    import torch
    from transformers import GPT2Config, GPT2LMHeadModel

    head_width = 24 if width % 24 == 0 else 32
    config = GPT2Config(
        vocab_size=len(tokenizer),
        n_positions=context,
        n_embd=width,
        n_layer=layers,
        n_head=width // head_width,
        activation_function="relu",  # a fifth faster than GELU on a CPU
        resid_pdrop=0,
        embd_pdrop=0,
        attn_pdrop=0,
        bos_token_id=tokenizer.eos_token_id,
        eos_token_id=tokenizer.eos_token_id,
        tie_word_embeddings=False,
    )
    model = GPT2LMHeadModel(config)
    # With sinusoids, "three tokens back" is one linear map, and need not be learned position by position.
    frequencies = (2 * context) ** -torch.linspace(0, 1, width // 4) * 2
    angles = torch.outer(torch.arange(context), frequencies)  # (context, width / 4)
    with torch.no_grad():
        embeddings = model.transformer.wpe.weight.zero_()
        embeddings[:, : width // 2] = SINUSOID_AMPLITUDE * torch.hstack([angles.sin(), angles.cos()])
    torch.nn.Module.to(model, current_device())
    return model


def training_result(
    model: "PreTrainedModel", history: training.History, tokens_per_batch: float
) -> TrainingResult:
    return TrainingResult(
        tokens=round(history.steps[-1] * tokens_per_batch),
        parameters=model.num_parameters(),
        held_out_loss=history.best,
        steps=history.steps,
        losses=history.losses,
        seconds=history.seconds,
        stopped_early=history.stopped_early,
    )


def load_causal_model(name: PathLike) -> tuple["PreTrainedModel", "PreTrainedTokenizerBase"]:
    """The model and tokenizer in a folder, or on the Hugging Face hub.

    Only safetensors are read, and no code that comes with the model is run.
    """
    model, tokenizer = read_pretrained(name)
    import torch

    torch.nn.Module.to(model, current_device())
    return model, tokenizer


def load_gpt2(name: PathLike) -> tuple["GPT2LMHeadModel", "PreTrainedTokenizerBase"]:
    """As ``load_causal_model``, for the stages that train or prompt a GPT-2."""
    model, tokenizer = load_causal_model(name)
    if model.config.model_type != "gpt2":
        raise InputError(
            f"is a {clipped(model.config.model_type)} model, where a GPT-2 is needed.", path=name
        )
    if tokenizer.eos_token_id is None or len(tokenizer) > model.config.vocab_size:
        raise InputError(
            "cannot learn English: its tokenizer has no end-of-text token, or tokens that the model lacks.",
            path=name,
        )
    return cast("GPT2LMHeadModel", model), tokenizer


def save_language_model(
    model: "GPT2LMHeadModel",
    tokenizer: "PreTrainedTokenizerBase",
    folder: Path,
    openings: Openings | None = None,
) -> None:
    """With its narratives' opening names, if any. Other people's files in the folder stay."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (
            together(folder, WRITER),
            tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch,
        ):
            model.cpu().save_pretrained(scratch)
            tokenizer.save_pretrained(scratch)
            for file in sorted(Path(scratch).iterdir()):
                with atomic_path(folder / file.name) as temporary:
                    file.rename(temporary)
            save_openings(folder / OPENINGS_FILE, openings)
    except OSError as error:
        raise write_failure(error, folder) from error


def trained_context(model: "GPT2LMHeadModel") -> int:
    """The length of the windows that a model learned from; at most 128 for one trained elsewhere."""
    return int(getattr(model.config, "tabiya", {}).get("context", min(model.config.n_positions, 128)))


def is_large(model: "PreTrainedModel") -> bool:
    return model.num_parameters() > LARGE_MODEL
