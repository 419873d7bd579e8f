"""Which games a run learns from, and which it holds out."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tabiya.datasets.learned_games import stored_fingerprints
from tabiya.datasets.table import GameTable
from tabiya.errors import EmptySelectionError, InputError
from tabiya.progress import notice
from tabiya.stats import mixed, uniform_keys
from tabiya.stored import envelope, read_stored, reading, write_weights

FILE, KIND = "split.safetensors", "belief-split"


def split_games(
    games: GameTable, usable: np.ndarray, *, holdout: float, most: int, seed: int
) -> tuple[GameTable, np.ndarray]:
    """Up to ``most`` of the ``usable`` games in a random order, and a mask of those to hold out.

    At least one is held out, and copies of a game stay together. Raises ``EmptySelectionError`` if none is
    left to learn from.
    """
    rows = np.flatnonzero(usable)
    if len(rows) < 2:
        raise EmptySelectionError(
            "it takes two games with moves that the model can read. A FEN has none, and the text 'moves' "
            "needs games from the usual start."
        )
    if (count := min(len(rows), most)) < len(games):
        notice(f"Using {count:,} of the {len(games):,} games: those that the model can read, up to `most`.")
    chosen = games.take(rows[np.argsort(mixed(games.fingerprints[rows], seed + 1), kind="stable")[:most]])
    keys = uniform_keys(chosen.split_hashes, seed)
    is_held_out = (keys < holdout) | (keys == keys.min())
    if is_held_out.all():
        raise EmptySelectionError(
            "no game is left to learn from, as happens to games that were held out before with the same "
            "seed. Give more games or another `seed`, or lower `holdout`."
        )
    return chosen, is_held_out


def report_learned(learned: int, held_out: int) -> None:
    """Tell of the held-out games that a model learned before it was fine-tuned. Raises if that is all."""
    if learned and learned == held_out:
        raise EmptySelectionError(
            "nothing is left to test on: the model to fine-tune has learned every held-out game. "
            "Give other games, or the `seed` that it was trained with."
        )
    if learned:
        notice(
            f"Left out {learned:,} of the {held_out:,} held-out games, because the model learned from them "
            "before it was fine-tuned."
        )


@dataclass(frozen=True, eq=False)
class Split:
    """The fingerprints of narrated games. ``held_out`` has one for each in held-out.txt, in its order."""

    training: np.ndarray
    held_out: np.ndarray

    def save(self, folder: Path, stamp: str) -> None:
        """``stamp`` is that of the stage that wrote the narratives."""
        with suppress(InputError):  # a damaged file is written again
            if len(Split.load(folder, stamp).training):
                return
        arrays = {"seen": np.unique(self.training), "held_out": self.held_out}
        write_weights(folder / FILE, {**envelope(KIND, 1, {}), "after": stamp}, arrays)

    @classmethod
    def load(cls, folder: Path, stamp: str) -> "Split":
        """It is empty if the folder does not record the games of these narratives."""
        if (path := folder / FILE).exists():
            description, arrays = read_stored(path, what="a run's split", versions={KIND: 1})
            with reading(path):
                if description["after"] == stamp:
                    return cls(stored_fingerprints(arrays), arrays["held_out"])
        return cls(np.empty(0, np.int64), np.empty(0, np.int64))

    def unseen(self, narratives: Sequence[str], seen: np.ndarray) -> list[str]:
        """The held-out narratives, less those of games that a model has ``seen``."""
        learned = set(np.flatnonzero(np.isin(self.held_out, seen)).tolist())
        report_learned(len(learned), len(narratives))
        return [narrative for row, narrative in enumerate(narratives) if row not in learned]
