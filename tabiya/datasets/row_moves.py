"""The moves that rows of positions carry in their other columns, for jobs that need moves."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from tabiya.datasets.filters import GameFilter, Plies
from tabiya.datasets.positions import Positions
from tabiya.datasets.readers.rows import DiagramRow
from tabiya.datasets.readers.tables import with_their_moves
from tabiya.datasets.reports import Tally
from tabiya.datasets.table import GameTable
from tabiya.datasets.tags import Tags
from tabiya.errors import EmptySelectionError, clipped
from tabiya.progress import notice


class DefaultPlies(Plies):
    """One move of each game, where the user chose none. Every position that a table lists is used too."""

    def steps(self, games: GameTable) -> tuple[np.ndarray, np.ndarray, int]:
        first, counts, stride = super().steps(games)
        first_listed, listed = games.listed
        stride = 1 if (listed > 1).any() else stride  # one move has no gaps between its positions
        return np.where(listed, first_listed, first), np.where(listed, listed, counts), stride


def announce_default(plies: Plies, games: GameTable) -> None:
    """Tell the user what ``DefaultPlies`` chose for them in these games."""
    if not games.is_list:
        plies.announce_default()
    elif plies.is_open and (games.lengths > games.listed[1]).any():
        notice('Using the position that each row gives. For those along its moves too, give `ply="0-"`.')


def may_need_game(concept: Any) -> bool:
    """Whether a concept may ask how long something lasts, as a structure does. A pattern never does."""
    return hasattr(concept, "to_json") and concept.to_json().get("kind") != "pattern"


def needs_moves(concept: Any) -> bool:
    """Whether a concept looks at the moves before or after a position."""
    return hasattr(concept, "needs_moves") and bool(concept.needs_moves())


def no_moves(what: str) -> EmptySelectionError:
    """The error for a job that needs moves, and has only bare positions."""
    return EmptySelectionError(
        f"{what} needs moves, and only bare positions were read. Give games. If a table has a column of "
        'moves, `rows="games"` reads it.'
    )


def report_missing_moves(concepts: Sequence[Any], bare: int, with_moves: int) -> None:
    """Tell of concepts that need moves, if any rows are ``bare``. It is an error if none can be found."""
    needing = [concept.name for concept in concepts if needs_moves(concept)] if bare else []
    names = clipped(", ".join(needing), 120)
    if needing and len(needing) == len(concepts) and not with_moves:
        raise no_moves(names if len(needing) == 1 else f"each of {names}")
    if needing:
        notice(f"{bare:,} bare positions have no moves, so these cannot be found in them: {names}.")


def check_moves(concepts: Sequence[Any], positions: Positions) -> None:
    """``report_missing_moves``, for positions in memory."""
    bare = int(positions.games.is_diagram[positions.row].sum())
    report_missing_moves(concepts, bare, len(positions) - bare)


def with_row_moves(
    table: GameTable, tally: Tally, *, tags: bool, only_plies: bool = False, as_games: bool = False
) -> GameTable:
    """The table, with a game in place of each position whose tags hold moves, as in an imported table."""
    sources = table.column("source").to_pylist()
    parts = []
    for (source, is_diagram), rows in groupby(
        range(len(table)), lambda row: (sources[row], table.is_diagram[row])
    ):
        part = table.take(list(rows))
        parts.append(_with_moves(source, part, tally, only_plies, as_games) if is_diagram else part)
    table = GameTable.concat(parts)
    tally.kept = len(table)
    return table if tags else GameTable(table.arrow.drop_columns("tags"))


def _with_moves(
    source: str, positions: GameTable, tally: Tally, only_plies: bool, as_games: bool
) -> GameTable:
    columns = (positions.column(name).to_pylist() for name in ("id", "line", "fen"))
    rows = list(map(DiagramRow, *columns, Tags.from_column(positions.column("tags")).to_rows()))
    run = with_their_moves(source, rows, only_plies=only_plies, as_games=as_games)
    if run is None:
        return positions
    games, read = run.load(GameFilter())
    tally.add(Tally(skipped=read.skipped, remarks=read.remarks, first_remarks=read.first_remarks))
    return games
