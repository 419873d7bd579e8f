"""Each game's ECO code: that of its tag, or else that of the last position of ``openings.txt`` in it."""

from functools import cache
from pathlib import Path
from typing import Any

import chess
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabiya.datasets.fen import encode_move, states_of
from tabiya.datasets.kernels.board_kernel import STATE_SIZE
from tabiya.datasets.kernels.hash_kernel import hash_positions
from tabiya.datasets.table import GameTable

Replay = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # as `GameTable.replay_data` gives

CODES = [f"{letter}{number:02}" for letter in "ABCDE" for number in range(100)]
OPENING_PLIES = 30  # no known position is sought after these
GAMES_AT_ONCE = 20_000


def opening_lines() -> list[tuple[str, list[chess.Move]]]:
    """Each line of ``openings.txt``, as its code and its moves."""
    rows = Path(__file__).with_name("openings.txt").read_text("utf-8").splitlines()
    written = {row[:3]: row[4:].split(", ") for row in rows if not row.startswith("#")}

    @cache
    def played(line: str) -> tuple[list[chess.Move], chess.Board]:
        if line in written:
            return played(written[line][0])
        if not line:
            return [], chess.Board()
        earlier, _, last = line.rpartition(" ")
        moves, before = played(earlier)
        board = before.copy(stack=False)
        return [*moves, board.push_san(last)], board

    return [(code, played(line)[0]) for code, lines in written.items() for line in lines]


def _hashes(replay_data: Replay, rows: np.ndarray) -> np.ndarray:
    """An array (rows, positions from the start), with 0 past the end of a game."""
    hashes = np.zeros((len(rows), OPENING_PLIES + 1), np.int64)
    hash_positions(*replay_data, rows, np.empty(STATE_SIZE, np.int64), hashes)
    return hashes


@cache
def _known_positions() -> tuple[Any, np.ndarray]:
    """The hash of each line's last position, and its code's place in ``CODES``."""
    codes, lines = zip(*opening_lines(), strict=True)
    rows, lengths = np.arange(len(lines)), np.array(list(map(len, lines)))
    moves = np.array([encode_move(move) for line in lines for move in line], np.uint16)
    games = states_of([chess.STARTING_FEN]), np.zeros_like(rows), moves, np.append(0, lengths.cumsum())
    return pa.array(_hashes(games, rows)[rows, lengths]), np.searchsorted(CODES, codes)


def eco_from_moves(games: GameTable) -> Any:
    """For each row, the code of the last known position that its game reaches; null if there is none.

    Tags play no part. The rows of one game in a table of positions all get that game's code.
    """
    games = games.as_played()
    known, places = _known_positions()
    # The later position has the greater rank: its ply times the number of codes, plus its code's place.
    ranks = np.full(len(games), -1)
    for start in range(0, len(games), GAMES_AT_ONCE):
        rows = np.arange(start, min(start + GAMES_AT_ONCE, len(games)))
        hashes = _hashes(games.replay_data, rows)
        lines = pc.index_in(hashes.ravel(), known).fill_null(-1).to_numpy().reshape(hashes.shape)
        plies = games.start_plies[rows, None] + np.arange(OPENING_PLIES + 1)
        ranks[rows] = np.where(lines < 0, -1, plies * len(CODES) + places[lines]).max(1)
    latest = np.full(len(games.first_rows), -1)
    np.maximum.at(latest, games.game_index, ranks)
    ranks = latest[games.game_index]
    return pa.array(CODES).take(pa.array(ranks % len(CODES), mask=ranks < 0))


def eco_codes(games: GameTable) -> Any:
    """Each row's ECO code, as Arrow strings: from its tag, or else from its moves, or else null."""
    tagged = games.column("eco")
    if not tagged.null_count:
        return tagged
    untagged = tagged.is_null()
    return pc.replace_with_mask(tagged, untagged, eco_from_moves(GameTable(games.arrow.filter(untagged))))
