"""The hidden folder in which Tabiya notes the files that it wrote beside it.

Each file has a receipt of its own, so two commands that write in one folder never share one. A missing or
damaged receipt only makes its file count as someone else's.
"""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from tabiya.files.failures import PathLike, read_failure

LEDGER = ".tabiya"


@dataclass(frozen=True)
class Receipt:
    """Who wrote a file, and what it held."""

    writer: str  # a command, a kind of output folder, or "Python"
    holds: str | None  # the kind of a stored file
    checksum: str


def checksum(path: PathLike) -> str:
    """The SHA-256 of a file. Raises ``InputError`` if it cannot be read."""
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise read_failure(error, path) from error


def entry(path: Path, suffix: str = "") -> Path:
    """The place in the ledger for a file's receipt or lock. A hash, so that no wildcard finds it."""
    ledger = path.parent if path.parent.name == LEDGER else path.parent / LEDGER
    return ledger / (hashlib.sha256(os.fsencode(path.name)).hexdigest()[:20] + suffix)


def make_ledger(folder: Path) -> None:
    """Whoever may write in the folder may write in its ledger, so that a club can share one."""
    with suppress(FileExistsError):
        (folder / LEDGER).mkdir(parents=True)
        with suppress(OSError):  # some drives keep no permissions
            (folder / LEDGER).chmod(folder.stat().st_mode & 0o7777)


def read_receipt(path: Path) -> Receipt | None:
    try:
        return Receipt(**json.loads(entry(path).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def began_as(path: Path, start: bytes) -> bool:
    """Whether Tabiya wrote this file with just these bytes, as it begins a file that it then appends to."""
    receipt = read_receipt(path.resolve())
    return receipt is not None and receipt.checksum == hashlib.sha256(start).hexdigest()


def write_receipt(path: Path, receipt: Receipt | None) -> None:
    """Note a file that is already in place, or with None forget it. A failure here loses nothing."""
    with suppress(OSError):
        entry(path).unlink(missing_ok=True)
        if receipt:
            make_ledger(path.parent)
            entry(path).write_text(json.dumps(asdict(receipt)) + "\n", "ascii")
