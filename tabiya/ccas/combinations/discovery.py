"""``discover_motifs``: the combinations of some games, found by explaining their wins, with no labels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from tabiya.ccas.combinations.clauses import ClauseTable
from tabiya.ccas.combinations.combination import Combination, match
from tabiya.ccas.combinations.findings import DiscoveredMotif, DiscoveredMotifs, Occurrence, Peculiarity
from tabiya.ccas.combinations.lines import Line
from tabiya.ccas.combinations.selection import Candidate, candidates, most_peculiar, most_telling
from tabiya.ccas.motifs.examples import thinned
from tabiya.concepts.inputs import GamesLike, as_game_table
from tabiya.concepts.search import find
from tabiya.datasets.filters import Plies
from tabiya.datasets.games import Games
from tabiya.datasets.table import GameTable
from tabiya.datasets.where import chosen_steps, unmarked
from tabiya.errors import EmptySelectionError, InputError
from tabiya.jobs import Runner, open_runner
from tabiya.progress import notice
from tabiya.stats import mixed

MOST_MOTIFS = 500
EXPLAINED_POSITIONS = 1_500_000  # in the fair sample of games whose wins are explained
COMPARED_POSITIONS = 3_000_000  # the same, for each side of a comparison
RAREST_SHARE, FEWEST_WINS = 1 / 400, 3  # of the explained wins, for a motif
EXAMPLES, TRIED_EXAMPLES = 4, 40


@dataclass(frozen=True, eq=False)
class Sample:
    """Some of the games of a selection, and the positions in which a combination may begin."""

    games: GameTable
    rows: np.ndarray
    steps: np.ndarray

    def explained(self, **options: object) -> ClauseTable:
        return ClauseTable.of(self.games, self.rows, self.steps, **options)  # type: ignore[arg-type]

    @property
    def game_count(self) -> int:
        return self.games.count_games(self.rows)

    def games_with(self, combinations: Sequence[Combination]) -> list[int]:
        holds = match(combinations, self.games, self.rows, self.steps)
        return [self.games.count_games(self.rows[column]) for column in holds.T]


def _thin(positions: int, seed: int, left_out: np.ndarray, games: GameTable) -> tuple[GameTable, np.ndarray]:
    """A shard's games that may enter the sample, and the fingerprints of all that are chosen."""
    rows = np.unique(chosen_steps(games, Plies())[0])
    fingerprints = games.as_played().fingerprints[rows]
    wanted = (games.lengths[rows] > 0) & ~np.isin(fingerprints, left_out)
    return thinned(games.take(rows[wanted]), Plies(), positions, seed), fingerprints


def _sampled(
    games: GamesLike, positions: int, seed: int, runner: Runner, left_out: np.ndarray
) -> tuple[GameTable, np.ndarray]:
    thin = partial(_thin, positions, seed, left_out)
    if not isinstance(games, Games):
        return thin(as_game_table(games))
    kept, fingerprints = list[GameTable](), []
    for table, found in games.with_moves().map(thin, runner, plies=Plies(), tags=False):
        kept = [thinned(GameTable.concat([*kept, table]), Plies(), positions, seed)]
        fingerprints.append(found)
    return kept[0], np.concatenate(fingerprints)


def _chosen(games: GameTable, play_on: Callable[[GameTable], GameTable] | None) -> Sample:
    rows, steps = chosen_steps(games, Plies())
    return Sample(play_on(unmarked(games)) if play_on else unmarked(games), rows, steps)


def _at_like_moves(others: Sample, chosen: Sample, seed: int) -> Sample:
    """The other games, each at the moves that are chosen in one of ``chosen``, picked at random."""
    used, starts = np.unique(chosen.rows, return_index=True)
    model = (mixed(others.games.ids, seed) % np.uint64(len(used))).astype(np.int64)[others.rows]
    plies = chosen.steps + chosen.games.start_plies[chosen.rows]
    first, last = np.minimum.reduceat(plies, starts), np.maximum.reduceat(plies, starts)
    own = others.steps + others.games.start_plies[others.rows]
    kept = (first[model] <= own) & (own <= last[model])
    return Sample(others.games, others.rows[kept], others.steps[kept])


def _occurrences(
    table: ClauseTable, candidate: Candidate, combination: Combination, seed: int
) -> list[Occurrence]:
    """A few clear cases, from different games: those that win most, soonest, with least else going on."""
    offset = min(table.clauses[member].first for member in candidate.members)
    wins = candidate.wins[np.unique(table.rows[candidate.wins], return_index=True)[1]]
    found = []
    for number in wins[np.argsort(mixed(wins, seed))][:TRIED_EXAMPLES].tolist():
        row, ply, _ = table.wins[number]
        if played := combination.played_in(Line.of_game(table.games, row), ply + offset):
            clutter = len(played.moves()) + table.holds[number].sum() / 4 - min(played.gain, 5) / 2
            found.append((clutter, Occurrence.of(table.games, row, played)))
    return [occurrence for _, occurrence in sorted(found, key=lambda pair: pair[0])[:EXAMPLES]]


