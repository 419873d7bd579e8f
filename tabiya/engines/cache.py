"""The cache of analysis that all commands share: an SQLite file, with a checksum on each entry."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from tabiya.datasets.downloads import cache_folder
from tabiya.errors import InputError
from tabiya.files import write_failure
from tabiya.stored import check_envelope, envelope

KIND, VERSION = "analysis-cache", 1
BUSY_SECONDS = 120  # to wait for another process's write
KEYS_AT_ONCE = 500

_TABLES = (
    "CREATE TABLE about (description TEXT)",
    "CREATE TABLE searches (key BLOB PRIMARY KEY, lines BLOB, checksum BLOB) WITHOUT ROWID",
)


def default_cache() -> Path:
    """The file in which analysis is kept, unless another is named."""
    return cache_folder() / "analysis.sqlite"


class AnalysisCache:
    """What one engine has found with one choice of settings. Several processes may use a file at once.

    Every method raises ``InputError`` for a file that is damaged, foreign, or cannot be written.
    """

    def __init__(self, path: Path, settings: Mapping[str, Any]) -> None:
        self.path = path
        self._settings = json.dumps(settings, sort_keys=True).encode()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise write_failure(error, path) from error
        with self._connection() as database:
            if not _table_names(database):
                _create(database)
            check_envelope(_description(database), path, what="a cache of analysis", versions={KIND: VERSION})

    def get(self, positions: Iterable[str]) -> dict[str, Any]:
        """The entries that these positions have. One that does not match its checksum is left out."""
        found, remaining = {}, iter(positions)
        with self._connection() as database:
            while by_key := {self._key(text): text for text in islice(remaining, KEYS_AT_ONCE)}:
                query = f"SELECT * FROM searches WHERE key IN ({', '.join('?' * len(by_key))})"
                for key, lines, checksum in database.execute(query, list(by_key)).fetchall():
                    if isinstance(lines, bytes) and checksum == _checksum(key, lines):
                        found[by_key[key]] = json.loads(lines)
        return found

    def put(self, entries: Mapping[str, Any]) -> None:
        """Store an entry for each position: all of them, or none if the process is killed."""
        rows = [(self._key(text), json.dumps(entry).encode()) for text, entry in entries.items()]
        with self._connection() as database, database:
            database.executemany(
                "INSERT OR REPLACE INTO searches VALUES (?, ?, ?)",
                [(key, lines, _checksum(key, lines)) for key, lines in rows],
            )

    def _key(self, position: str) -> bytes:
        return hashlib.sha256(self._settings + position.encode()).digest()[:16]

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, BUSY_SECONDS, isolation_level="IMMEDIATE")) as database:
                database.text_factory = bytes
                yield database
        except sqlite3.OperationalError as error:
            remedy = "Name another file as `cache`, or another folder in TABIYA_CACHE."
            raise InputError(f"cannot be used as a cache ({error}). {remedy}", path=self.path) from error
        except sqlite3.DatabaseError as error:
            cause = f"is damaged, or is not a cache of analysis ({error}). Delete it, or give `cache`."
            raise InputError(cause, path=self.path) from error


def _checksum(key: bytes, lines: bytes) -> bytes:
    return hashlib.sha256(key + lines).digest()[:8]


def _table_names(database: sqlite3.Connection) -> list[bytes]:
    return [name for (name,) in database.execute("SELECT name FROM sqlite_master")]


def _create(database: sqlite3.Connection) -> None:
    """Make the tables in one transaction, unless another process has just done so."""
    with database:
        database.execute("BEGIN IMMEDIATE")
        if not _table_names(database):
            for statement in _TABLES:
                database.execute(statement)
            database.execute("INSERT INTO about VALUES (?)", [json.dumps(envelope(KIND, VERSION, {}))])


def _description(database: sqlite3.Connection) -> Any:
    if b"about" not in _table_names(database):
        return None
    try:
        return json.loads(database.execute("SELECT * FROM about").fetchone()[0])
    except (ValueError, TypeError) as error:
        raise sqlite3.DatabaseError("its description cannot be read") from error
