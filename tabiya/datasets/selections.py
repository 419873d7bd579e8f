"""``SelectionReport``: what a reading found out about players, repeats and moves."""

from dataclasses import dataclass

from tabiya.datasets.filters import Plies
from tabiya.datasets.reports import ReadReport
from tabiya.datasets.table import Tally
from tabiya.errors import EmptySelectionError
from tabiya.progress import notice


@dataclass
class SelectionReport(ReadReport):
    """What became of the games in the latest reading."""

    repeats: int = 0  # games that came earlier too
    bare: int = 0  # rows that passed the tests on tags, and are positions with no moves
    with_moves: int = 0  # those that are games
    spellings: tuple[str, ...] = ()  # the names that were taken as the player's

    def clear(self) -> None:
        """Begin another reading."""
        vars(self).update(vars(SelectionReport()))

    def add(self, tally: Tally) -> None:
        """Count in one more shard."""
        super().add(tally)
        self.repeats += len(tally.repeated)
        self.bare += tally.bare
        self.with_moves += tally.with_moves
        self.spellings = tuple(tally.spellings) or self.spellings


def report_repeats(count: int) -> None:
    """Tell how many repeats were dropped, if any were."""
    if count:
        games = "1 repeat of a game" if count == 1 else f"{count:,} repeats of games"
        notice(f"Dropped {games}. `keep_repeats` keeps them.")


def report_short_games(games: int, games_used: int, plies: Plies) -> None:
    """Tell how many of ``games`` gave no position; it is an error if none gave one."""
    if not games_used:
        raise EmptySelectionError(f"no position is left: none of the {games:,} games reaches {plies}.")
    if games_used < games:
        notice(f"{games - games_used:,} of {games:,} games have no position at {plies}.")
