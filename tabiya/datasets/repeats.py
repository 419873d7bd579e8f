"""Telling when two records are one game, and remembering the games that have been seen."""

import os
import tempfile
from functools import lru_cache
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabiya.datasets.name_kernel import hash_surnames
from tabiya.datasets.names import folded
from tabiya.datasets.table import DRAWN, GameTable, hash_texts, text_runs
from tabiya.datasets.tags import by_value, parse_date
from tabiya.errors import InputError
from tabiya.stats import mixed

REPEAT = "repeat"  # an extra column, where repeats are marked and not dropped
SHORT_GAME = 20  # half-moves: the same two players may well repeat a game this short
KNOWN_LINE = 60  # half-moves
HELD_KEYS = 1 << 21  # in memory; more go to temporary files
_DAY = 511  # the last nine bits of a key


def repeat_keys(table: GameTable) -> np.ndarray:
    """For each row, a hash that it shares with the other records of its game, and with no other game.

    It is made of the start, moves, result, surnames and year. Two players may repeat a draw or a known line,
    so for such a game the round and web address count too, and the last nine bits are its day of the year.
    Otherwise they are 0: databases often disagree about the day and round of one game.

    Where names do not tell games apart, as in a model's games against itself or a list of positions, the
    same moves may well come again. Such a record is known by its line in its file, and so is a very short
    game with no date.
    """
    table = table.as_played()
    rows = table.first_rows
    if len(rows) == len(table):
        return _keys(table, table.fingerprints)
    return _keys(table.take(rows), table.by_game(table.fingerprints)[rows])[table.game_index]


def _keys(games: GameTable, fingerprints: np.ndarray) -> np.ndarray:
    years = games.numbers("year")
    keys = fingerprints ^ (4 * years + games.outcomes)
    white, black = (_surnames(games.column(side)) for side in ("white", "black"))
    keys += mixed(mixed(white).view(np.int64) + black).view(np.int64)
    unnamed = white == black
    short = games.lengths < SHORT_GAME
    if (rows := np.flatnonzero(unnamed | short)).size:
        keys[rows] = _with_places(games.take(rows), keys[rows], unnamed[rows])
    repeatable = (games.outcomes == DRAWN) | (games.lengths < KNOWN_LINE) | (years == 0)
    for occasion in (_rounds(games), _addresses(games)):
        hash_texts(pc.if_else(repeatable, occasion, ""), keys)
    days = by_value(pc.if_else(repeatable, games.column("date"), ""), _day_number, pa.int64())
    return keys & ~_DAY | days.fill_null(0).to_numpy()


def _surnames(names: Any) -> np.ndarray:
    """One hash for "Carlsen, Magnus", "Carlsen,M", "Carlsen M." and "Magnus Carlsen", with any accents."""
    names = names.fill_null("")
    accented = pc.invert(pc.string_is_ascii(names))
    if accented.true_count:
        names = pc.replace_with_mask(names, accented, by_value(names.filter(accented), folded, pa.string()))
    hashes = np.empty(len(names), np.int64)
    hash_surnames(*text_runs(names), hashes)
    return hashes


def _with_places(games: GameTable, keys: np.ndarray, unnamed: np.ndarray) -> np.ndarray:
    """The keys, with where and when each game was played; failing that, with where it is written."""
    for name in ("event", "site", "date", "round"):
        hash_texts(pc.if_else(unnamed | (name != "event"), games.column(name), ""), keys)
    keys ^= games.numbers("white_elo") << 16 | games.numbers("black_elo") << 32
    dated = games.numbers("year") > 0
    placed = _is_known(_addresses(games)) | np.where(unnamed, dated & _is_known(_rounds(games)), dated)
    by_line = games.is_diagram | ~placed
    # A copy of a file has the same lines, but so may two files of positions or of short games.
    is_common = unnamed & ~_is_known(games.column("fen")) & (games.lengths < SHORT_GAME)
    by_file = games.is_diagram | (by_line & is_common)
    lines = pc.cast(games.column("line"), pa.string())
    hash_texts(pc.if_else(by_line, lines, ""), keys)
    hash_texts(pc.if_else(by_file, by_value(games.column("source"), os.path.abspath, pa.string()), ""), keys)
    return keys


def _addresses(games: GameTable) -> Any:
    return pc.if_else(pc.starts_with(games.column("site"), "http"), games.column("site"), None)


def _rounds(games: GameTable) -> Any:
    return pc.if_else(pc.is_in(games.column("round"), pa.array(["", "?", "-"])), None, games.column("round"))


def _is_known(values: Any) -> np.ndarray:
    return pc.is_valid(values).to_numpy(zero_copy_only=False)


@lru_cache(maxsize=65_536)
def _day_number(text: str) -> int:
    day = parse_date(text)
    return 31 * (day.month - 1) + day.day if day else 0


class SeenKeys:
    """A set of ``repeat_keys``, as sorted arrays. All but the latest two million are in temporary files."""

    def __init__(self) -> None:
        self._held = np.empty(0, np.int64)
        self._files: list[IO[bytes]] = []

    def new_rows(self, table: GameTable, keys: np.ndarray) -> np.ndarray:
        """Add a table's games, and tell which rows belong to games that were new."""
        return self.add(keys[table.first_rows])[table.game_index]

    def add(self, keys: np.ndarray) -> np.ndarray:
        """Add the keys, and tell which were new. A game with no day repeats its like on any day."""
        distinct, places = np.unique(keys, return_index=True)
        unseen = ~_is_among(distinct, self._held)
        for file in self._files:
            unseen &= ~_is_among(distinct, np.memmap(file, np.int64, "r"))
        distinct, places = distinct[unseen], places[unseen]
        _, starts, game = np.unique(distinct & ~_DAY, return_index=True, return_inverse=True)
        earliest = np.minimum.reduceat(places, starts)[game]
        kept = (places == earliest) | ((distinct & _DAY > 0) & (keys[earliest] & _DAY > 0))
        self._hold(distinct[kept])
        new = np.zeros(len(keys), bool)
        new[places[kept]] = True
        return new

    def _hold(self, keys: np.ndarray) -> None:
        self._held = np.insert(self._held, np.searchsorted(self._held, keys), keys)
        if len(self._held) < HELD_KEYS:
            return
        try:
            self._files.append(tempfile.TemporaryFile())  # noqa: SIM115 (closed by `close`)
            self._files[-1].write(self._held.data)
            self._files[-1].flush()
        except OSError as error:
            raise InputError(
                f"the search for repeated games ran out of room in the temporary folder ({error.strerror}). "
                "Make room, or give `keep_repeats`."
            ) from error
        self._held = np.empty(0, np.int64)

    def close(self) -> None:
        """Remove the temporary files."""
        for file in self._files:
            file.close()


def _is_among(keys: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Which keys repeat one of the sorted ``seen``."""
    if not len(seen):
        return np.zeros(len(keys), bool)
    games = keys & ~_DAY
    first = seen[np.minimum(np.searchsorted(seen, games), len(seen) - 1)]
    found = first & ~_DAY == games
    dated = np.flatnonzero(found & (keys != games) & (first != games))
    found[dated] = seen[np.minimum(np.searchsorted(seen, keys[dated]), len(seen) - 1)] == keys[dated]
    return found


def is_repeat(table: GameTable) -> np.ndarray:
    """Which rows are marked as repeats of earlier games."""
    if REPEAT not in table.arrow.column_names:
        return np.zeros(len(table), bool)
    return table.column(REPEAT).to_numpy(zero_copy_only=False)
