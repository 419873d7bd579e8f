"""What a reward has to beat: a hand rule, and that rule with a table of move frequencies."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tabiya.datasets.boards import PIECE_WORTH, Boards, movers_moves
from tabiya.datasets.policies import RandomMoves
from tabiya.rewards.teachers import MovePairs, Teacher

TABLE_SHAPE = 6, 64, 64  # the kind of piece that arrives, and where from and to, as its own side sees them
MOST_COUNTED, MOST_TUNED = 200_000, 5_000  # decisions for the table, and others for its weight
SMOOTHING = 2  # in moves played
TABLE_WEIGHTS = (0, 0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3)  # in pawns, for each factor of e

_CENTRALITY = np.add.outer(*[3.5 - abs(np.arange(8) - 3.5)] * 2).ravel()


def simple_rule(boards: Boards) -> np.ndarray:
    """The baseline, for the side that just moved: material, less its dearest loose piece, and the centre."""
    sign = np.where(boards.white_to_move, -1, 1)
    worth = PIECE_WORTH[boards.squares] * sign[:, None]  # above 0 for the side that just moved
    attacks, rows = boards.attacks(), np.arange(len(boards))
    guarded, attacked = attacks[rows, (sign < 0).astype(int)], attacks[rows, (sign > 0).astype(int)]
    cheapest_attacker = np.where(_by_pawns(worth == -1, sign), 1, 3)
    loss_if_taken = np.where(guarded, np.maximum(worth - cheapest_attacker, 0), worth)
    loose = np.where(attacked & (worth > 0), loss_if_taken, 0).max(1)
    centre = np.where((worth > 0) & (worth < 4), _CENTRALITY, 0).sum(1)  # of pawns and minor pieces
    return worth.sum(1) - loose + 0.05 * centre + 0.01 * guarded.sum(1)


def _by_pawns(pawns: np.ndarray, sign: np.ndarray) -> np.ndarray:
    """The squares that the opponent's pawns attack."""
    padded = np.pad(pawns.reshape(-1, 8, 8), ((0, 0), (1, 1), (1, 1)))
    behind = np.where(sign[:, None, None] > 0, padded[:, 2:], padded[:, :-2])
    return (behind[..., 2:] | behind[..., :-2]).reshape(-1, 64)


def _cells(kinds: np.ndarray, moves: np.ndarray) -> np.ndarray:
    return np.ravel_multi_index((kinds, moves & 63, moves >> 6 & 63), TABLE_SHAPE)


def _frequency_table(teacher: Teacher) -> np.ndarray:
    """The log of how much more often than by chance each move was played when it was legal.

    A rare move leans on all moves of its piece to that square, and those on all moves of the piece.
    """
    played, expected = np.zeros((2, np.prod(TABLE_SHAPE)))
    for block in teacher.blocks(4_096):
        decisions = block.decisions()
        positions, rows, moves = decisions.positions, decisions.rows, decisions.moves.astype(np.int64)
        kinds = (np.where(moves >> 12, moves >> 12, positions.squares[rows, moves & 63]) - 1) % 6
        cells = _cells(kinds, movers_moves(moves, positions.white_to_move[rows]))
        np.add.at(played, cells[decisions.played], 1)
        np.add.at(expected, cells, RandomMoves().probabilities(decisions))
    ratios = np.ones(1)
    for axes in ((1, 2), (1,), ()):
        often, by_chance = (
            count.reshape(TABLE_SHAPE).sum(axes, keepdims=True) for count in (played, expected)
        )
        ratios = (often + SMOOTHING) / (by_chance + SMOOTHING / ratios)
    return np.log(ratios)


@dataclass(frozen=True, eq=False)
class FrequencyRule:
    """``simple_rule`` plus a bonus for the last move, from how often a teacher plays it."""

    bonuses: np.ndarray  # of TABLE_SHAPE, in pawns

    def __post_init__(self) -> None:
        if self.bonuses.shape != TABLE_SHAPE:
            raise ValueError("its table of move frequencies has the wrong shape")

    @classmethod
    def fit(cls, teacher: Teacher, seed: int = 0) -> Self:
        """Count the teacher's moves, and tune the table's weight on some that were not counted."""
        order = np.random.default_rng(seed).permutation(len(teacher))
        tuned = min(len(teacher) // 5 + 1, MOST_TUNED)
        table = _frequency_table(teacher[order[tuned : tuned + MOST_COUNTED]])
        pairs = MovePairs(teacher[order[:tuned]], tuned, seed)
        rule, frequency = (pairs.margins(part) for part in (simple_rule, cls(table).bonus))
        weight = max(TABLE_WEIGHTS, key=lambda weight: np.sign(rule + weight * frequency).sum())
        return cls((weight * table).astype(np.float32))

    def bonus(self, boards: Boards) -> np.ndarray:
        """That of the move that led to each board."""
        moves = boards.last_moves(1)
        kinds = (np.take_along_axis(boards.squares, moves >> 6 & 63, 1) - 1) % 6
        return self.bonuses.ravel()[_cells(kinds, movers_moves(moves, ~boards.white_to_move[:, None]))[:, 0]]

    def __call__(self, boards: Boards) -> np.ndarray:
        return simple_rule(boards) + self.bonus(boards)
