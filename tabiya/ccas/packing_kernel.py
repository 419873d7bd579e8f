"""Compiled packing of attribute codes into bitsets."""

import numpy as np

from tabiya.compiled import kernel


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
