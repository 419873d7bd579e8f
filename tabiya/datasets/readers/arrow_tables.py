"""The rows of Parquet and Arrow (Feather) files, a batch at a time."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from tabiya.datasets.readers.formats import ARROW_FILE, PARQUET
from tabiya.datasets.readers.records import Record, cell_text, flattened
from tabiya.datasets.readers.streams import BLOCK, TableFile
from tabiya.datasets.table import SCHEMA
from tabiya.errors import InputError

BATCH_ROWS = 2_000
_NO_VALUE = ("", "__HIVE_DEFAULT_PARTITION__")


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
