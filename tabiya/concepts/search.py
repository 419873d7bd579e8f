"""``find``: the games that show a concept."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np
import pyarrow as pa

from tabiya.concepts.evidence import BOTH, NEVER, WHITE, Results, owners_outcomes, scored_side, sided_forms
from tabiya.concepts.inputs import PositionsLike, as_positions
from tabiya.concepts.kinds import ConceptsLike, as_concepts
from tabiya.concepts.protocol import Concept, evaluate_all, with_defaults
from tabiya.datasets.attributes import check_identity
from tabiya.datasets.colours import TURNED, with_columns
from tabiya.datasets.export import games_as_pgn
from tabiya.datasets.filters import Plies, Span, player_side
from tabiya.datasets.games import Games
from tabiya.datasets.openings import eco_codes
from tabiya.datasets.positions import Positions, check_trackable
from tabiya.datasets.repeats import is_repeat
from tabiya.datasets.reports import report_short_games
from tabiya.datasets.row_moves import check_moves, report_missing_moves
from tabiya.datasets.table import GameTable
from tabiya.datasets.where import MARKS, marks_of, of_side, unmarked
from tabiya.errors import EmptySelectionError, InputError
from tabiya.files import PathLike, atomic_path, check_replaceable, csv_text, protecting
from tabiya.jobs import Runner, open_runner

if TYPE_CHECKING:
    import pandas as pd

COLOURS = ("as-given", "swapped", "either")
BATCH = 100_000  # a whole number of bytes, as bits
FEW_SCANS = 8  # more concepts of one family than this are quicker to evaluate together than to scan for
_SHOWN = [
    "id",
    "white",
    "black",
    "event",
    "year",
    "eco",
    "result",
    "white_elo",
    "black_elo",
    "source",
    "line",
]


@runtime_checkable
class Timed(Protocol):
    """A concept that looks ahead, as a plan does, and so happens later than the positions where it holds."""

    def carried_out(self, positions: Positions) -> np.ndarray:
        """For each position, the ply at which it is complete; -1 where it does not hold."""


def matches_along(
    games: GameTable, concepts: Sequence[Concept], plies: Plies, identity: str
) -> Iterator[np.ndarray]:
    """For each concept in turn, whether it holds at each chosen position, game after game."""
    check_trackable(games, check_identity(identity))
    scanned = _scanned(games, concepts, plies, identity)
    slow = [concept for concept, bits in zip(concepts, scanned, strict=True) if bits is None]
    evaluated, total = iter(_evaluated(games, slow, plies, identity)), int(plies.steps(games)[1].sum())
    for bits in scanned:
        yield np.unpackbits(next(evaluated) if bits is None else bits, count=total).view(bool)


def _scanned(games: GameTable, concepts: Sequence[Concept], plies: Plies, identity: str) -> list[Any]:
    """Packed bits for each concept that can scan games, else None. A ``family`` may scan all at once."""
    bare = [with_defaults(concept).bare() for concept in concepts]
    families: list[Any] = [getattr(concept, "family", None) for concept in bare]
    found: dict[int, Any] = {}
    for family in {family for family in families if hasattr(family, "scan_many")}:
        numbers = [number for number, own in enumerate(families) if own is family]
        found |= dict(
            zip(numbers, family.scan_many([bare[number] for number in numbers], games, plies), strict=True)
        )
    sizes = Counter(families)
    for number, family in enumerate(families):
        if number not in found:
            is_one_of_many = family is not None and sizes[family] > FEW_SCANS
            matches = None if is_one_of_many else with_defaults(concepts[number]).scan(games, plies, identity)
            found[number] = None if matches is None else np.packbits(matches)
    return [found[number] for number in range(len(concepts))]


def _evaluated(games: GameTable, concepts: Sequence[Concept], plies: Plies, identity: str) -> np.ndarray:
    """The matches of concepts that need whole positions, as one row of packed bits each."""
    parts = [np.empty((len(concepts), 0), np.uint8)]
    if concepts:
        rows, steps = plies.rows_and_steps(games)
        for start in range(0, len(rows), BATCH):
            positions = Positions.at(
                games, rows[start : start + BATCH], steps[start : start + BATCH], identity
            )
            parts.append(np.packbits([values > 0 for values in evaluate_all(concepts, positions)], axis=1))
    return np.hstack(parts)


@dataclass(frozen=True, kw_only=True)
class GameSearch:
    """What to look for: a game matches if it shows any of the concepts."""

    concepts: tuple[Concept, ...]
    plies: Plies = field(default_factory=Plies)
    min_duration: int = 1  # chosen positions in a row: half-moves, or moves with `move`
    colours: str = "as-given"
    identity: str = "diagram"
    pgn: bool = False  # also return the games as PGN

    def __post_init__(self) -> None:
        if self.colours not in COLOURS:
            raise InputError(f"`colours` must be one of {', '.join(COLOURS)}, not '{self.colours}'.")
        if self.min_duration < 1:
            raise InputError(f"`min_duration` must be at least 1, not {self.min_duration}.")


@dataclass
class Found:
    """Matching games. Parts found separately add up.

    A game that comes again is listed again, and counted in ``games`` and ``searched``. The results count it
    once. They are White's, which after turning means the player's. If either colour may play what was
    sought, they are for the side that plays it first: each says its ``side``.
    """

    games: int = 0
    searched: int = 0
    positions: int = 0  # searched
    outcomes: np.ndarray = field(default_factory=lambda: np.zeros((3, 4), np.int64))  # as given, swapped, all
    by_concept: Any = 0  # (concepts, 5): the outcomes of each one's games
    tables: list[Any] = field(default_factory=list)
    pgn: list[str] = field(default_factory=list)
    scored: Any = field(default_factory=lambda: np.zeros(BOTH + 1, np.int64))  # the outcomes of `results`
    sides: tuple[str, ...] = (WHITE,)  # whom `results` are for, and then each concept's

    @property
    def repeats(self) -> int:
        """How many of the matching games repeat an earlier one."""
        return self.games - self.results.total

    def add(self, other: "Found", *, rows: bool = True) -> None:
        """Take in another part's figures, and its rows too unless told otherwise."""
        self.games += other.games
        self.searched += other.searched
        self.positions += other.positions
        self.outcomes = self.outcomes + other.outcomes
        self.by_concept = self.by_concept + other.by_concept
        self.scored, self.sides = self.scored + other.scored, other.sides
        if rows:
            self.tables += other.tables
            self.pgn += other.pgn

    @property
    def results(self) -> Results:
        """Of the matching games: for White, or for the side that plays a concept of either colour."""
        return Results.by_outcome(self.scored.tolist(), self.sides[0])

    @property
    def results_for_white(self) -> Results:
        """Of the matching games, for White, whichever side played the concept."""
        return Results.by_outcome(self.outcomes[:2].sum(0).tolist())

    @property
    def results_as_given(self) -> Results:
        """The same with colours swapped back in the games that matched swapped."""
        return Results.by_outcome((self.outcomes[0] + self.outcomes[1, [0, 3, 2, 1]]).tolist())

    @property
    def results_by_concept(self) -> list[Results]:
        return list(map(Results.by_outcome, self.by_concept.tolist(), self.sides[1:]))

    @property
    def baseline(self) -> Results:
        """Of all the games searched."""
        return Results.by_outcome(self.outcomes[2].tolist())

    def first(self, count: int) -> list[dict[str, Any]]:
        """The first matches, with the columns of ``to_frame``."""
        return pa.concat_tables(self.tables).slice(0, count).to_pylist()

    def to_frame(self) -> "pd.DataFrame":
        """One row a game: where the concept first holds for long enough, and for how long.

        For a plan, ``ply`` is where it is carried out. A turned game's row tells of it as it was played.
        """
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


