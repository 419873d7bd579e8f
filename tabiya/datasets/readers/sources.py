"""From the paths that a user gives to shards: units of work that any worker can read on its own."""

import glob
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Protocol

from tabiya.datasets import corpus
from tabiya.datasets.annotations import Annotations
from tabiya.datasets.fen import PLACEMENT
from tabiya.datasets.filters import GameFilter
from tabiya.datasets.readers import records
from tabiya.datasets.readers.columns import fen_column, moves_column
from tabiya.datasets.readers.pgn import PgnRun, looks_like_pgn, split_pgn
from tabiya.datasets.readers.streams import (
    BLOCK,
    STDIN,
    WORKBOOK,
    NoGamesError,
    Stream,
    TableFile,
    TruncatedError,
    check_encoding,
    format_suffix,
    is_hidden,
    nothing_inside,
    open_streams,
    peeked,
    tell_of_unread,
    why_unread,
)
from tabiya.datasets.readers.table_files import arrow_records, sheet_records
from tabiya.datasets.readers.tables import Run, TableSplitter
from tabiya.datasets.reports import Tally
from tabiya.datasets.table import GameTable
from tabiya.errors import InputError, suggestion
from tabiya.files import note_read
from tabiya.files.ledger import checksum, read_receipt
from tabiya.progress import muted, notice

SHARD_BYTES = 16 << 20  # of PGN: about 25,000 plain games, or 7,000 with clocks
_STORED = re.compile(r'\s*\{\s*"kind":\s*"[^"]*",\s*"format_version"')  # Tabiya's own results
_FIRST_MOVE = re.compile(r"^1\. ?[A-Z]?[a-h][34] +[A-Z]?[a-h][56]", re.MULTILINE)
_SOURCES_OF_GAMES = ("Python", "demo", "tabiya fetch")  # writers whose files are there to be read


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

    A notice names the files of a folder that are not read. Among them are the unchanged outputs of Tabiya's
    commands, unless the folder holds no other games.
    """
    found = []
    for name in given:
        path = Path(name).expanduser()
        if name == STDIN or (path.exists() and not path.is_dir()):
            found.append(name if name == STDIN else str(path))
        elif path.is_dir():
            unread: dict[str, str] = {}
            inside = list(_walk(path, path, set(), unread))
            if not inside:
                raise InputError(nothing_inside("folder", unread), path=name)
            outputs = set(filter(_is_output, inside))
            if len(outputs) < len(inside):
                unread |= {Path(file).relative_to(path).as_posix(): "" for file in sorted(outputs)}
                inside = [source for source in inside if source not in outputs]
            tell_of_unread(name, unread)
            found += inside
        elif matches := sorted(glob.glob(str(path))):  # noqa: PTH207 (Windows shells leave wildcards to us)
            found += find_sources(matches)
        else:
            beside = [entry.name for entry in path.parent.glob("*")] if path.parent.is_dir() else []
            raise InputError(f"no such file or folder.{suggestion(path.name, beside)}", path=name)
    return found


def _walk(folder: Path, top: Path, visited: set[Path], unread: dict[str, str]) -> Iterator[str]:
    """The sources under a folder. Its other files are put in ``unread``, with the cause if there is one."""
    if corpus.is_corpus(folder):
        yield str(folder)
    elif folder.resolve() not in visited:
        visited.add(folder.resolve())
        for entry in sorted(entry for entry in folder.iterdir() if not is_hidden(entry.name)):
            if entry.is_dir():
                yield from _walk(entry, top, visited, unread)
            elif (
                cause := why_unread(entry.name, _opened(entry), _objection) if entry.is_file() else ""
            ) is None:
                yield str(entry)
            else:
                unread[entry.relative_to(top).as_posix()] = cause


def _is_output(source: str) -> bool:
    """Whether a file is as one of Tabiya's commands wrote it."""
    receipt = read_receipt(Path(source).resolve())
    if receipt is None or receipt.writer in _SOURCES_OF_GAMES or Path(source).is_dir():
        return False
    return receipt.checksum == checksum(source)


def _opened(file: Path) -> Iterator[Stream | TableFile]:
    return open_streams(str(file), None, lambda _: None, _objection)


def _objection(contents: Iterator[Stream | TableFile]) -> str | None:
    try:
        with muted():
            return None if _starts_with_games(next(contents)) else ""
    except NoGamesError:
        return ""
    except InputError as error:
        return error.cause


