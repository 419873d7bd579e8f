"""The search for frequent patterns: one pass over the positions for each pattern length.

Counts are summed over all blocks before any pattern is judged, so the result, and the point at which the
budget stops a run, never depend on how the positions are cut up.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from tabiya.ccas.census import Census
from tabiya.ccas.mining import bitset_kernel
from tabiya.ccas.mining.rows import Block, Rows
from tabiya.ccas.mining.widening import selectors_for
from tabiya.ccas.selectors import Selector
from tabiya.errors import LimitError
from tabiya.progress import task

CELLS_PER_PASS = 4_000_000  # counts that one block returns: 32 MB


class Tree:
    """The frequent patterns of one list. Level k holds those with k + 1 selectors, in sorted order."""

    def __init__(
        self,
        attributes: Sequence[str],
        census: Census,
        least: int,
        *,
        keyed: bool,  # every pattern holds the first attribute
        in_order: bool,  # backtracking: an attribute may follow only the one before it
        widen: Collection[str] = (),
    ) -> None:
        self.keyed, self.in_order = keyed, in_order
        groups = [selectors_for(name, census, least, widen) for name in attributes]
        if not in_order:  # late attributes are counted against the most patterns: let them have few values
            groups[keyed:] = sorted(groups[keyed:], key=len, reverse=True)
        self.selectors = tuple(selector for group in groups for selector in group)
        ends = np.cumsum([*map(len, groups), 0])
        low = np.repeat(ends[:-1], list(map(len, groups)))
        high = np.repeat(ends[1:], list(map(len, groups))) if in_order else np.full_like(low, ends[-1])
        self.ranges = np.stack([low, high], 1)
        roots = len(groups[0]) if keyed else len(self.selectors)
        self.levels = [np.arange(roots, dtype=np.int32)[:, None]]
        self.counts = [np.array([census.count(selector) for selector in self.selectors[:roots]], np.int64)]

    def open_patterns(self) -> np.ndarray:
        """The longest patterns so far that some selector may still follow."""
        low, high = self.ranges[self.levels[-1][:, -1]].T
        return self.levels[-1][low < high]


@dataclass(frozen=True)
class _Question:
    """Patterns of one tree whose extensions are to be counted."""

    tree: int
    selectors: tuple[Selector, ...]
    ranges: np.ndarray
    prefixes: np.ndarray


def _count(questions: Sequence[_Question], block: Block) -> list[np.ndarray]:
    answers = []
    for question in questions:
        bits = block.clustered_bits(question.selectors)
        depth = question.prefixes.shape[1] + 1
        words, masks = np.empty((2, depth, len(bits) + 1), np.int64)
        counts = np.zeros((len(question.prefixes), len(question.selectors)), np.int64)
        prefixes, ranges = question.prefixes.copy(), question.ranges.copy()  # writable, however they came
        bitset_kernel.count_extensions(
            bits, prefixes, ranges, words, masks, np.empty(depth, np.int64), counts
        )
        answers.append(counts)
    return answers


def _add_all(totals: list[np.ndarray], more: list[np.ndarray]) -> list[np.ndarray]:
    return [total + counts for total, counts in zip(totals, more, strict=True)]


def _passes(trees: Sequence[Tree]) -> Iterator[list[_Question]]:
    batch: list[_Question] = []
    cells = 0
    for number, tree in enumerate(trees):
        prefixes, most = tree.open_patterns(), max(1, CELLS_PER_PASS // max(len(tree.selectors), 1))
        for start in range(0, len(prefixes), most):
            question = _Question(number, tree.selectors, tree.ranges, prefixes[start : start + most])
            size = len(question.prefixes) * len(tree.selectors)
            if batch and cells + size > CELLS_PER_PASS:
                yield batch
                batch, cells = [], 0
            batch.append(question)
            cells += size
    if batch:
        yield batch


def grow(trees: Sequence[Tree], rows: Rows, least: int, *, max_length: int | None, budget: int) -> None:
    """Add to each tree all of its patterns that at least ``least`` positions match."""
    found = sum(len(tree.levels[0]) for tree in trees)
    length = 1
    with task("Mining", unit="patterns") as advance:
        _check_budget(found, budget, length)
        while length != max_length and any(len(tree.open_patterns()) for tree in trees):
            length += 1
            levels = [[np.empty((0, length), np.int32)] for _ in trees]
            counts = [[np.empty(0, np.int64)] for _ in trees]
            for questions in _passes(trees):
                for question, totals in zip(
                    questions, rows.fold(partial(_count, questions), _add_all), strict=True
                ):
                    parents, added = np.nonzero(totals >= least)
                    found += len(parents)
                    _check_budget(found, budget, length)
                    advance(len(parents))
                    levels[question.tree].append(
                        np.column_stack([question.prefixes[parents], added.astype(np.int32)])
                    )
                    counts[question.tree].append(totals[parents, added])
            for tree, level, count in zip(trees, levels, counts, strict=True):
                tree.levels.append(np.concatenate(level))
                tree.counts.append(np.concatenate(count))


def _check_budget(found: int, budget: int, length: int) -> None:
    if found > budget:
        raise LimitError(
            f"the run passed its budget of {budget:,} patterns at length {length}. Raise --min-support, "
            "shorten the lists, set --max-length, or raise --max-patterns."
        )
