"""Telling when two records are one game, and remembering games on disk."""

import sqlite3
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabiya.datasets.names import name_words
from tabiya.datasets.table import DRAWN, GameTable, hash_texts
from tabiya.datasets.tags import by_value, parse_date
from tabiya.errors import InputError

SHORT_GAME = 20  # half-moves: the same two players may well repeat a game this short
KNOWN_LINE = 60  # half-moves
_DAY = 511


@lru_cache(maxsize=65_536)
def _surname(name: str) -> str:
    """``carlsen`` for "Carlsen, Magnus", "Carlsen,M", "Carlsen M." and "Magnus Carlsen"."""
    words = name_words(name.split(",")[0])
    return next((word for word in reversed(words) if len(word) > 1), "".join(words))


def _day_number(text: str) -> int:
    day = parse_date(text)
    return 31 * (day.month - 1) + day.day if day else 0


def repeat_keys(table: GameTable) -> np.ndarray:
    """A hash of each game's start, moves, surnames and year; for a short game, of where and when too.

    Two players may also repeat a draw or a known line on another day. For such a game the last nine bits
    are its day of the year, and otherwise 0: databases often disagree about the day of one game.
    """
    table = table.as_played()
    keys = table.fingerprints ^ table.numbers("year")
    if len(table.first_rows) < len(table):  # a position is a repeat only with the rest of its game
        keys += 2 * (table.by_game(table.fingerprints) - table.fingerprints)
    for side in ("white", "black"):
        hash_texts(by_value(table.column(side), _surname, pa.string()), keys)
    short = pa.array(table.lengths < SHORT_GAME)
    for name in ("date", "site", "round"):
        hash_texts(pc.if_else(short, table.column(name), ""), keys)
    repeatable = (table.outcomes == DRAWN) | (table.lengths < KNOWN_LINE)
    dates = pc.if_else(pa.array(repeatable), table.column("date"), "")
    return keys & ~_DAY | by_value(dates, _day_number, pa.int64()).fill_null(0).to_numpy()


class SeenKeys:
    """A set of keys in a temporary SQLite file, so that memory does not grow with it."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA cache_size = -65536; "
            "CREATE TABLE games (game INTEGER PRIMARY KEY, day INTEGER); "
            "CREATE TABLE other_days (key INTEGER PRIMARY KEY)"
        )

    def add(self, keys: np.ndarray) -> np.ndarray:
        """Add the keys, and tell which of them were new. A game with no day repeats its like on any day."""
        execute, insert = self._database.cursor().execute, "INSERT OR IGNORE INTO games VALUES (?, ?)"
        order = np.argsort(keys & ~_DAY, kind="stable")  # SQLite's tree takes them faster in order
        rows = zip((keys[order] & ~_DAY).tolist(), (keys[order] & _DAY).tolist(), strict=True)
        new = np.empty(len(keys), bool)
        try:
            new[order] = [execute(insert, row).rowcount or self._is_new_day(*row) for row in rows]
        except sqlite3.OperationalError as error:
            raise InputError(f"`dedupe` ran out of room in the temporary folder ({error}).") from error
        return new

    def _is_new_day(self, game: int, day: int) -> bool:
        if not day:
            return False
        (first_day,) = self._database.execute("SELECT day FROM games WHERE game = ?", (game,)).fetchone()
        insert = "INSERT OR IGNORE INTO other_days VALUES (?)"
        return first_day not in (0, day) and self._database.execute(insert, (game | day,)).rowcount > 0

    def close(self) -> None:
        self._database.close()
