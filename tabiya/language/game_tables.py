"""Whole games as rows of move codes, and back."""

import re
from collections.abc import Iterator, Sequence

import chess
import numpy as np
import pyarrow as pa

from tabiya.datasets.boards import ENDINGS, Boards
from tabiya.datasets.games import Games
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import SCHEMA, GameTable
from tabiya.errors import InputError, clipped
from tabiya.language.results import Copies

_GAMES_AT_ONCE = 2_000


def whole_table(games: Games | GameTable) -> GameTable:
    """The games as they were played, with a table's moves, and without repeats."""
    return games.as_played().whole_games() if isinstance(games, Games) else games


def board_after(opening: str) -> chess.Board:
    """The board after moves in SAN or UCI, such as ``1. d4 Nf6``. An illegal one raises ``InputError``."""
    board = chess.Board()
    for word in re.sub(r"\d+\.+|,", " ", opening).split():
        try:
            move = board.parse_san(word)
        except ValueError:
            move = chess.Move.null()
        if not move:
            raise InputError(f"'{clipped(word)}' is not a legal move in {board.fen()}.")
        board.push(move)
    return board


def move_matrix(games: GameTable, plies: int) -> np.ndarray:
    """(games, plies): each game's first 16-bit moves, padded with 0."""
    _, _, codes, offsets = games.replay_data
    is_played = np.arange(plies) < games.lengths[:, None]
    matrix = np.zeros(is_played.shape, np.uint16)
    matrix[is_played] = codes[(offsets[:-1, None] + np.arange(plies))[is_played]]
    return matrix


def early_positions(games: GameTable, plies: int, at_once: int = _GAMES_AT_ONCE) -> Iterator[Positions]:
    """The position before each of the first ``plies`` half-moves, a few games at a time."""
    for start in range(0, len(games), at_once):
        rows, steps = np.nonzero(np.arange(plies) < games.lengths[start : start + at_once, None])
        yield Positions.at(games, start + rows, steps)


def table_of(games: Sequence[Sequence[int]], player: str) -> GameTable:
    """Games that one player made against itself, from their 16-bit moves. Only a mate has a result."""

    def table(results: Sequence[str]) -> GameTable:
        common = {
            "event": "Sampled game",
            "white": player,
            "black": player,
            "source": player,
            "diagram": False,
        }
        rows = []
        for number, (moves, result) in enumerate(zip(games, results, strict=True)):
            tags = {"Event": "Sampled game", "Round": str(number + 1), "White": player, "Black": player}
            row = {"id": number, "line": 0, "result": result, "moves": list(moves)}
            rows.append(common | row | {"tags": [*tags.items(), ("Result", result)]})
        return GameTable(pa.Table.from_pylist(rows, SCHEMA))

    unfinished = table(["*"] * len(games))
    last = Boards.of(Positions.at(unfinished, np.arange(len(games)), unfinished.lengths))
    is_mate = last.legal_moves().endings == ENDINGS.index("checkmate")
    return table(np.where(is_mate, np.where(last.white_to_move, "0-1", "1-0"), "*").tolist())


def count_copies(games: GameTable, training: GameTable, moves: int) -> Copies:
    """A copy has the first ``moves`` moves of a training game, in the same order."""
    matrices = move_matrix(games, 2 * moves), move_matrix(training, 2 * moves)
    lines = [np.zeros(len(matrix), np.int64) for matrix in matrices]  # equal for games that agree so far
    following, rivals = np.arange(len(games)), np.arange(len(training))
    shared_plies = np.zeros(len(games), np.int64)
    for ply in range(2 * moves):
        keys = lines[0][following] << 16 | matrices[0][following, ply]
        training_keys = lines[1][rivals] << 16 | matrices[1][rivals, ply]
        shared = np.intersect1d(keys, training_keys)
        stays, rival_stays = np.isin(keys, shared), np.isin(training_keys, shared)
        following, rivals = following[stays], rivals[rival_stays]
        lines[0][following] = shared.searchsorted(keys[stays])
        lines[1][rivals] = shared.searchsorted(training_keys[rival_stays])
        shared_plies[following] += 1
    median = float(np.median(shared_plies // 2 + 1)) if len(games) else None
    return Copies(len(games), len(following), moves, median)
