"""Writing files atomically, and reading text however it was saved."""

import codecs
import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from tabiya.errors import InputError, LimitError

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """A temporary path that replaces ``path`` if the block succeeds. Missing folders are made."""
    target = Path(path)
    if target.is_dir():
        raise InputError("is a folder. Give the name of a file to write.", path=path)
    if target.exists() and not target.is_file():  # /dev/null or a pipe must not be replaced
        yield target
        return
    target = target.resolve()
    temporary = target.with_name(f".{secrets.token_hex(6)}.tmp{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        with temporary.open("rb+") as handle:
            os.fsync(handle.fileno())
        if target.exists():
            temporary.chmod(target.stat().st_mode & 0o777)
        temporary.replace(target)
    except OSError as error:
        raise write_failure(error, path) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_failure(error: OSError, path: PathLike) -> InputError:
    """The message for a write that failed."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        cause = "the disk is full. Nothing stored before was changed: free some space and run this again."
    else:
        cause = f"cannot be written ({error.strerror or error}). Choose another place."
    return InputError(cause, path=path)


def write_bytes(path: PathLike, data: bytes) -> None:
    """Write a whole file, or leave the old one as it was."""
    with atomic_path(path) as temporary:
        temporary.write_bytes(data)


def write_text(path: PathLike, text: str) -> None:
    """Write a whole UTF-8 file, or leave the old one as it was."""
    write_bytes(path, text.encode("utf-8", "replace"))


def write_csv(path: PathLike, frame: "pd.DataFrame") -> None:
    write_text(path, csv_text(frame))


def csv_text(frame: "pd.DataFrame", *, header: bool = True) -> str:
    """A table as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def as_text(cell: object) -> object:
        risky = isinstance(cell, str) and len(cell) > 1 and cell[0] in "=+-@\t\r"
        return f"'{cell}" if risky else cell

    safe = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        safe[name] = frame[name].map(as_text)
    return safe.to_csv(index=False, header=header, lineterminator="\n")


def wide_encoding(head: bytes) -> str | None:
    """The codec of a UTF-16 or UTF-32 file that starts with ``head``; None for any other file."""
    for mark, name in _MARKS:
        if head.startswith(mark):
            return name
    even, odd = head[0:400:2], head[1:400:2]
    if odd and odd.count(0) > 0.7 * len(odd) and not even.count(0):
        return "utf-16-le"
    if odd and even.count(0) > 0.7 * len(even) and not odd.count(0):
        return "utf-16-be"
    return None


def decode(data: bytes) -> str:
    """UTF-8 where the bytes are valid as such, else Windows-1252, else Latin-1."""
    for encoding in ("utf-8", "cp1252"):
        with suppress(UnicodeDecodeError):
            return data.decode(encoding)
    return data.decode("latin-1")


def read_text(path: PathLike, *, limit: int) -> str:
    """A text file of at most ``limit`` bytes, in any usual encoding, with ``\\n`` line ends."""
    try:
        with Path(path).open("rb") as handle:
            data = handle.read(limit + 1)
    except OSError as error:
        raise read_failure(error, path) from error
    if len(data) > limit:
        raise LimitError(f"is over the limit of {limit:,} bytes. Is it the right file?", path=path)
    wide = wide_encoding(data)
    text = data.decode(wide, "replace") if wide else decode(data.removeprefix(codecs.BOM_UTF8))
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")


def read_failure(error: OSError, path: PathLike) -> InputError:
    """The message for a file that could not be opened."""
    if isinstance(error, FileNotFoundError):
        return InputError("no such file. Check the name and the folder.", path=path)
    if isinstance(error, IsADirectoryError):
        return InputError("is a folder, where a file is needed.", path=path)
    return InputError(f"cannot be read ({error.strerror or error}).", path=path)
