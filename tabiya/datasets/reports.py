"""``ReadReport``: what became of the games in a reading, and what the user is told of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tabiya.errors import EmptySelectionError, InputError, clipped
from tabiya.progress import notice

if TYPE_CHECKING:
    from tabiya.datasets.filters import Plies

NAMED_SKIPS = 100  # past this many, skipped games are only counted on screen
KEPT_SKIPS = 10_000  # and past this many, in the report
# What is said of the first game to which each applies.
REMARKS = {
    "shortened": "the game ends with an illegal king move, as electronic boards add. It is read up to there.",
    "broken": "some rows of this game do not follow from the row before, so its moves are read in separate "
    "stretches. Give a row for every move to have it read whole.",
    "minutes": "the clocks show that the TimeControl tag is in minutes, so it is read as minutes.",
    "perhaps minutes": "the TimeControl tag is read as seconds, as PGN asks. It may be meant as minutes, "
    "and the game has no clocks to show it.",
}


@dataclass(frozen=True)
class Skipped:
    """A game that could not be used."""

    id: int
    source: str
    line: int
    reason: str

    def __str__(self) -> str:
        return f"{self.source}:{self.line}: {self.reason}"


@dataclass
class _ReadCounts:
    """What is counted alike for one shard and for a whole reading."""

    read: int = 0
    passed: dict[str, int] = field(default_factory=dict)  # by filter: the games left after it
    false_castling: int = 0  # FENs whose impossible castling rights were dropped
    assumed_turn: int = 0  # FENs that gave only the pieces
    unread: dict[str, str] = field(default_factory=dict)  # by tag: a table's value that cannot be read
    extra_rows: int = 0  # rows of a table after the first of each game
    turned: int = 0  # games whose colours were exchanged
    two_results: int = 0  # games whose moves end with another result than their tag gives
    first_two_results: str = ""  # the file and line of the first of them
    remarks: dict[str, int] = field(default_factory=dict)  # by key of REMARKS: the games that it applies to
    first_remarks: dict[str, str] = field(default_factory=dict)  # the file and line of the first of them
    bare: int = 0  # rows that passed the tests on tags, and are positions with no moves
    with_moves: int = 0  # those that have moves
    spellings: tuple[str, ...] = ()  # the names that were taken as the player's

    def _add_counts(self, other: "_ReadCounts") -> None:
        self.read += other.read
        self.false_castling += other.false_castling
        self.assumed_turn += other.assumed_turn
        self.unread = other.unread | self.unread
        self.extra_rows += other.extra_rows
        self.turned += other.turned
        self.two_results += other.two_results
        self.first_two_results = self.first_two_results or other.first_two_results
        self.first_remarks = other.first_remarks | self.first_remarks
        self.bare += other.bare
        self.with_moves += other.with_moves
        self.spellings = other.spellings or self.spellings
        _add_by_key(self.passed, other.passed)
        _add_by_key(self.remarks, other.remarks)


def _add_by_key(totals: dict[str, int], counts: dict[str, int]) -> None:
    for key, count in counts.items():
        totals[key] = totals.get(key, 0) + count


@dataclass
class Tally(_ReadCounts):
    """What became of the games of one shard."""

    kept: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    repeated: list[int] = field(default_factory=list)  # the ids of games that came earlier too
    players: dict[str, int] = field(default_factory=dict)  # games under each name that matches `player`

    def add(self, other: "Tally") -> None:
        self._add_counts(other)
        self.kept += other.kept
        self.skipped += other.skipped
        self.repeated += other.repeated
        _add_by_key(self.players, other.players)


@dataclass
class ReadReport(_ReadCounts):
    """What became of the games in the latest reading."""

    games: int = 0
    skipped: int = 0
    skips: list[Skipped] = field(default_factory=list)  # the first 10,000
    repeats: int = 0  # games that came earlier too

    @property
    def distinct_games(self) -> int:
        """``games`` counts every row of a table; this counts the rows that share a game once."""
        return self.games - self.extra_rows

    def clear(self) -> None:
        """Begin another reading."""
        vars(self).update(vars(ReadReport()))

    def add(self, tally: Tally) -> None:
        """Count in one more shard."""
        self._add_counts(tally)
        self.games += tally.kept
        self.skipped += len(tally.skipped)
        self.skips += tally.skipped[: KEPT_SKIPS - len(self.skips)]
        self.repeats += len(tally.repeated)

    def account(self, tally: Tally, *, strict: bool) -> None:
        """``add``, naming the first games that are skipped. With ``strict``, raises ``InputError``."""
        if strict and tally.skipped:
            first = tally.skipped[0]
            cause = f"{first.reason} Without `strict`, this game is skipped."
            raise InputError(cause, path=first.source, line=first.line)
        if strict and (place := tally.first_remarks.get("shortened")):
            raise InputError(
                f"{place}: the game ends with an illegal king move. Without `strict`, it is read up to there."
            )
        for skipped in tally.skipped[: max(NAMED_SKIPS - self.skipped, 0)]:
            notice(f"{skipped} Skipped.")
        self.add(tally)

    def conclude(self, sources: Sequence[str], encoding: str | None) -> None:
        """Tell what was skipped or assumed. Raises ``EmptySelectionError`` if no game is left."""
        if self.skipped > 1:
            unnamed = f" The first {NAMED_SKIPS} are named above." if self.skipped > NAMED_SKIPS else ""
            notice(f"Skipped {self.skipped:,} games.{unnamed}")
        if self.false_castling:
            notice(f"Dropped impossible castling rights from {self.false_castling:,} FENs.")
        if self.assumed_turn:
            notice(f"{self.assumed_turn:,} FENs give no side to move. White is assumed, where legal.")
        if self.two_results:
            total = f" There are {self.two_results:,} such games." if self.two_results > 1 else ""
            notice(
                f"{self.first_two_results}: the moves end with another result than the Result tag gives. "
                f"The tag is used.{total}"
            )
        for name, count in self.remarks.items():
            total = f" There are {count:,} such games." if count > 1 else ""
            notice(f"{self.first_remarks[name]}: {REMARKS[name]}{total}")
        for name, value in self.unread.items():
            notice(f"Some values of {name}, such as '{clipped(value)}', cannot be read and count as unknown.")
        if self.games:
            return
        where = sources[0] if len(sources) == 1 else None
        if not self.read:
            remedy = "Give PGN, a list of FENs, or a table with a fen, pgn or moves column."
            if encoding:
                remedy = f"Is the text really {encoding}? Try leaving `encoding` out."
            raise EmptySelectionError(f"no game and no FEN was found. {remedy}", path=where)
        before = self.read
        for option, left in self.passed.items():
            if not left:
                flag, _, value = option.partition(" ")
                argument = f'`{flag[2:].replace("-", "_")}="{value}"`'
                raise EmptySelectionError(
                    f"no game is left: {argument} removed the last {before:,}. Widen it."
                )
            before = left
        raise EmptySelectionError(f"no game is left: all {self.skipped:,} were skipped.", path=where)


def report_repeats(count: int) -> None:
    """Tell how many repeats were dropped, if any were."""
    if count:
        games = "1 repeat of a game" if count == 1 else f"{count:,} repeats of games"
        notice(f"Dropped {games}. `keep_repeats` keeps them.")


def report_short_games(games: int, games_used: int, plies: "Plies") -> None:
    """Tell how many of ``games`` gave no position; it is an error if none gave one."""
    if not games_used:
        raise EmptySelectionError(f"no position is left: none of the {games:,} games reaches {plies}.")
    if games_used < games:
        notice(f"{games - games_used:,} of {games:,} games have no position at {plies}.")
