"""The dull baseline: a table of how often each move is played, which knows no position."""

from dataclasses import dataclass
from typing import Self

import chess
import numpy as np

from tabiya.belief_maps.results import LegalShare
from tabiya.belief_maps.settings import FEWEST_MOVES
from tabiya.belief_maps.structure_maps.results import FREQUENCY_TABLE
from tabiya.datasets.boards import Boards
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.language.game_tables import early_positions, table_of
from tabiya.stats import share_by_game

_KEYS = 6 << 12  # kinds of piece, origins and destinations
COUNTED_GAMES = 30_000  # at most, for a legal share
UNSEEN = 1e-3  # the weight of a legal move that no game has, so that every game can go on


def _keys(squares: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """For moves of shape (boards, n): the kind of piece, its origin and its destination, as one number."""
    pieces = np.take_along_axis(squares, moves & 63, 1).astype(np.int64)
    return (pieces - 1) % 6 << 12 | moves & 4095


@dataclass(frozen=True, eq=False)
class FrequencyTable:
    """Counts of moves, by the ply at which they were played."""

    counts: np.ndarray  # (plies, keys)

    @classmethod
    def of(cls, games: GameTable, moves: int) -> Self:
        """From the first ``moves`` moves of games that start as usual."""
        counts = np.zeros((2 * moves, _KEYS))
        for positions in early_positions(games, 2 * moves):
            keys = _keys(positions.squares, positions.move_codes().astype(np.int64)[:, None])
            np.add.at(counts, (positions.ply, keys[:, 0]), 1)
        return cls(counts)

    def by_side(self) -> Self:
        """The table that knows only whose turn it is."""
        return type(self)(np.tile(self.counts.reshape(-1, 2, _KEYS).sum(0), (len(self.counts) // 2, 1)))

    def _legal_counts(self, boards: Boards) -> tuple[np.ndarray, np.ndarray]:
        """Each board's legal moves, padded with 0, and their counts. A pawn becomes only a queen."""
        moves = boards.legal_moves().moves
        moves = np.where(np.isin(moves >> 12, (0, chess.QUEEN)), moves, 0)
        return moves, self.counts[boards.ply[:, None], _keys(boards.squares, moves)] * (moves > 0)

    def legal_share(self, games: GameTable) -> LegalShare:
        """The probability that a move drawn from the table is legal, over the positions of these games."""
        totals, shares, rows = np.maximum(self.counts.sum(1), 1), [], []
        for positions in early_positions(games, len(self.counts), at_once=100):
            shares.append(self._legal_counts(Boards.of(positions))[1].sum(1) / totals[positions.ply])
            rows.append(positions.row)
        estimate = share_by_game(np.concatenate(shares), np.concatenate(rows))
        return LegalShare(estimate.mean, estimate.interval)

    def play(self, count: int, name: str, seed: int) -> GameTable:
        """Games in which each move is drawn among the legal ones, by its count. Short games are replaced."""
        rng, plies = np.random.default_rng(seed), len(self.counts)
        games: list[list[int]] = []
        while len(games) < count:
            boards = Boards.of(Positions.from_fens([chess.STARTING_FEN]))[np.zeros(count - len(games), int)]
            played = np.zeros((len(boards), plies), np.int64)
            for ply in range(plies):
                moves, counts = self._legal_counts(boards)
                race = (counts + UNSEEN) * (moves > 0) / rng.exponential(size=moves.shape)
                played[:, ply] = moves[np.arange(len(boards)), race.argmax(1)]
                boards.push(played[:, ply])
            games += [row[row > 0].tolist() for row in played if row[: 2 * FEWEST_MOVES].all()]
        return table_of(games, name)


def frequency_baselines(counted: GameTable, games: GameTable, moves: int) -> dict[str, LegalShare]:
    """The legal shares in ``games`` of both tables, counted in the first of the other games, by name."""
    table = FrequencyTable.of(counted.take(np.arange(len(counted))[:COUNTED_GAMES]), moves)
    return {
        "frequency table by side": table.by_side().legal_share(games),
        FREQUENCY_TABLE: table.legal_share(games),
    }
