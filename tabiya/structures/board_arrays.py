"""The boards of many games at once: where their pieces stand, their endings, and single positions."""

from collections.abc import Iterator, Sequence

import chess
import numpy as np

from tabiya.datasets.kernels.board_kernel import STATE_SIZE
from tabiya.datasets.positions import Positions
from tabiya.datasets.snapshots import fens_from
from tabiya.datasets.table import GameTable
from tabiya.structures import piece_kernel
from tabiya.structures.skeletons import LAST_PLY

PLIES = LAST_PLY + 2  # the length of a table by ply; even, so that `ply ^ 1` stays inside it

_MIRRORED_SQUARES = np.arange(64) ^ 56
_MIRRORED_PIECES = np.array([0, *range(7, 13), *range(1, 7)], np.uint8)


def piece_posts(
    games: GameTable, first: np.ndarray, last: np.ndarray, is_reversed: np.ndarray, wanted: Sequence[int] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """Where the pieces stand from ply ``first`` to ``last``. A *post* is 64 * a piece's code + its square.

    Gives the games for each post and ply, and for each game and ``wanted`` post a bit for each such ply.
    """
    columns = np.full(piece_kernel.POSTS, -1)
    columns[list(wanted)] = np.arange(len(wanted))
    counts = np.zeros((piece_kernel.POSTS, PLIES), np.int64)
    held, state = np.zeros((len(games), len(wanted)), np.int64), np.empty(STATE_SIZE, np.int64)
    first, last = first.astype(np.int64), last.astype(np.int64)
    piece_kernel.posts(*games.replay_data, first, last, is_reversed, columns, state, counts, held)
    return counts, held


def ending_plies(games: GameTable, first: np.ndarray, is_reversed: np.ndarray) -> np.ndarray:
    """For each game and each kind of ending, the ply from ``first`` on at which it arises, or -1."""
    plies, state = np.full((len(games), piece_kernel.ENDINGS), -1, np.int16), np.empty(STATE_SIZE, np.int64)
    piece_kernel.endings(*games.replay_data, first.astype(np.int64), is_reversed, state, plies)
    return plies


def boards_at(
    games: GameTable, rows: np.ndarray, plies: np.ndarray, is_reversed: np.ndarray
) -> Iterator[chess.BaseBoard]:
    """These positions, with the colours reversed in some. Past its end, a game has its last."""
    masks, state = np.empty((len(rows), 8), np.int64), np.empty(STATE_SIZE, np.int64)
    piece_kernel.bitboards(*games.replay_data, rows.astype(np.int64), plies.astype(np.int64), state, masks)
    masks = np.where(is_reversed[:, None], masks.byteswap()[:, [0, 1, 2, 3, 4, 5, 7, 6]], masks)
    for *kinds, white, black in masks.astype(np.uint64).tolist():
        board = chess.BaseBoard(None)
        board.pawns, board.knights, board.bishops, board.rooks, board.queens, board.kings = kinds
        board.occupied_co, board.occupied = [black, white], black | white
        yield board


def turned_squares(positions: Positions, is_reversed: np.ndarray) -> np.ndarray:
    """The positions' piece codes, with the colours reversed in some."""
    mirrored = _MIRRORED_PIECES[positions.squares[:, _MIRRORED_SQUARES]]
    return np.where(is_reversed[:, None], mirrored, positions.squares)


def fen_of(positions: Positions, index: int, is_reversed: bool) -> str:
    """The FEN of one position, with the colours reversed or not."""
    if positions.en_passant[index] >= 0:  # python-chess knows whether the capture is legal
        return (positions.board(index).mirror() if is_reversed else positions.board(index)).fen()
    one = slice(index, index + 1)
    squares, ply, rights = positions.squares[one], positions.ply[one], positions.castling[one]
    if is_reversed:
        squares, ply, rights = (
            _MIRRORED_PIECES[squares[:, _MIRRORED_SQUARES]],
            ply ^ 1,
            rights >> 2 | (rights & 3) << 2,
        )
    return fens_from(squares, ply, rights, positions.en_passant[one], positions.halfmove_clock[one])[0]
