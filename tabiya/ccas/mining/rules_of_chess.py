"""Dropping patterns with a selector that the rules of chess make true, given the pattern's other selectors.

A knight on d5 attacks c7 in every position, so ``[wN.on=d5] & [wN.attacks=c7]`` says nothing of the games.
This is tested, not proved: the selector must follow from the others in every position mined, and also in
every position of some games of random moves, which share nothing with real games but the rules.
"""

from collections.abc import Iterator
from functools import cache
from itertools import combinations

import chess
import numpy as np

from tabiya.ccas.mining.search import Tree
from tabiya.concepts.items import ItemBits, Itemsets, item_bits, sizes
from tabiya.datasets.boards import Boards
from tabiya.datasets.positions import Positions
from tabiya.datasets.snapshots import positions_of

GAMES, PLIES, STRIDE = 1_000, 180, 3
FEWEST_WITNESSES = 60  # random positions that match the premise: with fewer, no exception means little
LONGEST_PREMISE = 2  # beside the whole of the rest of the pattern


@cache
def random_positions() -> Positions:
    """Positions from games of random legal moves, the same in every run."""
    boards, rng = Boards.of(positions_of([chess.STARTING_FEN] * GAMES)), np.random.default_rng(0)
    moves = np.zeros((GAMES, PLIES), np.uint16)
    for ply in range(PLIES):
        legal = boards.legal_moves()
        moves[:, ply] = legal.moves[np.arange(GAMES), rng.integers(np.maximum(legal.counts, 1))]
        boards.push(moves[:, ply])
    games = positions_of(
        [chess.STARTING_FEN] * GAMES, moves=[line[line > 0].tolist() for line in moves]
    ).games
    steps = np.arange(PLIES + 1)
    ends = games.lengths[:, None]
    chosen = (steps <= ends) & (steps >= 3) & ((steps % STRIDE == 0) | (steps == ends))
    rows, steps = np.nonzero(chosen)
    return Positions.at(games, rows, steps)


class TruismFilter:
    """Prunes one tree, level by level. Patterns without a relation are never dropped."""

    def __init__(self, tree: Tree, positions: int) -> None:
        self._tree, self._positions = tree, positions
        self._is_relation = np.array([selector.relation is not None for selector in tree.items], bool)
        self._bits: ItemBits | None = None
        self._random_counts: dict[tuple[int, ...], int] = {}

    def prune(self) -> None:
        tree = self._tree
        if not self._is_relation.any():
            return
        level, counts = tree.levels[-1], tree.counts[-1].tolist()
        shorter_counts = {}
        if len(tree.levels) > 1:
            shorter_counts = dict(
                zip(map(tuple, tree.levels[-2].tolist()), tree.counts[-2].tolist(), strict=True)
            )
        dropped = np.zeros(len(level), bool)
        for row in np.flatnonzero(self._is_relation[level].any(1)).tolist():
            dropped[row] = self._is_truism(tuple(level[row].tolist()), counts[row], shorter_counts)
        tree.drop(dropped)

    def _is_truism(self, pattern: tuple[int, ...], count: int, shorter: dict[tuple[int, ...], int]) -> bool:
        if len(pattern) == 1:
            return count == self._positions and self._follows(pattern[0], ())
        for selector, rest in self._tree.shorter(pattern):
            if rest not in shorter:  # it was dropped, and this pattern holds it
                return True
            if shorter[rest] == count and any(
                self._follows(selector, premise) for premise in _premises(rest)
            ):
                return True
        return False

    def _follows(self, selector: int, premise: tuple[int, ...]) -> bool:
        witnesses = self._random_count(premise)
        return witnesses >= FEWEST_WITNESSES and witnesses == self._random_count((*premise, selector))

    def _random_count(self, members: tuple[int, ...]) -> int:
        if not members:
            return len(random_positions())
        if members not in self._random_counts:
            self._bits = self._bits or item_bits(self._tree.items, random_positions())
            bits = Itemsets(self._tree.items, np.array([members], np.int32)).intersected(self._bits)
            self._random_counts[members] = int(sizes(bits)[0])
        return self._random_counts[members]


def _premises(rest: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    for length in range(min(LONGEST_PREMISE, len(rest)) + 1):
        yield from combinations(rest, length)
    yield rest[1:]
    yield rest