def _distinct(
    table: ClauseTable, ranked: Iterator[Candidate], seed: int
) -> Iterator[tuple[Combination, list[Occurrence]]]:
    """The combination of each candidate, unless an earlier one says the same, with its examples."""
    seen: list[Combination] = []
    for candidate in ranked:
        try:
            combination = table.combination(*candidate)
        except InputError:  # it has more roles or half-moves than a combination may have
            continue
        if any(combination.implies(other) and other.implies(combination) for other in seen):
            continue
        if examples := _occurrences(table, candidate, combination, seed):
            seen.append(combination)
            yield replace(combination, example=examples[0].example()), examples


def discover_motifs(
    games: GamesLike,
    against: GamesLike | None = None,
    *,
    motifs: int = 40,
    play_on: Callable[[GameTable], GameTable] | None = None,
    seed: int = 0,
    scheduler: str | Runner | None = None,
) -> DiscoveredMotifs:
    """The tactical motifs of some games, found with no labels by explaining why each win worked.

    Raises ``EmptySelectionError`` if too few lines win anything, or if nothing is peculiar to the games.

    Args:
        games: Games or puzzles. If they have a ``where``, the motifs are those peculiar to its positions.
        against: Other games. The motifs are then those peculiar to ``games``, with their squares if they matter.
        motifs: How many to find, at most.
        play_on: Gives a table of games with more moves at their ends, such as an engine's after a resignation.
        seed: For the sample that is explained when there are many games, and for the examples.
        scheduler: The address of a Dask scheduler to share the reading and counting with.

    Returns:
        The motifs, best first, each with its combination, its games and its examples.

    Example:
        for motif in tabiya.discover_motifs(tabiya.sample_games(), motifs=5):
            print(motif.games, motif.combination.describe())
    """
    if not 1 <= motifs <= MOST_MOTIFS:
        raise InputError(f"`motifs` must be 1 to {MOST_MOTIFS}, not {motifs}.")
    condition = games.condition if isinstance(games, Games) else None
    if against is None and condition:
        against = replace(games, condition=None)  # type: ignore[type-var]
    size = EXPLAINED_POSITIONS if against is None else COMPARED_POSITIONS
    with open_runner(scheduler) as runner:
        table, fingerprints = _sampled(games, size, seed, runner, np.empty(0, np.int64))
        if not len(table):
            raise EmptySelectionError(
                "these positions have no moves, and a motif is found in the moves of games."
            )
        sample, others = _chosen(table, play_on), None
        if against is not None:
            if isinstance(games, Games) and isinstance(against, Games):
                against = against.turned_like(games)
            others = _chosen(_sampled(against, size, seed, runner, fingerprints)[0], play_on)
            others = _at_like_moves(others, sample, seed) if condition else others
            if not others.game_count:
                raise EmptySelectionError("no other game is left to compare with. Give some with `against`.")
        found = list(islice(_motifs_of(sample, others, seed), motifs))
        if not found:
            raise EmptySelectionError(
                "no motif is clearly commoner in these games than in the others. Give more games."
                if others
                else f"no {FEWEST_WINS} lines in these games win material or mate in the same way. Give more games."
            )
        if len(found) < motifs:
            notice(f"These games give {len(found)} motifs, of the {motifs} asked for.")
        combinations = [combination for combination, _ in found]
        counted = find(games, combinations, scheduler=runner)
    peculiar = (
        Peculiarity.of_each(
            sample.games_with(combinations),
            sample.game_count,
            others.games_with(combinations),
            others.game_count,
        )
        if others
        else [None] * len(found)
    )
    return DiscoveredMotifs(
        motifs=tuple(
            DiscoveredMotif(combination, results, tuple(examples), peculiarity)
            for (combination, examples), results, peculiarity in zip(
                found, counted.results_by_concept, peculiar, strict=True
            )
        ),
        games=counted.baseline.total,
        explained_games=sample.game_count,
        provenance={**getattr(games, "origin", {}), "seed": seed},
    )


def _motifs_of(
    sample: Sample, others: Sample | None, seed: int
) -> Iterator[tuple[Combination, list[Occurrence]]]:
    table = sample.explained(to_compare=others is not None, fewest=FEWEST_WINS)
    if others is None:
        fewest = max(int(RAREST_SHARE * len(table.wins)), FEWEST_WINS)
        table = table.narrowed(fewest)
        return _distinct(table, most_telling(table, candidates(table, fewest)), seed)
    fewest = max(int(RAREST_SHARE * len(table.wins) / 5), FEWEST_WINS)
    table = table.narrowed(fewest)
    other_table = others.explained(to_compare=True, clauses=table.clauses)
    ranked = most_peculiar(
        table, sample.game_count, other_table, others.game_count, candidates(table, fewest, 4)
    )
    return _distinct(table, ranked, seed)
