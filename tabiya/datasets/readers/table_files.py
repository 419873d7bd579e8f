"""The rows of tables that are not text: Parquet and Arrow files a batch at a time, and workbooks by sheet."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from tabiya.datasets.fen import PLACEMENT
from tabiya.datasets.readers.columns import MOVE_COLUMNS, QUOTES, moves_column
from tabiya.datasets.readers.records import (
    HEAD_LINES,
    SAMPLE_ROWS,
    Record,
    cell_text,
    distinct_names,
    flattened,
)
from tabiya.datasets.readers.streams import (
    ARROW_FILE,
    BLOCK,
    PARQUET,
    NoGamesError,
    TableFile,
    tell_of_unread,
)
from tabiya.datasets.table import SCHEMA
from tabiya.datasets.tags import spelling
from tabiya.errors import InputError, clipped

BATCH_ROWS = 2_000
_NO_VALUE = ("", "__HIVE_DEFAULT_PARTITION__")

Rows = Sequence[Sequence[str]]


def arrow_records(file: TableFile) -> Iterator[Record]:
    """Each row, with its number for a line. The fields of a struct are columns, as JSON's nested keys are."""
    number, shared = 0, _partition_cells(file.name)
    try:
        for batch in _batches(file):
            if batch.schema.names[: len(SCHEMA)] == SCHEMA.names:
                raise InputError("is one part of a corpus. Give the corpus's whole folder.", path=file.name)
            for start in range(0, batch.num_rows, BATCH_ROWS):
                for row in _rows(batch.slice(start, BATCH_ROWS)):
                    number += 1
                    yield Record(number, shared | row)
    except (pa.ArrowException, OSError, OverflowError, UnicodeError) as error:
        what = "Parquet" if file.kind == PARQUET else "Arrow"
        cause = f"the {what} file is truncated or damaged ({str(error).strip()}). Download it again."
        raise InputError(cause, path=file.name) from error


def _partition_cells(name: str) -> dict[str, str]:
    """The cells that a partitioned table keeps in the names of its folders, as in ``Result=1-0``."""
    folders = takewhile(lambda folder: "=" in folder, reversed(Path(name).absolute().parent.parts))
    pairs = [folder.split("=", 1) for folder in folders]
    return {unquote(key): unquote(value) for key, value in reversed(pairs) if key and value not in _NO_VALUE}


def _batches(file: TableFile) -> Iterator[Any]:
    if file.kind == PARQUET:
        table = pq.ParquetFile(
            file.handle, buffer_size=BLOCK, pre_buffer=False, page_checksum_verification=True
        )
        for batch in table.iter_batches(BATCH_ROWS, use_threads=False):
            yield batch
            file.advance(batch.num_rows / table.metadata.num_rows)
    elif file.kind == ARROW_FILE:
        table = pa.ipc.open_file(file.handle)
        for index in range(table.num_record_batches):
            yield table.get_batch(index)
            file.advance(1 / table.num_record_batches)
    else:
        yield from pa.ipc.open_stream(file.handle)
        file.advance(1)


def _rows(batch: Any) -> list[dict[str, str]]:
    rows: list[dict[str, str]] = [{} for _ in range(batch.num_rows)]
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        if name.startswith("__index_level_"):  # pandas's row numbers
            continue
        if pa.types.is_integer(column.type) or pa.types.is_string(column.type):  # most cells, and quick
            for row, text in zip(rows, column.cast(pa.string()).to_pylist(), strict=True):
                if text := cell_text(text):
                    row[name] = text
        else:
            for row, value in zip(rows, column.to_pylist(maps_as_pydicts="lossy"), strict=True):
                row.update(flattened(value, name))
    return rows


def sheet_records(file: TableFile) -> Iterator[tuple[str, Iterator[Record]]]:
    """The name and the rows of each visible sheet that holds games or positions. A notice names the others.

    A row's line is its number in the sheet. Raises ``NoGamesError`` if there is no such sheet.
    """
    sheets, unread = _sheets(file), dict[str, str]()
    for title, rows in sheets.items():
        if rows is None:
            unread[title] = "is a hidden sheet."
        elif layout := _games_header(rows) or _positions_header(rows):
            yield file.name if len(sheets) == 1 else f"{file.name}/{title}", _records(rows, *layout)
        else:
            unread[title] = "is a sheet with no FEN, pgn or moves column."
    if len(unread) == len(sheets):
        first = next((row for rows in sheets.values() for row in rows or () if any(row)), ())
        found = clipped(", ".join(filter(None, first)), 200) or "nothing"
        cause = f"has no visible sheet with a FEN, pgn or moves column. Its first row holds: {found}."
        raise NoGamesError(cause, path=file.name)
    tell_of_unread(file.name, unread)
    file.advance(1)


def _sheets(file: TableFile) -> dict[str, Rows | None]:
    """The cells of each sheet that has any, as text; None for a hidden sheet."""
    import python_calamine as calamine

    sheets: dict[str, Rows | None] = {}
    try:
        with calamine.CalamineWorkbook.from_filelike(file.handle) as book:
            for about in book.sheets_metadata:
                if about.visible != calamine.SheetVisibleEnum.Visible:
                    sheets[about.name] = None
                elif about.typ == calamine.SheetTypeEnum.WorkSheet:
                    sheet = book.get_sheet_by_name(about.name)
                    rows = [list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
                    with suppress(calamine.MergedCellsNotSupported):  # as in .ods
                        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
                            for row in rows[top + 1 : bottom + 1]:  # a merged cell is in each of its rows
                                row[left : left + 1] = rows[top][left : left + 1]
                    if rows:
                        sheets[about.name] = rows
    except calamine.CalamineError as error:
        cause = f"cannot be read as a workbook ({error}). Save it again as .xlsx or CSV, with no password."
        raise InputError(cause, path=file.name) from error
    return sheets


def _games_header(rows: Rows) -> tuple[int, Sequence[str]] | None:
    """The index of the first row of games, and the header above it."""
    for index, header in enumerate(rows[:HEAD_LINES], 1):
        if any(spelling(cell) in MOVE_COLUMNS for cell in header):
            below = _records(rows[: index + SAMPLE_ROWS], index, header)
            if moves_column([record.cells for record in below]):
                return index, header
    return None


def _positions_header(rows: Rows) -> tuple[int, Sequence[str]] | None:
    """The index of the first row of positions, and the header above it, or else numbered columns."""
    for first, row in enumerate(rows[:HEAD_LINES]):
        columns = [index for index, cell in enumerate(row) if PLACEMENT.match(cell.strip(QUOTES))]
        if columns:
            headers = [index for index in range(first) if rows[index][columns[0]]]
            named = [index for index in headers if "fen" in map(spelling, rows[index])]
            if found := named or headers:
                return found[-1] + 1, rows[found[-1]]
            return first, [""] * len(row)
    return None


def _records(rows: Rows, first: int, header: Sequence[str]) -> Iterator[Record]:
    names = distinct_names([name or f"column{number}" for number, name in enumerate(header, 1)])
    for line, row in enumerate(rows[first:], first + 1):
        if any(row) and row != header:
            yield Record(line, {name: cell for name, cell in zip(names, row, strict=True) if cell})
