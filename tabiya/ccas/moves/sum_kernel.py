"""Compiled sums over the legal moves of many positions.

``bits`` is (concepts, words), with a bit for each legal move. The moves of position ``i`` are the bits from
``offsets[i]`` to ``offsets[i + 1]``, and are taken in *runs* of up to 64. A concept that holds after all of
them, or after none, has no part in that choice, and is passed over.
"""

import numpy as np

from tabiya.compiled import kernel, lowest_bit, popcount, step

RUN = 64


@step
def _every(start: int, end: int) -> int:
    """A bit for each move in the run from ``start``, of a position whose moves stop at ``end``."""
    return ~(-2 << (min(end - start, RUN) - 1))


@step
def _run(bits: np.ndarray, concept: int, start: int, end: int) -> int:
    """The moves of a run after which a concept holds."""
    shift = start & 63
    moves = bits[concept, start >> 6] >> shift & ~(-2 << (63 - shift))
    if shift + min(end - start, RUN) > 64:
        moves |= bits[concept, (start >> 6) + 1] << (64 - shift)
    return moves & _every(start, end)


@step
def _rarer_side(bits: np.ndarray, concept: int, start: int, first: int, end: int) -> tuple[int, int]:
    """A run's moves after which a concept holds, and 1; or the others and -1, if the position has fewer."""
    moves = _run(bits, concept, start, end)
    holding = popcount(moves)
    if end - first > RUN:
        holding = 0
        for other in range(first, end, RUN):
            holding += popcount(_run(bits, concept, other, end))
    return (moves ^ _every(start, end), -1) if 2 * holding > end - first else (moves, 1)


@step
def _sum_over(moves: int, values: np.ndarray, first: int) -> float:
    total = 0.0
    while moves:
        total += values[first + lowest_bit(moves)]
        moves &= moves - 1
    return total


@kernel
def weighted_sums(bits: np.ndarray, offsets: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Add to each move the weights of its concepts, up to a constant for each position."""
    for position in range(len(offsets) - 1):
        first, end = offsets[position], offsets[position + 1]
        for start in range(first, end, RUN):
            for concept in range(len(bits)):
                moves, sign = _rarer_side(bits, concept, start, first, end)
                while moves:
                    out[start + lowest_bit(moves)] += sign * weights[concept]
                    moves &= moves - 1


@kernel
def totals(
    bits: np.ndarray,
    offsets: np.ndarray,
    values: np.ndarray,  # (moves,)
    groups: np.ndarray,  # (positions,) each one's row in `out`
    out: np.ndarray,  # (groups, concepts): the sum of the values of the moves after which it holds
    chances: np.ndarray,  # out (concepts,): the positions in which it has a part
) -> None:
    for position in range(len(offsets) - 1):
        first, end, whole = offsets[position], offsets[position + 1], 0.0
        for move in range(first, end):
            whole += values[move]
        for concept in range(len(bits)):
            part, sign, varies, start = 0.0, 1, 0, first
            while start < end:
                moves, sign = _rarer_side(bits, concept, start, first, end)
                part += _sum_over(moves, values, start)
                varies |= moves
                start += RUN
            if varies:
                out[groups[position], concept] += part if sign > 0 else whole - part
                chances[concept] += 1


@kernel
def moments(
    bits: np.ndarray,
    offsets: np.ndarray,
    probabilities: np.ndarray,  # (moves,)
    listed: np.ndarray,  # scratch (RUN, concepts + 1): how many concepts each move has, and then which
    signs: np.ndarray,  # scratch (concepts,)
    means: np.ndarray,  # out (positions, concepts), zeroed
    products: np.ndarray,  # out (concepts, concepts): the lower triangle is added to
) -> None:
    """Each position's first moments, and the sum of the second. A concept may be taken less 1."""
    for position in range(len(offsets) - 1):
        first, end = offsets[position], offsets[position + 1]
        for start in range(first, end, RUN):
            count = min(end - start, RUN)
            possible = 0
            for move in range(count):
                listed[move, 0] = 0
                if probabilities[start + move] > 0:
                    possible |= 1 << move
            for concept in range(len(bits)):
                moves, signs[concept] = _rarer_side(bits, concept, start, first, end)
                moves &= possible
                while moves:
                    move = lowest_bit(moves)
                    listed[move, 0] += 1
                    listed[move, listed[move, 0]] = concept
                    moves &= moves - 1
            for move in range(count):
                for index in range(1, listed[move, 0] + 1):
                    concept = listed[move, index]
                    share = signs[concept] * probabilities[start + move]
                    means[position, concept] += share
                    for other in range(1, index + 1):
                        products[concept, listed[move, other]] += share * signs[listed[move, other]]


@kernel
def pick(bits: np.ndarray, moves: np.ndarray, out: np.ndarray) -> None:
    """Bit ``i`` of each row of ``out``, which is zeroed, becomes that row's bit ``moves[i]``."""
    for concept in range(len(bits)):
        for index in range(len(moves)):
            out[concept, index >> 6] |= (bits[concept, moves[index] >> 6] >> (moves[index] & 63) & 1) << (
                index & 63
            )


@kernel
def disagreements(
    first_parent: np.ndarray,  # (words,) a bitset over the first moves of some pairs
    second_parent: np.ndarray,  # and over the second
    first_items: np.ndarray,  # (items, words)
    second_items: np.ndarray,
    out: np.ndarray,  # (items, 2)
) -> None:
    """For the parent with each item: the pairs in which only the first move has both, and only the second."""
    for item in range(len(first_items)):
        only_first = only_second = 0
        for word in range(len(first_parent)):
            first = first_parent[word] & first_items[item, word]
            second = second_parent[word] & second_items[item, word]
            only_first += popcount(first & ~second)
            only_second += popcount(second & ~first)
        out[item, 0], out[item, 1] = only_first, only_second
