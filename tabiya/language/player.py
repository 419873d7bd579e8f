"""``LanguageModel``: any causal model from Hugging Face, with the text in which it reads chess."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tabiya.belief_maps.language_model import load_causal_model
from tabiya.belief_maps.model_folders import model_folder, read_seen
from tabiya.belief_maps.openings import OPENINGS_FILE, load_openings
from tabiya.belief_maps.settings import WHOLE_GAME_CONTEXT
from tabiya.errors import InputError, clipped
from tabiya.files import PathLike
from tabiya.language.notations import NAMES, English, notation_named
from tabiya.language.spelling import Speller
from tabiya.stored import reading

if TYPE_CHECKING:
    from transformers import PreTrainedModel

UNLIMITED_CONTEXT = 1 << 20  # for a model that states none


@dataclass(frozen=True, eq=False, repr=False)
class LanguageModel:
    """A causal language model that reads whole games. ``load_language_model`` gives one.

    ``module`` is the ``transformers`` model, and ``context`` the most tokens that it reads.
    ``most_moves`` is how far into each game it was trained, and ``seen`` has the fingerprints of the games
    that it learned from, if Tabiya knows.
    """

    name: str
    module: "PreTrainedModel"
    speller: Speller
    context: int
    most_moves: int | None = None
    seen: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))

    def __repr__(self) -> str:
        return f"<LanguageModel {self.name}: {self.module.num_parameters():,} weights, reads {self.text}>"

    @property
    def text(self) -> str:
        """The name of its notation, or its template."""
        return self.speller.notation.name


def load_language_model(name: PathLike, *, text: str | None = None) -> LanguageModel:
    """A ``belief`` run's model, or any causal model by its folder or its name on the Hugging Face hub.

    ``text`` is how it reads games: ``"pgn"``, ``"uci"``, ``"english"``, ``"moves"`` or a template. A model
    that Tabiya trained knows its own. Only safetensors are read, and no code that comes with a model is run.
    Raises ``InputError`` if the text is not given, the tokenizer cannot spell it, or the model is damaged.
    """
    notation = None if text is None else notation_named(text)
    folder = model_folder(name)
    module, tokenizer = load_causal_model(name)
    context = getattr(module.config.get_text_config(), "max_position_embeddings", None) or UNLIMITED_CONTEXT
    most_moves = None
    if trained := getattr(module.config, "tabiya", None):
        with reading(name):
            trained_text, context = trained.get("text", "english"), int(trained.get("context", context))
            if text not in (None, trained_text):
                raise InputError(
                    f"reads {trained_text}, not '{clipped(str(text))}'. Leave out `text`.", path=name
                )
            if not trained["whole_games"]:
                raise InputError(
                    f"learned from stretches of {context} tokens, a context too short to hold a game. "
                    f"Train with `whole_games`, which sets a context of {WHOLE_GAME_CONTEXT} tokens.",
                    path=name,
                )
            notation = notation_named(trained_text)
            most_moves = int(trained.get("moves", 0)) or None
            if trained_text == "english":
                openings = load_openings(folder / OPENINGS_FILE) if folder else None
                notation = English(
                    int(trained.get("narration_seed", 0)), openings, bool(trained.get("infer_eco"))
                )
    if notation is None:
        raise InputError(
            f"does not say how it reads chess. Give `text`: {', '.join(NAMES)} or a template.", path=name
        )
    try:
        vocabulary = module.config.get_text_config().vocab_size
        speller = Speller(tokenizer, notation, vocabulary, is_own=bool(trained))
    except InputError as error:
        raise InputError(error.cause, path=name) from error
    return LanguageModel(Path(name).absolute().name, module, speller, context, most_moves, read_seen(folder))
