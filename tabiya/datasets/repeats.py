"""Telling when two records are one game, and remembering the games that have been seen.

A record's key has a hash of what every copy of its game must share, and *details*, such as the day, which a
copy may lack. Two records are one game if their hashes are equal and no detail that both know differs.

A detail is 0 where it is unknown. Otherwise its upper half says in what form it was given, and its lower half
is its value. Values in different forms, such as a time of day and a Unix time, are not compared.
"""

import os
import re
import tempfile
from dataclasses import dataclass
from functools import lru_cache
from typing import IO, Any
from zlib import crc32

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabiya.datasets.kernels.hash_kernel import hash_surnames
from tabiya.datasets.players import folded
from tabiya.datasets.readers.columns import MISSING
from tabiya.datasets.table import DRAWN, GameTable, hash_texts, text_runs
from tabiya.datasets.tags import Tags, by_value, parse_date
from tabiya.errors import InputError
from tabiya.stats import mixed

REPEAT = "repeat"  # an extra column, where repeats are marked and not dropped
SHORT_GAME = 20  # half-moves: the same two players may well repeat a game this short
KNOWN_LINE = 60  # half-moves
HELD_KEYS = 1 << 19  # in memory; more go to temporary files

_YEAR, _DAY, _ROUND, _BOARD, _ADDRESS, _ID, _START, _END, _SITE, _WHITE_ELO, _BLACK_ELO, _LINE = range(12)
KEY = np.dtype([("hash", np.int64), ("details", np.uint32, _LINE + 1)])
# By detail, the tags or columns that may give it, the best first.
_TAGS = {
    _ADDRESS: ("link", "url", "gameurl"),
    _ID: ("uuid", "gameid", "id"),
    _START: ("utctime", "starttime", "createdat", "timestamp", "datetime", "time"),
    _END: ("endtime", "lastmoveat"),
}
_ADDRESS_END = 8  # the letters that name a game, however the rest of its address is written
_UNKNOWN = pa.array([*MISSING, "??:??:??", "00:00:00"])
_NUMBERED_ROUND = re.compile(r"(?:r(?:ound|d)?\.? ?)?([0-9]{1,4})(?:[.,-]([0-9?.]*))?")


def repeat_keys(table: GameTable) -> np.ndarray:
    """For each row, the ``KEY`` of its game. Without the table's tags, it has no ids and no times.

    The hash is of the start, moves, result and surnames, and the year is a detail. Two players may repeat a
    draw or a known line, so such a game has more: its day, round, web address, id and times. Databases often
    disagree about these, so other games do without them.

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
    white, black = (_surnames(games.column(side)) for side in ("white", "black"))
    hashes = (fingerprints ^ games.outcomes) + mixed(mixed(white).view(np.int64) + black).view(np.int64)
    years, unnamed, short = games.numbers("year"), white == black, games.lengths < SHORT_GAME
    details = np.zeros((len(games), _LINE + 1), np.uint32)
    repeatable = (games.outcomes == DRAWN) | (games.lengths < KNOWN_LINE) | (years == 0) | unnamed
    if (rows := np.flatnonzero(repeatable)).size:
        details[rows] = _occasions(games, rows)
    details[:, _YEAR] = years
    if (rows := np.flatnonzero(unnamed | short)).size:
        hashes[rows], details[rows] = _with_places(
            games.take(rows), hashes[rows], details[rows], unnamed[rows]
        )
    keys = np.empty(len(games), KEY)
    keys["hash"], keys["details"] = hashes, details
    return keys


def _surnames(names: Any) -> np.ndarray:
    """One hash for "Carlsen, Magnus", "Carlsen,M", "Carlsen M." and "Magnus Carlsen", with any accents."""
    names = names.fill_null("")
    accented = pc.invert(pc.string_is_ascii(names))
    if accented.true_count:
        names = pc.replace_with_mask(names, accented, by_value(names.filter(accented), folded, pa.string()))
    hashes = np.empty(len(names), np.int64)
    hash_surnames(*text_runs(names), hashes)
    return hashes


def _occasions(games: GameTable, rows: np.ndarray) -> np.ndarray:
    """The details that say when the games in these rows were played."""
    details = np.zeros((len(rows), _LINE + 1), np.uint32)
    dates, rounds, sites = (games.column(name).take(rows) for name in ("date", "round", "site"))
    details[:, _DAY] = by_value(dates, _day_number, pa.int64()).fill_null(0).to_numpy()
    numbers = by_value(rounds, _round_number, pa.int64()).fill_null(0).to_numpy()
    details[:, _ROUND], details[:, _BOARD] = numbers >> 16, numbers & 0xFFFF
    found = [(_ADDRESS, "site", pc.if_else(pc.starts_with(sites, "http"), sites, None))]
    found.append((_START, "date", pc.if_else(pc.match_substring(dates, ":"), dates, None)))
    if "tags" in games.arrow.column_names:
        tags = Tags.from_column(games.column("tags"))
        for detail, names in _TAGS.items():
            found += [(detail, name, tags.get(name).take(rows)) for name in reversed(names) if name in tags]
    for detail, name, texts in found:
        if texts.null_count < len(texts):
            values = _ids(games, rows, texts) if detail == _ID else _written(detail, name, texts)
            details[:, detail] = np.where(values, values, details[:, detail])
    return details


def _written(detail: int, name: str, texts: Any) -> np.ndarray:
    """Addresses, by their last letters; or times, whose form is their column and their length."""
    if detail == _ADDRESS:
        for view in ("/white", "/black"):
            if pc.ends_with(texts, view).true_count:
                texts = pc.replace_substring(texts, view, "")
        return _detail(pc.utf8_slice_codeunits(pc.ascii_rtrim(texts, "/"), -_ADDRESS_END))
    return _detail(texts, pc.binary_length(texts).fill_null(0).to_numpy() + np.int64(crc32(name.encode())))


def _ids(games: GameTable, rows: np.ndarray, texts: Any) -> np.ndarray:
    """A site's id holds everywhere. A serial number tells only very short games apart, within one file."""
    is_serial = ~_mask(pc.match_substring_regex(texts, r"^[A-Za-z0-9]{8}$|^[0-9a-f-]{32,}$"))
    is_serial |= _mask(pc.utf8_is_digit(texts))
    sources = np.zeros(len(rows), np.int64)
    hash_texts(games.column("source").take(rows), sources)
    ids = _detail(texts, np.where(is_serial, sources, 0))
    return np.where(is_serial & (games.lengths[rows] >= SHORT_GAME), 0, ids)


