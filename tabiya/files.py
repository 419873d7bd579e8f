"""Writing files atomically, and saying why one cannot be read or written."""

import errno
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

from tabiya.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]

REPLACE_PAUSES = (0.05, 0.2, 0.5, 1.0)  # seconds to wait for a file that another program holds open


class WriteGuard:
    """Is asked about every file that is written, and raises ``InputError`` to refuse. This one allows all."""

    def check_target(self, path: Path) -> None:
        """Asked before a file is written, or a whole folder replaced."""

    def check_replacement(self, path: Path, new: Path) -> None:
        """Asked when the file ``new`` is complete, before it takes the name ``path``."""


_ALLOW_ALL = WriteGuard()
_guard: ContextVar[WriteGuard] = ContextVar("guard", default=_ALLOW_ALL)


@contextmanager
def guarding(guard: WriteGuard) -> Iterator[None]:
    """Put this thread's writes to ``guard`` inside the block."""
    token = _guard.set(guard)
    try:
        yield
    finally:
        _guard.reset(token)


def check_replaceable(path: PathLike) -> None:
    """Ask the guard about a file or folder that is to be replaced without ``atomic_path``."""
    _guard.get().check_target(Path(path))


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """A temporary path that replaces ``path`` if the block succeeds. Close the file inside the block.

    Missing folders are made, a link is followed, and an old file's permissions are kept. Raises
    ``InputError`` if the file cannot be written or the guard refuses; the old file is then as it was.
    """
    target = Path(path)
    if target.is_dir():
        raise InputError("is a folder. Give the name of a file to write.", path=path)
    if target.exists() and not target.is_file():  # /dev/null or a pipe must not be replaced
        yield target
        return
    check_replaceable(target)
    target = target.resolve()
    temporary = target.with_name(f".{secrets.token_hex(6)}.tmp{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        with temporary.open("rb+") as handle:
            os.fsync(handle.fileno())
        _guard.get().check_replacement(Path(path), temporary)
        with suppress(OSError):  # there may be no old file, and some drives keep no permissions
            temporary.chmod(target.stat().st_mode & 0o777)
        replace_file(temporary, target)
    except OSError as error:
        raise write_failure(error, path) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def replace_file(new: Path, target: Path) -> None:
    """Rename ``new`` over ``target``. On Windows, wait a little for a virus scanner to let go."""
    for pause in REPLACE_PAUSES:
        try:
            new.replace(target)
        except PermissionError:
            time.sleep(pause)
        else:
            return
    new.replace(target)


def write_failure(error: OSError, path: PathLike) -> InputError:
    """The message for a write that failed."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        cause = "the disk is full. Nothing stored before was changed: free some space and run this again."
    elif isinstance(error, PermissionError):
        cause = (
            f"cannot be written ({error.strerror}). If it is open in another program, close it there; "
            "or choose another place."
        )
    else:
        cause = f"cannot be written ({error.strerror or error}). Choose another place."
    return InputError(cause, path=path)


def write_bytes(path: PathLike, data: bytes) -> None:
    """Write a whole file, or leave the old one as it was."""
    with atomic_path(path) as temporary:
        temporary.write_bytes(data)


def write_text(path: PathLike, text: str) -> None:
    """Write a whole UTF-8 file, or raise ``InputError`` and leave the old one as it was.

    Missing folders are made. Line ends are written as they are, on every system.
    """
    write_bytes(path, text.encode("utf-8", "replace"))


def write_csv(path: PathLike, frame: "pd.DataFrame") -> None:
    """Write a table as ``csv_text`` gives it, without its index, or leave the old file as it was."""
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
    if os.path.isdir(path):  # noqa: PTH112 (Windows raises PermissionError for a folder)
        return InputError("is a folder, where a file is needed.", path=path)
    return InputError(f"cannot be read ({error.strerror or error}).", path=path)
