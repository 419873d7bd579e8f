"""The moves that rows of positions carry in their other columns, for jobs that need moves."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from tabiya.datasets.filters import GameFilter
from tabiya.datasets.positions import Positions
from tabiya.datasets.readers.diagram_lists import DiagramRow
from tabiya.datasets.readers.tables import as_games
from tabiya.datasets.table import GameTable, Tally
from tabiya.datasets.tags import Tags
from tabiya.errors import EmptySelectionError, clipped
from tabiya.progress import notice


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


def with_row_moves(table: GameTable, tally: Tally, *, tags: bool) -> GameTable:
    """The table, with a game in place of each position whose tags hold moves, as in an imported table."""
    sources = table.column("source").to_pylist()
    parts = []
    for (source, is_diagram), rows in groupby(
        range(len(table)), lambda row: (sources[row], table.is_diagram[row])
    ):
        part = table.take(list(rows))
        parts.append(_as_games(source, part, tally) if is_diagram else part)
    table = GameTable.concat(parts)
    tally.kept = len(table)
    return table if tags else GameTable(table.arrow.drop_columns("tags"))


def _as_games(source: str, positions: GameTable, tally: Tally) -> GameTable:
    columns = (positions.column(name).to_pylist() for name in ("id", "line", "fen"))
    run = as_games(
        source, list(map(DiagramRow, *columns, Tags.from_column(positions.column("tags")).to_rows()))
    )
    if run is None:
        return positions
    games, read = run.load(GameFilter())
    tally.skipped += read.skipped
    return games
