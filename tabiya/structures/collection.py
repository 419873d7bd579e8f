"""``AtlasGames``: the games of an atlas, read once and then gone through in batches, in bounded memory."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from tabiya.datasets.filters import has_the_move
from tabiya.datasets.table import SCORES, GameTable
from tabiya.errors import InputError
from tabiya.jobs import Runner
from tabiya.structures.chapter_games import evenly
from tabiya.structures.moments import Moments
from tabiya.structures.skeletons import Columns, Shape, ShapeIndex, Spans, Stays

BATCH_GAMES = 10_000
HELD_BYTES = 160_000_000  # of games in memory; if there are more, all go to temporary files
GATHERED_GAMES = 150_000  # that one pass over the batches takes out


@dataclass(frozen=True, eq=False)
class GameFacts(Columns):
    """The little that is kept in memory of every game."""

    id: np.ndarray  # its place in the input
    score: np.ndarray  # White's; NaN if it is unfinished
    rating_gap: np.ndarray  # White's lead in Elo; 0 unless both players have a rating
    rating: np.ndarray  # the mean of the two; 0 unless both have one
    year: np.ndarray  # 0 if it is not known
    split_hash: np.ndarray
    player_is_white: np.ndarray  # without a player, true of all

    @classmethod
    def of(cls, games: GameTable, player: str | None) -> "GameFacts":
        gaps = np.where(games.ratings > 0, games.numbers("white_elo") - games.numbers("black_elo"), 0)
        white = np.ones(len(games), bool)
        return cls(
            id=games.ids,
            score=SCORES[games.outcomes],
            rating_gap=gaps.astype(np.int16),
            rating=games.ratings.astype(np.int16),
            year=games.numbers("year").astype(np.int16),
            split_hash=games.split_hashes,
            player_is_white=has_the_move(player, games, np.arange(len(games)), white) if player else white,
        )


class AtlasGames:
    """Games that are numbered by *row*, and the player whose side the atlas takes, if any.

    Use it in a ``with`` block, which removes any temporary files.
    """

    def __init__(self, tables: Iterable[GameTable], player: str | None = None) -> None:
        self.player = player
        self._batches: list[pa.Table | Path] = []
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        facts, held = [], 0
        for batch in in_batches(tables):
            facts.append(GameFacts.of(batch, player))
            held += batch.arrow.nbytes
            self._batches.append(batch.arrow)
            if held > HELD_BYTES:
                self._store()
        self.facts = GameFacts.concat(facts or [GameFacts.of(GameTable.concat([]), None)])

    def __enter__(self) -> "AtlasGames":
        return self

    def __exit__(self, *_: object) -> None:
        if self._folder:
            self._folder.cleanup()

    def __len__(self) -> int:
        return len(self.facts)

    def _store(self) -> None:
        """Move the batches that are in memory to temporary files."""
        try:
            self._folder = self._folder or tempfile.TemporaryDirectory(prefix="tabiya-")
            for number, batch in enumerate(self._batches):
                if not isinstance(batch, Path):
                    self._batches[number] = path = Path(self._folder.name) / f"{number}.arrow"
                    with pa.ipc.new_file(str(path), batch.schema) as file:
                        file.write_table(batch)
        except OSError as error:
            raise InputError(
                f"the atlas ran out of room for its games in the temporary folder, {tempfile.gettempdir()}. "
                "Make room there, or set TMPDIR to another folder."
            ) from error

    def batches(self) -> Iterator[GameTable]:
        """All the games, ``BATCH_GAMES`` at a time."""
        for batch in self._batches:
            is_stored = isinstance(batch, Path)
            yield GameTable(pa.ipc.open_file(pa.memory_map(str(batch))).read_all() if is_stored else batch)

    def with_stays(self, stays: Stays) -> Iterator[tuple[GameTable, Stays]]:
        """Each batch with its part of these stays, whose rows must rise. A part has the batch's own rows."""
        for number, batch in enumerate(self.batches()):
            start = number * BATCH_GAMES
            part = stays[slice(*np.searchsorted(stays.row, [start, start + BATCH_GAMES]))]
            yield batch, replace(part, row=part.row - start)

    def take(self, rows: np.ndarray) -> GameTable:
        """The games in these rows, in this order."""
        return next(self.take_each([rows]))

    def take_each(self, selections: Sequence[np.ndarray]) -> Iterator[GameTable]:
        """``take`` of each array of rows in turn. One pass over the batches serves many of them."""
        for group in groups(list(map(len, selections))):
            wanted = np.unique(np.concatenate(selections[group]))
            parts = np.split(wanted % BATCH_GAMES, np.searchsorted(wanted, range(0, len(self), BATCH_GAMES)))
            gathered = GameTable.concat(map(GameTable.take, self.batches(), parts[1:]))
            for rows in selections[group]:
                is_all = np.array_equal(rows, wanted)
                yield gathered if is_all else gathered.take(np.searchsorted(wanted, rows))
            del gathered
            pa.default_memory_pool().release_unused()

    def moments(self, stays: Stays) -> Moments:
        """Each stay's game, from its first position to its last."""
        return Moments.of(self.facts.id[stays.row], stays.first, stays.reversed, until=stays.last)

    def sample(self, most: int) -> GameTable:
        """Up to so many of the games, evenly spread."""
        return self.take(evenly(len(self), most))

    def stays(self, lists: Sequence[Sequence[Shape]], runner: Runner) -> list[Stays]:
        """For each list of shapes that do not overlap, the games' stays in them."""
        found = runner.map(partial(_stays_in, list(map(ShapeIndex, lists))), self.batches())
        by_batch = [
            [replace(part, row=part.row + BATCH_GAMES * number) for part in parts]
            for number, parts in enumerate(found)
        ]
        return [Stays.concat(parts) for parts in zip(*by_batch, strict=True)]


def groups(sizes: Sequence[int]) -> Iterator[slice]:
    """Runs of these numbers of games that fit in memory together. One that is too large is alone."""
    start, games = 0, 0
    for place, size in enumerate(sizes):
        if games + size > GATHERED_GAMES and place > start:
            yield slice(start, place)
            start, games = place, 0
        games += size
    if sizes:
        yield slice(start, len(sizes))


def _stays_in(indexes: Sequence[ShapeIndex], games: GameTable) -> list[Stays]:
    return list(map(Spans.of(games).stays, indexes))


def in_batches(tables: Iterable[GameTable]) -> Iterator[GameTable]:
    """The same games, in tables of ``BATCH_GAMES`` but for the last."""
    waiting: list[GameTable] = []
    room = BATCH_GAMES
    for table in tables:
        start = 0
        while len(table) - start >= room:
            yield GameTable.concat([*waiting, table.take(np.arange(start, start + room))])
            waiting, start, room = [], start + room, BATCH_GAMES
        if start < len(table):
            waiting.append(table.take(np.arange(start, len(table))))
            room -= len(table) - start
    if waiting:
        yield GameTable.concat(waiting)
