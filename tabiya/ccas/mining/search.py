"""The search for frequent conjunctions of items: one pass over the positions for each length.

Counts are summed over all blocks before any pattern is judged, so the result, and the point at which the
budget stops a run, never depend on how the positions are cut up.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tabiya.ccas.mining.rows import MiningBlock, MiningRows
from tabiya.ccas.patterns import PatternSet
from tabiya.concepts.items import Item
from tabiya.errors import LimitError
from tabiya.progress import task

CELLS_PER_PASS = 4_000_000  # counts that one block returns: 32 MB

Choice = Sequence[Item]  # a pattern holds at most one of these, such as the squares of one piece
Entry = Sequence[Choice]  # the choices for one entry of a list; a relation with several values has several


class Tree:
    """The frequent patterns of one list. Level k holds those with k + 1 items, in sorted order."""

    def __init__(
        self,
        entries: Sequence[Entry],
        counts: Mapping[Any, int],
        *,
        keys: int,  # every pattern has an item of one of the first so many entries; 0 for no such rule
        in_order: bool,  # backtracking: an entry may follow only the one before it
    ) -> None:
        self.in_order = in_order
        if not in_order:  # late entries are counted against the most patterns: let them have few items
            entries = [*entries[:keys], *sorted(entries[keys:], key=_size, reverse=True)]
        self.items: tuple[Any, ...] = tuple(item for entry in entries for choice in entry for item in choice)
        ends = np.cumsum([0, *map(_size, entries), 0]).tolist()
        ranges: list[tuple[int, int]] = []
        for number, entry in enumerate(entries):
            for choice in entry:
                following = len(ranges) + len(choice), ends[number + 2] if in_order else ends[-1]
                ranges += [following] * len(choice)
        self.ranges = np.array(ranges, np.int64).reshape(-1, 2)  # the items that may follow each item
        self.roots = ends[keys] if keys else len(self.items)
        self.levels = [np.arange(self.roots, dtype=np.int32)[:, None]]
        self.counts = [np.array([counts[item] for item in self.items[: self.roots]], np.int64)]
        self.unwanted: set[tuple[int, ...]] = set()  # kept only because backtracking must pass through them

    def open_patterns(self) -> np.ndarray:
        """The longest patterns so far that some item may still follow."""
        low, high = self.ranges[self.levels[-1][:, -1]].T
        return self.levels[-1][low < high]

    def shorter(self, pattern: tuple[int, ...]) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Each item that the list would let a pattern do without, with what is left."""
        for at in range(len(pattern) - 1 if self.in_order else 0, len(pattern)):
            rest = pattern[:at] + pattern[at + 1 :]
            if rest and rest[0] < self.roots:
                yield pattern[at], rest

    def drop(self, rows: np.ndarray) -> None:
        """Leave these of the longest patterns out of the result; ``rows`` is a mask."""
        if self.in_order:
            self.unwanted.update(map(tuple, self.levels[-1][rows].tolist()))
        else:
            self.levels[-1], self.counts[-1] = self.levels[-1][~rows], self.counts[-1][~rows]


def _size(entry: Entry) -> int:
    return sum(map(len, entry))


@dataclass(frozen=True)
class _Prefixes:
    """Patterns of one tree whose extensions are to be counted."""

    tree: int
    items: tuple[Item, ...]
    ranges: np.ndarray
    prefixes: np.ndarray


def _count(batches: Sequence[_Prefixes], block: MiningBlock) -> list[np.ndarray]:
    return [block.columns(batch.items).count_extensions(batch.prefixes, batch.ranges) for batch in batches]


def _add_all(totals: list[np.ndarray], more: list[np.ndarray]) -> list[np.ndarray]:
    return [total + counts for total, counts in zip(totals, more, strict=True)]


