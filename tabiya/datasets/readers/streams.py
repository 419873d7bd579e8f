"""Files as streams of bytes: unpacked by what they hold, not by their names, and always in UTF-8."""

import bz2
import gzip
import io
import lzma
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from tabiya.datasets.limits import MAX_ROW_BYTES
from tabiya.datasets.readers import formats
from tabiya.decoding import NotTextError, as_utf8
from tabiya.errors import InputError, clipped
from tabiya.files import read_failure

STDIN = "-"
BLOCK = 1 << 16  # a read that fails returns nothing, so small reads save the most of a cut file

_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


class TruncatedError(InputError):
    """An archive ends early or is damaged."""


@dataclass(frozen=True)
class Stream:
    """The text of one file, or of one member of a zip archive, in UTF-8."""

    name: str
    blocks: Iterator[bytes]


@dataclass(frozen=True)
class TableFile:
    """A workbook, or a Parquet or Arrow file. It is open until the next file is asked for."""

    name: str
    kind: str  # as ``formats.container_of`` gives it
    handle: IO[bytes]
    advance: Callable[[float], None]  # takes the share of the file that was read


# Why a file with these contents is not one to read: a cause, or nothing to say. None if it is one.
Objection = Callable[[Iterator[Stream | TableFile]], str | None]


def why_unread(name: str, contents: Iterator[Stream | TableFile], objection: Objection) -> str | None:
    """The ``Objection`` to a file in a folder or an archive. It is opened only if its name leaves doubt."""
    if formats.is_named_as_games(name):
        return None
    return objection(contents) if formats.may_hold_games(name) else formats.refusal(name)


def peeked(stream: Stream) -> tuple[bytes, Stream]:
    """A stream's start, as far as the first block that is not blank, and the whole stream again."""
    head = bytearray()
    for block in stream.blocks:
        head += block
        if block.strip() or len(head) > MAX_ROW_BYTES:
            break
    return bytes(head), Stream(stream.name, chain([bytes(head)], stream.blocks))


def check_encoding(encoding: str | None) -> None:
    """Raise ``InputError`` unless Python can read text in this encoding."""
    try:
        b"a".decode(encoding or "utf-8", "replace")
    except (LookupError, ValueError) as error:
        raise InputError(f"unknown encoding '{clipped(str(encoding))}'. Try utf-8 or cp1251.") from error


class _Counted(io.RawIOBase):
    """Tells how many bytes were read from a file."""

    def __init__(self, handle: Any, advance: Callable[[float], None]) -> None:
        self._handle, self._advance = handle, advance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._handle.readinto(buffer)
        self._advance(size)
        return size


def open_streams(
    path: str,
    encoding: str | None,
    advance: Callable[[float], None],
    objection: Objection,
) -> Iterator[Stream | TableFile]:
    """What is in a file, or in stdin for ``-``. ``advance`` hears of each packed byte read.

    ``objection`` judges, by what is in it, a member of a zip archive whose name does not say.
    """
    name = "<stdin>" if path == STDIN else path.encode("utf-8", "replace").decode()
    with ExitStack() as stack:
        try:
            raw = sys.stdin.buffer if path == STDIN else stack.enter_context(Path(path).open("rb"))
            handle = io.BufferedReader(_Counted(raw, advance), BLOCK)
            in_place = formats.container_of(handle.peek()) and raw.seekable()
        except OSError as error:
            raise read_failure(error, name) from error
        yield from _Opener(encoding, advance, objection).contents(handle, name, raw if in_place else None)


@dataclass(frozen=True)
class _Opener:
    encoding: str | None
    advance: Callable[[float], None]
    objection: Objection | None  # None inside a zip archive

    def contents(
        self, handle: "io.BufferedReader[Any]", name: str, seekable: IO[bytes] | None = None
    ) -> Iterator[Stream | TableFile]:
        """What is in ``handle``. ``seekable`` is the same file, if its bytes can be used in place."""
        blocks = _blocks(handle, name)
        head = next(blocks, b"")
        blocks = chain([head], blocks)
        if cause := formats.refusal(name, head):
            raise InputError(cause, path=name)
        kind = formats.container_of(head)
        if kind is None:
            yield Stream(name, self._text(blocks, name))
        elif seekable:
            size = seekable.seek(0, io.SEEK_END)
            yield from self._container(seekable, name, kind, max(size - len(head), 0))
        else:  # these formats keep their index at the end
            with tempfile.TemporaryFile() as copy:
                copy.writelines(blocks)
                yield from self._container(copy, name, kind, 0)

    def _text(self, blocks: Iterator[bytes], name: str) -> Iterator[bytes]:
        try:
            yield from as_utf8(blocks, name, self.encoding, "name its code page with `encoding`")
        except NotTextError as error:
            raise formats.NoGamesError(error.cause, path=name) from error

    def _container(self, file: IO[bytes], name: str, kind: str, unread: int) -> Iterator[Stream | TableFile]:
        if kind == formats.ZIP:
            try:
                archive = zipfile.ZipFile(file)
            except _DAMAGE as error:
                what = "workbook" if formats.format_suffix(name) in formats.OTHER_SUFFIXES else "zip archive"
                cause = f"the {what} is truncated or damaged. Download it again."
                raise InputError(cause, path=name) from error
            if not formats.is_workbook(archive.namelist()):
                yield from self._members(archive, name)
                return
            kind = formats.WORKBOOK
        file.seek(0)
        yield TableFile(name, kind, file, lambda share: self.advance(share * unread))

    def _members(self, archive: zipfile.ZipFile, name: str) -> Iterator[Stream | TableFile]:
        if self.objection is None:
            raise InputError("is a zip archive inside another. Unzip the outer one first.", path=name)
        chosen, unread = [], dict[str, str]()
        for member in archive.infolist():
            if member.is_dir() or formats.is_hidden(member.filename):
                continue
            contents = self._member(archive, member, name)
            if (cause := why_unread(member.filename, contents, self.objection)) is None:
                chosen.append(member)
            else:
                unread[member.filename] = cause
        if not chosen:
            raise formats.NoGamesError(formats.nothing_inside("zip archive", unread), path=name)
        formats.tell_of_unread(name, unread)
        for member in chosen:
            yield from self._member(archive, member, name)
            self.advance(member.compress_size)

    def _member(
        self, archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str
    ) -> Iterator[Stream | TableFile]:
        inner = f"{name}/{member.filename}"
        try:
            handle = io.BufferedReader(archive.open(member))  # type: ignore[type-var]
        except (RuntimeError, *_DAMAGE) as error:  # a password, or a method that Python lacks
            raise InputError(f"cannot be unpacked ({error}). Unzip it first.", path=inner) from error
        yield from _Opener(self.encoding, self.advance, None).contents(handle, inner)


def _blocks(handle: "io.BufferedReader[Any]", name: str) -> Iterator[bytes]:
    try:
        read = _unpacker(handle)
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


def _unpacker(handle: io.BufferedReader) -> Callable[[int], bytes]:
    magic = handle.peek(6)[:6]
    if magic.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=handle).read1
    if magic.startswith(b"BZh") and magic[3:4].isdigit():
        return bz2.BZ2File(handle).read1
    if magic == b"\xfd7zXZ\x00":
        return lzma.LZMAFile(handle).read1
    if magic.startswith(b"\x28\xb5\x2f\xfd") or magic[1:4] == b"\x2a\x4d\x18":  # Lichess: a skippable frame
        return pa.CompressedInputStream(handle, "zstd").read
    return handle.read
