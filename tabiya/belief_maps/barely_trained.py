"""The same English model after a tenth of its training, to show which figures are easily earned."""

from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tabiya.belief_maps.baselines import Sampled
from tabiya.belief_maps.language_model import load_gpt2
from tabiya.belief_maps.legality import true_legality
from tabiya.belief_maps.move_tables import move_table
from tabiya.belief_maps.results import StageRecord
from tabiya.belief_maps.sampling import sample_moves
from tabiya.belief_maps.settings import LanguageModelSettings
from tabiya.belief_maps.training import VOCABULARY_GAMES, train_language_model
from tabiya.errors import InputError
from tabiya.language.notations import English
from tabiya.progress import muted, notice, task
from tabiya.stored import Journal

PART = 10  # it takes one step for so many of the model's
MOST_MOVES = 20_000


def barely_trained(
    games: Sequence[str],
    held_out: Sequence[str],
    training: StageRecord,
    sampling: StageRecord,
    *,
    continued: int,
    seed: int,
) -> Sampled:
    """It is trained and sampled as the records say that the model was, and is not kept.

    Without the folder that the model was fine-tuned from, or a word of a prompt, it has no moves, and there
    is a notice.
    """
    names = {field.name for field in fields(LanguageModelSettings)}
    settings = LanguageModelSettings(**{name: training.job[name] for name in names & set(training.job)})
    settings = replace(settings, steps=max(training.figures["steps"][-1] // PART, 1))
    games = games[: max(len(games) // PART, VOCABULARY_GAMES)]
    try:
        with TemporaryDirectory() as folder, task("Training a baseline"), muted():
            train_language_model(
                games,
                held_out,
                settings,
                Path(folder, "model"),
                training.stamp,
                English(),
                np.empty(0, np.int64),
            )
            model, tokenizer = load_gpt2(Path(folder, "model"))
            samples = sample_moves(
                model,
                tokenizer,
                Journal(Path(folder, "sampling.jsonl"), {}),
                moves=max(min(sampling.figures["moves"], MOST_MOVES), 1),
                prompts=sampling.job["prompts"],
                temperature=sampling.job["temperature"],
                seed=sampling.job["seed"],
            )
            legality = true_legality(model, tokenizer, held_out, continued, seed=seed)
    except InputError as error:
        notice(f"There is no barely trained model to compare with: {error}")
        samples, legality = [], None
    moves, unreadable = move_table(samples)
    sentences = len(moves) + len(unreadable)
    unparsed_share = len(unreadable) / sentences if sentences else 1.0
    return Sampled(moves, unparsed_share, legality.legal if legality else None)
