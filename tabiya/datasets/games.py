"""``Games``: a selection of games that is read when it is used, a shard at a time."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from tabiya.datasets.filters import GameFilter, Plies, Span
from tabiya.datasets.positions import Positions
from tabiya.datasets.readers.sources import Shard, ShardReader, find_sources, total_bytes
from tabiya.datasets.readers.streams import STDIN, check_encoding
from tabiya.datasets.reports import NAMED_SKIPS as NAMED_SKIPS
from tabiya.datasets.reports import ReadReport as ReadReport
from tabiya.datasets.table import GameTable, Tally
from tabiya.datasets.turning import turned_games
from tabiya.datasets.where import Test, Where, chosen_steps, unmarked
from tabiya.errors import EmptySelectionError, InputError
from tabiya.files import PathLike
from tabiya.jobs import Runner, open_runner
from tabiya.progress import notice, task

R = TypeVar("R")
_Load = Callable[[Shard], tuple[GameTable, Tally]]

LIMITED_SHARD_BYTES = 1 << 20  # with a limit, read little beyond it


@dataclass(eq=False)
class Games:
    """Games in files or corpora, with filters. Make one with ``read_games``."""

    sources: tuple[str, ...]
    filter: GameFilter = field(default_factory=GameFilter)
    limit: int | None = None
    strict: bool = False
    reader: ShardReader = field(default_factory=ShardReader)
    condition: Where | None = None  # see `where`
    report: ReadReport = field(default_factory=ReadReport, init=False, repr=False)
    _stdin_used: bool = field(default=False, init=False, repr=False)

    @property
    def origin(self) -> dict[str, Any]:
        """The input and filters, as stored files record them."""
        filters = self.filter.to_json() | ({} if self.limit is None else {"limit": self.limit})
        if self.reader.rows:
            filters["rows"] = self.reader.rows
        origin = {"input": [Path(source).absolute().name for source in self.sources], "filters": filters}
        if self.condition:
            return origin | {"filters": filters | self.condition.summary(), "where": self.condition.to_json()}
        return origin

    @property
    def turns_colours(self) -> bool:
        """Whether positions may come from games whose colours have been exchanged."""
        return bool(self.filter.player_as or (self.condition and self.condition.pool_colours))

    @property
    def is_imported(self) -> bool:
        """Whether every source is a corpus, and so is quick to read again."""
        return all(source != STDIN and Path(source).is_dir() for source in self.sources)

    def where(
        self,
        *concepts: Test | Sequence[Test],
        when: str = "holds",
        pool_colours: bool = False,
        identity: str = "diagram",
    ) -> "Games":
        """These games, narrowed to the positions in which all the concepts hold, at whatever move.

        Of a list of concepts, any one is enough. ``when="first"`` keeps only the first such position of each
        game, and ``"from-first"`` that and all after it. With ``pool_colours``, a game that first shows the
        concept with the colours exchanged is turned, so that every case looks like the concept as given.
        Whatever takes whole games gets those in which it occurs, as they were played.
        """
        if self.condition:
            raise InputError("these games have a `where` already. Give all the concepts in one call.")
        if pool_colours and self.filter.player_as:
            raise InputError(
                "give `pool_colours` or `player_as`, not both: each decides which games to turn."
            )
        groups = tuple(tuple(group) if isinstance(group, Sequence) else (group,) for group in concepts)
        return replace(
            self, condition=Where(groups=groups, when=when, pool_colours=pool_colours, identity=identity)
        )

    def table(self, *, scheduler: str | Runner | None = None) -> GameTable:
        """The selected games, in memory. Raises ``EmptySelectionError`` if there is none."""
        with open_runner(scheduler) as runner:
            return GameTable.concat(self.map(_unchanged, runner))

    def positions(
        self,
        *,
        move: Span | None = None,
        ply: Span | None = None,
        turn: str | None = None,
        identity: str = "diagram",
        scheduler: str | Runner | None = None,
    ) -> Positions:
        """The chosen positions, in memory. With neither ``move`` nor ``ply``, every position.

        ``move=21`` is the position after Black's 21st move; a range is ``"15-25"`` or ``(15, 25)``. Games
        that are too short are left out with a notice; ``EmptySelectionError`` is raised if all are.
        """
        plies = Plies(move=move, ply=ply, turn=turn)
        with open_runner(scheduler) as runner:
            parts = list(self.map_positions(Positions.trimmed, plies, identity, runner))
        return replace(Positions.concat(parts), origin=self.origin | {"positions": plies.to_json()})

    def default_plies(self, plies: Plies) -> Plies:
        """These plies, or move 21 if neither they nor ``where`` choose positions."""
        return plies if self.condition else plies.or_default_move()

    def default_positions(self, plies: Plies, identity: str = "diagram") -> Positions:
        """The chosen positions; if none were chosen, those at move 21, with a notice."""
        positions = self.positions(**self.default_plies(plies).to_json(), identity=identity)
        if not (self.condition or positions.games.is_diagram.all()):
            plies.announce_default()
        return positions

    def map_positions(
        self,
        function: Callable[[Positions], R],
        plies: Plies,
        identity: str,
        runner: Runner,
        *,
        tags: bool = True,
    ) -> Iterator[R]:
        """``function`` of each shard's positions. Tells how many games were too short to give one."""
        games_used = 0
        job = partial(_with_positions, function, plies, identity)
        for count, result in self.map(job, runner, tags=tags, plies=plies):
            games_used += count
            if count:
                yield result
        report_short_games(self.report.distinct_games, games_used, plies)

    def map(
        self,
        function: Callable[[GameTable], R],
        runner: Runner,
        *,
        tags: bool = True,
        annotations: bool = False,
        plies: Plies | None = None,
    ) -> Iterator[R]:
        """``function`` of each shard's games, in order. It must be picklable to leave this process.

        With ``annotations``, each table also holds its movetext as it was written, for ``games_as_pgn``.
        A corpus keeps none, and a notice says so. Tables hold whole games as they were played, unless the
        ``plies`` that ``function`` will use are given: they are then turned, and marked for ``chosen_steps``.
        """
        if plies is None and self.turns_colours:
            notice("Whole games are used as they were played: none is turned.")
        for tally, result in self.scan(function, runner, tags=tags, annotations=annotations, plies=plies):
            if tally.kept:
                yield result

    def scan(
        self,
        function: Callable[[GameTable], R],
        runner: Runner,
        *,
        tags: bool = True,
        done: Iterable[Tally] = (),
        annotations: bool = False,
        plies: Plies | None = None,
    ) -> Iterator[tuple[Tally, R]]:
        """Like ``map``, with each shard's tally. ``done`` has those of leading shards to pass over."""
        if self._stdin_used:
            raise InputError("standard input can be read only once. Import the games first.")
        self._stdin_used = STDIN in self.sources
        tags, reader = tags or self.filter.needs_tags, replace(self.reader, annotations=annotations)
        if annotations and any(source != STDIN and Path(source).is_dir() for source in self.sources):
            notice("A corpus keeps only main lines. To keep comments and variations, give the PGN files.")
        self.report, passed_over = ReadReport(), 0
        for tally in done:
            self.report.add(tally)
            passed_over += 1
        with task("Reading games", total_bytes(self.sources), "bytes") as advance:
            shards = islice(reader.shards(self.sources, advance), passed_over, None)
            load = partial(_load, self.filter, self.condition, plies, tags)
            if self.limit is None:
                results = runner.map(partial(_load_and_apply, function, load), shards)
            else:
                results = runner.map(partial(_apply, function), self._limited(shards, self.limit, load))
            for tally, result in results:
                self._account(tally)
                yield tally, result
        self.report.conclude(self.sources, self.reader.encoding)
        if plies is not None:
            self._tell_of_colours()
        if plies and plies.move and not plies.turn and self.condition and self.condition.when == "first":
            notice('`move` leaves out first appearances with Black to move. `turn="both"` takes them too.')

    def _limited(self, shards: Iterator[Shard], limit: int, load: _Load) -> Iterator[tuple[GameTable, Tally]]:
        left = limit - self.report.distinct_games
        while left and (shard := next(shards, None)):
            table, tally = load(shard)
            if len(table.first_rows) >= left:
                table = table.take(np.flatnonzero(table.game_index < left))
                tally.kept = len(table)
                tally.skipped = [skipped for skipped in tally.skipped if skipped.id < table.ids.max()]
            left -= len(table.first_rows)
            yield table, tally

    def _account(self, tally: Tally) -> None:
        if self.strict and tally.skipped:
            first = tally.skipped[0]
            cause = f"{first.reason} Without `strict`, this game is skipped."
            raise InputError(cause, path=first.source, line=first.line)
        for skipped in tally.skipped[: max(NAMED_SKIPS - self.report.skipped, 0)]:
            notice(f"{skipped} Skipped.")
        self.report.add(tally)

    def _tell_of_colours(self) -> None:
        keep, report = self.filter, self.report
        turned = f"Turned the colours of {report.turned:,} of the {report.distinct_games:,} games"
        if keep.player_as:
            notice(f"{turned}, so that {keep.player} is always {keep.player_as.capitalize()}.")
        elif self.turns_colours:
            notice(f"{turned}, so that all show {self.condition}.")
        elif keep.player and not keep.player_colour:
            notice(
                f"{keep.player}'s games with White and with Black are pooled, so each side is sometimes the "
                'opponent. `player_as="white"` turns the board so that the player is always White.'
            )