def _detail(texts: Any, forms: np.ndarray | int = 0) -> np.ndarray:
    hashes = np.zeros(len(texts), np.int64)
    hash_texts(texts, hashes)
    is_known = _mask(pc.is_valid(texts)) & ~_mask(pc.is_in(pc.ascii_lower(texts), _UNKNOWN))
    return np.where(is_known, (forms & 0xFFFF) << 16 | hashes % 0xFFFF + 1, 0)


def _with_places(
    games: GameTable, hashes: np.ndarray, details: np.ndarray, unnamed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The hashes and details, with where each game was played; failing that, with where it is written."""
    details[:, _SITE] = np.where(details[:, _ADDRESS], 0, _detail(games.column("site")))
    details[:, _WHITE_ELO], details[:, _BLACK_ELO] = games.numbers("white_elo"), games.numbers("black_elo")
    dated = details[:, _YEAR] > 0
    placed = (details[:, _ADDRESS] > 0) | np.where(unnamed, dated & (details[:, _ROUND] > 0), dated)
    by_line = games.is_diagram | ~placed
    details[:, _LINE] = np.where(by_line, games.numbers("line") % 0xFFFF + 1, 0)
    if not (unnamed | games.is_diagram).any():
        return hashes, details
    # Without names, too little is left to go by if what is unknown may be anything.
    exact = hashes.copy()
    for column in (
        *details.T[[_YEAR, _DAY, _ROUND, _BOARD, _ADDRESS, _SITE]],
        games.numbers("line") * by_line,
    ):
        exact = mixed(exact).view(np.int64) + column
    hash_texts(games.column("event"), exact)
    # A copy of a file has the same lines, but so may two files of positions or of short games.
    is_common = ~_mask(pc.is_valid(games.column("fen"))) & (games.lengths < SHORT_GAME)
    by_file = games.is_diagram | (by_line & is_common)
    hash_texts(pc.if_else(by_file, by_value(games.column("source"), os.path.abspath, pa.string()), ""), exact)
    return np.where(unnamed | games.is_diagram, exact, hashes), details


def _mask(values: Any) -> np.ndarray:
    return values.fill_null(False).to_numpy(zero_copy_only=False)


@lru_cache(maxsize=65_536)
def _day_number(text: str) -> int:
    day = parse_date(text)
    return 31 * (day.month - 1) + day.day if day else 0


@lru_cache(maxsize=65_536)
def _round_number(text: str) -> int:
    """The round, and in the last 16 bits its board or game. A spreadsheet makes "4.10" into "4.1"."""
    text = text.strip().lower()
    if match := _NUMBERED_ROUND.fullmatch(text):
        board = (match[2] or "").strip("0?.")
        return (int(match[1]) + 1) << 16 | (crc32(board.encode()) % 0xFFFF + 1 if board else 0)
    return 0 if text.strip("?.") in MISSING else (crc32(text.encode()) | 0x8000) % 0x10000 << 16


def _agree(details: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each pair of rows, whether no detail that both know differs."""
    differ = (details != others) & (details > 0) & (others > 0) & (details >> 16 == others >> 16)
    return ~differ.any(-1)


def among(keys: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Which keys are of a game that one of ``others`` is of."""
    order = np.argsort(others["hash"])
    hashes, found = others["hash"][order], np.zeros(len(keys), bool)
    places, ends = (np.searchsorted(hashes, keys["hash"], side) for side in ("left", "right"))
    while (rows := np.flatnonzero(~found & (places < ends))).size:
        found[rows] = _agree(keys["details"][rows], others["details"][order[places[rows]]])
        places += 1
    return found


@dataclass(frozen=True)
class _Run:
    """Keys in the order of their hashes."""

    hashes: np.ndarray
    details: np.ndarray

    def places(self, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of these hashes it holds, and the first place of each of those."""
        places = np.minimum(np.searchsorted(self.hashes, hashes), len(self.hashes) - 1)
        held = np.flatnonzero(self.hashes[places] == hashes)
        return held, places[held]

    def with_hash(self, wanted: int) -> np.ndarray:
        """The details of its keys with this hash, as a view."""
        return self.details[self.hashes.searchsorted(wanted) : self.hashes.searchsorted(wanted, "right")]


class SeenKeys:
    """A set of ``repeat_keys``, as sorted runs. All but the latest half million are in temporary files."""

    def __init__(self) -> None:
        self._held: list[_Run] = []
        self._stored: list[_Run] = []
        self._files: list[IO[bytes]] = []

    def new_rows(self, table: GameTable, keys: np.ndarray) -> np.ndarray:
        """Add a table's games, and tell which rows belong to games that were new."""
        return self.add(keys[table.first_rows])[table.game_index]

    def add_distinct(self, table: GameTable, keys: np.ndarray) -> None:
        """Add a table's games as different ones, as a corpus has judged them to be."""
        keys = keys[table.first_rows]
        order = np.argsort(keys["hash"], kind="stable")
        self._hold(_Run(keys["hash"][order], keys["details"][order]))

    def add(self, keys: np.ndarray) -> np.ndarray:
        """Add the keys, and tell which were new.

        A repeat gives its game the details that it lacked. So a record with no round is a copy of one game,
        and not of every game that has its moves.
        """
        order = np.argsort(keys["hash"], kind="stable")
        hashes, details = keys["hash"][order], keys["details"].take(order, 0)
        new = np.ones(len(keys), bool)
        new[1:] = hashes[1:] != hashes[:-1]
        firsts, runs = np.flatnonzero(new)[np.cumsum(new) - 1], self._stored + self._held
        is_copy = ~new  # a quick way past those that say nothing more than one before them
        is_copy[~new] = (details[~new] == details[firsts[~new]]).all(1)
        for run in runs:
            rows, places = run.places(hashes)
            new[rows] = False
            is_copy[rows] |= ((details[rows] == run.details[places]) | (details[rows] == 0)).all(1)
        for row in np.flatnonzero(~new & ~is_copy).tolist():
            earlier = slice(firsts[row], row)
            new[row] = not (
                any(_absorbs(run.with_hash(hashes[row]), details[row]) for run in runs)
                or _absorbs(details[earlier], details[row], new[earlier])
            )
        if new.any():
            self._hold(_Run(hashes[new], details.compress(new, 0)))
        in_order = np.empty(len(keys), bool)
        in_order[order] = new
        return in_order

    def _hold(self, run: _Run) -> None:
        """Runs of about one size are merged, so that there are few to search."""
        while self._held and len(self._held[-1].hashes) <= 2 * len(run.hashes):
            older = self._held.pop()
            hashes = np.concatenate([older.hashes, run.hashes])
            order = np.argsort(hashes, kind="stable")
            run = _Run(hashes[order], np.concatenate([older.details, run.details]).take(order, 0))
        if len(run.hashes) < HELD_KEYS:
            self._held.append(run)
        else:
            self._stored.append(_Run(self._on_disk(run.hashes), self._on_disk(run.details)))

    def _on_disk(self, array: np.ndarray) -> np.ndarray:
        try:
            self._files.append(tempfile.TemporaryFile())  # noqa: SIM115 (closed by `close`)
            self._files[-1].write(array.data)
            self._files[-1].flush()
        except OSError as error:
            raise InputError(
                f"the search for repeated games ran out of room in the temporary folder ({error.strerror}). "
                "Make room, or give `keep_repeats`."
            ) from error
        return np.asarray(np.memmap(self._files[-1], array.dtype, "r+", shape=array.shape))

    def close(self) -> None:
        """Remove the temporary files."""
        self._stored.clear()
        for file in self._files:
            file.close()


def _absorbs(known: np.ndarray, details: np.ndarray, counted: np.ndarray | bool = True) -> bool:
    """Whether a record is a copy of one of the ``known`` games, which then takes its details too."""
    if not len(known) or not (copies := np.flatnonzero(_agree(known, details) & counted)).size:
        return False
    game = known[copies[(known[copies] == details).sum(1).argmax()]]
    game[game == 0] = details[game == 0]
    return True


def is_repeat(table: GameTable) -> np.ndarray:
    """Which rows are marked as repeats of earlier games."""
    if REPEAT not in table.arrow.column_names:
        return np.zeros(len(table), bool)
    return table.column(REPEAT).to_numpy(zero_copy_only=False)
