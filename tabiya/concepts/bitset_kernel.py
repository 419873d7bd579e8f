"""Compiled packing, intersecting and counting of bitsets, which have one bit a position, 64 to a word."""

import numpy as np

from tabiya.compiled import kernel, popcount, step

# What `items.ItemColumns` holds for each item. `items.ItemBits` holds the first three.
FIRST, LANES, VARIABLE, STRIDE, RUN_END = range(5)

ENDS, FIRST_GAME, LAST_GAME = range(3)  # for each word: the last bit of each game in it, and two games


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
def _intersect_lanes(bits: np.ndarray, layout: np.ndarray, members: np.ndarray, out: np.ndarray) -> None:
    """Keep the positions where, in some lane, all members hold that share the first member's variable."""
    first = layout[members[0]]
    for word in range(len(out)):
        some = 0
        for lane in range(first[LANES] if out[word] else 0):
            together = bits[first[FIRST] + lane, word]
            for other in members[1:]:
                if other >= 0 and layout[other, VARIABLE] == first[VARIABLE]:
                    together &= bits[layout[other, FIRST] + lane, word]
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
            item = bits[layout[members[index], FIRST]]
            for word in range(len(out)):
                out[word] &= item[word]
        elif not done >> variable & 1:
            done |= 1 << variable
            _intersect_lanes(bits, layout, members[index:], out)


@kernel
def intersect_all(bits: np.ndarray, layout: np.ndarray, members: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(members)):
        intersect(bits, layout, members[row], out[row])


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
    masks: np.ndarray,  # scratch of the same shape: their bits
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
    columns: np.ndarray,  # (items, 5): see `items.ItemColumns`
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


@kernel
def count_games(
    bits: np.ndarray,  # these two are `items.ItemColumns`
    columns: np.ndarray,
    words: np.ndarray,  # (words, 3)
    alive: np.ndarray,  # (words,) the positions that count
    prefix: np.ndarray,  # the pattern's selectors
    lanes: np.ndarray,  # scratch (variables + 1, most lanes), filled with -1
    some: np.ndarray,  # scratch (selectors,)
    counted: np.ndarray,  # scratch (selectors,): 1 where the game that ran on from an earlier word is counted
    totals: np.ndarray,  # (selectors,), added to
) -> None:
    """For each selector, count the games that show the pattern with that selector added.

    A game's positions are neighbouring bits. Adding ones to all but its last bit carries into that last bit
    exactly if some bit of the game is set, so one addition finds the games of a whole word.
    """
    last_game = -1
    for word in range(len(bits)):
        matches = alive[word] & lanes_of_prefix(bits[word], columns, prefix, lanes)
        if not matches:
            continue
        for item in range(len(totals)):
            some[item] = 0
        low = 0
        while low < len(totals):
            passing = some[low : columns[low, RUN_END]]
            for lane in range(columns[low, LANES]):
                mask = matches & lanes[columns[low, VARIABLE], lane]
                if mask:
                    others = bits[word, columns[low, FIRST] + lane * columns[low, STRIDE] :]
                    for item in range(len(passing)):
                        passing[item] |= mask & others[item]
            low = columns[low, RUN_END]
        ends = words[word, ENDS]
        first_end = ends & -ends
        runs_on = np.int64(words[word, FIRST_GAME] == last_game)
        runs_through = runs_on & np.int64(words[word, LAST_GAME] == last_game)
        for item in range(len(totals)):
            games = (((some[item] & ~ends) + ~ends) | some[item]) & ends
            totals[item] += popcount(games) - (counted[item] & runs_on & np.int64(games & first_end != 0))
            counted[item] = np.int64(games < 0) | counted[item] & runs_through
        last_game = words[word, LAST_GAME]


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
