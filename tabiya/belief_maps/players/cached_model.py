"""A causal model with a key-value cache, in which a mask says what each text may see."""

import inspect
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedModel
from transformers.cache_utils import Cache, DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

from tabiya.errors import InputError, clipped

SPARE_COLUMNS = 64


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


class CachedModel:
    """Raises ``InputError`` for a model that a mask cannot make forget a token, such as a recurrent one."""

    def __init__(self, model: PreTrainedModel, temperature: float) -> None:
        layers = DynamicCache(config=model.config).layers
        only_attends = all(type(layer) in (DynamicLayer, DynamicSlidingWindowLayer) for layer in layers)
        if not only_attends or "position_ids" not in inspect.signature(model.forward).parameters:
            raise InputError(
                f"a {clipped(model.config.model_type)} model cannot play here: that takes plain attention in "
                "every layer, and positions that can be given."
            )
        self.window = min((getattr(layer, "sliding_window", np.inf) for layer in layers), default=np.inf)
        self.model, self.temperature = model, temperature
        self.cache = Cache(layer_class_to_replicate=_GrowingLayer)

    @torch.inference_mode()
    def read(self, tokens: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """Add columns of tokens, and give the cumulative probabilities of the next: (texts, vocabulary).

        ``mask`` marks the columns that belong to each text, old and new.
        """
        if mask.shape[1] > self.window:  # it slides over columns, hidden or not
            raise InputError(
                f"the games outgrow the model's sliding window of {self.window:,} tokens. "
                "Ask for fewer `moves`."
            )
        positions = np.maximum(mask.cumsum(1)[:, -tokens.shape[1] :] - 1, 0)
        device = self.model.device
        logits = self.model(
            torch.from_numpy(tokens).to(device),
            attention_mask=torch.from_numpy(mask).to(device),
            position_ids=torch.from_numpy(positions).to(device),
            cache=self.cache,
            use_cache=True,
            logits_to_keep=1,
        ).logits[:, -1]
        cumulative = (logits / self.temperature).softmax(1).cpu().cumsum(1, dtype=torch.float64).numpy()
        if not np.isfinite(cumulative[:, -1]).all():
            raise InputError("the model's probabilities are not numbers. Its weights may be damaged.")
        return cumulative

    @torch.inference_mode()
    def keep_rows(self, rows: list[int]) -> None:
        """Drop the other texts."""
        self.cache.batch_select_indices(torch.tensor(rows, device=self.model.device))
