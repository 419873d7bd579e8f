"""The edges of the map: which structure games settle into next, and by which moves."""

from collections import Counter
from collections.abc import Sequence

import chess
import numpy as np

from tabiya.datasets.table import GameTable
from tabiya.structures.atlas import Transition
from tabiya.structures.chapter_games import move_keys, step_of
from tabiya.structures.plans import PLAN_MOVES, ChessPlan, Trace
from tabiya.structures.skeletons import Stays

LONGEST_GAP = 12  # plies from the last position of one stay to the first of the next
MOST_MOVES = 4  # that change the centre on the way
FEWEST_GAMES = 3
LEAST_SHARE = 0.002

# The source, the target, whether the colours swap, and each move's key and side.
Change = tuple[int, int, bool, tuple[tuple[int, bool], ...]]


def count_changes(job: tuple[GameTable, Stays]) -> Counter[Change]:
    """The changes in some games, given their stays in the atlas's structures and colours."""
    games, stays = job
    gaps = stays.first[1:] - stays.last[:-1]
    pairs = np.flatnonzero((stays.row[1:] == stays.row[:-1]) & (gaps <= LONGEST_GAP))
    return Counter(changes_between(games, stays[pairs], stays[pairs + 1]).values())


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


def transitions_of(changes: Counter[Change], games: Sequence[int]) -> tuple[Transition, ...]:
    """One for each pair of structures that enough games pass between. ``games`` has each structure's."""
    totals: Counter[tuple[int, int]] = Counter()
    commonest: dict[tuple[int, int], Change] = {}
    for change in sorted(changes, key=lambda change: (-changes[change], change)):
        totals[change[:2]] += changes[change]
        commonest.setdefault(change[:2], change)
    return tuple(
        Transition(
            source=source,
            target=target,
            games=total,
            share=total / games[source],
            moves=moves_of(commonest[source, target]),
            moves_games=changes[commonest[source, target]],
            swaps_colours=commonest[source, target][2],
        )
        for (source, target), total in totals.most_common()
        if total >= max(FEWEST_GAMES, LEAST_SHARE * games[source])
    )
