"""Writing a file, or a folder of them, whole or not at all."""

import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from tabiya.errors import InputError
from tabiya.files.failures import PathLike, write_failure
from tabiya.files.ledger import LEDGER
from tabiya.files.locks import locked
from tabiya.files.ownership import (
    check_replaceable,
    is_own,
    note_written,
    objection,
    receipt_for,
    written_by,
)
from tabiya.files.renames import Change, apply_all, apply_one, finish_interrupted, stamp, temporary_beside

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class _Batch:
    """The changes to a folder that wait for the end of ``together``."""

    folder: Path
    changes: dict[Path, Change] = field(default_factory=dict)
    stamps: dict[Path, object] = field(default_factory=dict)  # of each target, when its change was allowed
    swept: set[Path] = field(default_factory=set)

    def temporary_for(self, target: Path) -> Path:
        """One run at a time has the folder, so a temporary file with its mark was left by a killed one."""
        mark = f"-{zlib.crc32(os.fsencode(self.folder.resolve())):08x}"
        if target.parent not in self.swept:
            self.swept.add(target.parent)
            finish_interrupted(target.parent)
            for left in target.parent.glob(f".*.tmp{mark}*"):
                _discard(left)
        return temporary_beside(target, mark)


_batches: ContextVar[tuple[_Batch, ...]] = ContextVar("batches", default=())


def _batch_of(path: PathLike) -> _Batch | None:
    """By the path as it is spelt, so that a link in a folder belongs to that folder."""
    spelt = Path(os.path.abspath(path))  # noqa: PTH100
    return next((batch for batch in _batches.get() if spelt.is_relative_to(batch.folder)), None)


def check_folder(folder: PathLike, writer: str, names: Sequence[str]) -> None:
    """Raise ``InputError`` now if ``together`` would refuse these arguments later."""
    if Path(folder).exists() and not Path(folder).is_dir():
        raise InputError("is a file. Give the name of a folder.", path=folder)
    with written_by(writer):
        check_replaceable(*(Path(folder, name) for name in names if "*" not in name))


@contextmanager
def together(folder: PathLike, writer: str, names: Sequence[str] = ()) -> Iterator[None]:
    """The files of a folder that are written in the block change at its end: all of them, or none.

    ``writer`` names the kind of folder, such as "atlas". ``names`` are the files that it may write, and are
    checked first. Those that are not written this time are removed if they are its own, unchanged; a name
    with a ``*`` is only for that. Other runs wait for the folder. A block inside another ends with the outer.
    """
    check_folder(folder, writer, names)
    with written_by(writer), _batched(folder) as batch:
        yield
        for name in names:
            for path in Path(folder).glob(name):
                if path.resolve() not in batch.changes and is_own(path):
                    remove(path)


@contextmanager
def _batched(folder: PathLike) -> Iterator[_Batch]:
    if outer := _batch_of(folder):
        yield outer
        return
    batch = _Batch(Path(os.path.abspath(folder)))  # noqa: PTH100
    token = _batches.set((*_batches.get(), batch))
    try:
        with locked(Path(folder, LEDGER, "outputs"), name=folder):
            yield batch
            for target, change in batch.changes.items():
                if stamp(target) != batch.stamps[target] and (cause := objection(target, change.receipt)):
                    raise InputError(cause, path=target)
            apply_all(list(batch.changes.values()))
        for target in batch.changes:
            note_written(target)
    finally:
        _batches.reset(token)
        for change in batch.changes.values():
            _discard(change.new)


def latest(path: PathLike) -> Path:
    """Where to read a file that may have been written inside an unfinished ``together``."""
    batch = _batch_of(path)
    change = batch.changes.get(Path(path).resolve()) if batch else None
    return change.new if change and change.new else Path(path)


@contextmanager
def atomic_path(path: PathLike, *, holds: str | None = None, resumed: bool = False) -> Iterator[Path]:
    """A temporary path that replaces ``path`` if the block succeeds. Close the file inside the block.

    Missing folders are made, a link is followed, and an old file's permissions are kept. ``holds`` is the
    kind of a stored file. A file from which work is ``resumed`` may be written back by the job that read it,
    and does not wait for the end of ``together``.

    Raises ``InputError`` if the file cannot be written or may not be replaced. The old one is then as it was.
    """
    if Path(path).is_dir():
        raise InputError("is a folder. Give the name of a file to write.", path=path)
    if Path(path).exists() and not Path(path).is_file():  # /dev/null or a pipe must not be replaced
        yield Path(path)
        return
    target = Path(path).resolve()
    batch = None if resumed else _batch_of(path)
    temporary = batch.temporary_for(target) if batch else temporary_beside(target)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        with temporary.open("rb+") as handle:
            os.fsync(handle.fileno())
        change = Change(target, temporary, receipt_for(target, temporary, holds))
        if cause := objection(path, change.receipt, resumed=resumed):
            raise InputError(cause, path=path)
        with suppress(OSError):  # there may be no old file, and some drives keep no permissions
            temporary.chmod(target.stat().st_mode & 0o777)
        _make(change, batch)
    except BaseException as error:
        _discard(temporary)
        if isinstance(error, OSError):
            raise write_failure(error, path) from error
        raise


def remove(path: PathLike) -> None:
    """Delete a file that the caller knows to be its own. Inside ``together``, that waits for the end."""
    if Path(path).exists():
        _make(Change(Path(path).parent.resolve() / Path(path).name, None, None), _batch_of(path))


def _make(change: Change, batch: _Batch | None) -> None:
    if batch is None:
        apply_one(change)
        note_written(change.target)
        return
    if change.target in batch.changes:
        _discard(batch.changes[change.target].new)
    batch.changes[change.target], batch.stamps[change.target] = change, stamp(change.target)


def _discard(temporary: Path | None) -> None:
    if temporary:
        with suppress(OSError):
            temporary.unlink()


def write_bytes(path: PathLike, data: bytes) -> None:
    """Write a whole file, or leave the old one as it was."""
    with atomic_path(path) as temporary:
        temporary.write_bytes(data)


def write_text(path: PathLike, text: str) -> None:
    """Write a whole UTF-8 file, or raise ``InputError`` and leave the old one as it was.

    Missing folders are made. Line ends are written as they are, on every system. A file that this program
    has read is replaced only inside ``updating``, and one that Tabiya did not write only inside ``force``.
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