def _passes(trees: Sequence[Tree]) -> Iterator[list[_Prefixes]]:
    batches: list[_Prefixes] = []
    cells = 0
    for number, tree in enumerate(trees):
        prefixes, most = tree.open_patterns(), max(1, CELLS_PER_PASS // max(len(tree.items), 1))
        for start in range(0, len(prefixes), most):
            batch = _Prefixes(number, tree.items, tree.ranges, prefixes[start : start + most])
            size = len(batch.prefixes) * len(tree.items)
            if batches and cells + size > CELLS_PER_PASS:
                yield batches
                batches, cells = [], 0
            batches.append(batch)
            cells += size
    if batches:
        yield batches


def grow(
    trees: Sequence[Tree],
    rows: MiningRows,
    least: int,
    *,
    max_length: int | None,
    budget: int,
    prune: Callable[[Tree], None],
) -> None:
    """Add to each tree all of its patterns that at least ``least`` positions match.

    ``prune`` is called on each tree as each level is finished, and may drop some of that level.
    """
    length = 1
    with task("Mining", unit="patterns") as advance:
        while True:
            for tree in trees:
                prune(tree)
            found = sum(len(level) for tree in trees for level in tree.levels)
            _check_budget(found, budget, length)
            if length == max_length or not any(len(tree.open_patterns()) for tree in trees):
                return
            length += 1
            levels = [[np.empty((0, length), np.int32)] for _ in trees]
            counts = [[np.empty(0, np.int64)] for _ in trees]
            for batches in _passes(trees):
                for batch, totals in zip(batches, rows.fold(partial(_count, batches), _add_all), strict=True):
                    parents, added = np.nonzero(totals >= least)
                    found += len(parents)
                    _check_budget(found, budget, length)
                    advance(len(parents))
                    levels[batch.tree].append(
                        np.column_stack([batch.prefixes[parents], added.astype(np.int32)])
                    )
                    counts[batch.tree].append(totals[parents, added])
            for tree, level, count in zip(trees, levels, counts, strict=True):
                tree.levels.append(np.concatenate(level))
                tree.counts.append(np.concatenate(count))


def _check_budget(found: int, budget: int, length: int) -> None:
    if found > budget:
        raise LimitError(
            f"the run passed its budget of {budget:,} patterns at length {length}. Raise `min_support`, "
            "shorten the lists, set `max_length`, or raise `max_patterns`."
        )


@dataclass(frozen=True)
class Frequent:
    """Patterns, each once, commonest first."""

    patterns: PatternSet
    counts: np.ndarray
    found_by: np.ndarray  # (patterns, lists) bool

    def take(self, rows: np.ndarray) -> "Frequent":
        return Frequent(self.patterns.take(rows), self.counts[rows], self.found_by[rows])


def _kept(tree: Tree, keep: str) -> list[np.ndarray]:
    """For each level, which patterns stay.

    A pattern is not maximal if a more specific one is frequent, and not closed if that one is as frequent.
    A widened selector that wins no match over a narrower one is always dropped.
    """
    kept = [np.ones(len(level), bool) for level in tree.levels]
    wider: list[list[int]] = [[] for _ in tree.items]
    for number, wide in enumerate(tree.items):
        for narrow in () if wide.is_plain else range(len(wider)):
            if narrow != number and tree.items[narrow].implies(wide):
                wider[narrow].append(number)
    if keep == "all" and not any(wider) and not tree.unwanted:
        return kept
    places = {
        tuple(pattern): (depth, row, count)
        for depth, (level, counts) in enumerate(zip(tree.levels, tree.counts, strict=True))
        for row, (pattern, count) in enumerate(zip(level.tolist(), counts.tolist(), strict=True))
    }
    for pattern in tree.unwanted:
        depth, row, _ = places.pop(pattern)
        kept[depth][row] = False
    for pattern, (_, _, count) in places.items():
        for general in _one_step_more_general(tree, pattern, wider, shorter=keep != "all"):
            if general in places:
                depth, row, general_count = places[general]
                if keep == "maximal" or general_count == count:
                    kept[depth][row] = False
    return kept


def _one_step_more_general(
    tree: Tree, pattern: tuple[int, ...], wider: list[list[int]], *, shorter: bool
) -> Iterator[tuple[int, ...]]:
    if shorter:
        yield from (rest for _, rest in tree.shorter(pattern))
    for at, selector in enumerate(pattern):
        for wide in wider[selector]:
            yield tuple(sorted((*pattern[:at], wide, *pattern[at + 1 :])))


def gather(trees: Sequence[Tree], keep: str) -> Frequent:
    """The kept patterns of all the trees; ``keep`` is judged within each tree."""
    selectors = sorted(
        {selector for tree in trees for selector in tree.items}, key=lambda selector: selector.sort_key
    )
    number_of = {selector: number for number, selector in enumerate(selectors)}
    width = max(len(tree.levels) for tree in trees)
    blocks, counts, owners = [], [], []
    for owner, tree in enumerate(trees):
        numbers = np.array([number_of[selector] for selector in tree.items], np.int32)
        for level, count, kept in zip(tree.levels, tree.counts, _kept(tree, keep), strict=True):
            block = np.full((int(kept.sum()), width), -1, np.int32)
            block[:, : level.shape[1]] = np.sort(numbers[level[kept]], axis=1)
            blocks.append(block)
            counts.append(count[kept])
            owners.append(np.full(len(block), owner))
    members, count = np.concatenate(blocks), np.concatenate(counts)
    order = np.lexsort((*members.T[::-1], (members >= 0).sum(1), -count))
    members = members[order]
    is_new = np.ones(len(members), bool)
    is_new[1:] = (members[1:] != members[:-1]).any(1)
    found_by = np.zeros((int(is_new.sum()), len(trees)), bool)
    found_by[np.cumsum(is_new) - 1, np.concatenate(owners)[order]] = True
    return Frequent(PatternSet(tuple(selectors), members[is_new]), count[order][is_new], found_by)
