"""What happens to each shard of games between its reader and a job: players, repeats, turning, ``where``."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabiya.datasets.filters import GameFilter, Plies
from tabiya.datasets.players import Namesakes
from tabiya.datasets.positions import Positions
from tabiya.datasets.readers.sources import Bundle, Shard, ShardReader
from tabiya.datasets.repeats import REPEAT, SeenKeys, repeat_keys
from tabiya.datasets.reports import ReadReport, Tally
from tabiya.datasets.row_moves import with_row_moves
from tabiya.datasets.table import GameTable
from tabiya.datasets.variations import turned_games
from tabiya.datasets.where import Where, chosen_steps, unmarked
from tabiya.jobs import SERIAL, Runner
from tabiya.progress import notice
from tabiya.stats import mixed

R = TypeVar("R")

# Whom a name means is first judged when so many of its games have been read, or some in so many shards.
GAMES_AHEAD, SHARDS_AHEAD = 20_000, 64


class Loaded(NamedTuple):
    """A shard's games that pass the filter, with their ``repeat_keys`` if repeats are sought."""

    table: GameTable
    tally: Tally
    keys: np.ndarray | None

    def only(self, kept: np.ndarray) -> "Loaded":
        """The rows of a mask."""
        if kept.all():
            return self
        self.tally.kept = int(kept.sum())
        keys = None if self.keys is None else self.keys[kept]
        return Loaded(self.table.take(np.flatnonzero(kept)), self.tally, keys)


@dataclass(frozen=True, kw_only=True)
class ShardSteps:
    """The steps of one reading. ``load`` and ``finish`` need only one shard, so any worker can run them."""

    filter: GameFilter
    tags: bool
    reader: ShardReader
    seeks_repeats: bool
    marks_repeats: bool  # in a column, where otherwise they are dropped
    player_as: str | None  # the colour that turning gives the player
    turns_half: bool
    condition: Where | None
    plies: Plies | None  # None for whole games, as they were played

    @property
    def _later_winner(self) -> str | None:
        """Where turning was asked for, a result that names a colour is tested after it."""
        asked = self.filter.player_as in ("white", "black") or (
            self.condition and self.condition.pool_colours
        )
        return self.filter.winner if asked else None

    def results(
        self,
        function: Callable[[GameTable], R],
        runner: Runner,
        shards: Iterator[Shard],
        namesakes: Namesakes | None,
        limit: int | None,
    ) -> Iterator[tuple[Tally, R]]:
        """``function`` of each shard's games. The steps that need every shard run in this process."""
        if not (namesakes or self.seeks_repeats or limit is not None):
            return runner.map(partial(self._load_and_apply, function), shards)
        loaded = (runner if limit is None else SERIAL).map(self.load, shards)
        if namesakes:
            loaded = self._of_one_person(loaded, namesakes, min(limit or GAMES_AHEAD, GAMES_AHEAD))
        if self.seeks_repeats:
            loaded = _without_repeats(loaded, marked=self.marks_repeats)
        if limit is not None:
            return runner.map(partial(_apply, function), _limited(map(self.finish, loaded), limit))
        return runner.map(partial(self._finish_and_apply, function), loaded)

    def _load_and_apply(self, function: Callable[[GameTable], R], shard: Shard) -> tuple[Tally, R]:
        return self._finish_and_apply(function, self.load(shard))

    def _finish_and_apply(self, function: Callable[[GameTable], R], loaded: Loaded) -> tuple[Tally, R]:
        return _apply(function, self.finish(loaded))

    def load(self, shard: Shard) -> Loaded:
        """Read the games that pass the filter."""
        keep = replace(self.filter, result=None) if self._later_winner else self.filter
        tags = self.tags or self.seeks_repeats  # ids and times tell games apart
        table, tally = shard.load(keep, tags=tags)
        as_games = self.reader.rows == "games"
        needs_moves = self.reader.needs_moves or as_games
        joins = self.reader.joins_plies and len(table.first_rows) < len(table)
        takes_moves = (needs_moves or joins) and not isinstance(shard, Bundle)  # a file's reader has done so
        needs_openings = keep.eco is not None and table.column("eco").null_count
        games = table
        if (takes_moves or needs_openings) and table.is_diagram.any():
            with_tags = table if tags else shard.load(keep)[0]
            moved = partial(with_row_moves, with_tags, tags=tags, as_games=as_games)
            if takes_moves:
                games = table = moved(tally, only_plies=not needs_moves)
            if needs_openings and not (takes_moves and needs_moves):
                games = moved(Tally())
        if needs_openings:
            table = table.take(np.flatnonzero(np.isin(table.ids, games.ids[keep.test_openings(games)])))
            tally.kept = tally.passed[f"--eco {keep.eco}"] = len(table)
        keys = repeat_keys(table) if self.seeks_repeats else None
        return Loaded(
            table if tags == self.tags else GameTable(table.arrow.drop_columns("tags")), tally, keys
        )

    def finish(self, loaded: Loaded) -> tuple[GameTable, Tally]:
        """Turn the games, and mark where the condition holds."""
        table, tally, _ = loaded
        tally.with_moves = int(np.count_nonzero(pc.list_value_length(table.column("moves"))))
        tally.bare = int(table.is_diagram.sum()) if tally.with_moves else len(table)
        if self.player_as and (self.plies or self.condition or self._later_winner):
            keep = replace(self.filter, spellings=tally.spellings or self.filter.spellings)
            table = turned_games(table, ~keep.has_colour(table, self.player_as))
        elif self.turns_half:
            table = turned_games(table, mixed(table.by_game(table.fingerprints)) % np.uint64(2) == 1)
        if self.condition:
            table = self.condition.marked(table, self.plies or Plies())
            tally.kept = tally.passed[f"--where {self.condition}"] = len(table)
        if self._later_winner:
            won = GameFilter(result=self._later_winner).apply(
                {"result": table.column("result")}, len(table), tally
            )
            table, tally.kept = table.take(np.flatnonzero(won)), int(won.sum())
        return (unmarked(table).as_played() if self.plies is None else table), tally

    def tell_of_colours(self, report: ReadReport) -> None:
        """Tell how many games were turned and why, or that a player's were not."""
        player = self.filter.player
        turned = f"Turned the colours of {report.turned:,} of the {report.distinct_games:,} games"
        if self.player_as:
            notice(f"{turned}, so that {player} is always {self.player_as.capitalize()}.")
        elif self.turns_half:
            notice(f"{turned} to compare with, since the player's two colours are pooled.")
        elif self.condition and self.condition.pool_colours:
            notice(f"{turned}, so that all show {self.condition}.")
        elif player and not self.filter.player_colour:
            notice(f"{player} is White in some of these games and Black in others, and none is turned.")

    def _of_one_person(self, shards: Iterable[Loaded], namesakes: Namesakes, ahead: int) -> Iterator[Loaded]:
        """Without the games of the player's namesakes. Raises ``InputError`` if several may be meant."""
        waiting: deque[Loaded] = deque()
        games = 0
        for number, loaded in enumerate(shards, 1):
            namesakes.games_by_name.update(loaded.tally.players)
            waiting.append(loaded)
            games += len(loaded.table)
            if games >= ahead or number >= SHARDS_AHEAD:
                yield from self._of(namesakes.spellings(so_far=True), waiting)
        yield from self._of(namesakes.spellings(), waiting)

    def _of(self, spellings: frozenset[str], waiting: deque[Loaded]) -> Iterator[Loaded]:
        keep = GameFilter(
            player=self.filter.player,
            player_colour=self.filter.player_colour,
            result=self.filter.result if self.filter.result in ("win", "loss") else None,
            spellings=tuple(sorted(spellings)),
        )
        while waiting:
            loaded = waiting.popleft()
            loaded.tally.spellings = keep.spellings or ()
            columns = {name: loaded.table.column(name) for name in ("white", "black", "result")}

            kept = keep.apply(columns, len(loaded.table), Tally())
            if not kept.all():  # so that an empty selection names its cause
                loaded.tally.passed[list(loaded.tally.passed)[-1]] = int(kept.sum())
            yield loaded.only(kept)


