"""Which games the narratives of a run tell: those to learn from, and those that are held out."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tabiya.datasets.learned_games import stored_fingerprints
from tabiya.errors import EmptySelectionError, InputError
from tabiya.progress import notice
from tabiya.stored import envelope, read_stored, reading, write_weights

FILE, KIND = "split.safetensors", "belief-split"


@dataclass(frozen=True, eq=False)
class Split:
    """Fingerprints of games. ``held_out`` has one for each narrative of held-out.txt, in its order."""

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
