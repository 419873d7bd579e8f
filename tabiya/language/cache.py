"""A causal model with a key-value cache, in which a mask says what each text may see.

Hidden tokens keep their columns in the cache. That misleads a model that counts columns, as one with a window
of attention does, and one that cannot forget, as a recurrent one. So the cache is checked against a plain
pass before it is trusted with so many columns. Where it fails, each text is read whole.
"""

import math
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from transformers import PreTrainedModel
from transformers.cache_utils import Cache, DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

from tabiya.errors import InputError
from tabiya.progress import notice

SPARE_COLUMNS = 64
FIRST_CHECK = 64  # columns; each later check has twice as many
TOLERANCE = 1e-3  # of a log probability


class _GrowingLayer(DynamicLayer):
    """Keeps room to spare. The usual layer copies itself for every token, which costs more than the model."""

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *args: Any, **kwargs: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        start = self.get_seq_length()
        end = start + key_states.shape[2]
        if not self.is_initialized:
            self.lazy_initialization(key_states, value_states)
            self.buffers = [key_states[:, :, :0], value_states[:, :, :0]]  # (texts, heads, columns, width)
        if end > self.buffers[0].shape[2]:
            room = (0, 0, 0, end - start + SPARE_COLUMNS)
            self.buffers = [torch.nn.functional.pad(buffer, room) for buffer in self.buffers]
        self.buffers[0][:, :, start:end], self.buffers[1][:, :, start:end] = key_states, value_states
        self.keys, self.values = (buffer[:, :, :end] for buffer in self.buffers)
        return self.keys, self.values

    def batch_select_indices(self, indices: torch.Tensor) -> None:
        end = self.get_seq_length()
        self.buffers = [buffer[indices] for buffer in self.buffers]
        self.keys, self.values = (buffer[:, :, :end] for buffer in self.buffers)


def _cached_logits(
    model: PreTrainedModel, cache: Cache, tokens: np.ndarray, mask: np.ndarray
) -> torch.Tensor:
    """Add columns of tokens to the cache, and give the logits of the next."""
    positions = np.maximum(mask.cumsum(1)[:, -tokens.shape[1] :] - 1, 0)
    output = model(
        torch.from_numpy(tokens).to(model.device),
        attention_mask=torch.from_numpy(mask).to(model.device),
        position_ids=torch.from_numpy(positions).to(model.device),
        cache=cache,
        use_cache=True,
        logits_to_keep=1,
    )
    return output.logits[:, -1].cpu()


def _plain_logits(model: PreTrainedModel, tokens: np.ndarray, mask: np.ndarray) -> torch.Tensor:
    """The logits after each row's marked tokens. Texts of one length go together, so none is padded."""
    lengths, logits = mask.sum(1), dict[int, torch.Tensor]()
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        texts = torch.from_numpy(tokens[rows][mask[rows]].reshape(len(rows), length))
        output = model(texts.to(model.device), use_cache=False, logits_to_keep=1)
        logits |= dict(zip(rows.tolist(), output.logits[:, -1].cpu(), strict=True))
    return torch.stack([logits[row] for row in range(len(tokens))])


def _cache_agrees(model: PreTrainedModel, columns: int) -> bool:
    """Whether two short texts, spread over so many columns of a cache, get what a plain pass gives them."""
    vocabulary = model.config.get_text_config().vocab_size
    tokens = np.random.default_rng(0).integers(vocabulary, size=(2, columns))
    mask = np.zeros(tokens.shape, bool)
    mask[0, :4] = mask[1, 2:5] = mask[:, -2:] = True
    cache = Cache(layer_class_to_replicate=_GrowingLayer)
    try:
        _cached_logits(model, cache, tokens[:, :-1], mask[:, :-1])
        cached = _cached_logits(model, cache, tokens[:, -1:], mask)
    except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):  # it takes no such cache
        return False
    plain = _plain_logits(model, tokens, mask)
    return torch.allclose(cached.log_softmax(1), plain.log_softmax(1), rtol=0, atol=TOLERANCE, equal_nan=True)


def _stated_limit(model: PreTrainedModel) -> float:
    """The most columns that the model's config allows a cache with hidden tokens."""
    layers = DynamicCache(config=model.config).layers
    if not all(type(layer) in (DynamicLayer, DynamicSlidingWindowLayer) for layer in layers):
        return 0
    windows = [getattr(layer, "sliding_window", math.inf) for layer in layers]
    if "local" in getattr(model.config, "attention_layers", ()):  # GPT-Neo
        windows.append(model.config.window_size)
    return min(windows, default=math.inf)


@dataclass
class _Trust:
    """How many columns of a model's cache can be relied on."""

    limit: float
    checked: int = 0
    is_told: bool = False

    def covers(self, model: PreTrainedModel, columns: int) -> bool:
        if self.checked < columns <= self.limit:
            width = int(min(max(FIRST_CHECK, 2 ** math.ceil(math.log2(columns))), self.limit))
            if width >= 8 and _cache_agrees(model, width):
                self.checked = width
            else:
                self.limit = self.checked
        if columns > self.checked and not self.is_told:
            self.is_told = True
            past = f" past {self.checked:,} tokens" if self.checked else ""
            notice(f"This model cannot use the cache{past}, so it reads each text whole, which is slow.")
        return columns <= self.checked


_trusts: WeakKeyDictionary[PreTrainedModel, _Trust] = WeakKeyDictionary()


class CachedModel:
    """Reads many texts a column at a time. Its probabilities are those of a plain pass, for any model."""

    def __init__(self, model: PreTrainedModel, temperature: float) -> None:
        self.model, self.temperature = model, temperature
        self.trust = _trusts.setdefault(model, _Trust(_stated_limit(model)))
        self.cache: Cache | None = Cache(layer_class_to_replicate=_GrowingLayer)
        self.tokens: np.ndarray | None = None  # (texts, columns): all that was read

    @torch.inference_mode()
    def read(self, tokens: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """Add columns of tokens, and give the cumulative probabilities of the next: (texts, vocabulary).

        ``mask`` marks the columns that belong to each text, old and new.
        """
        self.tokens = tokens if self.tokens is None else np.hstack([self.tokens, tokens])
        if self.cache is not None and self.trust.covers(self.model, mask.shape[1]):
            logits = _cached_logits(self.model, self.cache, tokens, mask)
        else:
            self.cache, logits = None, _plain_logits(self.model, self.tokens, mask)
        cumulative = (logits / self.temperature).softmax(1).cumsum(1, dtype=torch.float64).numpy()
        if not np.isfinite(cumulative[:, -1]).all():
            raise InputError("the model's probabilities are not numbers. Its weights may be damaged.")
        return cumulative

    @torch.inference_mode()
    def keep_rows(self, rows: list[int]) -> None:
        """Drop the other texts."""
        assert self.tokens is not None
        self.tokens = self.tokens[rows]
        if self.cache is not None:
            self.cache.batch_select_indices(torch.tensor(rows, device=self.model.device))
