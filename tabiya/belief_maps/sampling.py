"""Sampling text from a model: at a temperature, with no truncation, filter or constraint."""

import hashlib
import itertools
import json
from collections.abc import Sequence

import numpy as np
import torch
from transformers import GPT2LMHeadModel, PreTrainedTokenizerBase

from tabiya.belief_maps.language_model import is_large, trained_context
from tabiya.belief_maps.parsing import read_moves
from tabiya.belief_maps.tokens import END, Encoder
from tabiya.errors import InputError, clipped
from tabiya.progress import notice, task
from tabiya.stats import mixed
from tabiya.stored import Journal

SHORTEST_SAMPLE, LONGEST_SAMPLE = 16, 128  # tokens


def generate(
    model: GPT2LMHeadModel,
    tokenizer: PreTrainedTokenizerBase,
    prompts: np.ndarray,
    length: int,
    *,
    temperature: float = 1,
    seed: int = 0,
) -> list[str]:
    """``length`` more tokens after each row of ``prompts``, as text."""
    generator = torch.Generator().manual_seed(seed)
    tokens = torch.tensor(prompts, dtype=torch.long)
    cache, generated = None, []
    with torch.inference_mode():
        for _ in range(length):
            output = model(tokens.to(model.device), cache=cache, use_cache=True, logits_to_keep=1)
            cache, logits = output.cache, output.logits[:, -1].cpu().double()  # (prompts, vocabulary)
            cumulative = (logits / temperature).softmax(1).cumsum(1)
            uniform = torch.rand(len(prompts), 1, generator=generator)
            tokens = torch.searchsorted(cumulative, uniform * cumulative[:, -1:])
            generated.append(tokens.clamp_(max=cumulative.shape[1] - 1))
    return [text.replace(END, "\n") for text in tokenizer.batch_decode(torch.cat(generated, 1).tolist())]


def sample_texts(
    model: GPT2LMHeadModel,
    tokenizer: PreTrainedTokenizerBase,
    prompt: str,
    count: int,
    *,
    temperature: float = 1,
    seed: int = 0,
) -> list[str]:
    """Texts that begin with the prompt, less any space at its end, which belongs to the next token."""
    prompt = prompt.rstrip(" ")
    tokens = Encoder(tokenizer)(prompt) if prompt else np.array([tokenizer.eos_token_id])
    if prompt and tokenizer.decode(tokens.tolist()) != prompt:
        raise InputError(
            f"the model does not know every word of '{clipped(prompt)}'. Use the words of train.txt."
        )
    length = min(trained_context(model) + 1 - len(tokens), LONGEST_SAMPLE)
    if length < SHORTEST_SAMPLE:
        raise InputError(f"the prompt '{clipped(prompt)}' leaves no room in the model's context. Shorten it.")
    texts = generate(
        model, tokenizer, np.tile(tokens, (count, 1)), length, temperature=temperature, seed=seed
    )
    return [prompt + text for text in texts]


def _checksum(texts: object) -> str:
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:16]


def _texts_of(entry: object) -> list[str] | None:
    """A batch in the journal; None if it does not match its checksum. A bare list of texts has none."""
    if isinstance(entry, list):
        return entry
    if isinstance(entry, dict) and entry.get("checksum") == _checksum(entry.get("texts")):
        return entry["texts"]
    return None


def sample_moves(
    model: GPT2LMHeadModel,
    tokenizer: PreTrainedTokenizerBase,
    journal: Journal,
    *,
    moves: int | None,
    prompts: Sequence[str],
    temperature: float,
    seed: int,
) -> list[tuple[str, str]]:
    """Pairs of a prompt and a text, as many for each prompt, until they tell so many moves.

    Each batch is added to the journal, and those that are there whole are not sampled again.
    """
    usual_moves, largest_batch = (5_000, 48) if is_large(model) else (100_000, 256)
    wanted = moves or usual_moves
    batch_size = int(np.clip(wanted // (8 * len(prompts)), 1, largest_batch))
    finished = journal.entries()
    samples: list[tuple[str, str]] = []
    count = 0
    with task("Sampling", wanted, "moves") as advance:
        for number, prompt in enumerate(itertools.cycle(prompts)):
            texts = _texts_of(finished[number]) if number < len(finished) else None
            if texts is None:
                batch_seed = int(mixed([number], seed)[0] >> 1)
                texts = sample_texts(
                    model, tokenizer, prompt, batch_size, temperature=temperature, seed=batch_seed
                )
            if number >= len(finished):
                journal.add({"texts": texts, "checksum": _checksum(texts)})
            samples += [(prompt, text) for text in texts]
            found = sum(len(read_moves(text)[0]) for text in texts)
            count += found
            advance(found)
            round_is_over = (number + 1) % len(prompts) == 0
            if round_is_over and (count >= wanted or count < len(samples) / 2):
                break
    if count < wanted:
        notice(
            f"The model seldom tells a readable move, so sampling stopped at {count:,}. Train it for longer."
        )
    return samples
