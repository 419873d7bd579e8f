"""``Games``: a selection of games that is read when it is used, a shard at a time."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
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
from tabiya.datasets.table import GameTable, Skipped, Tally
from tabiya.errors import EmptySelectionError, InputError, clipped
from tabiya.files import PathLike
from tabiya.jobs import Runner, open_runner
from tabiya.progress import notice, task

R = TypeVar("R")

NAMED_SKIPS = 100  # past this many, skipped games are only counted on screen
KEPT_SKIPS = 10_000  # and past this many, in the report
LIMITED_SHARD_BYTES = 1 << 20  # with a limit, read little beyond it


@dataclass
class ReadReport:
    """What became of the games in the latest reading."""

    read: int = 0
    games: int = 0
    skipped: int = 0
    skips: list[Skipped] = field(default_factory=list)  # the first 10,000
    passed: dict[str, int] = field(default_factory=dict)  # by filter: the games left after it
    false_castling: int = 0  # FENs whose impossible castling rights were dropped
    assumed_turn: int = 0  # FENs that gave only the pieces
    unread: dict[str, str] = field(default_factory=dict)  # by tag: a table's value that cannot be read
    extra_rows: int = 0  # rows of a table after the first of each game

    @property
    def distinct_games(self) -> int:
        """``games`` counts every row of a table; this counts the rows that share a game once."""
        return self.games - self.extra_rows

    def add(self, tally: Tally) -> None:
        """Count in one more shard."""
        self.read += tally.read
        self.games += tally.kept
        self.skipped += len(tally.skipped)
        self.skips += tally.skipped[: KEPT_SKIPS - len(self.skips)]
        self.false_castling += tally.false_castling
        self.assumed_turn += tally.assumed_turn
        self.unread = tally.unread | self.unread
        self.extra_rows += tally.extra_rows
        for name, count in tally.passed.items():
            self.passed[name] = self.passed.get(name, 0) + count


@dataclass(eq=False)
class Games:
    """Games in files or corpora, with filters. Make one with ``read_games``."""

    sources: tuple[str, ...]
    filter: GameFilter = field(default_factory=GameFilter)
    limit: int | None = None
    strict: bool = False
    reader: ShardReader = field(default_factory=ShardReader)
    report: ReadReport = field(default_factory=ReadReport, init=False, repr=False)
    _stdin_used: bool = field(default=False, init=False, repr=False)

    @property
    def origin(self) -> dict[str, Any]:
        """The input and filters, as stored files record them."""
        filters = self.filter.to_json() | ({} if self.limit is None else {"limit": self.limit})
        if self.reader.rows:
            filters["rows"] = self.reader.rows
        return {"input": [Path(source).absolute().name for source in self.sources], "filters": filters}

    @property
    def is_imported(self) -> bool:
        """Whether every source is a corpus, and so is quick to read again."""
        return all(source != STDIN and Path(source).is_dir() for source in self.sources)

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

    def default_positions(self, plies: Plies, identity: str = "diagram") -> Positions:
        """The chosen positions; if none were chosen, those at move 21, with a notice."""
        positions = self.positions(**plies.or_default_move().to_json(), identity=identity)
        if not positions.games.is_diagram.all():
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
        for count, result in self.map(partial(_with_positions, function, plies, identity), runner, tags=tags):
            games_used += count
            if count:
                yield result
        report_short_games(self.report.games, games_used, plies)

    def map(
        self,
        function: Callable[[GameTable], R],
        runner: Runner,
        *,
        tags: bool = True,
        annotations: bool = False,
    ) -> Iterator[R]:
        """``function`` of each shard's games, in order. It must be picklable to leave this process.

        With ``annotations``, each table also holds its movetext as it was written, for ``games_as_pgn``.
        A corpus keeps none, and a notice says so.
        """
        for tally, result in self.scan(function, runner, tags=tags, annotations=annotations):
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
            if self.limit is None:
                results = runner.map(partial(_load_and_apply, function, self.filter, tags), shards)
            else:
                results = runner.map(partial(_apply, function), self._limited(shards, self.limit, tags))
            for tally, result in results:
                self._account(tally)
                yield tally, result
        self._conclude()

    def _limited(self, shards: Iterator[Shard], limit: int, tags: bool) -> Iterator[tuple[GameTable, Tally]]:
        left = limit - self.report.distinct_games
        while left and (shard := next(shards, None)):
            table, tally = shard.load(self.filter, tags=tags)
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

    def _conclude(self) -> None:
        report = self.report
        if report.skipped > 1:
            unnamed = f" The first {NAMED_SKIPS} are named above." if report.skipped > NAMED_SKIPS else ""
            notice(f"Skipped {report.skipped:,} games.{unnamed}")
        if report.false_castling:
            notice(f"Dropped impossible castling rights from {report.false_castling:,} FENs.")
        if report.assumed_turn:
            notice(f"{report.assumed_turn:,} FENs give no side to move. White is assumed, where legal.")
        for name, value in report.unread.items():
            notice(f"Some values of {name}, such as '{clipped(value)}', cannot be read and count as unknown.")
        if report.games:
            return
        where = self.sources[0] if len(self.sources) == 1 else None
        if not report.read:
            remedy = "Give PGN, a list of FENs, or a table with a fen, pgn or moves column."
            if self.reader.encoding:
                remedy = f"Is the text really {self.reader.encoding}? Try leaving `encoding` out."
            raise EmptySelectionError(f"no game and no FEN was found. {remedy}", path=where)
        before = report.read
        for option, left in report.passed.items():
            if not left:
                flag, _, value = option.partition(" ")
                argument = f'`{flag[2:].replace("-", "_")}="{value}"`'
                raise EmptySelectionError(
                    f"no game is left: {argument} removed the last {before:,}. Widen it."
                )
            before = left
        raise EmptySelectionError(f"no game is left: all {report.skipped:,} were skipped.", path=where)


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
    return tally, function(table)


def _load_and_apply(
    function: Callable[[GameTable], R], keep: GameFilter, tags: bool, shard: Shard
) -> tuple[Tally, R]:
    return _apply(function, shard.load(keep, tags=tags))


def _with_positions(
    function: Callable[[Positions], R], plies: Plies, identity: str, table: GameTable
) -> tuple[int, R]:
    return int(np.count_nonzero(plies.steps(table)[1])), function(Positions.of(table, plies, identity))
