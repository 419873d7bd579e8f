"""``transformers`` models: a new compact GPT-2, and loading and saving a Hugging Face folder."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from tabiya import training
from tabiya.belief_maps.model_folders import (
    CHECKSUMS_FILE,
    SEEN_FILE,
    damaged_file,
    model_folder,
    write_checksums,
    write_seen,
)
from tabiya.belief_maps.openings import OPENINGS_FILE, Openings, save_openings
from tabiya.belief_maps.pretrained import read_pretrained
from tabiya.belief_maps.results import TrainingResult
from tabiya.belief_maps.stages import WRITER, Stages
from tabiya.devices import current_device
from tabiya.errors import InputError, clipped
from tabiya.files import PathLike, atomic_path, together, write_failure

if TYPE_CHECKING:
    from torch import nn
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


def _check_whole(folder: Path) -> None:
    """By the folder's own checksums, or else by those of the run that it lies in."""
    if (folder / CHECKSUMS_FILE).exists():
        damaged = damaged_file(folder)
    else:
        place = folder.resolve()
        damaged = folder if Stages(place.parent).disowns(place.name) else None
    if damaged:
        raise InputError(
            "is damaged: it does not match its checksum. Put it back from a copy, or train the model again. "
            f"If you changed the model on purpose, copy it to another folder, without {CHECKSUMS_FILE}.",
            path=damaged,
        )


def load_causal_model(name: PathLike) -> tuple["PreTrainedModel", "PreTrainedTokenizerBase"]:
    """The model and tokenizer in a folder, or on the Hugging Face hub.

    Only safetensors are read, and no code that comes with the model is run. Raises ``InputError`` if a
    model that Tabiya saved is not as it was written.
    """
    if folder := model_folder(name):
        _check_whole(folder)
    model, tokenizer = read_pretrained(folder or name)
    cast("nn.Module", model).to(current_device())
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
    seen: np.ndarray,
    openings: Openings | None = None,
) -> None:
    """With checksums, the games that it has ``seen``, and its narratives' opening names, if any.

    Other people's files in the folder stay.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (
            together(folder, WRITER, [SEEN_FILE]),
            tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch,
        ):
            model.cpu().save_pretrained(scratch)
            tokenizer.save_pretrained(scratch)
            names = {file.name for file in Path(scratch).iterdir()}
            for name in sorted(names):
                with atomic_path(folder / name) as temporary:
                    Path(scratch, name).rename(temporary)
            save_openings(folder / OPENINGS_FILE, openings)
            if openings:
                names.add(OPENINGS_FILE)
            if len(seen):
                write_seen(folder, seen)
                names.add(SEEN_FILE)
            write_checksums(folder, names - {"generation_config.json"})  # Tabiya does not read that one
    except OSError as error:
        raise write_failure(error, folder) from error


def trained_context(model: "GPT2LMHeadModel") -> int:
    """The length of the windows that a model learned from; at most 128 for one trained elsewhere."""
    return int(getattr(model.config, "tabiya", {}).get("context", min(model.config.n_positions, 128)))


def is_large(model: "PreTrainedModel") -> bool:
    return model.num_parameters() > LARGE_MODEL
