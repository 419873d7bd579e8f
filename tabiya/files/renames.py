"""Putting finished files in place: one by a rename, and several so that all change or none does.

For several, a plan is first left in each folder's ledger. The old files then step aside, and only then do the
new ones take their names, so old and new never stand together. An error undoes the steps. After a crash, the
next job that reads or writes in the folder completes them.
"""

import json
import os
import re
import secrets
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from tabiya.files.failures import write_failure
from tabiya.files.ledger import LEDGER, Receipt, write_receipt
from tabiya.files.locks import locked

REPLACE_PAUSES = (0.05, 0.2, 0.5, 1.0)  # seconds to wait for a file that another program holds open
PLAN = "unfinished"
_TEMPORARY = re.compile(r"\.[0-9a-f]{12}\.tmp[^/\\]*")


@dataclass(frozen=True)
class Change:
    """The finished file ``new`` is to become ``target``. If there is none, the target is to go."""

    target: Path
    new: Path | None
    receipt: Receipt | None


def temporary_beside(target: Path, mark: str = "") -> Path:
    return target.with_name(f".{secrets.token_hex(6)}.tmp{mark}{target.suffix}")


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


def stamp(path: Path) -> tuple[int, int] | None:
    """A file's size and time of change; None if there is no file."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns


def apply_one(change: Change) -> None:
    if change.new:
        replace_file(change.new, change.target)
    else:
        change.target.unlink(missing_ok=True)
    write_receipt(change.target, change.receipt)


def apply_all(changes: Sequence[Change]) -> None:
    """Make every change, or raise and leave every target as it was."""
    if not changes:
        return
    folders = sorted({change.target.parent for change in changes})
    asides = {change.target: temporary_beside(change.target) for change in changes}
    with ExitStack() as stack:
        for folder in folders:
            stack.enter_context(locked(folder / LEDGER / PLAN, name=folder))
            stack.callback((folder / LEDGER / PLAN).unlink, missing_ok=True)
        moves = [(target, aside) for target, aside in asides.items() if target.exists()]
        moves += [(change.new, change.target) for change in changes if change.new]
        place, started = folders[0], []
        try:
            for place in folders:
                _write_plan(place, [change for change in changes if change.target.parent == place], asides)
            for source, destination in moves:
                place = source if source in asides else destination
                started.append((source, destination))
                replace_file(source, destination)
        except BaseException as error:
            for source, destination in reversed(started):
                if destination.exists() and not source.exists():
                    replace_file(destination, source)
            if isinstance(error, OSError):
                raise write_failure(error, place) from error
            raise
        for change in changes:
            write_receipt(change.target, change.receipt)
            asides[change.target].unlink(missing_ok=True)


def _write_plan(folder: Path, changes: Sequence[Change], asides: dict[Path, Path]) -> None:
    steps = [
        {
            "target": change.target.name,
            "was": stamp(change.target),
            "aside": asides[change.target].name,
            "new": change.new and change.new.name,
            "receipt": change.receipt and asdict(change.receipt),
        }
        for change in changes
    ]
    with (folder / LEDGER / PLAN).open("w", encoding="ascii") as file:
        json.dump(steps, file)
        file.flush()
        os.fsync(file.fileno())


def finish_interrupted(folder: Path) -> None:
    """Complete the plan that a crash left in a folder. A file that has changed since is left alone."""
    plan = folder / LEDGER / PLAN
    if not (os.path.exists(plan) and os.access(folder, os.W_OK)):  # noqa: PTH110 (any text may be a name)
        return
    with locked(folder / LEDGER / PLAN, name=folder):
        # With no plan its run was alive, and has finished. With half a plan, nothing had been moved.
        with suppress(FileNotFoundError, ValueError, TypeError, KeyError):
            for step in json.loads(plan.read_bytes()):
                _finish_step(folder, **step)
        plan.unlink(missing_ok=True)


def _finish_step(
    folder: Path, target: str, was: list[int] | None, aside: str, new: str | None, receipt: dict | None
) -> None:
    if Path(target).name != target or not all(map(_TEMPORARY.fullmatch, (aside, new or aside))):
        raise ValueError("the plan names a file that is not its own")
    path = folder / target
    is_untouched = stamp(path) in (None, was and tuple(was))
    if new and (folder / new).exists():
        if is_untouched:
            replace_file(folder / new, path)
        (folder / new).unlink(missing_ok=True)
    elif not new and is_untouched:
        path.unlink(missing_ok=True)
    write_receipt(path, Receipt(**receipt) if receipt else None)
    (folder / aside).unlink(missing_ok=True)
