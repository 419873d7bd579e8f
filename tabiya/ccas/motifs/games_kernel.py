"""Compiled counting of *games*, for each selector that could be added to a pattern.

A game's positions are neighbouring bits. Adding ones to all but its last bit carries into that last bit
exactly if some bit of the game is set, so one addition finds the games of a whole word.
"""

import numpy as np

from tabiya.ccas.mining.bitset_kernel import FIRST, LANES, RUN_END, STRIDE, VARIABLE, lanes_of_prefix
from tabiya.compiled import kernel, popcount

ENDS, FIRST_GAME, LAST_GAME = range(
    3
)  # for each word: the last bit of each game in it, and two games' numbers


@kernel
def count_games(
    bits: np.ndarray,  # these two are `mining.columns.ItemColumns`
    columns: np.ndarray,
    words: np.ndarray,  # (words, 3)
    alive: np.ndarray,  # (words,) the positions that count
    prefix: np.ndarray,  # the pattern's selectors
    lanes: np.ndarray,  # scratch (variables + 1, most lanes), filled with -1
    some: np.ndarray,  # scratch (selectors,)
    counted: np.ndarray,  # scratch (selectors,): 1 where the game that ran on from an earlier word is counted
    totals: np.ndarray,  # (selectors,), added to
) -> None:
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