def report_short_games(games: int, games_used: int, plies: Plies) -> None:
    """Tell how many of ``games`` gave no position; it is an error if none gave one."""
    if not games_used:
        raise EmptySelectionError(f"no position is left: none of the {games:,} games reaches {plies}.")
    if games_used < games:
        notice(f"{games - games_used:,} of {games:,} games have no position at {plies}.")


def read_games(
    *sources: PathLike | Iterable[PathLike],
    eco: str | None = None,
    player: str | None = None,
    player_colour: str | None = None,
    player_as: str | None = None,
    years: Span | None = None,
    min_elo: int | None = None,
    result: str | None = None,
    event: str | None = None,
    speed: str | None = None,
    tag: str | Iterable[str] | Mapping[str, str] | None = None,
    limit: int | None = None,
    rows: str | None = None,
    strict: bool = False,
    encoding: str | None = None,
    allow_truncated: bool = False,
) -> Games:
    """Select games from PGN files, archives, folders, FEN lists, tables, corpora or ``"-"`` for stdin.

    ``player`` and ``event`` match whole words, and so does ``tag``, as in ``["Themes=fork"]``, where all must
    hold. ``speed`` is read from the time control: ``"blitz"``, or ``"rapid,classical"``. A game that lacks a
    tag fails the test on it. Where a table has both a FEN and moves, ``rows="games"`` reads the moves.
    ``player_as="white"`` turns the games in which the player had Black, wherever positions are taken.

    Nothing is read until the selection is used. A bad game is then skipped with a ``TabiyaWarning`` and
    noted in ``report``, or raises ``InputError`` if ``strict``.
    """
    groups = ([source] if isinstance(source, str | os.PathLike) else source for source in sources)
    names = [os.fspath(name) for group in groups for name in group]
    if not names:
        raise InputError("no games were given. Name a PGN file, a folder or a corpus.")
    if limit is not None and limit < 1:
        raise InputError(f"`limit` must be at least 1, not {limit}.")
    if rows not in (None, "games", "positions"):
        raise InputError(f"`rows` must be games or positions, not '{rows}'.")
    check_encoding(encoding)
    if isinstance(tag, Mapping):
        tag = [f"{name}={value}" for name, value in tag.items()]
    keep = GameFilter(
        eco=eco,
        player=player,
        player_colour=player_colour,
        player_as=player_as,
        years=years,
        min_elo=min_elo,
        result=result,
        event=event,
        speed=speed,
        tag=(tag,) if isinstance(tag, str) else tuple(tag or ()) or None,
    )
    reader = ShardReader(encoding=encoding, allow_truncated=allow_truncated, rows=rows)
    if limit is not None and limit < 10_000:
        reader = replace(reader, shard_bytes=LIMITED_SHARD_BYTES)
    return Games(tuple(find_sources(names)), keep, limit, strict, reader)


