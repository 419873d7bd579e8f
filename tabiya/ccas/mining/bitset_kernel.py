"""Compiled counting on bitsets. A bitset has one bit a position, 64 to an ``int64`` word."""

import numpy as np

from tabiya.compiled import kernel, popcount, step

FIRST, LANES, VARIABLE, STRIDE, RUN_END = range(5)  # what `columns.ItemColumns` holds for each item


@step
def _narrow(
    bits: np.ndarray, selector: int, words: np.ndarray, masks: np.ndarray, size: int, depth: int
) -> int:
    """Intersect the sparse bitset at ``depth`` with a selector's, into ``depth + 1``. Returns its size."""
    kept = 0
    for index in range(size):
        word = words[depth, index]
        mask = masks[depth, index] & bits[word, selector]
        words[depth + 1, kept], masks[depth + 1, kept] = word, mask
        kept += mask != 0
    return kept


@kernel
def count_extensions(
    bits: np.ndarray,  # (words, selectors): a word's selectors lie together, so the inner loop is SIMD
    prefixes: np.ndarray,  # (patterns, length) selector numbers; sorted, so neighbours share their work
    ranges: np.ndarray,  # (selectors, 2): those that may follow each selector
    words: np.ndarray,  # scratch (length + 1, words + 1): the non-zero words of each partial pattern
    masks: np.ndarray,  # scratch, likewise: their bits
    sizes: np.ndarray,  # scratch (length + 1,)
    counts: np.ndarray,  # out (patterns, selectors), zeroed
) -> None:
    """Count every one-selector extension of each pattern, looking only at words where it has a match."""
    length = prefixes.shape[1]
    sizes[0] = len(bits)
    for word in range(len(bits)):
        words[0, word], masks[0, word] = word, -1
    for pattern in range(len(prefixes)):
        shared = 0
        while pattern and shared < length and prefixes[pattern, shared] == prefixes[pattern - 1, shared]:
            shared += 1
        for depth in range(shared, length):
            sizes[depth + 1] = _narrow(bits, prefixes[pattern, depth], words, masks, sizes[depth], depth)
        low, high = ranges[prefixes[pattern, length - 1]]
        totals = counts[pattern, low:high]
        for index in range(sizes[length]):
            mask, others = masks[length, index], bits[words[length, index], low:high]
            for other in range(len(totals)):
                totals[other] += popcount(mask & others[other])


@step
def lanes_of_prefix(word: np.ndarray, columns: np.ndarray, prefix: np.ndarray, lanes: np.ndarray) -> int:
    """Fill ``lanes`` (variables, most lanes) with where each piece passes. Returns where all of it holds."""
    matches = -1
    for item in prefix:
        if columns[item, VARIABLE] < 0:
            matches &= word[columns[item, FIRST]]
        else:
            for lane in range(columns[item, LANES]):
                lanes[columns[item, VARIABLE], lane] = -1
    for item in prefix:
        if matches and columns[item, VARIABLE] >= 0:
            passing, some = lanes[columns[item, VARIABLE]], 0
            for lane in range(columns[item, LANES]):
                passing[lane] &= word[columns[item, FIRST] + lane * columns[item, STRIDE]]
                some |= passing[lane]
            matches &= some
    return matches


@kernel
def count_extensions_in_lanes(
    bits: np.ndarray,  # (words, columns)
    columns: np.ndarray,  # (items, 5): see `columns.ItemColumns`
    prefixes: np.ndarray,
    ranges: np.ndarray,
    lanes: np.ndarray,  # scratch (variables + 1, most lanes); its last row serves items with no variable
    some: np.ndarray,  # scratch (items,)
    counts: np.ndarray,  # out (patterns, items), zeroed
) -> None:
    """``count_extensions`` where some items speak of *some* piece, and must hold of the same one."""
    for pattern in range(len(prefixes)):
        prefix = prefixes[pattern]
        for variable in range(len(lanes)):
            for lane in range(lanes.shape[1]):
                lanes[variable, lane] = -1
        for word in range(len(bits)):
            matches = lanes_of_prefix(bits[word], columns, prefix, lanes)
            low, high = ranges[prefix[len(prefix) - 1]]
            while matches and low < high:
                end = min(columns[low, RUN_END], high)
                totals = counts[pattern, low:end]
                for item in range(len(totals)):
                    some[item] = 0
                for lane in range(columns[low, LANES]):
                    mask = matches & lanes[columns[low, VARIABLE], lane]
                    if mask:
                        others = bits[word, columns[low, FIRST] + lane * columns[low, STRIDE] :]
                        for item in range(len(totals)):
                            some[item] |= mask & others[item]
                for item in range(len(totals)):
                    totals[item] += popcount(some[item])
                low = end
