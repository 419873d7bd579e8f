"""From the paths that a user gives to shards: units of work that any worker can read on its own."""

import glob
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Protocol

from tabiya.datasets import corpus
from tabiya.datasets.fen import PLACEMENT
from tabiya.datasets.filters import GameFilter
from tabiya.datasets.readers import records
from tabiya.datasets.readers.columns import moves_column
from tabiya.datasets.readers.pgn import PgnRun, looks_like_pgn, split_pgn
from tabiya.datasets.readers.streams import (
    GAME_SUFFIXES,
    JSON_SUFFIXES,
    STDIN,
    Stream,
    TruncatedError,
    format_suffix,
    holds_games,
    open_streams,
    peeked,
)
from tabiya.datasets.readers.tables import Run, TableSplitter
from tabiya.datasets.table import GameTable, Tally
from tabiya.decoding import decode
from tabiya.errors import InputError, suggestion
from tabiya.progress import muted, notice

SHARD_BYTES = 16 << 20  # of PGN: about 25,000 plain games, or 7,000 with clocks


class Shard(Protocol):
    def load(self, keep: GameFilter, *, tags: bool = True) -> tuple[GameTable, Tally]:
        """The games that pass ``keep``. Without ``tags``, that column is left out."""


@dataclass(frozen=True)
class Bundle:
    """Small runs read as one shard, so that a folder of single games does not make as many parts."""

    runs: tuple[Shard, ...]

    def load(self, keep: GameFilter, *, tags: bool = True) -> tuple[GameTable, Tally]:
        tables, total = [], Tally()
        for run in self.runs:
            table, tally = run.load(keep, tags=tags)
            tables.append(table)
            total.add(tally)
        return GameTable.concat(tables), total


def find_sources(given: Sequence[str]) -> list[str]:
    """The files and corpora under the given paths, in order. Folders are searched, and wildcards filled.

    A folder's JSON files are taken only if it holds nothing else: beside games, they are mostly results.
    """
    found = []
    for name in given:
        path = Path(name).expanduser()
        if name == STDIN or (path.exists() and not path.is_dir()):
            found.append(name if name == STDIN else str(path))
        elif path.is_dir():
            inside = list(_walk(path, set())) or list(_walk(path, set(), JSON_SUFFIXES))
            if not inside:
                raise InputError(
                    "the folder holds no PGN, FEN, EPD, CSV or JSON file, nor a corpus.", path=name
                )
            found += inside
        elif matches := sorted(glob.glob(str(path))):  # noqa: PTH207 (Windows shells leave wildcards to us)
            found += find_sources(matches)
        else:
            beside = [entry.name for entry in path.parent.glob("*")] if path.parent.is_dir() else []
            raise InputError(f"no such file or folder.{suggestion(path.name, beside)}", path=name)
    return found


def _walk(folder: Path, visited: set[Path], suffixes: Sequence[str] = GAME_SUFFIXES) -> Iterator[str]:
    if corpus.is_corpus(folder):
        yield str(folder)
    elif folder.resolve() not in visited:
        visited.add(folder.resolve())
        for entry in sorted(folder.iterdir()):
            if entry.is_dir() and not entry.name.startswith((".", "__MACOSX")):
                yield from _walk(entry, visited, suffixes)
            elif entry.is_file() and holds_games(entry.name, suffixes):
                yield str(entry)


def total_bytes(sources: Sequence[str]) -> int | None:
    """How much there is to read; None if a source is a pipe."""
    total = 0
    for path in map(Path, sources):
        if path.is_dir():
            total += sum(part.stat().st_size for part in path.glob("part-*.parquet"))
        elif str(path) != STDIN and path.is_file():
            total += path.stat().st_size
        else:
            return None
    return total


@dataclass(frozen=True, kw_only=True)
class ShardReader:
    """Cuts sources into shards. The cuts depend only on the input, never on who reads the shards."""

    encoding: str | None = None
    allow_truncated: bool = False
    shard_bytes: int = SHARD_BYTES
    rows: str | None = None
    annotations: bool = False

    def shards(self, sources: Sequence[str], advance: Callable[[float], None]) -> Iterator[Shard]:
        """Games are numbered from 0 across all sources, counting those that are later skipped."""
        next_id, size = 0, 0
        runs: list[Shard] = []
        for source in sources:
            if source != STDIN and Path(source).is_dir():
                if runs:
                    yield Bundle(tuple(runs))
                    runs, size = [], 0
                parts, next_id = corpus.open_corpus(Path(source), next_id)
                for part in parts:
                    yield part
                    advance(part.size)
                continue
            for stream in open_streams(source, self.encoding, advance):
                for run, count, run_size in self._runs(stream, next_id, alone=len(sources) == 1):
                    runs.append(run)
                    next_id, size = next_id + count, size + run_size
                    if size >= self.shard_bytes // 2:
                        yield Bundle(tuple(runs))
                        runs, size = [], 0
        if runs:
            yield Bundle(tuple(runs))

    def _runs(self, stream: Stream, first_id: int, *, alone: bool) -> Iterator[tuple[Shard, int, int]]:
        empty = True
        try:
            for run in self._split(stream, first_id):
                empty = False
                yield run, len(run), run.size
        except TruncatedError as error:
            if not self.allow_truncated:
                raise
            notice(f"{error.path}: the archive is truncated or damaged; read up to the break.")
        if empty and not alone:
            notice(f"{stream.name}: holds no game and no FEN.")

    def _split(self, stream: Stream, first_id: int) -> Iterator[PgnRun | Run]:
        """The runs of a stream, by the reader that its text asks for. That counts for more than its name."""
        head, stream = peeked(stream)
        text, suffix = decode(head).replace("\r", "\n"), format_suffix(stream.name)
        splitter = TableSplitter(
            stream=stream, first_id=first_id, rows=self.rows, annotations=self.annotations
        )
        if records.JSON_START.match(text):
            return splitter.json()
        layout = _games_layout(head, stream.name)
        if layout or _holds_positions(text, suffix):
            return splitter.csv(layout)
        return split_pgn(stream, first_id, self.shard_bytes, annotations=self.annotations)


def is_table_of_games(path: Path) -> bool:
    """Whether a file is a CSV or JSON table in which the readers find a column of moves."""
    with suppress(InputError), muted():
        for opened in open_streams(str(path), None, lambda _: None):
            head, stream = peeked(opened)
            if records.JSON_START.match(decode(head).replace("\r", "\n")):
                rows = islice(records.json_records(stream), records.SAMPLE_ROWS)
                return moves_column([row.cells for row in rows]) is not None
            try:
                return _games_layout(head, stream.name) is not None
            except InputError:  # the header names a column of moves, and a row is damaged
                return True
    return False


def _games_layout(head: bytes, name: str) -> records.CsvLayout | None:
    lines = list(islice(records.text_lines(Stream(name, iter([head])), len(head)), records.HEAD_LINES))
    if format_suffix(name) in (".csv", ".tsv"):
        return records.games_layout(lines, len(lines), name)
    if lines and not looks_like_pgn(lines[0]) and set(lines[0]) & set(records.SEPARATORS):
        return records.games_layout(lines, 1, name)
    return None


def _holds_positions(head: str, suffix: str) -> bool:
    if suffix in (".csv", ".tsv") and PLACEMENT.search(head):
        return True
    if looks_like_pgn(head):
        return False
    found = PLACEMENT.match(head.lstrip("\ufeff \n")) if suffix == ".pgn" else PLACEMENT.search(head)
    return bool(found) or suffix in (".fen", ".epd")
