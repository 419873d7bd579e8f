"""A user's own table of targets, joined to the positions by its ``fen`` column."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from tabiya.datasets.filters import Plies
from tabiya.datasets.games import Games
from tabiya.datasets.positions import Positions
from tabiya.datasets.readers.columns import GAME_COLUMNS, added_tags, game_key
from tabiya.datasets.readers.numbers import NumberColumn
from tabiya.datasets.readers.sources import separator_of
from tabiya.datasets.selections import read_games
from tabiya.datasets.tags import spelling
from tabiya.engines.terms import TERMS, blank_skipped_terms, report_skipped_terms
from tabiya.errors import EmptySelectionError, InputError, clipped, suggestion
from tabiya.files import PathLike
from tabiya.jobs import open_runner
from tabiya.probes import metrics
from tabiya.probes.controls import raw_board
from tabiya.probes.samples import folded_rows, is_scorable, position_keys
from tabiya.probes.targets import Target, turned, upright
from tabiya.probes.validation import fit_probes
from tabiya.progress import notice

_TERM_COLUMN = re.compile(rf"({'|'.join(TERMS)}|total)_(white|black|total)_[me]g")

TURNED_GAIN = 0.1  # in R²


@dataclass(frozen=True, eq=False)
class TargetTable:
    """Positions with their numeric columns, as they were written."""

    positions: Positions
    columns: dict[str, np.ndarray]
    games: np.ndarray  # what the folds go by
    has_games: bool
    labels: dict[str, np.ndarray] = field(default_factory=dict)  # the many-class columns, as text

    def targets(
        self, *, view: str = "mover", wanted: str = "mover", as_is: Collection[str] = ()
    ) -> list[Target]:
        """The columns, written in ``view``, turned into the ``wanted`` one; those named ``as_is`` are not.

        Raises ``InputError`` if ``as_is`` names no column.
        """
        for name in as_is:
            if name not in self.columns:
                raise InputError(
                    f"the table has no numeric column '{clipped(name)}'.{suggestion(name, self.columns)}"
                )
        straight = upright(self.positions, view) == upright(self.positions, wanted)
        targets = []
        for name, written in self.columns.items():
            values, opposite = (
                (written if name in as_is else turned(self.columns, name, side)).astype(np.float32)
                for side in (straight, ~straight)
            )
            targets.append(Target(name, values, wanted, opposite=opposite))
        for name, labels in self.labels.items():
            targets.append(Target.of_labels(name, labels.tolist(), wanted))
        return targets

    def joined(self, games: Games, plies: Plies | None = None, identity: str = "diagram") -> "TargetTable":
        """The rows whose position occurs in ``games``, each with the history of its first occurrence.

        The other rows are counted in a notice. Raises ``EmptySelectionError`` if none occurs.
        """
        keys, rows = np.unique(position_keys(self.positions), return_index=True)
        with open_runner() as runner:
            found = Positions.concat(
                list(games.map_positions(partial(_among, keys), plies or Plies(), identity, runner))
            )
        if not len(found):
            raise EmptySelectionError(
                "no FEN of the table occurs in these games. Give the table itself as GAMES."
            )
        found = found[np.sort(np.unique(position_keys(found), return_index=True)[1])]
        if len(found) < len(keys):
            notice(
                f"{len(keys) - len(found):,} of the table's {len(keys):,} positions are not in these games."
            )
        rows = rows[np.searchsorted(keys, position_keys(found))]
        columns = {name: values[rows] for name, values in self.columns.items()}
        return TargetTable(
            replace(found, origin=games.origin),
            columns,
            self.games[rows] if self.has_games else found.game,
            True,
            {name: labels[rows] for name, labels in self.labels.items()},
        )


def _among(keys: np.ndarray, positions: Positions) -> Positions:
    found = position_keys(positions)
    return positions[keys[np.searchsorted(keys, found) % len(keys)] == found].trimmed()


def read_table(source: PathLike | Games, *, classes: Collection[str] = ()) -> TargetTable:
    """A table with a ``fen`` column: CSV, JSON, a workbook or Parquet. Each numeric column is a target.

    A column that numbers the games is not, and those named in ``classes`` are many-class targets, which are
    never turned. Empty cells are NaN, and so are terms that Stockfish did not compute. A percentage is a
    share of 1. Raises ``InputError`` if there are no FENs, no target, or a number with two meanings.
    """
    games = source if isinstance(source, Games) else read_games(source)
    path, positions = Path(games.sources[0]), games.positions()
    if not positions.games.is_diagram.all():
        raise InputError("is not a table with a fen column.", path=path)
    rows = [dict(tags) for tags in positions.games.column("tags").to_pylist()]
    names = list(dict.fromkeys(name for row in rows for name in row))
    for name in classes:
        if name not in names:
            raise InputError(f"has no column '{clipped(name)}'.{suggestion(name, names)}", path=path)
    labels = {name: np.array([row.get(name, "").strip() for row in rows])[positions.row] for name in classes}
    ids = [name for name in names if spelling(name) in GAME_COLUMNS]
    wanted = [name for name in names if name not in (*ids, *labels, *added_tags(names))]
    cells = [NumberColumn.of(name, [row.get(name, "") for row in rows]) for name in wanted]
    numbers = _numbers(cells, path, positions.games.numbers("line"))
    columns = {name: values[positions.row] for name, values in numbers.items()}
    if not columns and not labels:
        others = f" These hold text: {clipped(', '.join(wanted), 200)}." if wanted else ""
        raise InputError(f"has no numeric column to probe for, beside fen and game.{others}", path=path)
    terms = [name for name in columns if _TERM_COLUMN.fullmatch(name)]
    if len(terms) >= len(TERMS) and (unknown := np.all([columns[name] == 0 for name in terms], axis=0)).any():
        notice(
            f"In {unknown.sum():,} rows every Stockfish term is zero, which means that it gave none. "
            "They are left out."
        )
        for values in columns.values():
            values[unknown] = np.nan
    report_skipped_terms(blank_skipped_terms({name: columns[name] for name in terms}), len(positions))
    has_games = any(game_key(row, GAME_COLUMNS) for row in rows)
    return TargetTable(positions, columns, positions.game, has_games, labels)


def _numbers(columns: Sequence[NumberColumn], path: Path, lines: np.ndarray) -> dict[str, np.ndarray]:
    """The values of each numeric column. Notices name the other columns, and the cells that are left out."""
    numeric = {column.name: column for column in columns if column.is_numeric}
    if texts := [clipped(column.name) for column in columns if column.name not in numeric]:
        verb = "is no target, since its" if len(texts) == 1 else "are no targets, since their"
        notice(f"{path}: {', '.join(texts)} {verb} cells are not plain numbers.")
    separator = separator_of(path) if path.is_file() else ","
    marks = {mark for column in numeric.values() for mark in column.marks}
    numbers = {}
    for name, column in numeric.items():
        try:
            values = column.values(separator, marks)
        except InputError as error:
            raise InputError(error.cause, path=path) from error
        unusual = [cell for cell in column.doubtful if "," in cell or separator not in (",", None)]
        for cell in unusual[:1] + column.percentages[:1]:
            if (value := values[column.cells.index(cell)]) is not None:
                notice(f"{path}: in {clipped(name)}, '{clipped(cell)}' is read as {value:g}.")
        if None in values:
            first = values.index(None)
            notice(
                f"{path}:{lines[first]}: '{clipped(column.cells[first])}' is not a number. "
                f"{values.count(None):,} such cells of {clipped(name)} are left out."
            )
        numbers[name] = np.array(values, float)
    return numbers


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
