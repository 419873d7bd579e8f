"""Noticing a table of targets that is written from the other side's view."""

from collections.abc import Sequence

import numpy as np

from tabiya.datasets.positions import Positions
from tabiya.errors import clipped
from tabiya.probes import metrics
from tabiya.probes.fitting import fit_probes
from tabiya.probes.samples import is_scorable
from tabiya.probes.targets import Target, turned
from tabiya.probes.validation import folded_rows, raw_board
from tabiya.progress import notice

TURNED_GAIN = 0.1  # in R²


def warn_of_turned_columns(
    positions: Positions, targets: Sequence[Target], games: np.ndarray, view: str = "mover"
) -> list[str]:
    """The targets that the raw board predicts far better when they are turned round for Black's moves."""
    rows, folds = folded_rows(positions, games, 0)
    columns = {target.name: target.values for target in targets}
    straight = positions.white_to_move != (view == "moved")
    both: list[Target] = []  # each target as given, then turned
    for target in targets:
        if target.classes:
            continue
        pair = [target.take(rows), Target(target.name, turned(columns, target.name, straight)[rows])]
        if all(is_scorable(version, folds) for version in pair):
            both += pair
    if not both:
        return []
    fits = fit_probes(raw_board(positions[rows], view), both, folds, "ridge", 0)
    scores = [
        np.nan_to_num(metrics.score("r2", target.values[target.known], fit.predictions))
        for target, fit in zip(both, fits, strict=True)
    ]
    better = [
        target.name
        for target, as_given, as_turned in zip(both[::2], scores[::2], scores[1::2], strict=True)
        if as_turned > max(as_given, 0) + TURNED_GAIN
    ]
    if better:
        notice(
            f"Warning: {len(better)} columns fit far better turned round for Black's moves: "
            f"{clipped(', '.join(better), 200)}. Are they in the other view? "
            """`table_view="white"` says that a table is in White's view, `table_view="mover"` the mover's."""
        )
    return better
