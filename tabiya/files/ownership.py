"""The one rule on what may be replaced.

1. What a job has read, it may not replace.
2. Any other file may be replaced by the writer that made it, if it is still as that writer left it.
3. Everything else takes ``force``.

A job is one run of a command, or else the Python process. The writer is the command, or Python; in a folder
of outputs it is the kind of folder, such as an atlas, so that commands and programs can share one.
"""

import os
import stat
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from tabiya.errors import InputError
from tabiya.files.failures import PathLike
from tabiya.files.ledger import Receipt, checksum, read_receipt
from tabiya.files.locks import locked
from tabiya.files.renames import finish_interrupted, stamp

PYTHON = "Python"
TEXT = "text"  # what `note_read` is told of a text file that is neither games nor a stored file
# Any writer may make these again, as when `report` draws the page that `mine` drew.
DRAWINGS = (".html", ".htm", ".png", ".svg", ".pdf", ".gexf", ".graphml")

_REMEDY = "Choose another name or folder, or replace it with `force`."


class Reading(NamedTuple):
    holds: str | None  # as `note_read` was told
    reader: str  # the writer that was at work


@dataclass(frozen=True)
class Scope:
    """The rule's circumstances at one point of a job. The last two fields are shared by the whole job."""

    writer: str = PYTHON
    is_forced: bool = False
    inputs: frozenset[Hashable] = frozenset()
    updated: dict[Path, list[object]] = field(default_factory=dict)  # each with the stamps that the job knows
    read: dict[Hashable, Reading] = field(default_factory=dict)
    written: set[Hashable] = field(default_factory=set)


_PROCESS = Scope()
_scope: ContextVar[Scope] = ContextVar("scope", default=_PROCESS)


@contextmanager
def _within(**changes: Any) -> Iterator[None]:
    token = _scope.set(replace(_scope.get(), **changes))
    try:
        yield
    finally:
        _scope.reset(token)


def _version(path: PathLike) -> Hashable:
    """The same for every path, link and letter case that leads to a file, until the file changes."""
    status = Path(path).stat()
    place = (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)  # as on some drives
    return place, status.st_size, status.st_mtime_ns


@contextmanager
def job(writer: str) -> Iterator[None]:
    """One run of a command, which starts with nothing read and nothing written."""
    with _within(**vars(Scope(writer))):
        yield


@contextmanager
def written_by(writer: str) -> Iterator[None]:
    """Name the writer at work in the block, or in a function that this decorates, whoever runs it."""
    with _within(writer=writer):
        yield


@contextmanager
def force(forced: bool = True) -> Iterator[None]:
    """Inside the block, files are replaced even if Tabiya did not write them, or they have been changed.

    It is Python's ``--force``. A file that the program has read is still never replaced.

    >>> with tabiya.force():
    ...     concepts.save("concepts.json")
    """
    with _within(is_forced=forced):
        yield


def is_forced() -> bool:
    return _scope.get().is_forced


@contextmanager
def protecting(paths: Iterable[PathLike]) -> Iterator[None]:
    """Treat these files as inputs in the block: before they are read, and whoever wrote them."""
    versions = set()
    for path in paths:
        with suppress(OSError):
            versions.add(_version(path))
    with _within(inputs=_scope.get().inputs | versions):
        yield


@contextmanager
def updating(path: PathLike, *, wait: bool = True) -> Iterator[None]:
    """Read a file and write it back inside the block, while other runs of Tabiya wait their turn.

    The file then counts as a person's work, which no later job replaces without ``force``. Raises
    ``InputError`` if it is read-only or another program changes it meanwhile, or, without ``wait``, if
    another run is updating it.

    >>> with tabiya.updating("lists.pl"):
    ...     tabiya.RelevanceLists.read("lists.pl").save("lists.pl")
    """
    target = Path(path).resolve()
    with locked(path, wait=wait), _within(updated={target: [stamp(target)]} | _scope.get().updated):
        check_replaceable(path)
        yield