def _apply(function: Callable[[GameTable], R], finished: tuple[GameTable, Tally]) -> tuple[Tally, R]:
    table, tally = finished
    tally.extra_rows = len(table) - len(table.first_rows)
    tally.turned = int(table.turned[table.first_rows].sum())
    return tally, function(table)


def apply_to_positions(
    function: Callable[[Positions], R], plies: Plies, identity: str, table: GameTable
) -> tuple[int, R]:
    """How many of a shard's games have chosen positions, and ``function`` of those positions."""
    rows, steps = chosen_steps(table, plies)
    return table.count_games(rows), function(Positions.at(unmarked(table), rows, steps, identity))


def _limited(shards: Iterator[tuple[GameTable, Tally]], left: int) -> Iterator[tuple[GameTable, Tally]]:
    while left and (shard := next(shards, None)):
        table, tally = shard
        if len(table.first_rows) >= left:
            table = table.take(np.flatnonzero(table.game_index < left))
            tally.kept = len(table)
            tally.skipped = [skipped for skipped in tally.skipped if skipped.id < table.ids.max()]
            tally.repeated = [game for game in tally.repeated if game < table.ids.max()]
        left -= len(table.first_rows)
        yield table, tally


def _without_repeats(shards: Iterable[Loaded], *, marked: bool) -> Iterator[Loaded]:
    """Each game once. With ``marked``, repeats stay, and a column tells which they are."""
    with closing(SeenKeys()) as seen:
        for table, tally, keys in shards:
            assert keys is not None
            new = seen.new_rows(table, keys)
            tally.repeated = np.unique(table.ids[~new]).tolist()
            if marked:
                yield Loaded(GameTable(table.arrow.append_column(REPEAT, pa.array(~new))), tally, None)
            else:
                yield Loaded(table, tally, None).only(new)
