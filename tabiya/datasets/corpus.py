"""The corpus on disk: a folder of Parquet parts, and the manifest that says which of them count."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tabiya.datasets.annotations import ANNOTATION_COLUMNS, ANNOTATION_TYPE, Annotations
from tabiya.datasets.filters import GameFilter
from tabiya.datasets.reports import Tally
from tabiya.datasets.table import FIRST_LISTED, LISTED, SCHEMA, GameTable
from tabiya.errors import InputError
from tabiya.files import PathLike, note_read
from tabiya.progress import notice
from tabiya.schema import Count, from_plain
from tabiya.stored import read_json, reading

KIND, VERSION = "corpus", 2
# The leading underscores make pandas, Arrow and Dask pass these over when they read the folder.
MANIFEST, JOURNAL, SKIPPED, LOCK = "_manifest.json", "_unfinished.jsonl", "_skipped-{}.txt", "_lock"


@dataclass(frozen=True)
class PartEntry:
    """What the manifest says of one Parquet file."""

    file: str
    games: Count  # its rows
    bytes: Count
    extra_rows: Count = 0  # those after the first of each game, where rows share one

    def __post_init__(self) -> None:
        if Path(self.file).name != self.file:
            raise ValueError("a part lies outside the folder")


@dataclass(frozen=True)
class Manifest:
    """The parts that make up a corpus, and a record of each import that wrote some."""

    games: Count  # rows
    next_id: Count
    imports: list[dict[str, Any]]
    parts: list[PartEntry]


@dataclass(frozen=True)
class CorpusPart:
    """One Parquet file of a corpus, not yet read."""

    path: str
    games: int
    size: int
    id_offset: int
    annotations: Annotations = Annotations.NONE

    def load(self, keep: GameFilter, *, tags: bool = True) -> tuple[GameTable, Tally]:
        names = [name for name in SCHEMA.names if tags or name != "tags"]
        try:
            # Arrow cannot open a path that is not UTF-8.
            with Path(self.path).open("rb") as stream:
                file = pq.ParquetFile(stream, page_checksum_verification=True)
                arrow = file.read(names, use_threads=False).cast(pa.schema(map(SCHEMA.field, names)))
                for name in (FIRST_LISTED, LISTED) if LISTED in file.schema_arrow.names else ():
                    arrow = arrow.append_column(name, file.read([name], use_threads=False)[name])
                for name in ANNOTATION_COLUMNS if self.annotations else ():
                    if name in file.schema_arrow.names:
                        column = file.read([name], use_threads=False)[name].cast(ANNOTATION_TYPE)
                        if any(len(chunk.values) for chunk in column.chunks):
                            arrow = arrow.append_column(name, column)
            if arrow.num_rows != self.games:
                raise ValueError(f"it has {arrow.num_rows} games, where the manifest has {self.games}")
            if any(len(fen.split()) != 6 for fen in arrow["fen"].drop_null().to_pylist()):
                raise ValueError("a start position is not a whole FEN")
        except (OSError, ValueError, pa.ArrowException) as error:
            raise _damaged(self.path, str(error)) from error
        if self.id_offset:
            arrow = arrow.set_column(0, "id", pc.add(arrow["id"], self.id_offset))
        table, tally = GameTable(arrow), Tally(read=self.games)
        kept = keep.apply({name: table.column(name) for name in names}, self.games, tally)
        tally.kept = int(kept.sum())
        return table if kept.all() else GameTable(table.arrow.filter(kept)), tally


def _damaged(path: PathLike, detail: str) -> InputError:
    return InputError(
        f"this part of the corpus is missing or damaged ({detail}). Put it back from a copy, or import the "
        "games again into a new folder.",
        path=path,
    )


def is_corpus(folder: Path) -> bool:
    """Whether a folder is a corpus, finished or not."""
    return (folder / MANIFEST).exists() or (folder / JOURNAL).exists()


def read_manifest(folder: Path) -> Manifest:
    """The manifest of a whole corpus. Raises ``InputError`` if one of its parts is missing or cut short."""
    if not (folder / MANIFEST).exists():
        raise InputError("its import is unfinished. Run the same import again to resume it.", path=folder)
    data = read_json(folder / MANIFEST, what="a corpus manifest", versions={KIND: VERSION})
    with reading(folder / MANIFEST):
        manifest = from_plain(data, Manifest)
    for part in manifest.parts:
        file = folder / part.file
        if not file.is_file():
            raise _damaged(file, "there is no such file")
        note_read(file)
        if file.stat().st_size < part.bytes:
            raise _damaged(file, f"it has {file.stat().st_size:,} of its {part.bytes:,} bytes")
    return manifest


def is_distinct(folder: Path) -> bool:
    """Whether a folder is a corpus from which every import dropped the repeats."""
    return (folder / MANIFEST).exists() and all(
        record.get("dedupe") for record in read_manifest(folder).imports
    )


def open_corpus(folder: Path, id_offset: int, annotations: Annotations) -> tuple[list[CorpusPart], int]:
    """The parts of a corpus, and the id after its last."""
    manifest = read_manifest(folder)
    if (folder / JOURNAL).exists():
        notice(f"{folder}: an addition to this corpus is unfinished; only the earlier games are read.")
    parts = [
        CorpusPart(str(folder.absolute() / part.file), part.games, part.bytes, id_offset, annotations)
        for part in manifest.parts
    ]
    return parts, id_offset + manifest.next_id


def encode_part(table: GameTable) -> bytes:
    """A table as the bytes of a Parquet file. Each has the columns of annotations, so that parts agree."""
    arrow = table.without_annotations().arrow
    for name in ANNOTATION_COLUMNS:
        arrow = arrow.append_column(name, table.annotation_column(name))
    sink = pa.BufferOutputStream()
    statistics = ["id", "year", "eco", "white_elo", "black_elo"]
    recurring = [name for name in SCHEMA.names if name not in ("id", "line", "tags", "moves")]
    pq.write_table(
        arrow,
        sink,
        compression="zstd",
        use_dictionary=[*recurring, "tags.key_value.key", "tags.key_value.value", "moves.list.element"],
        write_batch_size=16_384,
        write_statistics=statistics,
        write_page_checksum=True,
    )
    return sink.getvalue().to_pybytes()
