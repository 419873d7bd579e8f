"""Rows that are single positions, with no moves: from FEN lists, EPD files and tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from tabiya.datasets.fen import claims_false_castling, parse_fen, stored_fen
from tabiya.datasets.filters import GameFilter
from tabiya.datasets.readers.columns import QUOTES, with_standard_tags
from tabiya.datasets.readers.records import SEPARATORS
from tabiya.datasets.table import SCHEMA, GameTable, Skipped, Tally
from tabiya.datasets.tags import Tags
from tabiya.errors import InputError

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
    """Consecutive rows of one file, not yet checked."""

    source: str
    rows: list[DiagramRow]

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
        for index in kept.nonzero()[0]:
            row = self.rows[index]
            try:
                board = parse_fen(row.fen)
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
        tally.kept = int(kept.sum())
        arrow = pa.table([columns[name] for name in SCHEMA.names], schema=SCHEMA).filter(kept)
        return GameTable(arrow if tags else arrow.drop_columns("tags")), tally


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