def _outcome_counts(outcomes: np.ndarray, white: np.ndarray, black: np.ndarray, side: str) -> np.ndarray:
    """The outcomes, for ``side``, of the games in which White or Black shows a concept at some moment."""
    own = outcomes if side == WHITE else owners_outcomes(outcomes, white, black)
    return np.bincount(own[np.minimum(white, black) < NEVER], minlength=BOTH + 1)


def search_table(search: GameSearch, games: GameTable) -> Found:
    """What is found in games that are in memory. Of marked games, only the marked positions count."""
    games = games.grouped()
    first, counts, stride = search.plies.steps(games)
    ends, marks = np.cumsum(counts), marks_of(games, search.plies)
    by_game = np.add.reduceat(counts, games.first_rows) if len(games) else counts  # positions
    starts, outcomes = np.cumsum(by_game) - by_game, games.outcomes[games.first_rows]
    swaps = {"as-given": [False], "swapped": [True], "either": [False, True]}[search.colours]
    forms = [
        (number, swap, *form)
        for number, concept in enumerate(search.concepts)
        for swap in swaps
        for form in sided_forms(concept, swap)
    ]
    numbers, are_swapped, tests, are_blacks = zip(*forms, strict=True)
    rows, plies, lengths, which = np.zeros((4, len(by_game)), np.int64)  # of each game's earliest match
    firsts = np.full((len(search.concepts), 2, len(by_game)), NEVER)  # when each side first shows each
    for index, matches in enumerate(matches_along(games, tests, search.plies, search.identity)):
        at, length = _first_runs(matches if marks is None else matches & marks, by_game, search.min_duration)
        game = np.flatnonzero(length)
        places = starts[game] + at[game]
        row = np.searchsorted(ends, places, side="right")
        steps = first[row] + stride * (places - (ends - counts)[row])
        ply = games.start_plies[row] + steps
        if isinstance(test := tests[index], Timed) and len(row):
            ply = test.carried_out(Positions.at(games, row, steps))
        np.minimum.at(firsts[numbers[index], int(are_blacks[index])], game, row << 32 | ply)
        sooner = (lengths[game] == 0) | (row < rows[game]) | ((row == rows[game]) & (ply < plies[game]))
        game = game[sooner]
        rows[game], plies[game], lengths[game], which[game] = row[sooner], ply[sooner], length[game], index
    matched, swapped = lengths > 0, np.array(are_swapped)[which]
    rows = rows[matched]
    plies = plies[matched] - games.turned[rows]
    played = games.take(rows).as_played()
    shown = with_columns(played.arrow, {"eco": eco_codes(played)})
    columns = {
        "game": shown["id"],
        "ply": plies,
        "move": (plies + 1) // 2,
        "duration": lengths[matched],
        "swapped": swapped[matched],
    }
    if TURNED in games.arrow.column_names:
        columns["turned"] = games.turned[rows]
    if len(search.concepts) > 1:
        names = pa.array([concept.name for concept in search.concepts])
        columns["concept"] = names.take(np.array(numbers)[which[matched]])
    if marks is not None:
        by_game = np.diff(np.append(0, np.cumsum(marks))[np.append(starts, len(marks))])
    new = ~is_repeat(games)[games.first_rows]
    groups = new & matched & ~swapped, new & matched & swapped, new & (by_game > 0)
    sought = [search.concepts, *([concept] for concept in search.concepts)]
    sides = tuple(scored_side(concepts, either_colour=len(swaps) > 1) for concepts in sought)
    scored = [
        _outcome_counts(outcomes[new], moments[0, new], moments[1, new], side)
        for moments, side in zip([firsts.min(0), *firsts], sides, strict=True)
    ]
    return Found(
        games=len(rows),
        searched=int(np.count_nonzero(by_game)),
        positions=int(by_game.sum()),
        outcomes=np.array([np.bincount(outcomes[group], minlength=4) for group in groups]),
        by_concept=np.array(scored[1:]),
        scored=scored[0],
        sides=sides,
        tables=[pa.table(columns | {name: shown[name] for name in _SHOWN[1:]})],
        pgn=games_as_pgn(games.as_played(), rows) if search.pgn else [],
    )


