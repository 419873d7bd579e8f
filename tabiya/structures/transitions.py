"""The edges of the map: which structure games settle into next, and by which moves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import chess
import numpy as np

from tabiya.datasets.table import GameTable
from tabiya.datasets.tags import game_title
from tabiya.jobs import Runner
from tabiya.structures.atlas import RouteExample, Transition
from tabiya.structures.chapter_games import move_keys, step_of
from tabiya.structures.collection import BATCH_GAMES, AtlasGames
from tabiya.structures.moments import Moments
from tabiya.structures.plans import PLAN_MOVES, ChessPlan, Trace
from tabiya.structures.skeletons import Columns, Stays

LONGEST_GAP = 12  # plies from the last position of one stay to the first of the next
MOST_MOVES = 4  # that change the centre on the way
FEWEST_GAMES = 3  # that play the very moves of an edge
LEAST_SHARE = 0.002
EXAMPLES = 3

# The source, the target, whether the colours swap, and each move's key and side.
Change = tuple[int, int, bool, tuple[tuple[int, bool], ...]]


def changes_between(games: GameTable, before: Stays, after: Stays) -> dict[int, Change]:
    """The change from each stay to a later one of the same game, by the pair's place, where it is direct."""
    trace, steps, gaps = Trace.of(games), np.arange(LONGEST_GAP), after.first - before.last
    is_between = steps < gaps[:, None]
    first = trace.offsets[before.row] + before.last - games.start_plies[before.row]
    indices = np.where(is_between, first[:, None] + steps, 0)
    pieces, moves = trace.pieces[indices], trace.moves[indices]
    leaves, reaches = (np.isin(square & 7, (2, 3, 4)) for square in (moves, moves >> 6))
    counts = (pieces % 6 == chess.PAWN) & (leaves | reaches) | (
        trace.victims[indices] % 6 == chess.PAWN
    ) & reaches
    counts |= (steps == 0) | (steps == gaps[:, None] - 1)  # these end one stay and begin the other
    counts &= is_between
    keys, is_white = move_keys(trace, indices), (pieces <= 6) != before.reversed[:, None]
    changes: dict[int, Change] = {}
    for pair in np.flatnonzero((gaps <= LONGEST_GAP) & (counts.sum(1) <= MOST_MOVES)).tolist():
        made = zip(keys[pair, counts[pair]].tolist(), is_white[pair, counts[pair]].tolist(), strict=True)
        swaps = bool(before.reversed[pair] != after.reversed[pair])
        changes[pair] = (int(before.structure[pair]), int(after.structure[pair]), swaps, tuple(made))
    return changes


def moves_of(change: Change) -> ChessPlan:
    return ChessPlan(tuple(step_of(key, side) for key, side in change[3]), PLAN_MOVES)


@dataclass(frozen=True, eq=False)
class _Passages(Columns):
    """Each time that a game passes directly from one structure to another."""

    row: np.ndarray
    change: np.ndarray  # a place in a list of changes
    reversed: np.ndarray  # of the source
    leaves: np.ndarray  # the ply of the source's last position
    arrives: np.ndarray

    def moments(self, collection: AtlasGames) -> Moments:
        return Moments.of(collection.facts.id[self.row], self.leaves, self.reversed, until=self.arrives)


def find_transitions(
    chapters: Sequence[Stays], collection: AtlasGames, runner: Runner
) -> tuple[Transition, ...]:
    """One for each pair of chapters that enough games pass between by the same moves; the commonest first."""
    changes, passages = _all_passages(chapters, collection, runner)
    pairs = np.array([source * len(chapters) + target for source, target, *_ in changes], np.int32)
    order = np.argsort(pairs[passages.change], kind="stable")
    starts = np.unique(pairs[passages.change[order]], return_index=True)[1]
    edges, shown = [], []
    for rows in sorted(np.split(order, starts)[1:], key=len, reverse=True):
        every = passages[rows]
        numbers, counts = np.unique(every.change, return_counts=True)
        number = min(numbers[counts == counts.max()].tolist(), key=changes.__getitem__)
        usual, (source, target, swaps_colours, _) = every[every.change == number], changes[number]
        if len(usual) >= FEWEST_GAMES and len(every) >= LEAST_SHARE * len(chapters[source]):
            edge = Transition(
                source=source,
                target=target,
                games=len(every),
                share=len(every) / len(chapters[source]),
                moves=moves_of(changes[number]),
                moves_games=len(usual),
                swaps_colours=swaps_colours,
                moments=every.moments(collection),
                moves_moments=usual.moments(collection),
            )
            edges.append(edge)
            shown.append(usual[np.lexsort((-collection.facts.rating[usual.row], usual.reversed))[:EXAMPLES]])
    tables = collection.take_each([examples.row for examples in shown])
    return tuple(
        replace(edge, examples=_examples(games, examples))
        for edge, examples, games in zip(edges, shown, tables, strict=True)
    )


def _all_passages(
    chapters: Sequence[Stays], collection: AtlasGames, runner: Runner
) -> tuple[list[Change], _Passages]:
    stays = Stays.concat(
        [replace(own, structure=np.full(len(own), place, np.int32)) for place, own in enumerate(chapters)]
    )
    stays = stays[np.lexsort((stays.first, stays.row))]
    numbers: dict[Change, int] = {}
    parts = []
    for batch, (changes, part) in enumerate(runner.map(_passages, collection.with_stays(stays))):
        places = np.array([numbers.setdefault(change, len(numbers)) for change in changes], np.int32)
        parts.append(replace(part, row=part.row + batch * BATCH_GAMES, change=places))
    return list(numbers), _Passages.concat(parts)


def _passages(job: tuple[GameTable, Stays]) -> tuple[list[Change], _Passages]:
    """Those of some games, with the change of each, given their stays in the chapters' colours."""
    games, stays = job
    gaps = stays.first[1:] - stays.last[:-1]
    pairs = np.flatnonzero((stays.row[1:] == stays.row[:-1]) & (gaps <= LONGEST_GAP))
    changes = changes_between(games, stays[pairs], stays[pairs + 1])
    pairs = pairs[list(changes)]
    before, after = stays[pairs], stays[pairs + 1]
    passages = _Passages(before.row, np.arange(len(pairs)), before.reversed, before.last, after.first)
    return list(changes.values()), passages


def _examples(games: GameTable, passages: _Passages) -> tuple[RouteExample, ...]:
    return tuple(
        RouteExample(int(games.ids[row]), game_title(games.tags(row)), int(passages.leaves[row]))
        for row in range(len(games))
    )