def _starts_with_games(opened: Stream | TableFile) -> bool:
    if isinstance(opened, TableFile):
        table = next(_tables_in(opened))[1]
    else:
        head, stream = _head_of(opened)
        if not records.JSON_START.match(head):
            is_listed = looks_like_pgn(head) or _FIRST_MOVE.search(head) or PLACEMENT.search(head)
            return format_suffix(stream.name) == ".txt" and bool(
                is_listed or _games_layout(head, stream.name)
            )
        table = iter(()) if _STORED.match(head) else records.json_records(stream)
    sample = [record.cells for record in islice(table, records.SAMPLE_ROWS)]
    return bool(moves_column(sample) or fen_column(sample))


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
    needs_moves: bool = False  # without `rows`, read the moves of a table that has FENs too
    joins_plies: bool = False  # the same, but only if each of its rows is the next half-move of a game
    annotations: Annotations = Annotations.EVALS_AND_CLOCKS

    def __post_init__(self) -> None:
        if self.rows not in (None, "games", "positions"):
            raise InputError(f"`rows` must be games or positions, not '{self.rows}'.")
        check_encoding(self.encoding)

    def shards(self, sources: Sequence[str], advance: Callable[[float], None]) -> Iterator[Shard]:
        """Games are numbered from 0 across all sources, counting those that are later skipped."""
        for source in sources:
            if source != STDIN and Path(source).is_file():
                note_read(source)
        next_id, size = 0, 0
        runs: list[Shard] = []
        for source in sources:
            if source != STDIN and Path(source).is_dir():
                if runs:
                    yield Bundle(tuple(runs))
                    runs, size = [], 0
                parts, next_id = corpus.open_corpus(Path(source), next_id, self.annotations)
                for part in parts:
                    yield part
                    advance(part.size)
                continue
            for run in self._runs(source, next_id, advance, alone=len(sources) == 1):
                runs.append(run)
                next_id, size = next_id + len(run), size + run.size
                if size >= self.shard_bytes // 2:
                    yield Bundle(tuple(runs))
                    runs, size = [], 0
        if runs:
            yield Bundle(tuple(runs))

    def _runs(
        self, source: str, next_id: int, advance: Callable[[float], None], *, alone: bool
    ) -> Iterator[PgnRun | Run]:
        with self._borne(alone=alone):
            for opened in open_streams(source, self.encoding, advance, _objection):
                first_id = next_id
                with self._borne(alone=alone):
                    for run in self._split(opened, first_id):
                        next_id += len(run)
                        yield run
                    if next_id == first_id and not (alone and opened.name in (source, "<stdin>")):
                        notice(f"{opened.name}: holds no game and no FEN.")

    @contextmanager
    def _borne(self, *, alone: bool) -> Iterator[None]:
        """Turn into notices a break that is allowed, and a file without games among others."""
        try:
            yield
        except TruncatedError as error:
            if not self.allow_truncated:
                raise
            notice(f"{error.path}: the archive is truncated or damaged; read up to the break.")
        except NoGamesError as error:
            if alone:
                raise
            notice(f"{error} It is left out.")

    def _split(self, opened: Stream | TableFile, first_id: int) -> Iterator[PgnRun | Run]:
        """The runs of a file, by the reader that its contents ask for. They count for more than its name."""
        if isinstance(opened, TableFile):
            for name, table in _tables_in(opened):
                for run in self._splitter(name, first_id).table(table):
                    first_id += len(run)
                    yield run
            return
        head, stream = _head_of(opened)
        splitter = self._splitter(stream.name, first_id)
        if records.JSON_START.match(head):
            yield from splitter.json(stream)
        elif (layout := _games_layout(head, stream.name)) or _holds_positions(
            head, format_suffix(stream.name)
        ):
            yield from splitter.csv(stream, layout)
        else:
            yield from split_pgn(stream, first_id, self.shard_bytes, annotations=self.annotations)

    def _splitter(self, name: str, first_id: int) -> TableSplitter:
        return TableSplitter(
            name=name,
            first_id=first_id,
            rows=self.rows,
            needs_moves=self.needs_moves,
            joins_plies=self.joins_plies,
            annotations=self.annotations,
        )


def _tables_in(file: TableFile) -> Iterator[tuple[str, Iterator[records.Record]]]:
    return sheet_records(file) if file.kind == WORKBOOK else iter([(file.name, arrow_records(file))])


def _head_of(opened: Stream) -> tuple[str, Stream]:
    """The start of a stream's text, and the whole stream again."""
    head, stream = peeked(opened)
    start = len(head) - len(head.lstrip())
    return head[: start + BLOCK].decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n"), stream


def separator_of(path: Path) -> str | None:
    """What divides the cells of a text table of positions; None for a table whose cells have types."""
    with suppress(InputError), muted():
        for opened in _opened(path):
            if isinstance(opened, Stream) and not records.JSON_START.match(head := _head_of(opened)[0]):
                layout = records.positions_layout(_head_lines(head), opened.name)
                return layout.separator if layout else ","
    return None


def _head_lines(head: str) -> list[str]:
    lines = records.text_lines(Stream("", iter([head.encode()])), 4 * len(head))
    return list(islice(lines, records.HEAD_LINES))


def _games_layout(head: str, name: str) -> records.CsvLayout | None:
    lines = _head_lines(head)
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
