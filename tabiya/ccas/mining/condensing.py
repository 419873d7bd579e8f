"""Keeping only the closed or the maximal patterns of a list, and joining the lists' patterns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.mining.search import Tree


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
