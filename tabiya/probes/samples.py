"""The positions that probes learn from and are scored on: distinct, readable, and in folds by game."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tabiya.datasets.learned_games import fingerprints_of
from tabiya.datasets.positions import Positions
from tabiya.errors import EmptySelectionError, InputError, clipped
from tabiya.probes.solvers import FOLDS, SOLVERS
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
    targets: list[Target]  # in the first subject's view
    rows: np.ndarray  # where each position was among those given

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
            target.check_length(positions)
        games = positions.game if games is None else np.asarray(games)
        if games.shape != (len(positions),):
            raise InputError(f"`games` has {games.size:,} values for {len(positions):,} positions.")
        readable = np.flatnonzero(np.all([subject.readable(positions) for subject in subjects], axis=0))
        rows, folds = folded_rows(positions[readable], games[readable], seed)
        rows = readable[rows]
        view, chosen = subjects[0].view, positions[rows]
        taken = [target.take(rows).seen_from(view, chosen) for target in targets]
        if unturned := [target.name for target in taken if target.view != view]:
            notice(
                f'{subjects[0].name} has the view "{view}", and these targets cannot be turned into it: '
                f"{clipped(', '.join(unturned), 200)}. If they belong to a side, they will score near "
                "chance. Make them in that view."
            )
        return cls(chosen, games[rows], folds, scorable(taken, folds), rows)

    @cached_property
    def seen(self) -> np.ndarray:
        """The fingerprints of its games."""
        return fingerprints_of(self.positions.games, self.positions.row)

    def targets_for(self, probe: str) -> list[Target]:
        """Those that this kind of probe can read. Raises ``InputError`` for an unknown kind, or if none."""
        if probe not in SOLVERS:
            raise InputError(f"a probe must be one of {', '.join(SOLVERS)}, not '{clipped(probe)}'.")
        targets = [target for target in self.targets if probe != "logistic" or target.metric != "r2"]
        if not targets:
            raise InputError("a logistic probe needs a yes/no target. For numbers, use ridge.")
        return targets


def scorable(targets: Sequence[Target], folds: np.ndarray) -> list[Target]:
    """Those that can be scored. The rest get a notice, or ``EmptySelectionError`` if they are all."""
    usable = [target for target in targets if is_scorable(target, folds)]
    if unfit := [target.name for target in targets if target not in usable]:
        cause = (
            f"targets that hardly vary in these positions are left out ({len(unfit):,}): "
            f"{clipped(', '.join(unfit), 200)}"
        )
        if not usable:
            raise EmptySelectionError(f"{cause}. Give more positions, or other games.")
        notice(f"The {cause}.")
    return usable


def is_scorable(target: Target, folds: np.ndarray) -> bool:
    """Whether the target is known in every fold, and varies enough."""
    values = target.values[target.known]
    if np.bincount(folds[target.known], minlength=FOLDS).min() < 2:
        return False
    return len(values) - np.unique(values, return_counts=True)[1].max() >= FEWEST