def find_to_files(
    games: Games, search: GameSearch, paths: Sequence[PathLike], runner: Runner, *, rows: float = math.inf
) -> Found:
    """GameSearch, writing the matches as they come: games to a ``.pgn`` path, a table to any other.

    Only about the first ``rows`` matches are kept in memory. PGN has the games as they were played.
    """
    as_pgn = [Path(path).suffix.lower() == ".pgn" for path in paths]
    wants_pgn = search.pgn or any(as_pgn)
    games = games.for_concepts(search.concepts, search.identity)
    found, job = Found(), partial(search_table, replace(search, pgn=wants_pgn))
    with protecting(games.sources), ExitStack() as stack:
        check_replaceable(*paths)
        temporaries = (stack.enter_context(atomic_path(path)) for path in paths)
        files = [stack.enter_context(path.open("w", encoding="utf-8", newline="")) for path in temporaries]
        parts = games.map(
            job, runner, tags=wants_pgn, annotations=wants_pgn, plies=search.plies, repeats="marked"
        )
        for number, part in enumerate(parts):
            for file, pgn in zip(files, as_pgn, strict=True):
                file.write("".join(part.pgn) if pgn else csv_text(part.to_frame(), header=not number))
            found.add(part, rows=found.games <= rows and (not found.tables or part.games > 0))
        report_short_games(games.report.distinct_games, found.searched, search.plies)
        report_missing_moves(search.concepts, games.report.bare, games.report.with_moves)
    return found


