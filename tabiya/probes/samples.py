"""The positions that probes learn from and are scored on: distinct, readable, and in folds by game."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabiya.datasets.positions import Positions
from tabiya.errors import EmptySelectionError, InputError, clipped
from tabiya.probes.solvers import FOLDS
from tabiya.probes.subjects import Subject
from tabiya.probes.targets import Target
from tabiya.probes.validation import folded_rows
from tabiya.progress import notice

FEWEST = 8  # positions with, and without, a yes/no target


@dataclass(frozen=True, eq=False)
class Sample:
    """Distinct positions in the order of their folds, with the targets that can be scored on them."""

    positions: Positions
    games: np.ndarray
    folds: np.ndarray
    targets: list[Target]

    @classmethod
    def of(
        cls,
        positions: Positions,
        targets: Sequence[Target],
        subjects: Sequence[Subject],
        games: np.ndarray | None,
        seed: int,
    ) -> "Sample":
        for target in targets:
            if len(target.values) != len(positions):
                raise InputError(
                    f"the target '{clipped(target.name)}' has {len(target.values):,} values for "
                    f"{len(positions):,} positions. Make the `targets` from the same positions."
                )
        games = positions.game if games is None else np.asarray(games)
        readable = np.flatnonzero(np.all([subject.readable(positions) for subject in subjects], axis=0))
        rows, folds = folded_rows(positions[readable], games[readable], seed)
        rows = readable[rows]
        taken = [target.take(rows) for target in targets]
        usable = [target for target in taken if is_scorable(target, folds)]
        if unfit := [target.name for target in taken if target not in usable]:
            cause = (
                f"{len(unfit):,} targets hardly vary in these positions, and are left out: "
                f"{clipped(', '.join(unfit), 200)}"
            )
            if not usable:
                raise EmptySelectionError(f"{cause}. Give more positions, or other games.")
            notice(f"{cause}.")
        return cls(positions[rows], games[rows], folds, usable)


def is_scorable(target: Target, folds: np.ndarray) -> bool:
    """Whether the target is known in every fold, and varies enough."""
    values = target.values[target.known]
    if np.bincount(folds[target.known], minlength=FOLDS).min() < 2:
        return False
    return len(values) - np.unique(values, return_counts=True)[1].max() >= FEWEST