def note_read(path: PathLike, holds: str | None = None) -> None:
    """Record that the job reads a file. Call it before the file is opened.

    ``holds`` is the kind of a stored file, or ``TEXT``. It is None for games.
    """
    with suppress(OSError, ValueError):  # opening the file will say what is wrong
        finish_interrupted(Path(path).resolve().parent)
        _scope.get().read[_version(path)] = Reading(holds, _scope.get().writer)


def receipt_for(target: Path, new: Path, holds: str | None) -> Receipt | None:
    scope = _scope.get()
    return None if target in scope.updated else Receipt(scope.writer, holds, checksum(new))


def note_written(path: Path) -> None:
    with suppress(OSError):
        _scope.get().updated.get(path, []).append(stamp(path))
        _scope.get().written.add(_version(path))


def is_own(path: Path) -> bool:
    """Whether a file is this writer's, as it left it, and may be replaced without ``force``."""
    receipt = None if path.is_symlink() or not path.is_file() else read_receipt(path.resolve())
    with force(False):
        return receipt is not None and receipt.writer == _scope.get().writer and not objection(path)


def check_replaceable(*paths: PathLike) -> None:
    """Raise ``InputError`` if the rule keeps one of these files. Call it before long work."""
    for path in paths:
        if cause := objection(path):
            raise InputError(cause, path=path)


def objection(path: PathLike, new: Receipt | None = None, *, resumed: bool = False) -> str | None:
    """Why a file may not be replaced, or None if it may. ``new`` describes the replacement, once it is known.

    A file that is ``resumed``, such as a checkpoint, is the job's to write back if it read it as that kind.
    """
    scope, target = _scope.get(), Path(path).resolve()
    finish_interrupted(target.parent)
    if target.is_dir():
        return "is a folder. Give the name of a file to write."
    if not target.is_file():  # there is none yet; or it is /dev/null or a pipe, which is written in place
        return None

    version, status = _version(target), target.stat()
    is_updated = target in scope.updated
    is_resumed = (
        resumed and new is not None and version in scope.read and new.holds == scope.read[version].holds
    )
    if not is_updated and _is_input(scope, version, new, is_resumed):
        update = ", or read and write it inside `updating`" if scope.writer == PYTHON else ""
        return f"is an input of this job, and would be overwritten. Choose another name or folder{update}."
    if scope.is_forced:
        return None
    if not status.st_mode & stat.S_IWUSR:
        return "is read-only. Make it writable, or use a copy." if is_updated else f"is read-only. {_REMEDY}"
    if is_updated and stamp(target) not in scope.updated[target]:
        return "was changed by another program during this job, so it is left as it is. Run the job again."
    if is_updated or is_resumed or not status.st_size:
        return None
    if (old := read_receipt(target)) is None:
        return f"may be someone's own work, so it is left as it is. {_REMEDY}"
    if old.checksum != checksum(target):
        return f"has been changed since Tabiya wrote it, so it is left as it is. {_REMEDY}"
    if old.writer != scope.writer and target.suffix.lower() not in DRAWINGS:
        return f"is the output of another job ({old.writer}), so it is left as it is. {_REMEDY}"
    if new and old.holds != new.holds:
        return f"holds another kind of result ({old.holds or 'text'}), so it is left as it is. {_REMEDY}"
    return None


def _is_input(scope: Scope, version: Hashable, new: Receipt | None, is_resumed: bool) -> bool:
    if version in scope.inputs:
        return True
    if version not in scope.read or is_resumed:
        return False
    read_as = scope.read[version]
    if new and new.holds != (None if read_as.holds == TEXT else read_as.holds):
        return True
    if version in scope.written:  # looking at a result does not make it an input: a notebook may run again
        return False
    # Nor is a run's own file an input, though one stage reads what another may write again.
    return read_as.holds is None or read_as.reader == PYTHON