def find(
    games: PositionsLike,
    concepts: ConceptsLike,
    *,
    move: Span | None = None,
    ply: Span | None = None,
    turn: str | None = None,
    min_duration: int = 1,
    colours: str = "as-given",
    identity: str = "diagram",
    pgn: bool = False,
    scheduler: str | Runner | None = None,
) -> Found:
    """The games in which some concept holds.

    If the games are a player's, a concept that is listed for both colours, or is for either, means the
    player's. Raises ``EmptySelectionError`` if there is no position to search, or no move for concepts that
    need moves.

    Args:
        games: The games to search. Given positions, it searches just those, and lists their games.
        concepts: One concept or several, of any kinds. Text is read as a pattern.
        move: The moves to search, such as ``21`` or ``"15-25"``. By default, every position is searched.
        ply: The half-moves to search, in place of ``move``.
        turn: Only positions with ``"white"`` or ``"black"`` to move.
        min_duration: In how many chosen positions in a row a concept must hold.
        colours: ``"as-given"``, ``"swapped"`` or ``"either"``.
        identity: Whether pieces are named from the ``"diagram"``, or ``"tracked"`` from the start.
        pgn: Also return the matching games as PGN.
        scheduler: The address of a Dask scheduler to share the work with.

    Returns:
        The matching games and their results. ``to_frame`` gives a row for each game.

    Example:
        found = tabiya.find(tabiya.sample_games(), "[c4=wN] & [d6=bP]", min_duration=4)
        print(found.games, found.results.score)
    """
    sought, plies = as_concepts(concepts), Plies(move=move, ply=ply, turn=turn)
    search = partial(GameSearch, min_duration=min_duration, colours=colours, pgn=pgn)
    if not isinstance(games, Games):
        positions = as_positions(games, plies, identity)
        sought = of_side(sought, player_side(positions.origin))
        return search_table(
            search(concepts=sought, identity=positions.identity), marked_games(positions, sought)
        )
    chosen = search(concepts=of_side(sought, games.player_side), plies=plies, identity=identity)
    with open_runner(scheduler) as runner:
        return find_to_files(games, chosen, (), runner)


def marked_games(positions: Positions, concepts: Sequence[Concept]) -> GameTable:
    """The games of some positions with just those marked, as a search for these concepts reads them."""
    if not len(positions):
        raise EmptySelectionError("there is no position to work on.")
    check_moves(concepts, positions)
    positions = positions.trimmed()
    games = unmarked(positions.games)
    offsets = np.append(0, np.cumsum(Plies().steps(games)[1])).astype(np.int32)
    marks = np.zeros(offsets[-1], bool)
    marks[offsets[positions.row] + positions.steps] = True
    return GameTable(games.arrow.append_column(MARKS, pa.ListArray.from_arrays(offsets, marks)))
