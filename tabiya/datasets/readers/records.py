"""The rows of tables as text by column, before it is known what the columns mean."""

import csv
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import chain, count, islice, tee
from typing import Any

from tabiya.datasets.fen import PLACEMENT
from tabiya.datasets.limits import MAX_GAME_BYTES, MAX_JSON_BYTES, MAX_ROW_BYTES
from tabiya.datasets.readers.columns import LICHESS_EVALS, MOVE_COLUMNS, QUOTES, moves_column
from tabiya.datasets.readers.streams import Stream
from tabiya.datasets.tags import spelling
from tabiya.errors import InputError, LimitError

HEAD_LINES = 200  # a header must come within these
SAMPLE_ROWS = 50  # the rows that show what a column holds
SEPARATORS = ",;\t|"
_AS_TYPED = str.maketrans("\xa0０１２３４５６７８９", " 0123456789")
JSON_START = re.compile(r'(?:[\s\ufeff]|(?:```|//).*)*+(?:\[\s*+)?\{\s*+"[^"\n]*"\s*:')


@dataclass(frozen=True)
class Record:
    """A row's cells by column, without the empty ones."""

    line: int  # where there are no lines, the row's number
    cells: dict[str, str]
    fault: str | None = None  # why the row cannot be read


@dataclass(frozen=True)
class CsvLayout:
    """Where a table's rows start, and how they divide."""

    first_row: int  # an index into the file's lines
    separator: str
    header: list[str]
    fen_column: str | None = None
    has_header: bool = True  # without one, the columns are numbered, and a row may have more


def text_lines(stream: Stream, limit: int = MAX_ROW_BYTES) -> Iterator[str]:
    """Each line as text, ending in ``\\n``. Raises ``LimitError`` for one of over ``limit`` bytes."""
    pending, number = bytearray(), 0
    for block in chain(stream.blocks, [None]):
        pending += block or b""
        if block is None or b"\n" in block or b"\r" in block:
            lines = pending.splitlines(keepends=True)
            pending = lines.pop() if lines and block is not None else bytearray()
            number += len(lines)
            for line in lines:
                yield line.decode(errors="replace").lstrip("\ufeff").rstrip("\r\n\x1a") + "\n"
        if len(pending) > limit:
            cause = (
                f"the line is over the limit of {limit >> 20} MiB. Is this a table, or a list of positions?"
            )
            raise LimitError(cause, path=stream.name, line=number + 1)


def distinct_names(header: Sequence[str]) -> list[str]:
    """The names of the columns. A second ``eval`` becomes ``eval_2``, so that it does not hide the first."""
    names: dict[str, None] = {}
    for name in filter(None, header):
        numbered = (f"{name}_{number}" for number in count(2))
        names[next(new for new in chain([name], numbered) if new not in names)] = None
    distinct = iter(names)
    return [name and next(distinct) for name in header]


