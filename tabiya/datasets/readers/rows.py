"""The rows of tables and lists, read as single positions or as whole games. Other cells become tags."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Any

import chess
import numpy as np
import pyarrow as pa

from tabiya.datasets.annotations import ANNOTATION_COLUMNS, UNKNOWN, Annotations, with_lists
from tabiya.datasets.fen import claims_false_castling, parse_fen, stored_fen
from tabiya.datasets.filters import GameFilter
from tabiya.datasets.kernels import split_kernel
from tabiya.datasets.limits import MAX_TAGS
from tabiya.datasets.readers import columns
from tabiya.datasets.readers.columns import QUOTES, with_standard_tags
from tabiya.datasets.readers.movetext import read_movetext
from tabiya.datasets.readers.pgn import GameReader, read_tags
from tabiya.datasets.readers.records import SEPARATORS
from tabiya.datasets.reports import Skipped, Tally
from tabiya.datasets.table import SCHEMA, GameTable
from tabiya.datasets.tags import Tags, spelling
from tabiya.errors import InputError

BEST_MOVE = "bm"  # the EPD operation
_FEN_START = re.compile(r"[^\s\"',;|:/]*(?:/[^\s/,;|]*){3}")
_OPERATION = re.compile(r'([A-Za-z]\w*)\s+(?:"([^"]*)"|([^;"]*))\s*(?:;|$)')


@dataclass(frozen=True)
class DiagramRow:
    id: int  # rows of one game share the id of the first
    line: int
    fen: str
    tags: dict[str, str]
    fault: str | None = None


@dataclass(frozen=True)
class DiagramRun:
    """Consecutive rows of one file, not yet checked.

    With ``best_moves``, a row that has one is a game of that move. Several make rows that share a game.
    """

    source: str
    rows: list[DiagramRow]
    best_moves: bool = False
    as_games: bool = False  # whether those were asked for as games, and not as positions with moves

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def size(self) -> int:
        """As many bytes of PGN take about as long to read."""
        return 1000 * len(self.rows)

    def load(self, keep: GameFilter, *, tags: bool = True) -> tuple[GameTable, Tally]:
        tally = Tally(read=len(self))
        row_tags = Tags.from_rows([with_standard_tags(row.tags) for row in self.rows])
        columns, tally.unread = row_tags.columns(), row_tags.unread()
        kept = keep.apply(columns, len(self), tally)
        fens: list[str | None] = [None] * len(self)
        best: list[list[int]] = [[] for _ in self.rows]
        for index in kept.nonzero()[0]:
            row = self.rows[index]
            try:
                board = parse_fen(row.fen)
                if self.best_moves:
                    best[index] = _best_moves(row.tags.get(BEST_MOVE, ""), board)
            except InputError as error:
                kept[index] = False
                tally.skipped.append(Skipped(row.id, self.source, row.line, row.fault or error.cause))
            else:
                tally.false_castling += claims_false_castling(board)
                tally.assumed_turn += len(row.fen.split()) == 1
                fens[index] = stored_fen(board)
        columns |= {
            "id": [row.id for row in self.rows],
            "source": [self.source] * len(self),
            "line": [row.line for row in self.rows],
            "fen": fens,
            "diagram": [True] * len(self),
            "moves": [[]] * len(self),
        }
        arrow = pa.table([columns[name] for name in SCHEMA.names], schema=SCHEMA)
        arrow = _followed(arrow, kept, best) if any(best) else arrow.filter(kept)
        tally.kept = arrow.num_rows
        table = GameTable(arrow if tags else arrow.drop_columns("tags"))
        return table.with_listed([range(1)] * len(table)) if any(best) and not self.as_games else table, tally


def _best_moves(written: str, board: chess.Board) -> list[int]:
    try:
        lines = [read_movetext(word, board).moves for word in written.replace(",", " ").split()]
    except InputError as error:
        raise InputError(f"in {BEST_MOVE}, {error.cause}") from error
    return list(dict.fromkeys(move for line in lines for move in line))


def _followed(arrow: Any, kept: np.ndarray, best: list[list[int]]) -> Any:
    """A row for each best move of each kept position. A position that has none stays as it is."""
    lines = {row: [[move] for move in best[row]] or [[]] for row in kept.nonzero()[0].tolist()}
    moves = [line for row in lines for line in lines[row]]
    arrow = arrow.take(pa.array([row for row in lines for _ in lines[row]], pa.int64()))
    columns = {name: arrow[name] for name in arrow.column_names}
    return pa.table(columns | {"diagram": [not line for line in moves], "moves": moves}, schema=SCHEMA)


def list_rows(lines: Iterator[str], first_id: int) -> Iterator[DiagramRow]:
    """The rows of a FEN list or an EPD file, whose operations become tags."""
    row_id = first_id
    started = False
    for number, raw in enumerate(lines, 1):
        line = raw.strip()
        if not line.strip(QUOTES + SEPARATORS) or line.startswith(("#", ";", "%", "//")):
            continue
        match = _FEN_START.search(line[:300])
        started = started or bool(match)  # lines above the first position are a title
        if started:
            rest = line[match.start() :] if match else line
            fen = re.split("[,;|\"'”’]", rest)[0]
            operations = "".join(rest.split(None, 4)[4:])[:4096]
            tags = {found[1]: found[2] or found[3] or "" for found in _OPERATION.finditer(operations)}
            counters = " ".join(f"{name} {tags[name]}" for name in ("hmvc", "fmvn") if name in tags)
            yield DiagramRow(row_id, number, f"{fen} {counters}", tags)
            row_id += 1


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
