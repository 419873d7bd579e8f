"""The compiled intersection of items' bitsets. ``items.ItemBits`` describes ``bits`` and ``layout``."""

import numpy as np

from tabiya.compiled import kernel, step

ROW, LANES, VARIABLE = range(3)  # the columns of a layout


@step
def _intersect_lanes(bits: np.ndarray, layout: np.ndarray, members: np.ndarray, out: np.ndarray) -> None:
    """Keep the positions where, in some lane, all members hold that share the first member's variable."""
    first = layout[members[0]]
    for word in range(len(out)):
        some = 0
        for lane in range(first[LANES] if out[word] else 0):
            together = bits[first[ROW] + lane, word]
            for other in members[1:]:
                if other >= 0 and layout[other, VARIABLE] == first[VARIABLE]:
                    together &= bits[layout[other, ROW] + lane, word]
            some |= together
        out[word] &= some


@step
def intersect(bits: np.ndarray, layout: np.ndarray, members: np.ndarray, out: np.ndarray) -> None:
    """One conjunction's bitset, from its members' numbers, which are padded with -1."""
    for word in range(len(out)):
        out[word] = -1
    done = 0  # a bit for each variable that has been dealt with
    for index in range(len(members)):
        if members[index] < 0:
            continue
        variable = layout[members[index], VARIABLE]
        if variable < 0:
            item = bits[layout[members[index], ROW]]
            for word in range(len(out)):
                out[word] &= item[word]
        elif not done >> variable & 1:
            done |= 1 << variable
            _intersect_lanes(bits, layout, members[index:], out)


@kernel
def intersect_all(bits: np.ndarray, layout: np.ndarray, members: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(members)):
        intersect(bits, layout, members[row], out[row])
