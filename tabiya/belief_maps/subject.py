"""A language model as a subject for probes: its residual stream, at the last token of the latest move."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tabiya import training
from tabiya.belief_maps.language_model import load_language_model, trained_context
from tabiya.belief_maps.narration import narrate
from tabiya.belief_maps.settings import WHOLE_GAME_CONTEXT
from tabiya.belief_maps.tokens import Encoder
from tabiya.datasets.positions import Positions
from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.probes.subjects import TorchSubject
from tabiya.progress import notice

if TYPE_CHECKING:
    import torch
    from transformers import GPT2Model

_REMEDY = f"Train with `whole_games`, which sets a context of {WHOLE_GAME_CONTEXT} tokens."


class EncodedGames(NamedTuple):
    """The narratives of some positions' games, as tokens."""

    tokens: list[np.ndarray]  # for each game
    game: np.ndarray  # for each position, an index into `tokens`
    last_token: np.ndarray  # for each position, where the move that led to it ends


@dataclass(frozen=True, eq=False, kw_only=True)
class LanguageSubject(TorchSubject):
    """A GPT-2 that reads narrated games. Its ``encode`` gives ``EncodedGames``."""

    module: "GPT2Model"
    context: int

    def readable(self, positions: Positions) -> np.ndarray:
        """Those with a move, within the context. Raises ``InputError`` for a bare FEN, or if most are not."""
        if positions.games.is_diagram[positions.row].any():
            raise InputError("a language model reads the game so far, and a bare FEN has none. Give games.")
        fits = (self.encode(positions).last_token < self.context) & (positions.steps > 0)
        if fits.mean() < 0.5:
            raise InputError(
                f"a context of {self.context} tokens is too short for the game so far in "
                f"{(~fits).sum():,} of "
                f"{len(fits):,} positions. Choose earlier moves with `move`. {_REMEDY}"
            )
        if not fits.all():
            notice(
                f"Left out {(~fits).sum():,} positions that have no move yet, "
                "or lie beyond the model's context."
            )
        return fits

    def activations(self, positions: Positions, layers: Sequence[str]) -> dict[str, np.ndarray]:
        """The residual stream after each layer, as an array (positions, width)."""
        import torch

        encoded: EncodedGames = self.encode(positions)
        width = self.module.config.n_embd
        activations = {name: np.empty((len(positions), width), np.float32) for name in layers}
        streams: dict[str, torch.Tensor] = {}

        def keep(name: str, output: "torch.Tensor | tuple[torch.Tensor, ...]") -> None:
            streams[name] = output[0] if isinstance(output, tuple) else output  # (1, tokens, width)

        with torch.inference_mode(), self.hooked({name: partial(keep, name) for name in layers}):
            for game, tokens in enumerate(encoded.tokens):
                rows = np.flatnonzero(encoded.game == game)
                ends = encoded.last_token[rows]
                inputs = torch.tensor(tokens[None, : ends.max() + 1], device=self.module.device)
                self.module(inputs, use_cache=False)
                for name, stream in streams.items():
                    activations[name][rows] = stream[0, ends].cpu().numpy()
        return activations

    def untrained(self, seed: int) -> "LanguageSubject":
        """The same architecture with random weights."""
        with training.seeded(seed):
            module = type(self.module)(copy.deepcopy(self.module.config))
        return replace(self, name="untrained", module=module)


def is_language_model(path: PathLike) -> bool:
    return any((Path(path) / name).is_file() for name in ("config.json", "model/config.json"))


def language_subject(path: PathLike) -> LanguageSubject:
    """The model of a ``belief`` folder, or a GPT-2 folder."""
    folder = Path(path) / "model" if (Path(path) / "model").is_dir() else Path(path)
    model, tokenizer = load_language_model(folder)
    settings, encoder = getattr(model.config, "tabiya", {"whole_games": True}), Encoder(tokenizer)
    if not settings["whole_games"]:
        raise InputError(
            f"learned from stretches of {trained_context(model)} tokens, "
            f"a context too short to hold a game. {_REMEDY}",
            path=path,
        )

    def encode(positions: Positions) -> EncodedGames:
        rows, game = np.unique(positions.row, return_inverse=True)
        tokens, last_token, steps = [], np.empty(len(positions), np.int64), positions.steps
        for number, narrative in enumerate(narrate(positions.games.take(rows))):
            parts = [encoder.game(narrative.opening_lines), *map(encoder, narrative.moves)]
            tokens.append(np.concatenate(parts))
            ends = np.cumsum([len(part) for part in parts]) - 1
            last_token[game == number] = ends[steps[game == number]]
        return EncodedGames(tokens, game, last_token)

    taps = {"embedding": "drop", **{f"block{n + 1}": f"h.{n}" for n in range(model.config.n_layer)}}
    return LanguageSubject(
        name=Path(path).absolute().name,
        module=model.transformer,
        encode=encode,
        taps=taps,
        view="white",
        usual_layers=list(taps)[1:],
        context=settings.get("context", model.config.n_positions),
    )
