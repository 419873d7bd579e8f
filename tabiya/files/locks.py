"""Locks on files and folders that several runs share. The system frees one when its process ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from tabiya.errors import InputError
from tabiya.files.failures import PathLike, write_failure
from tabiya.files.ledger import entry, make_ledger
from tabiya.progress import notice

QUIET_SECONDS = 2  # of waiting, before a notice says why

_held: ContextVar[frozenset[Path]] = ContextVar("locks", default=frozenset())


@contextmanager
def locked(path: PathLike, *, wait: bool = True, name: PathLike | None = None) -> Iterator[None]:
    """Hold a file, which need not exist, against other processes and threads. A holder may lock it again.

    Without ``wait``, raises ``InputError`` if another has it. Messages call it ``name``.
    """
    import filelock  # slow to import

    target, name = Path(path).resolve(), name or path
    lock_file = entry(target, ".lock")
    if target in _held.get():
        yield
        return
    try:
        make_ledger(lock_file.parent.parent)
        lock = filelock.FileLock(lock_file, mode=0o666)
        try:
            lock.acquire(timeout=QUIET_SECONDS if wait else 0)
        except filelock.Timeout:
            if not wait:
                cause = "is in use by another run of Tabiya. Finish that one, or choose another name."
                raise InputError(cause, path=name) from None
            notice(f"Waiting for another run of Tabiya to finish with {name}.")
            lock.acquire()
    except OSError as error:
        raise write_failure(error, name) from error
    token = _held.set(_held.get() | {target})
    try:
        yield
    finally:
        _held.reset(token)
        lock.release()
