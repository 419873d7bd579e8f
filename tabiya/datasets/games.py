"""``Games``: a selection of games that is read when it is used, a shard at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from tabiya.datasets import corpus
from tabiya.datasets.annotations import Annotations
from tabiya.datasets.filters import GameFilter, Plies, Span
from tabiya.datasets.players import Namesakes
from tabiya.datasets.positions import Positions
from tabiya.datasets.readers.sources import Shard, ShardReader, total_bytes
from tabiya.datasets.readers.streams import STDIN
from tabiya.datasets.reports import ReadReport, Tally, report_repeats, report_short_games
from tabiya.datasets.row_moves import (
    DefaultPlies,
    announce_default,
    may_need_game,
    needs_moves,
    report_missing_moves,
)
from tabiya.datasets.shards import ShardSteps, apply_to_positions
from tabiya.datasets.table import GameTable
from tabiya.datasets.where import Test, Where, of_side, tests_of
from tabiya.errors import InputError
from tabiya.jobs import Runner, open_runner
from tabiya.progress import notice, task

R = TypeVar("R")


@dataclass(eq=False)
class Games:
    """Games in files or corpora, with filters. Make one with ``read_games``, which lists the filters.

    ``positions`` gives their positions, ``where`` narrows them by a concept, and ``table`` gives the games.
    ``report`` tells what became of them in the latest reading.

    Attributes:
        sources: The files and corpora that were found.
        filter: The tests on tags.
        limit: The most games to read, or None.
        condition: What ``where`` asked for, or None.

    Example:
        games = tabiya.sample_games().where(tabiya.Pattern.parse("[c4=wN]"), when="first")
        print(games.positions())
    """

    sources: tuple[str, ...]
    filter: GameFilter = field(default_factory=GameFilter)
    limit: int | None = None
    strict: bool = False
    reader: ShardReader = field(default_factory=ShardReader)
    condition: Where | None = None  # see `where`
    keep_repeats: bool = False
    turns_half: bool = False  # see `turned_like`
    on_shard: Callable[[Shard], None] | None = field(default=None, repr=False)  # see `watched_by`
    report: ReadReport = field(default_factory=ReadReport, init=False, repr=False)
    _stdin_used: bool = field(default=False, init=False, repr=False)

    @property
    def origin(self) -> dict[str, Any]:
        """The input and filters, as stored files record them."""
        filters = self.filter.to_json() | ({} if self.limit is None else {"limit": self.limit})
        filters.pop("player_as", None)
        if self.player_as:
            filters["player_as"] = self.player_as
        if self.keep_repeats:
            filters["keep_repeats"] = True
        if self.reader.rows:
            filters["rows"] = self.reader.rows
        origin = {"input": [Path(source).absolute().name for source in self.sources], "filters": filters}
        if self.condition:
            return origin | {"filters": filters | self.condition.summary(), "where": self.condition.to_json()}
        return origin

    @property
    def player_as(self) -> str | None:
        """The colour that turning gives the player: White, unless some option says otherwise."""
        keep = self.filter
        if keep.player_as:
            return None if keep.player_as == "played" else keep.player_as
        pools_colours = self.condition and self.condition.pool_colours
        return "white" if keep.player and not keep.player_colour and not pools_colours else None

    @property
    def player_side(self) -> str | None:
        """The colour that the player has in every position; None if it varies, or there is no player."""
        return self.player_as or (None if self.turns_colours else self.filter.player_colour)

    @property
    def turns_colours(self) -> bool:
        """Whether positions may come from games whose colours have been exchanged."""
        return bool(self.player_as or self.turns_half or (self.condition and self.condition.pool_colours))

    @property
    def is_imported(self) -> bool:
        """Whether every source is a corpus, and so is quick to read again."""
        return all(source != STDIN and Path(source).is_dir() for source in self.sources)

    def with_moves(self) -> "Games":
        """These games for a job that needs moves: where a table has both a FEN and moves, the moves are read.

        That holds for a corpus of such a table too. ``rows="positions"`` overrules it.
        """
        return self if self.reader.rows else self._but(reader=replace(self.reader, needs_moves=True))

    def for_concepts(self, concepts: Iterable[Test], identity: str = "diagram") -> "Games":
        """These games, ``with_moves`` if some concept looks at moves or pieces are tracked.

        Otherwise only a table with a row for each half-move is read as games, so that a structure can stand.
        """
        concepts = list(concepts)
        if identity == "tracked" or any(map(needs_moves, concepts)):
            return self.with_moves()
        joins = not self.reader.rows and any(map(may_need_game, concepts))
        return self._but(reader=replace(self.reader, joins_plies=True)) if joins else self

    def for_condition(self) -> "Games":
        """These games, ``for_concepts`` of their own ``where``."""
        return self.for_concepts(self.condition.concepts, self.condition.identity) if self.condition else self

    def as_played(self) -> "Games":
        """These games, not turned for the player unless ``player_as`` asked for that."""
        if self.filter.player_as or not self.player_as:
            return self
        return self._but(filter=replace(self.filter, player_as="played"))

    def turned_like(self, others: "Games") -> "Games":
        """These games as a fair comparison: if ``others`` pool a player's two colours, half are turned."""
        pooled = others.player_as and not others.filter.player_colour
        turns_half = pooled and not (self.turns_colours or self.filter.player)
        return self._but(turns_half=True) if turns_half else self

    def watched_by(self, on_shard: Callable[[Shard], None]) -> "Games":
        """These games, with a function that sees each shard as it is read, before any filter."""
        return self._but(on_shard=on_shard)

    def _but(self, **changes: Any) -> "Games":
        """A variant for one job, whose readings are reported here too."""
        games = replace(self, **changes)
        games.report = self.report
        return games

    def where(
        self,
        *concepts: Test | str | Sequence[Test | str],
        when: str = "holds",
        pool_colours: bool = False,
        identity: str = "diagram",
    ) -> "Games":
        """These games, narrowed to the positions in which all the concepts hold, at whatever move.

        Of a list of concepts, any one is enough. ``when="first"`` keeps only the first such position of each
        game, and ``"from-first"`` that and all after it. With ``pool_colours``, a game that first shows the
        concept with the colours exchanged is turned, so that every case looks like the concept as given.
        Whatever takes whole games gets those in which it occurs, as they were played. With a player, a
        concept that is listed for both colours, or is for either, means the player's.
        """
        if self.condition:
            raise InputError("these games have a `where` already. Give all the concepts in one call.")
        if pool_colours and self.filter.player_as in ("white", "black"):
            raise InputError(
                "give `pool_colours` or `player_as`, not both: each decides which games to turn."
            )
        groups = tuple(map(tests_of, concepts))
        condition = Where(groups=groups, when=when, pool_colours=pool_colours, identity=identity)
        if not pool_colours:
            condition = replace(condition, groups=tuple(of_side(group, self.player_side) for group in groups))
        return replace(self, condition=condition)

    def table(self, *, scheduler: str | Runner | None = None) -> GameTable:
        """The selected games as listed, repeats too. Raises ``EmptySelectionError`` if there is none."""
        with open_runner(scheduler) as runner:
            return GameTable.concat(self.map(GameTable.as_played, runner, repeats="kept"))

    def whole_games(self, *, scheduler: str | Runner | None = None) -> GameTable:
        """The table for a job that counts or learns from moves: ``with_moves``, and without repeats."""
        with open_runner(scheduler) as runner:
            return GameTable.concat(self.with_moves().map(GameTable.as_played, runner))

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
        return self.positions_at(Plies(move=move, ply=ply, turn=turn), identity, scheduler)

    def positions_at(self, plies: Plies, identity: str, scheduler: str | Runner | None = None) -> Positions:
        """``positions``, for a choice that is made already."""
        with open_runner(scheduler) as runner:
            parts = list(self.map_positions(Positions.trimmed, plies, identity, runner))
        return replace(Positions.concat(parts), origin=self.origin | {"positions": plies.to_json()})

    def default_plies(self, plies: Plies) -> Plies:
        """These plies, or move 21 if neither they nor ``where`` choose positions: see ``DefaultPlies``."""
        is_chosen = self.condition or not plies.is_open
        return plies if is_chosen else DefaultPlies(**plies.or_default_move().to_json())

    def default_positions(self, plies: Plies, identity: str = "diagram") -> Positions:
        """The chosen positions; if none were chosen, those at move 21, with a notice."""
        positions = self.positions_at(self.default_plies(plies), identity)
        if not self.condition:
            announce_default(plies, positions.games)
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
        job = partial(apply_to_positions, function, plies, identity)
        for count, result in self.for_concepts((), identity).map(job, runner, tags=tags, plies=plies):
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
        repeats: str = "dropped",
    ) -> Iterator[R]:
        """``function`` of each shard's games, in order. It must be picklable to leave this process.

        Without ``tags``, tables lack the tags, evals and clocks, and are quicker to read.
        With ``annotations``, each table also holds its movetext as it was written, for ``games_as_pgn``.
        A corpus keeps none, and a notice says so. Tables hold whole games as they were played, unless the
        ``plies`` that ``function`` will use are given: they are then turned, and marked for ``chosen_steps``.
        Without ``keep_repeats``, repeats are ``"dropped"``, ``"marked"`` in a column, or ``"kept"``.
        """
        if plies is None and self.as_played().turns_colours:
            notice("Whole games are used as they were played: none is turned.")
        scanned = self.scan(
            function, runner, tags=tags, annotations=annotations, plies=plies, repeats=repeats
        )
        for tally, result in scanned:
            if tally.kept:
                yield result
        if repeats == "dropped":
            report_repeats(self.report.repeats)

    def scan(
        self,
        function: Callable[[GameTable], R],
        runner: Runner,
        *,
        tags: bool = True,
        done: Iterable[Tally] = (),
        annotations: bool = False,
        plies: Plies | None = None,
        repeats: str = "dropped",
    ) -> Iterator[tuple[Tally, R]]:
        """Like ``map``, with each shard's tally. ``done`` has those of leading shards to pass over."""
        if self._stdin_used:
            raise InputError("standard input can be read only once. Import the games first.")
        self._stdin_used = STDIN in self.sources
        if annotations and any(source != STDIN and Path(source).is_dir() for source in self.sources):
            notice(
                "A corpus keeps only main lines, with their evals and clocks. To keep other comments and "
                "variations, give the PGN files."
            )
        steps = self.for_condition()._steps(tags, plies, repeats)
        wanted = Annotations.EVALS_AND_CLOCKS if tags else Annotations.NONE
        reader = replace(
            self.for_condition().reader, annotations=Annotations.MOVETEXT if annotations else wanted
        )
        keep, passed_over = self.filter, 0
        namesakes = (
            Namesakes(keep.player) if keep.player and not (keep.pool_players or keep.spellings) else None
        )
        self.report.clear()
        for tally in done:
            self.report.add(tally)
            passed_over += 1
            if namesakes:
                namesakes.games_by_name.update(tally.players)
        with task("Reading games", total_bytes(self.sources), "bytes") as advance:
            shards: Iterator[Shard] = islice(reader.shards(self.sources, advance), passed_over, None)
            if self.on_shard:
                shards = _shown_to(self.on_shard, shards)
            left = None if self.limit is None else self.limit - self.report.distinct_games
            for tally, result in steps.results(function, runner, shards, namesakes, left):
                self.report.account(tally, strict=self.strict)
                yield tally, result
        if namesakes and (remark := namesakes.remark()):
            notice(remark)
        for group in self.condition.groups if self.condition else ():
            report_missing_moves(group, self.report.bare, self.report.with_moves)
        self.report.conclude(self.sources, self.reader.encoding)
        if plies is not None:
            steps.tell_of_colours(self.report)
        if plies and plies.move and not plies.turn and self.condition and self.condition.when == "first":
            notice('`move` leaves out first appearances with Black to move. `turn="both"` takes them too.')

    def _steps(self, tags: bool, plies: Plies | None, repeats: str) -> ShardSteps:
        distinct = len(self.sources) == 1 and self.is_imported and corpus.is_distinct(Path(self.sources[0]))
        return ShardSteps(
            filter=self.filter,
            tags=tags or self.filter.needs_tags,
            reader=self.reader,
            seeks_repeats=not (self.keep_repeats or repeats == "kept" or distinct),
            marks_repeats=repeats == "marked",
            player_as=self.player_as,
            turns_half=self.turns_half,
            condition=self.condition,
            plies=plies,
        )


def _shown_to(watcher: Callable[[Shard], None], shards: Iterable[Shard]) -> Iterator[Shard]:
    for shard in shards:
        watcher(shard)
        yield shard
