"""FEN lists, EPD files and CSV tables with a FEN column. Each row is one position, with no moves."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import pyarrow as pa

from tabiya.datasets.fen import PLACEMENT, claims_false_castling, parse_fen, stored_fen
from tabiya.datasets.filters import GameFilter
from tabiya.datasets.limits import MAX_ROW_BYTES
from tabiya.datasets.readers.streams import Stream
from tabiya.datasets.table import SCHEMA, GameTable, Skipped, Tally
from tabiya.datasets.tags import Tags
from tabiya.decoding import decode
from tabiya.errors import InputError, LimitError

ROWS_PER_RUN = 20_000
HEAD_LINES = 200  # a header must come within these

_SEPARATORS = ",;\t|"
_FEN_START = re.compile(r"[^\s\"',;|:/]*(?:/[^\s/,;|]*){3}")
_OPERATION = re.compile(r'([A-Za-z]\w*)\s+(?:"([^"]*)"|([^;"]*));')
_QUOTES = " \t\xa0\"'“”‘’"


@dataclass(frozen=True)
class DiagramRow:
    id: int  # rows with one value in a `game` column share the id of the first
    line: int
    fen: str
    tags: dict[str, str]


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
        columns = Tags.from_rows([row.tags for row in self.rows]).columns()
        kept = keep.apply(columns, len(self), tally)
        fens: list[str | None] = [None] * len(self)
        for index in kept.nonzero()[0]:
            row = self.rows[index]
            try:
                board = parse_fen(row.fen)
            except InputError as error:
                kept[index] = False
                tally.skipped.append(Skipped(row.id, self.source, row.line, error.cause))
            else:
                tally.false_castling += claims_false_castling(board)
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


def split_diagrams(stream: Stream, first_id: int) -> Iterator[DiagramRun]:
    """The rows of a list or table, in runs."""
    first_of_game: dict[str, int] = {}
    rows: list[DiagramRow] = []
    for number, (line, fen, tags) in enumerate(_records(stream), first_id):
        game = next((value for name, value in tags.items() if name.lower() == "game"), None)
        rows.append(DiagramRow(first_of_game.setdefault(game, number) if game else number, line, fen, tags))
        if len(rows) == ROWS_PER_RUN:
            yield DiagramRun(stream.name, rows)
            rows = []
    if rows:
        yield DiagramRun(stream.name, rows)


def _lines(stream: Stream) -> Iterator[str]:
    pending, number = b"", 0
    for block in chain(stream.blocks, [None]):
        lines = (pending + (block or b"")).splitlines(keepends=True)
        pending = lines.pop() if lines and block is not None else b""
        number += len(lines)
        if len(pending) > MAX_ROW_BYTES:
            cause = f"the line is over the limit of {MAX_ROW_BYTES >> 20} MiB. Is this a list of positions?"
            raise LimitError(cause, path=stream.name, line=number + 1)
        for line in lines:
            text = line.decode() if line.isascii() else decode(line)
            yield text.lstrip("\ufeff").rstrip("\r\n\x1a") + "\n"


def _records(stream: Stream) -> Iterator[tuple[int, str, dict[str, str]]]:
    lines = _lines(stream)
    head = list(islice(lines, HEAD_LINES))
    layout = _table_layout(head, stream.name)
    if layout is None:
        yield from _list_records(chain(head, lines))
        return
    first, separator, header, column = layout
    reader = csv.reader(chain(head[first:], lines), delimiter=separator, skipinitialspace=True)
    line = first + 1
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if any(cells) and cells != header and not (cells[0].startswith("#") and len(cells) < len(header)):
                fen = cells[column].strip(_QUOTES) if column < len(cells) else ""
                if "\n" in fen or sum(len(PLACEMENT.findall(cell)) for cell in cells if "\n" in cell) > 1:
                    raise csv.Error("a quote is never closed")
                pairs = enumerate(zip(header, cells, strict=False))
                yield line, fen, {name: cell for at, (name, cell) in pairs if at != column and name and cell}
            line = first + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"the table cannot be read ({error}).", path=stream.name, line=line) from error


def _cells(line: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        return []


def _table_layout(head: list[str], name: str) -> tuple[int, str, list[str], int] | None:
    """The index of the first data line, the separator, the header and the FEN column; None for a list."""
    first = next((index for index, line in enumerate(head) if PLACEMENT.search(line)), None)
    if first is None:
        return None
    split = {separator: _cells(head[first], separator) for separator in _SEPARATORS}
    by_width = sorted(_SEPARATORS, key=lambda separator: -len(split[separator]))
    for index in reversed(range(first)):
        for separator in by_width:
            header = _cells(head[index], separator)
            names = [cell.lower() for cell in header]
            if "fen" in names and len(header) > 1:
                return index + 1, separator, header, names.index("fen")
    separator = by_width[0]
    cells = split[separator]
    columns = [index for index, cell in enumerate(cells) if PLACEMENT.match(cell.strip(_QUOTES))]
    above = next((_cells(line, separator) for line in reversed(head[:first]) if line.strip(" \n,;\t")), [])
    if len(cells) < 2 or not columns or (columns == [0] and len(above) != len(cells)):
        return None
    header = above if len(above) == len(cells) else [f"column{index + 1}" for index in range(len(cells))]
    if len(columns) > 1:
        found = ", ".join(header[index] for index in columns)
        raise InputError(f"several columns hold a FEN ({found}). Name one 'fen'.", path=name, line=first + 1)
    return first, separator, header, columns[0]


def _list_records(lines: Iterator[str]) -> Iterator[tuple[int, str, dict[str, str]]]:
    started = False
    for number, raw in enumerate(lines, 1):
        line = raw.strip()
        if not line.strip(_QUOTES + _SEPARATORS) or line.startswith(("#", ";", "%", "//")):
            continue
        match = _FEN_START.search(line[:300])
        started = started or bool(match)  # lines above the first position are a title
        if started:
            rest = line[match.start() :] if match else line
            fen = re.split("[,;|\"'”’]", rest)[0]
            operations = "".join(rest.split(None, 4)[4:])[:4096]
            tags = {found[1]: found[2] or found[3] or "" for found in _OPERATION.finditer(operations)}
            counters = " ".join(f"{name} {tags[name]}" for name in ("hmvc", "fmvn") if name in tags)
            yield number, f"{fen} {counters}", tags
