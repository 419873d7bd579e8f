"""The compiled cover behind ``--keep compact``."""

import numpy as np

from tabiya.compiled import kernel, popcount


@kernel
def cover(
    bits: np.ndarray,  # (selectors, words)
    members: np.ndarray,  # (patterns, longest): the code table, in the order that it is tried
    matches: np.ndarray,  # (patterns, words)
    free: np.ndarray,  # scratch (selectors, words): where each selector is not yet covered
    usage: np.ndarray,  # out (patterns,)
    left: np.ndarray,  # out (selectors,): the uses of each selector alone
) -> None:
    """Cover each position with patterns that do not overlap, and count how often each is used."""
    for selector in range(len(bits)):
        for word in range(bits.shape[1]):
            free[selector, word] = bits[selector, word]
    for pattern in range(len(members)):
        usage[pattern] = 0
        for word in range(bits.shape[1]):
            used = matches[pattern, word]
            for selector in members[pattern]:
                if selector >= 0:
                    used &= free[selector, word]
            usage[pattern] += popcount(used)
            for selector in members[pattern]:
                if selector >= 0:
                    free[selector, word] &= ~used
    for selector in range(len(bits)):
        count = 0
        for word in range(bits.shape[1]):
            count += popcount(free[selector, word])
        left[selector] = count
