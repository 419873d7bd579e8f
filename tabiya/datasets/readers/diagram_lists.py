"""Rows that are single positions, with at most a best move: from FEN lists, EPD files and tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import chess
import numpy as np
import pyarrow as pa

from tabiya.datasets.fen import claims_false_castling, parse_fen, stored_fen
from tabiya.datasets.filters import GameFilter
from tabiya.datasets.readers.columns import QUOTES, with_standard_tags
from tabiya.datasets.readers.movetext import read_movetext
from tabiya.datasets.readers.records import SEPARATORS
from tabiya.datasets.table import SCHEMA, GameTable, Skipped, Tally
from tabiya.datasets.tags import Tags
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
