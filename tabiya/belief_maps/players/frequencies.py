"""The dull baseline for legal moves: a table of how often each move is played, which knows no position."""

import chess
import numpy as np

from tabiya.belief_maps.players.game_tables import early_positions
from tabiya.belief_maps.results import LegalShare
from tabiya.datasets.boards import Boards
from tabiya.datasets.table import GameTable
from tabiya.stats import mean_by_game

COUNTED_GAMES = 30_000  # at most
_KEYS = 6 << 12  # kinds of piece, origins and destinations


def _keys(squares: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """For moves of shape (boards, n): the kind of piece, its origin and its destination, as one number."""
    pieces = np.take_along_axis(squares, moves & 63, 1).astype(np.int64)
    return (pieces - 1) % 6 << 12 | moves & 4095


def _legal_share(counts: np.ndarray, games: GameTable) -> LegalShare:
    totals, shares, rows = np.maximum(counts.sum(1), 1), [], []
    for positions in early_positions(games, len(counts), at_once=100):
        moves = Boards.of(positions).legal_moves().moves  # padded with 0
        is_counted = (moves > 0) & np.isin(moves >> 12, (0, chess.QUEEN))  # a promotion counts once
        legal_counts = counts[positions.ply[:, None], _keys(positions.squares, moves)] * is_counted
        shares.append(legal_counts.sum(1) / totals[positions.ply])
        rows.append(positions.row)
    estimate = mean_by_game(np.concatenate(shares), np.concatenate(rows))
    return LegalShare(estimate.mean, estimate.interval)


def frequency_baselines(counted: GameTable, games: GameTable, moves: int) -> dict[str, LegalShare]:
    """The probability that a move drawn by its frequency in ``counted`` is legal in a position of ``games``.

    One table knows only whose turn it is, and the other knows the move number too. Only the first ``moves``
    moves count, and all games must start as usual.
    """
    by_ply = np.zeros((2 * moves, _KEYS))
    for positions in early_positions(counted.take(np.arange(len(counted))[:COUNTED_GAMES]), 2 * moves):
        keys = _keys(positions.squares, positions.move_codes().astype(np.int64)[:, None])
        np.add.at(by_ply, (positions.ply, keys[:, 0]), 1)
    by_side = np.tile(by_ply.reshape(moves, 2, _KEYS).sum(0), (moves, 1))
    return {
        "frequency table by side": _legal_share(by_side, games),
        "frequency table by move": _legal_share(by_ply, games),
    }
