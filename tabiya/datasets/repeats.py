"""Telling when two records are one game, and remembering games on disk."""

import sqlite3

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabiya.datasets.filters import name_words
from tabiya.datasets.table import GameTable, hash_texts
from tabiya.datasets.tags import by_value
from tabiya.errors import InputError

SHORT_GAME = 20  # half-moves: the same two players may well repeat a game this short


def _surname(name: str) -> str:
    """``carlsen`` for "Carlsen, Magnus", "Carlsen,M", "Carlsen M." and "Magnus Carlsen"."""
    words = name_words(name.split(",")[0])
    return next((word for word in reversed(words) if len(word) > 1), "".join(words))


def repeat_keys(table: GameTable) -> np.ndarray:
    """A hash of each game's start, moves, surnames and year; for a short game, of where and when too."""
    keys = table.fingerprints ^ table.numbers("year")
    for side in ("white", "black"):
        hash_texts(by_value(table.column(side), _surname, pa.string()), keys)
    short = pa.array(table.lengths < SHORT_GAME)
    for name in ("date", "site", "round"):
        hash_texts(pc.if_else(short, table.column(name), ""), keys)
    return keys


class SeenKeys:
    """A set of keys in a temporary SQLite file, so that memory does not grow with it."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA cache_size = -65536; "
            "CREATE TABLE seen (key INTEGER PRIMARY KEY)"
        )

    def add(self, keys: np.ndarray) -> np.ndarray:
        """Add the keys, and tell which of them were new."""
        insert = "INSERT OR IGNORE INTO seen VALUES (?)"
        try:
            return np.array([self._database.execute(insert, (key,)).rowcount for key in keys.tolist()], bool)
        except sqlite3.OperationalError as error:
            raise InputError(f"`dedupe` ran out of room in the temporary folder ({error}).") from error

    def close(self) -> None:
        self._database.close()
