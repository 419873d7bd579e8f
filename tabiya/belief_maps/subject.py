"""A language model as a subject for probes: its residual stream, at the last token of the latest move."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tabiya import training
from tabiya.belief_maps.language_model import WHOLE_GAME_CONTEXT, load_language_model, trained_context
from tabiya.belief_maps.narration import narrate
from tabiya.belief_maps.tokens import Encoder
from tabiya.datasets.positions import Positions
from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.probes.subjects import TorchSubject
from tabiya.progress import notice

_REMEDY = f"Train with --whole-games, which sets a context of {WHOLE_GAME_CONTEXT} tokens."


@dataclass(frozen=True, eq=False, kw_only=True)
class LanguageSubject(TorchSubject):
    """``encode`` gives each game's tokens, and for each position its game and its token."""

    context: int

    def readable(self, positions: Positions) -> np.ndarray:
        if positions.games.is_diagram[positions.row].any():
            raise InputError("a language model reads the game so far, and a bare FEN has none. Give games.")
        fits = (self.encode(positions)[2] < self.context) & (positions.steps > 0)
        if fits.mean() < 0.5:
            raise InputError(
                f"a context of {self.context} tokens is too short for the game so far in "
                f"{(~fits).sum():,} of "
                f"{len(fits):,} positions. Choose earlier moves with --move. {_REMEDY}"
            )
        if not fits.all():
            notice(
                f"Left out {(~fits).sum():,} positions that have no move yet, "
                "or lie beyond the model's context."
            )
        return fits

    def activations(self, positions: Positions, layers: Sequence[str]) -> dict[str, np.ndarray]:
        torch, (games, index, places) = training.import_torch("Probing"), self.encode(positions)
        found = {name: np.empty((len(positions), self.module.config.n_embd), np.float32) for name in layers}
        streams: dict[str, Any] = {}
        hooks: Any = {name: lambda output, name=name: streams.update({name: output}) for name in layers}
        with torch.inference_mode(), self.hooked(hooks):
            for number, tokens in enumerate(games):
                rows = np.flatnonzero(index == number)
                self.module(
                    torch.tensor(tokens[None, : places[rows].max() + 1], device=self.module.device),
                    use_cache=False,
                )
                for name, stream in streams.items():
                    found[name][rows] = (
                        (stream[0] if isinstance(stream, tuple) else stream)[0, places[rows]].cpu().numpy()
                    )
        return found

    def untrained(self, seed: int) -> "LanguageSubject":
        with training.seeded(seed):
            return replace(
                self, name="untrained", module=type(self.module)(copy.deepcopy(self.module.config))
            )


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

    def encode(positions: Positions) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
        rows, index = np.unique(positions.row, return_inverse=True)
        games, places, steps = [], np.empty(len(positions), np.int64), positions.steps
        for number, story in enumerate(narrate(positions.games.take(rows))):
            parts = [encoder.game(story.opening_lines), *map(encoder, story.moves)]
            games.append(np.concatenate(parts))
            places[index == number] = np.cumsum(list(map(len, parts)))[steps[index == number]] - 1
        return games, index, places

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
