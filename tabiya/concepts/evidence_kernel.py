"""Compiled tallies over each concept's matches: games, results, examples and the moves played next."""

import numpy as np

from tabiya.compiled import kernel, lowest_bit, step
from tabiya.concepts.bitset_kernel import intersect

# Columns 0 to 3 of a row of totals count games by outcome.
POSITIONS, RATED, EXPECTED = 4, 5, 6
TOTALS = 7
MOVE_BITS = 20


@step
def _insert(best: np.ndarray, rank: int) -> None:
    """Put ``rank`` into a descending list, pushing out its last."""
    at = len(best) - 1
    while at and best[at - 1] < rank:
        best[at] = best[at - 1]
        at -= 1
    best[at] = rank


@kernel
def tally_games(
    bits: np.ndarray,  # see `items.ItemBits`
    layout: np.ndarray,
    members: np.ndarray,  # (concepts, longest)
    facts: np.ndarray,  # (n, 4): game, outcome, expected score in millionths or -1, rank as an example
    matches: np.ndarray,  # scratch (words,)
    totals: np.ndarray,  # out (concepts, TOTALS), zeroed
    examples: np.ndarray,  # out (concepts, kept), filled with -1: the highest ranks
) -> None:
    """Count each concept's matches, and its games: one for each, however long the concept lasts."""
    for concept in range(len(members)):
        intersect(bits, layout, members[concept], matches)
        total, best, game = totals[concept], examples[concept], -1
        count = rated = expected = 0
        for word in range(len(matches)):
            mask = matches[word]
            while mask:
                row = 64 * word + lowest_bit(mask)
                mask &= mask - 1
                count += 1
                if facts[row, 0] != game:
                    game = facts[row, 0]
                    total[facts[row, 1]] += 1
                    rated += facts[row, 2] >= 0
                    expected += max(facts[row, 2], 0)
                    if facts[row, 3] > best[len(best) - 1]:
                        _insert(best, facts[row, 3])
        total[POSITIONS], total[RATED], total[EXPECTED] = count, rated, expected


@kernel
def tally_moves(
    bits: np.ndarray,
    layout: np.ndarray,
    members: np.ndarray,
    cells: np.ndarray,  # (n,): 4 * (the next move's index in `moves`) + outcome, or -1
    games: np.ndarray,  # (n,): the same for all the positions of a game, which are together
    moves: np.ndarray,  # ascending keys
    matches: np.ndarray,  # scratch (words,)
    histogram: np.ndarray,  # scratch (4 * moves,), zeroed
    last_games: np.ndarray,  # scratch (moves,), filled with -1: the last game that each was counted in
    touched: np.ndarray,  # scratch: a bitset over moves, zeroed
    keys: np.ndarray,  # out: concept << MOVE_BITS | move key, ascending
    outcomes: np.ndarray,  # out (len(keys), 4)
) -> int:
    """List the moves that follow each concept, with their games' outcomes. Returns how many there are."""
    size = 0
    for concept in range(len(members)):
        intersect(bits, layout, members[concept], matches)
        for word in range(len(matches)):
            mask = matches[word]
            while mask:
                row = 64 * word + lowest_bit(mask)
                mask &= mask - 1
                cell = cells[row]
                if cell >= 0 and last_games[cell >> 2] != games[row]:
                    last_games[cell >> 2] = games[row]
                    histogram[cell] += 1
                    touched[cell >> 8] |= 1 << ((cell >> 2) & 63)
        for word in range(len(touched)):
            while touched[word]:
                move = 64 * word + lowest_bit(touched[word])
                touched[word] &= touched[word] - 1
                last_games[move] = -1
                keys[size] = concept << MOVE_BITS | moves[move]
                for outcome in range(4):
                    outcomes[size, outcome] = histogram[4 * move + outcome]
                    histogram[4 * move + outcome] = 0
                size += 1
    return size


@kernel
def commonest_moves(keys: np.ndarray, outcomes: np.ndarray, best: np.ndarray) -> None:
    """Fill ``best`` (concepts, kept), preset to -1, with ``count << 31 | (2**31 - 1 - entry)``."""
    for entry in range(len(keys)):
        count = np.int64(outcomes[entry, 0]) + outcomes[entry, 1] + outcomes[entry, 2] + outcomes[entry, 3]
        rank, row = count << 31 | (0x7FFFFFFF - entry), best[keys[entry] >> MOVE_BITS]
        if rank > row[len(row) - 1]:
            _insert(row, rank)
