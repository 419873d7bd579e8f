"""Rows of a table that are whole games: a cell of PGN or of moves, with the other cells as tags."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
import pyarrow as pa

from tabiya.datasets.annotations import ANNOTATION_COLUMNS, UNKNOWN, Annotations, with_lists
from tabiya.datasets.filters import GameFilter
from tabiya.datasets.kernels import split_kernel
from tabiya.datasets.limits import MAX_TAGS
from tabiya.datasets.readers import columns
from tabiya.datasets.readers.pgn import GameReader, read_tags
from tabiya.datasets.table import GameTable, Tally
from tabiya.datasets.tags import Tags, spelling


@dataclass(frozen=True)
class GameRow:
    id: int  # rows of one game share the id of the first
    line: int
    text: str
    start: str | None  # the FEN that the moves start from
    cells: dict[str, str]
    fault: str | None = None
    number: int | None = None  # its place in the input: its id, if it proves to be a game of its own
    listed: range = range(0)  # the steps whose positions the table gives as FENs


@dataclass(frozen=True)
class GameRowRun:
    """Consecutive rows of one table, not yet read."""

    source: str
    rows: list[GameRow]
    annotations: Annotations = Annotations.EVALS_AND_CLOCKS
    as_games: bool = False  # whether rows with a FEN were asked for as games, and not as positions with moves

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def size(self) -> int:
        """As many bytes of PGN take about as long to read."""
        return sum(500 + len(row.text) for row in self.rows)

    def load(self, keep: GameFilter, *, tags: bool = True) -> tuple[GameTable, Tally]:
        text, games = self._as_pgn()
        written = read_tags(text, games).to_rows()
        all_tags = Tags.from_rows([_merged(row, pgn) for row, pgn in zip(self.rows, written, strict=True)])
        ids = np.array([row.id for row in self.rows])
        reader = GameReader(self.source, ids, text, games, counts_lines=False)
        for index, row in enumerate(self.rows):
            if row.fault:
                reader.skip(index, row.fault)
        table, tally = reader.read(all_tags, keep, annotations=self.annotations)
        tally.unread = all_tags.unread()
        if self.annotations:
            table = _with_lichess_lists(table, list(compress(self.rows, reader.kept)))
        if len(table.first_rows) < len(table):
            table = _told_apart(table, [row.number or row.id for row in compress(self.rows, reader.kept)])
        if not self.as_games and any(row.listed for row in self.rows):
            table = table.with_listed([row.listed for row in compress(self.rows, reader.kept)])
        return table if tags else GameTable(table.arrow.drop_columns("tags")), tally

    def _as_pgn(self) -> tuple[np.ndarray, np.ndarray]:
        """The cells end to end, and each one's start, start of movetext, end and line."""
        cells = [columns.as_movetext(row.text).encode() for row in self.rows]
        text = np.frombuffer(bytearray(b"".join(cells)), np.uint8)
        games, start = np.empty((len(cells), 4), np.int64), 0
        seen, found = np.empty(MAX_TAGS + 1, np.int64), np.empty((1, 4), np.int64)
        for index, cell in enumerate(cells):
            end, header = start + len(cell), 0
            if cell.startswith(b"[") and split_kernel.split_games(text[start:end], 1, seen, found):
                header = found[0, 1] if found[0, 0] == 0 else 0
            games[index] = start, start + header, end, self.rows[index].line
            start = end
        return text, games


def _with_lichess_lists(table: GameTable, rows: list[GameRow]) -> GameTable:
    """The table with the evals and clocks that Lichess's JSON lists, for games whose moves carry none."""
    found = [columns.lichess_lists(row.cells) for row in rows]
    for name in ANNOTATION_COLUMNS if any(found) else ():
        column = table.annotation_column(name)
        is_open = np.diff(column.offsets) == 0
        lists = {
            row: [UNKNOWN, *listed[name], *[UNKNOWN] * plies][: plies + 1]
            for row, (listed, plies) in enumerate(zip(found, table.lengths, strict=True))
            if name in listed and is_open[row]
        }
        if lists:
            others = table.arrow.select([other for other in table.arrow.column_names if other != name])
            table = GameTable(others.append_column(name, with_lists(column, lists)))
    return table


def _told_apart(table: GameTable, numbers: list[int]) -> GameTable:
    """The table with a new id for each row that shares an id and a start with a row, and has other moves.

    A row that only stops earlier is the same game, and so is one that starts from another position.
    """
    ids, starts = table.ids.tolist(), table.column("fen").to_pylist()
    lines: dict[tuple[int, str | None], dict[int, list[int]]] = {}  # by id and start: each game's moves
    for row, moves in enumerate(table.column("moves").to_pylist()):
        games = lines.setdefault((ids[row], starts[row]), {})
        if games:
            same = (game for game, known in games.items() if known[: len(moves)] == moves[: len(known)])
            ids[row] = next(same, numbers[row])
        games[ids[row]] = max(games.get(ids[row], []), moves, key=len)
    return GameTable(table.arrow.set_column(0, "id", pa.array(ids, pa.int64())))


def _merged(row: GameRow, written: dict[str, str]) -> dict[str, str]:
    """A row's tags. One written in its PGN wins over a column, unless it says that it is unknown."""
    cells = columns.with_standard_tags(row.cells)
    tags = {"Position" if spelling(name) == "fen" else name: value for name, value in cells.items()}
    tags.pop(columns.LICHESS_EVALS, None)
    if start := row.start or columns.start_fen(row.cells):
        tags["FEN"] = start.strip(columns.QUOTES)
    if not written:
        return tags
    known = {name: value for name, value in written.items() if value.strip("?.* ")}
    overruled, given = set(map(spelling, known)), set(map(spelling, tags))
    kept = {name: value for name, value in written.items() if name in known or spelling(name) not in given}
    return kept | {name: value for name, value in tags.items() if spelling(name) not in overruled}
