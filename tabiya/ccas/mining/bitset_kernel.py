"""Compiled counting on bitsets. A bitset has one bit a position, 64 to an ``int64`` word."""

import numpy as np

from tabiya.compiled import kernel, popcount, step


@kernel
def pack(
    columns: np.ndarray,  # (attributes, n) codes
    rows: np.ndarray,  # (n,) the row that each bit stands for
    column_of: np.ndarray,  # (selectors,)
    first_code: np.ndarray,  # (selectors + 1,) into codes
    codes: np.ndarray,
    negated: np.ndarray,  # (selectors,)
    by_code: np.ndarray,  # scratch (attributes, codes)
    bits: np.ndarray,  # out (words, selectors)
) -> None:
    """Write each selector's bitset."""
    for word in range(len(bits)):
        some = rows[64 * word : 64 * word + 64]
        for column in range(len(columns)):
            values, masks = columns[column], by_code[column]
            for code in range(len(masks)):
                masks[code] = 0
            for bit in range(len(some)):
                masks[values[some[bit]]] |= 1 << bit
        used = -1 if len(some) == 64 else (1 << len(some)) - 1
        for selector in range(len(column_of)):
            mask = 0
            for index in range(first_code[selector], first_code[selector + 1]):
                mask |= by_code[column_of[selector], codes[index]]
            bits[word, selector] = ~mask & used if negated[selector] else mask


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
def intersect(bits: np.ndarray, members: np.ndarray, out: np.ndarray) -> None:
    """One pattern's bitset, from ``bits`` (selectors, words) and its members, padded with -1."""
    for index in range(len(members)):
        if members[index] >= 0:
            own = bits[members[index]]
            for word in range(len(out)):
                out[word] = own[word] & out[word] if index else own[word]


@kernel
def intersect_all(bits: np.ndarray, members: np.ndarray, out: np.ndarray) -> None:
    for pattern in range(len(members)):
        intersect(bits, members[pattern], out[pattern])
