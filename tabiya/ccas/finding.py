"""Finding the games that show a concept."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from tabiya.ccas.concepts import MinedConcept
from tabiya.ccas.evidence import Results
from tabiya.ccas.patterns import Pattern
from tabiya.datasets import replay_kernel
from tabiya.datasets.attributes import COLUMN, check_identity
from tabiya.datasets.board_kernel import STATE_SIZE
from tabiya.datasets.concept import Concept
from tabiya.datasets.filters import Plies, Span
from tabiya.datasets.games import Games, report_short_games
from tabiya.datasets.positions import Positions, check_trackable
from tabiya.datasets.table import GameTable
from tabiya.errors import InputError
from tabiya.jobs import Runner, open_runner

if TYPE_CHECKING:
    import pandas as pd

COLOURS = ("as-given", "swapped", "either")
BATCH = 100_000
_SHOWN = ["id", "white", "black", "event", "year", "eco", "result", "white_elo", "black_elo", "source", "line"]


def as_concept(concept: Concept | str) -> Concept:
    if isinstance(concept, MinedConcept):
        return concept.pattern
    return Pattern.parse(concept) if isinstance(concept, str) else concept


def matches_along(games: GameTable, concept: Concept, plies: Plies, identity: str) -> np.ndarray:
    """Whether the concept holds at each chosen position, game after game."""
    check_trackable(games, check_identity(identity))
    if isinstance(concept, Pattern) and all(name in COLUMN for name in concept.attributes):
        first, counts, stride = plies.steps(games)
        columns = np.array([COLUMN[name] for name in concept.attributes])
        allowed = np.array([selector.accepted_codes() for selector in concept.selectors])
        matches, state = np.empty(int(counts.sum()), bool), np.empty(STATE_SIZE, np.int64)
        tracked = identity == "tracked"
        replay_kernel.scan(*games.replay_data, first, counts, stride, columns, allowed, tracked, state, matches)
        return matches
    rows, steps = plies.rows_and_steps(games)
    batches = (slice(start, start + BATCH) for start in range(0, len(rows), BATCH))
    values = (concept.evaluate(Positions.at(games, rows[some], steps[some], identity)) > 0 for some in batches)
    return np.concatenate([np.empty(0, bool), *values])


@dataclass(frozen=True, kw_only=True)
class Search:
    """What to look for. A concept given as text is a pattern."""

    concept: Concept
    plies: Plies = field(default_factory=Plies)
    min_duration: int = 1  # chosen positions in a row: half-moves, or moves with `--move`
    colours: str = "as-given"
    identity: str = "diagram"
    pgn: bool = False  # also return the games as PGN

    def __post_init__(self) -> None:
        if self.colours not in COLOURS:
            raise InputError(f"colours must be one of {', '.join(COLOURS)}, not '{self.colours}'.")
        if self.min_duration < 1:
            raise InputError(f"--min-duration must be at least 1, not {self.min_duration}.")


@dataclass
class Found:
    """Matching games. Parts found separately add up."""

    games: int = 0
    searched: int = 0
    positions: int = 0  # searched
    outcomes: np.ndarray = field(default_factory=lambda: np.zeros((3, 4), np.int64))  # as given, swapped, all
    tables: list[Any] = field(default_factory=list)
    pgn: list[str] = field(default_factory=list)

    def add(self, other: "Found", *, rows: bool = True) -> None:
        """Take in another part's figures, and its rows too unless told otherwise."""
        self.games += other.games
        self.searched += other.searched
        self.positions += other.positions
        self.outcomes = self.outcomes + other.outcomes
        if rows:
            self.tables += other.tables
            self.pgn += other.pgn

    @property
    def results(self) -> Results:
        """Of the matching games, for White."""
        return Results.by_outcome(self.outcomes[:2].sum(0).tolist())

    @property
    def results_as_given(self) -> Results:
        """The same with colours swapped back in the games that matched swapped."""
        return Results.by_outcome((self.outcomes[0] + self.outcomes[1, [0, 3, 2, 1]]).tolist())

    @property
    def baseline(self) -> Results:
        """Of all the games searched."""
        return Results.by_outcome(self.outcomes[2].tolist())

    def to_frame(self) -> "pd.DataFrame":
        """One row a game: where the concept first holds for long enough, and for how long."""
        import pandas as pd

        return pa.concat_tables(self.tables).to_pandas(types_mapper={pa.int16(): pd.Int16Dtype()}.get)


def _first_runs(matches: np.ndarray, counts: np.ndarray, shortest: int) -> tuple[np.ndarray, np.ndarray]:
    """For each game, where its first long enough run of matches starts and its length; 0 if it has none."""
    ends = np.cumsum(counts)
    joined = np.zeros(len(matches) + 1, bool)  # whether a position carries on the run of the one before
    joined[1:-1] = matches[1:] & matches[:-1]
    joined[ends] = False
    starts = np.flatnonzero(matches & ~joined[:-1])
    lengths = np.flatnonzero(matches & ~joined[1:]) + 1 - starts
    starts, lengths = starts[lengths >= shortest], lengths[lengths >= shortest]
    games, first = np.unique(np.searchsorted(ends, starts, side="right"), return_index=True)
    at, length = np.zeros((2, len(counts)), np.int64)
    at[games], length[games] = starts[first] - (ends - counts)[games], lengths[first]
    return at, length


def _search(search: Search, games: GameTable) -> Found:
    first, counts, stride = search.plies.steps(games)
    at, length = np.zeros((2, len(games)), np.int64)
    swapped = np.zeros(len(games), bool)
    for swap in {"as-given": [False], "swapped": [True], "either": [False, True]}[search.colours]:
        concept = search.concept.mirrored() if swap else search.concept
        matches = matches_along(games, concept, search.plies, search.identity)
        own_at, own_length = _first_runs(matches, counts, search.min_duration)
        sooner = (own_length > 0) & ((length == 0) | (own_at < at))
        at[sooner], length[sooner], swapped[sooner] = own_at[sooner], own_length[sooner], swap
    rows = np.flatnonzero(length)
    ply = (games.start_plies + first + stride * at)[rows]
    shown = games.arrow.select(_SHOWN).take(rows)
    columns = {"game": shown["id"], "ply": ply, "move": (ply + 1) // 2, "duration": length[rows], "swapped": swapped[rows]}
    groups = (length > 0) & ~swapped, swapped, counts > 0
    return Found(
        len(rows),
        int(np.count_nonzero(counts)),
        int(counts.sum()),
        np.array([np.bincount(games.outcomes[group], minlength=4) for group in groups]),
        [pa.table(columns | {name: shown[name] for name in _SHOWN[1:]})],
        [games.pgn(row) for row in rows.tolist()] if search.pgn else [],
    )


def find_in_parts(games: Games, search: Search, runner: Runner) -> Iterator[Found]:
    """The matches of each shard in turn, for a caller that writes them out and keeps nothing."""
    searched = 0
    for part in games.map(partial(_search, search), runner, tags=search.pgn):
        searched += part.searched
        yield part
    report_short_games(games.report.games, searched, search.plies)


def find(
    games: Games,
    concept: Concept | str,
    *,
    move: Span | None = None,
    ply: Span | None = None,
    turn: str | None = None,
    scheduler: str | Runner | None = None,
    **options: Any,
) -> Found:
    """The games in which a concept holds at some chosen ply. ``options`` are the fields of ``Search``."""
    search = Search(concept=as_concept(concept), plies=Plies(move=move, ply=ply, turn=turn), **options)
    found = Found()
    with open_runner(scheduler) as runner:
        for part in find_in_parts(games, search, runner):
            found.add(part)
    return found