def csv_records(lines: Iterable[str], layout: CsvLayout, name: str) -> Iterator[Record]:
    """The rows of a table, without empty ones, comments and repeats of the header."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_GAME_BYTES))
    parsed, written = tee(islice(lines, layout.first_row, None))
    reader = csv.reader(parsed, delimiter=layout.separator, skipinitialspace=True)
    header, line = layout.header, layout.first_row + 1
    names = distinct_names(header)
    try:
        for raw in reader:
            cells = list(map(cell_text, raw))
            row_lines = list(islice(written, layout.first_row + reader.line_num + 1 - line))
            if (
                any(cells)
                and cells != header
                and not (cells[0].startswith(("#", "```")) and len(cells) < len(header))
            ):
                row = {column: cell for column, cell in zip(names, cells, strict=False) if column and cell}
                if len(row_lines) > 1 and (
                    _swallowed_rows(row, layout, len(cells)) or _has_stray_quote(row_lines, layout)
                ):
                    raise csv.Error("a quote is never closed")
                if layout.has_header and any(cells[len(header) :]):
                    fault = (
                        f"the row has {len(cells)} cells, and the header {len(header)}. "
                        f"Put quotes around a cell that holds {layout.separator!r}."
                    )
                    yield Record(line, {}, fault)
                else:
                    yield Record(line, row)
            line = layout.first_row + reader.line_num + 1
    except csv.Error as error:
        cause = str(error)
        if "field limit" in cause:
            cause = f"a cell is over the limit of {MAX_GAME_BYTES >> 20} MiB, or its quote is never closed"
        raise InputError(f"the table cannot be read ({cause}).", path=name, line=line) from error


def _swallowed_rows(row: dict[str, str], layout: CsvLayout, width: int) -> bool:
    """Whether a row of several lines and ``width`` cells is really several rows. PGN may have any lines."""
    for column, cell in row.items():
        holds_moves = spelling(column) in MOVE_COLUMNS
        if "\n" not in cell or (holds_moves and (cell.startswith("[") or "{" in cell)):
            continue
        if column == layout.fen_column or len(PLACEMENT.findall(cell)) > 1:
            return True
        like_a_row = cell.split("\n")[1].count(layout.separator) >= max(len(layout.header) - 1, 1)
        if like_a_row and (holds_moves or width < len(layout.header)):
            return True
    return False


def _has_stray_quote(lines: Sequence[str], layout: CsvLayout) -> bool:
    """Whether a cell runs on over what looks like another row, and no quote closes it at a cell's end."""
    if not any(line.count(layout.separator) >= max(len(layout.header) - 1, 1) for line in lines[1:]):
        return False
    padding = re.compile(rf'(?<=") +(?=[{layout.separator}\n])')
    trimmed = [padding.sub("", line) for line in lines]
    try:
        list(csv.reader(trimmed, delimiter=layout.separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    return False


def _cells(line: str, separator: str) -> list[str]:
    try:
        return list(map(cell_text, next(csv.reader([line], delimiter=separator, skipinitialspace=True))))
    except csv.Error:
        return []


def games_layout(head: Sequence[str], header_lines: int, name: str) -> CsvLayout | None:
    """The layout of a table with a column of moves, if its header is among the first ``header_lines``."""
    layouts = []
    for index, line in enumerate(head[:header_lines]):
        for separator in SEPARATORS:
            header = _cells(line, separator)
            if any(spelling(cell) in MOVE_COLUMNS for cell in header):
                layouts.append(CsvLayout(index + 1, separator, header))
    for layout in sorted(layouts, key=lambda layout: -len(layout.header)):
        closed = chain(head, ['"\n'])  # the head may end inside a cell
        sample = list(islice(csv_records(closed, layout, name), SAMPLE_ROWS))
        if moves_column([record.cells for record in sample]):
            return layout
        if sample and len(layout.header) > 1 and all(record.fault for record in sample):
            return layout
    return None


def positions_layout(head: Sequence[str], name: str) -> CsvLayout | None:
    """The layout of a table with a column of FENs; None for a plain list of them."""
    first = next((index for index, line in enumerate(head) if PLACEMENT.search(line)), None)
    if first is None:
        return None
    split = {separator: _cells(head[first], separator) for separator in SEPARATORS}
    by_width = sorted(SEPARATORS, key=lambda separator: -len(split[separator]))
    for index in reversed(range(first)):
        for separator in by_width:
            header = _cells(head[index], separator)
            names = [cell.lower() for cell in header]
            if "fen" in names and len(header) > 1:
                return CsvLayout(index + 1, separator, header, header[names.index("fen")])
    separator = by_width[0]
    cells = split[separator]
    columns = [index for index, cell in enumerate(cells) if PLACEMENT.match(cell.strip(QUOTES))]
    above = next((_cells(line, separator) for line in reversed(head[:first]) if line.strip(" \n,;\t")), [])
    if len(cells) < 2 or not columns or (columns == [0] and len(above) != len(cells)):
        return None
    header = above if len(above) == len(cells) else [f"column{index + 1}" for index in range(len(cells))]
    if len(columns) > 1:
        found = ", ".join(header[index] for index in columns)
        raise InputError(f"several columns hold a FEN ({found}). Name one 'fen'.", path=name, line=first + 1)
    header[columns[0]] = header[columns[0]] or "fen"
    return CsvLayout(first, separator, header, header[columns[0]], has_header=len(above) == len(cells))


def json_records(stream: Stream) -> Iterator[Record]:
    """The objects of a JSON document, or of one on each line. Nested keys are joined by underscores."""
    lines = ("\n" if line.startswith(("```", "//")) else line for line in text_lines(stream, MAX_JSON_BYTES))
    head = []
    for line in lines:
        head.append(line)
        if line.strip():
            break
    if any(record.fault for record in _line_records(1, "".join(head))):
        yield from _document_records(chain(head, lines), stream.name)
        return
    for number, line in enumerate(chain(head, lines), 1):
        if line.strip():
            yield from _line_records(number, line)


def _line_records(number: int, line: str) -> list[Record]:
    try:
        rows = _rows_in(json.loads(line))
    except (ValueError, RecursionError) as error:
        return [Record(number, {}, f"the line is not JSON ({error}).")]
    return [Record(number if len(rows) == 1 else index, row) for index, row in enumerate(rows, 1)]


def _document_records(lines: Iterable[str], name: str) -> Iterator[Record]:
    """The rows of one document, or of several that were joined."""
    kept, size = [], 0
    for line in lines:
        kept.append(line)
        size += len(line)
        if size > MAX_JSON_BYTES:
            cause = f"is over the limit of {MAX_JSON_BYTES >> 20} MiB for JSON. Write one game on each line."
            raise LimitError(cause, path=name)
    text, rows, end = "".join(kept), [], 0
    try:
        while start := re.compile(r"\S").search(text, end):
            document, end = json.JSONDecoder().raw_decode(text, start.start())
            rows += _rows_in(document)
    except (ValueError, RecursionError) as error:
        cause = f"is not valid JSON ({getattr(error, 'msg', error)}). Mend it, or download it again."
        raise InputError(cause, path=name, line=getattr(error, "lineno", None)) from error
    return (Record(number, row) for number, row in enumerate(rows, 1))


def _rows_in(document: Any) -> list[dict[str, str]]:
    """An array's objects; an object itself, unless it only wraps an array such as Chess.com's ``games``."""
    if isinstance(document, list):
        return [row for item in document for row in _rows_in(item)]
    if not isinstance(document, dict):
        return []
    cells = dict(flattened(document, ""))
    if not any(spelling(key) in MOVE_COLUMNS or PLACEMENT.match(cell) for key, cell in cells.items()):
        for key, value in document.items():
            if isinstance(value, list) and (key == "games" or (value and isinstance(value[0], dict))):
                return _rows_in(value)
    return [cells]


def flattened(value: Any, column: str) -> Iterator[tuple[str, str]]:
    """A value's cells by column. Nested keys are joined by underscores, and a list's items by spaces."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from flattened(inner, f"{column}_{key}" if column else str(key))
    elif isinstance(value, list):
        if not any(isinstance(item, dict | list) for item in value):
            yield from flattened(" ".join(map(cell_text, value)), column)
        elif column == "analysis" and any(scores := list(map(_lichess_score, value))):
            yield from flattened([score or "?" for score in scores], LICHESS_EVALS)
    elif text := cell_text(value):
        yield _without_surrogates(column), _without_surrogates(text)


def _lichess_score(entry: Any) -> str:
    if not isinstance(entry, dict):
        return ""
    return f"#{mate}" if (mate := cell_text(entry.get("mate"))) else cell_text(entry.get("eval"))


def cell_text(value: object) -> str:
    """A cell as plain text: a whole number without a point, and a date as PGN writes it."""
    if isinstance(value, str):
        return (value if value.isascii() else value.translate(_AS_TYPED)).strip().strip("\0")
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    if isinstance(value, date):
        day = f"{value.year:04}.{value.month:02}.{value.day:02}"
        return f"{day} {value:%H:%M:%S}".removesuffix(" 00:00:00") if isinstance(value, datetime) else day
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    return str(value)


def _without_surrogates(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()