def _unchanged(table: GameTable) -> GameTable:
    return table


def _apply(function: Callable[[GameTable], R], loaded: tuple[GameTable, Tally]) -> tuple[Tally, R]:
    table, tally = loaded
    tally.extra_rows = len(table) - len(table.first_rows)
    tally.turned = int(table.turned[table.first_rows].sum())
    return tally, function(table)


def _load(
    keep: GameFilter, condition: Where | None, plies: Plies | None, tags: bool, shard: Shard
) -> tuple[GameTable, Tally]:
    winner = keep.winner if keep.player_as or (condition and condition.pool_colours) else None
    table, tally = shard.load(replace(keep, result=None) if winner else keep, tags=tags)
    if keep.player_as:
        table = turned_games(table, keep.to_turn(table))
    if condition:
        table = condition.marked(table, plies or Plies())
        tally.kept = tally.passed[f"--where {condition}"] = len(table)
    if winner:
        won = GameFilter(result=winner).apply({"result": table.column("result")}, len(table), tally)
        table, tally.kept = table.take(np.flatnonzero(won)), int(won.sum())
    return (unmarked(table).as_played() if plies is None else table), tally


def _load_and_apply(function: Callable[[GameTable], R], load: _Load, shard: Shard) -> tuple[Tally, R]:
    return _apply(function, load(shard))


def _with_positions(
    function: Callable[[Positions], R], plies: Plies, identity: str, table: GameTable
) -> tuple[int, R]:
    rows, steps = chosen_steps(table, plies)
    return table.count_games(rows), function(Positions.at(unmarked(table), rows, steps, identity))
