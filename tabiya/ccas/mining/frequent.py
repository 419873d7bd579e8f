"""From relevance lists to their frequent patterns, without those that only restate the rules of chess.

A knight on d5 attacks c7 in every position, so ``[wN.on=d5] & [wN.attacks=c7]`` says nothing of the games.
This is tested, not proved: the selector must follow from the others in every position mined, and also in
every position of some games of random moves, which share nothing with real games but the rules.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import combinations

import chess
import numpy as np

from tabiya.ccas.mining.nilpatterns import selectors_for
from tabiya.ccas.mining.rows import MiningRows
from tabiya.ccas.mining.search import Entry, Frequent, Tree, gather, grow
from tabiya.ccas.mining.settings import MiningSettings
from tabiya.ccas.relevance import RelevanceList
from tabiya.ccas.selectors import Selector, is_attribute
from tabiya.concepts.items import ItemBits, Itemsets, item_bits, sizes
from tabiya.concepts.tallies import PositionBlock
from tabiya.datasets.attributes import SQUARES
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


def _count_in_block(selectors: Sequence[Selector], block: PositionBlock) -> np.ndarray:
    return sizes(Itemsets.each_alone(selectors).bits(block.positions))


def selector_counts(selectors: Sequence[Selector], rows: MiningRows) -> dict[Selector, int]:
    """How many positions pass each selector. A widened relation takes a pass, since its values overlap."""
    counts = {selector: rows.value_counts.count(selector) for selector in selectors}
    if widened := [selector for selector in selectors if selector.relation and not selector.is_plain]:
        counts.update(zip(widened, rows.fold(partial(_count_in_block, widened)).tolist(), strict=True))
    return counts


def _choices(selectors: Sequence[Selector]) -> Entry:
    """A pattern takes one selector on an attribute, or, where it has several values, one for each kind.

    Of the squares that such a relation has, it takes one: two or more would only say where the piece stands.
    """
    if not selectors or not selectors[0].is_repeatable:
        return [selectors]
    choices: dict[object, list[Selector]] = {}
    for selector in selectors:
        choice = "not" if selector.negated else "square" if selector.values[0] in SQUARES else selector.values
        choices.setdefault(choice, []).append(selector)
    return list(choices.values())


def _suits(selector: Selector, listed: RelevanceList) -> bool:
    """A key must say that its relation is there. Beside a piece's square, those it reaches are no news."""
    if selector.relation is None:
        return True
    if selector.attribute == listed.key and selector.says_absent:
        return False
    subject = selector.relation.subject
    is_placed = subject in SQUARES or subject in listed.mined_attributes or f"{subject}.on" in listed.members
    return not (is_placed and selector.is_repeatable and selector.values[0] in SQUARES)


def _tree(
    listed: RelevanceList, tried: Mapping[str, list[Selector]], counts: Mapping[Selector, int], in_order: bool
) -> Tree:
    names, keys = listed.mined_attributes, 1
    if not is_attribute(listed.key) and not in_order:  # every pattern has some relation of that subject
        about_key = [name for name in names if name.startswith(f"{listed.key}.")]
        names, keys = tuple(dict.fromkeys([*about_key, *names])), len(about_key)
    entries = [_choices([selector for selector in tried[name] if _suits(selector, listed)]) for name in names]
    return Tree(entries, counts, keys=keys, in_order=in_order)


def _repeating(tree: Tree) -> np.ndarray:
    """Which of the longest patterns end in a selector that an earlier one on its attribute overlaps."""
    overlap = np.zeros((len(tree.items),) * 2, bool)
    for row, selector in enumerate(tree.items):
        if selector.is_repeatable and not selector.is_plain:
            overlap[row] = [
                other.attribute == selector.attribute and not set(other.values).isdisjoint(selector.values)
                for other in tree.items
            ]
    level = tree.levels[-1]
    return np.any((overlap | overlap.T)[level[:, :-1], level[:, -1:]], axis=1)


def frequent_patterns(rows: MiningRows, settings: MiningSettings, least: int) -> Frequent:
    """The patterns that at least ``least`` positions match, as far as ``settings.keep`` keeps them."""
    names = settings.attributes
    tried = {name: selectors_for(name, rows.value_counts, least, settings.widen) for name in names}
    counts = selector_counts([selector for selectors in tried.values() for selector in selectors], rows)
    tried = {
        name: [selector for selector in found if counts[selector] >= least] for name, found in tried.items()
    }
    trees = [_tree(listed, tried, counts, settings.algorithm == "backtracking") for listed in settings.lists]
    trees = trees or [Tree([[tried[name]] for name in names], counts, keys=0, in_order=False)]
    filters = {tree: TruismFilter(tree, rows.value_counts.positions) for tree in trees}

    def prune(tree: Tree) -> None:
        if settings.widen:
            tree.drop(_repeating(tree))
        filters[tree].prune()

    grow(trees, rows, least, max_length=settings.length_limit, budget=settings.max_patterns, prune=prune)
    return gather(trees, "all" if settings.keep == "compact" else settings.keep)
