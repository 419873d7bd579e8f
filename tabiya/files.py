"""Writing files atomically, and saying why one cannot be read or written."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from tabiya.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]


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


def read_failure(error: OSError, path: PathLike) -> InputError:
    """The message for a file that could not be opened."""
    if isinstance(error, FileNotFoundError):
        return InputError("no such file. Check the name and the folder.", path=path)
    if isinstance(error, IsADirectoryError):
        return InputError("is a folder, where a file is needed.", path=path)
    return InputError(f"cannot be read ({error.strerror or error}).", path=path)
