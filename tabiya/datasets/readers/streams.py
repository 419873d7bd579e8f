"""Files as streams of bytes: unpacked by what they hold, not by their names, and never as UTF-16."""

import bz2
import codecs
import gzip
import io
import lzma
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa

from tabiya.datasets.limits import MAX_ROW_BYTES
from tabiya.decoding import encoding_of
from tabiya.errors import InputError, clipped
from tabiya.files import read_failure

STDIN = "-"
GAME_SUFFIXES = (".pgn", ".fen", ".epd", ".csv", ".tsv")
JSON_SUFFIXES = (".json", ".ndjson", ".jsonl")
ARCHIVE_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")
BLOCK = 1 << 16  # a read that fails returns nothing, so small reads save the most of a cut file
SAMPLE_BYTES = 2048
WIDE_ENCODINGS = ("utf_16", "utf_16_le", "utf_16_be", "utf_32")

_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_FOREIGN = {b"7z\xbc\xaf": "a 7-Zip archive", b"Rar!": "a RAR archive", b"%PDF": "a PDF", b"PAR1": "Parquet"}


class TruncatedError(InputError):
    """An archive ends early or is damaged."""


@dataclass(frozen=True)
class Stream:
    """The bytes of one file, or of one member of a zip archive."""

    name: str
    blocks: Iterator[bytes]


def peeked(stream: Stream) -> tuple[bytes, Stream]:
    """A stream's start, as far as the first block that is not blank, and the whole stream again."""
    head = bytearray()
    for block in stream.blocks:
        head += block
        if block.strip() or len(head) > MAX_ROW_BYTES:
            break
    return bytes(head), Stream(stream.name, chain([bytes(head)], stream.blocks))


def format_suffix(name: str) -> str:
    """The suffix that says what a file holds, under any that say how it is packed."""
    suffixes = [suffix for suffix in PurePosixPath(name.lower()).suffixes if suffix not in ARCHIVE_SUFFIXES]
    return suffixes[-1] if suffixes else ""


def holds_games(name: str, suffixes: Sequence[str] = GAME_SUFFIXES) -> bool:
    """Whether a file in a folder or an archive is one to read."""
    path = PurePosixPath(name.lower())
    hidden = any(part.startswith((".", "__macosx")) and part not in (".", "..") for part in path.parts)
    packed_only = path.suffix in ARCHIVE_SUFFIXES and (path.suffix == ".zip" or not format_suffix(name))
    return not hidden and (format_suffix(name) in suffixes or packed_only)


def check_encoding(encoding: str | None) -> None:
    """Raise ``InputError`` unless Python can read text in this encoding."""
    try:
        b"a".decode(encoding or "utf-8", "replace")
    except (LookupError, ValueError) as error:
        raise InputError(f"unknown encoding '{clipped(str(encoding))}'. Try utf-8 or cp1251.") from error


class _Counted(io.RawIOBase):
    """Tells how many bytes were read from a file."""

    def __init__(self, handle: IO[bytes], advance: Callable[[float], None]) -> None:
        self._handle, self._advance = handle, advance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._handle.read(len(buffer))
        buffer[: len(data)] = data
        self._advance(len(data))
        return len(data)


def open_streams(path: str, encoding: str | None, advance: Callable[[float], None]) -> Iterator[Stream]:
    """The streams in a file, or in stdin for ``-``. ``advance`` hears of each packed byte read."""
    name = "<stdin>" if path == STDIN else path.encode("utf-8", "replace").decode()
    with ExitStack() as stack:
        try:
            raw = sys.stdin.buffer if path == STDIN else stack.enter_context(Path(path).open("rb"))
            handle = io.BufferedReader(_Counted(raw, advance), BLOCK)
            magic = handle.peek(6)[:6]
        except OSError as error:
            raise read_failure(error, name) from error
        if not magic.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            yield Stream(name, _recoded(_blocks(handle, name), encoding, name))
            return
        if not raw.seekable():  # a zip's directory is at its end
            raw = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(handle, raw)
        yield from _members(raw, name, encoding, advance)


def _members(
    raw: IO[bytes], name: str, encoding: str | None, advance: Callable[[float], None]
) -> Iterator[Stream]:
    try:
        archive = zipfile.ZipFile(raw)
    except _DAMAGE as error:
        raise InputError("the zip archive is truncated or damaged. Download it again.", path=name) from error
    members = [member for member in archive.infolist() if holds_games(member.filename)]
    members = members or [
        member for member in archive.infolist() if holds_games(member.filename, (".txt", *JSON_SUFFIXES))
    ]
    if not members:
        raise InputError("the zip archive holds no PGN, FEN, EPD, CSV or JSON file.", path=name)
    for member in members:
        inner = f"{name}/{member.filename}"
        try:
            handle = io.BufferedReader(archive.open(member))  # type: ignore[type-var]
        except (RuntimeError, *_DAMAGE) as error:  # a password, or a method that Python lacks
            raise InputError(f"cannot be unpacked ({error}). Unzip it first.", path=inner) from error
        yield Stream(inner, _recoded(_blocks(handle, inner), encoding, inner))
        advance(member.compress_size)


def _blocks(handle: "io.BufferedReader[Any]", name: str) -> Iterator[bytes]:
    try:
        read = _unpacker(handle, name)
        while block := read(BLOCK):
            yield block
    except _DAMAGE as error:
        if "too much memory" in str(error):
            raise InputError(
                "was packed by zstd with a window over the limit of 128 MiB. Pipe it in: "
                "zstd -dc --long=31 FILE | tabiya COMMAND -",
                path=name,
            ) from error
        raise TruncatedError(
            "the archive is truncated or damaged. Download it again, or pass `allow_truncated` to read "
            "the games before the break.",
            path=name,
        ) from error


def _unpacker(handle: io.BufferedReader, name: str) -> Callable[[int], bytes]:
    magic = handle.peek(6)[:6]
    if foreign := _FOREIGN.get(magic[:4]) or (magic.startswith(b"PK\x03\x04") and "a zip inside a zip"):
        raise InputError(f"is {foreign}, which Tabiya does not read. Give PGN, FEN or CSV.", path=name)
    if magic.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=handle).read1
    if magic.startswith(b"BZh") and magic[3:4].isdigit():
        return bz2.BZ2File(handle).read1
    if magic == b"\xfd7zXZ\x00":
        return lzma.LZMAFile(handle).read1
    if magic.startswith(b"\x28\xb5\x2f\xfd") or magic[1:4] == b"\x2a\x4d\x18":  # Lichess: a skippable frame
        return pa.CompressedInputStream(handle, "zstd").read
    return handle.read


def _recoded(blocks: Iterator[bytes], encoding: str | None, name: str) -> Iterator[bytes]:
    """The kernels read ASCII's bytes, so UTF-16, UTF-32 and a named encoding become UTF-8 here.

    Other bytes become text where they are used, a game or a row at a time: joined files mix encodings.
    """
    first = next(blocks, b"")
    apparent = encoding_of(first[:SAMPLE_BYTES])
    codec = apparent if apparent in WIDE_ENCODINGS else encoding
    if codec is None:
        yield from chain([first], blocks)
        return
    decoder = codecs.getincrementaldecoder(codec)("replace")
    try:
        for block in chain([first], blocks):
            yield decoder.decode(block).encode("utf-8", "replace")
    except UnicodeError as error:
        raise InputError(f"is not {codec} text. Leave `encoding` out, or name another.", path=name) from error
