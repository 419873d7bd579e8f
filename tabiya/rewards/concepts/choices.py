"""A teacher's decisions with all their legal moves, and sums of concepts over those moves."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tabiya.concepts.items import Itemsets
from tabiya.datasets.positions import Positions
from tabiya.errors import EmptySelectionError
from tabiya.progress import task
from tabiya.rewards.concepts import choice_kernel as kernel
from tabiya.rewards.recent import PLIES, RecentMoves, seen_by
from tabiya.rewards.teachers import Teacher

MOST_MOVES = 64  # a position's moves are the bits of one word
BLOCK_POSITIONS, BLOCK_WORDS = 4_096, 512  # that are worked on at once


@dataclass(frozen=True, eq=False)
class Choices:
    """Positions in which the teacher had a choice, turned so that the teacher has White.

    The moves of all the positions are numbered in one run. ``bits``, in the methods, is an array
    (concepts, words) with a bit for each move, as ``evaluate`` gives it.
    """

    recent: RecentMoves
    moves: np.ndarray  # (moves,) 16-bit codes
    offsets: np.ndarray  # (positions + 1,) the number of each position's first move
    played: np.ndarray  # (positions,) the number of the teacher's move
    games: np.ndarray  # (positions,)

    @classmethod
    def of(cls, teacher: Teacher) -> Self:
        """The decisions with 2 to 64 legal moves. Raises ``EmptySelectionError`` for none."""
        recent, moves, counts, played, games = [], [], [], [], []
        for block in teacher.blocks(BLOCK_POSITIONS):
            boards, chosen = block.decisions()
            legal = boards.legal_moves()
            kept = (legal.counts > 1) & (legal.counts <= MOST_MOVES)
            boards, options = boards[kept], legal.moves[kept]
            recent.append(RecentMoves.of(boards, boards.white_to_move, PLIES - 1))
            moves.append(seen_by(options, boards.white_to_move)[options != 0].astype(np.uint16))
            counts.append(legal.counts[kept])
            played.append((options == chosen[kept, None]).argmax(1))
            games.append(block.rows[kept])
        if not sum(map(len, games)):
            raise EmptySelectionError("none of these positions has a choice of moves. Give more games.")
        offsets = np.append(0, np.concatenate(counts).cumsum())
        return cls(
            recent=RecentMoves.concat(recent),
            moves=np.concatenate(moves),
            offsets=offsets,
            played=offsets[:-1] + np.concatenate(played),
            games=np.concatenate(games),
        )

    def __len__(self) -> int:
        """The number of positions."""
        return len(self.played)

    @cached_property
    def counts(self) -> np.ndarray:
        """Each position's legal moves."""
        return np.diff(self.offsets)

    @cached_property
    def uniform(self) -> np.ndarray:
        """Each move's probability for a random mover."""
        return (1 / self.counts).repeat(self.counts)

    def after(self, numbers: np.ndarray) -> Positions:
        """The positions that these moves lead to."""
        return self.recent.after(np.searchsorted(self.offsets, numbers, "right") - 1, self.moves[numbers])

    def evaluate(self, concepts: Itemsets) -> np.ndarray:
        """Whether each concept holds after each move, as bitsets."""
        bits = np.empty((len(concepts), -(-len(self.moves) // 64)), np.int64)
        with task("Testing every legal move", len(self.moves)) as advance:
            for word in range(0, bits.shape[1], BLOCK_WORDS):
                numbers = np.arange(64 * word, min(64 * (word + BLOCK_WORDS), len(self.moves)))
                bits[:, word : word + BLOCK_WORDS] = concepts.bits(self.after(numbers))
                advance(len(numbers))
        return bits

    def log_probabilities(self, bits: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Of each move in its position: the log of the softmax of its concepts' summed weights."""
        logits, firsts = np.zeros(len(self.moves)), self.offsets[:-1]
        kernel.weighted_sums(bits, self.offsets, np.array(weights, float), logits)
        logits -= np.maximum.reduceat(logits, firsts).repeat(self.counts)
        return logits - np.log(np.add.reduceat(np.exp(logits), firsts)).repeat(self.counts)

    def residuals(self, probabilities: np.ndarray) -> np.ndarray:
        """For each move, whether it was played less its probability."""
        residuals = -probabilities
        residuals[self.played] += 1
        return residuals

    def totals(
        self, bits: np.ndarray, values: np.ndarray, groups: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each concept, the sum of the values of its moves, and its number of *chances*.

        A chance is a position in which it holds after some moves but not all. Only those are summed over.
        With a group for each position, the sums are an array (groups, concepts).
        """
        rows = np.zeros(len(self), np.int64) if groups is None else groups.astype(np.int64)
        sums, chances = np.zeros((rows.max() + 1, len(bits))), np.zeros(len(bits), np.int64)
        kernel.totals(bits, self.offsets, values, rows, sums, chances)
        return sums[0] if groups is None else sums, chances

    def information(self, bits: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """Fisher's information: the concepts' covariance over each position's moves, summed."""
        products, squared_means = np.zeros((2, len(bits), len(bits)))
        listed, signs = np.empty((MOST_MOVES, len(bits) + 1), np.int32), np.empty(len(bits))
        for start in range(0, len(self), BLOCK_POSITIONS):
            offsets = self.offsets[start : start + BLOCK_POSITIONS + 1]
            means = np.zeros((len(offsets) - 1, len(bits)), np.float32)
            kernel.moments(bits, offsets, probabilities, listed, signs, means, products)
            squared_means += means.T @ means
        return products + np.tril(products, -1).T - squared_means

    def draw(self, probabilities: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, positions): the numbers of moves drawn by their probabilities, one from each stratum."""
        points = np.arange(len(self)) + (np.arange(count)[:, None] + rng.random(len(self))) / count
        numbers = np.searchsorted(probabilities.cumsum(), points)
        return np.clip(numbers, self.offsets[:-1], self.offsets[1:] - 1)


def picked(bits: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """The bitsets over only the moves with these numbers, in that order."""
    out = np.zeros((len(bits), -(-len(numbers) // 64)), np.int64)
    kernel.pick(bits, np.array(numbers, np.int64), out)
    return out
