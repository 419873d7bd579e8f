"""A concept's direction in a language model's residual stream, from games that do and do not reach it.

Each way of learning one gives a function of labels, so that shuffled labels give the controls.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from tabiya.belief_maps.subject import BATCH_TOKENS, EncodedGames, LanguageSubject
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.language.player import LanguageModel
from tabiya.progress import task

if TYPE_CHECKING:
    from torch import Tensor

# From whether the concept holds or is still to come, as (games, steps), to a vector.
Learner = Callable[[np.ndarray], np.ndarray]
_GAMES_AT_ONCE = 50


@contextmanager
def adding(subject: LanguageSubject, layer: str, vector: "Tensor") -> Iterator[None]:
    """Inside the block, the vector is added to the layer's output at every token."""

    def add(output: Any) -> Any:
        return (output[0] + vector, *output[1:]) if isinstance(output, tuple) else output + vector

    with subject.hooked({layer: add}):
        yield


def mean_difference(streams: np.ndarray, is_coming: np.ndarray) -> np.ndarray:
    """The mean of the marked positions, each less the mean of the unmarked ones at its own ply."""
    others = ~is_coming / np.maximum((~is_coming).sum(0), 1)  # (games, steps)
    weights = (is_coming - others * is_coming.sum(0)) / is_coming.sum()
    return np.tensordot(weights.astype(np.float32), streams)


def by_means(subject: LanguageSubject, games: GameTable, steps: np.ndarray, layer: str) -> Learner:
    """How the stream after these half-moves differs where the concept is coming."""
    parts = []
    with task(f"Running {subject.name}", len(games), "games") as advance:
        for start in range(0, len(games), _GAMES_AT_ONCE):
            rows = np.arange(len(games))[start : start + _GAMES_AT_ONCE]
            positions = Positions.at(games, np.repeat(rows, len(steps)), np.tile(steps, len(rows)))
            parts.append(subject.activations(positions, [layer])[layer].reshape(len(rows), len(steps), -1))
            advance(len(rows))
    streams = np.concatenate(parts)  # (games, steps, width)
    return lambda is_coming: mean_difference(streams, is_coming)


def likelihood_gradients(
    model: LanguageModel, subject: LanguageSubject, games: GameTable, layer: str
) -> np.ndarray:
    """(games, width): how each game's log probability changes with a vector that is added at the layer."""
    import torch

    encoded: EncodedGames = subject.encode(Positions.at(games, np.arange(len(games)), games.lengths))
    size, device = max(BATCH_TOKENS // max(map(len, encoded.tokens)), 1), model.module.device
    width, gradients = model.module.config.get_text_config().hidden_size, []
    with task(f"Running {subject.name}", len(games), "games") as advance, torch.enable_grad():
        for start in range(0, len(games), size):
            texts = [torch.from_numpy(tokens) for tokens in encoded.tokens[start : start + size]]
            tokens = torch.nn.utils.rnn.pad_sequence(texts, batch_first=True, padding_value=-1).to(device)
            vectors = torch.zeros(len(texts), 1, width, device=device, requires_grad=True)
            with adding(subject, layer, vectors):
                logits = model.module(tokens[:, :-1].clamp(min=0), use_cache=False).logits.flatten(0, 1)
            loss = torch.nn.functional.cross_entropy(
                logits, tokens[:, 1:].flatten(), ignore_index=-1, reduction="sum"
            )
            gradients.append(-torch.autograd.grad(loss, vectors)[0][:, 0].cpu().numpy())
            advance(len(texts))
    return np.concatenate(gradients)


def by_likelihood(model: LanguageModel, subject: LanguageSubject, games: GameTable, layer: str) -> Learner:
    """The natural gradient that makes the games which reach the concept likelier than the others.

    It is Fisher's discriminant of the games' gradients. Its length changes the log probability of a game by a
    standard deviation of one nat, to first order.
    """
    from sklearn.covariance import ledoit_wolf

    gradients = likelihood_gradients(model, subject, games, layer).astype(np.float64)
    covariance = ledoit_wolf(gradients)[0]
    inverse = np.linalg.pinv(covariance, hermitian=True)

    def learn(is_coming: np.ndarray) -> np.ndarray:
        reaches = is_coming.any(1)
        direction = inverse @ (gradients[reaches].mean(0) - gradients[~reaches].mean(0))
        return (direction / (np.sqrt(direction @ covariance @ direction) or 1)).astype(np.float32)

    return learn
