"""Games made fit to compare: all of one length, with a second sample of people and a frequency table."""

from collections.abc import Sequence

import chess
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabiya.atlas.traces import Trace
from tabiya.datasets.boards import Boards
from tabiya.datasets.colours import with_columns
from tabiya.datasets.fen import encode_move
from tabiya.datasets.games import Games
from tabiya.datasets.table import SCHEMA, GameTable
from tabiya.errors import EmptySelectionError, InputError, clipped
from tabiya.progress import notice
from tabiya.stats import uniform_keys

MOST_GAMES = 50_000  # of one sample
LARGEST_SECOND_SAMPLE = 1 / 3  # of people's games
UNSEEN = 1e-3  # the count of a move that nobody played at that ply


def opening_moves(opening: str) -> list[int]:
    """The codes of moves such as "1. e4 c5". Raises ``InputError`` for one that cannot be played."""
    board = chess.Board()
    for word in opening.replace(".", " ").split():
        if not word.isdigit():
            try:
                move = board.parse_san(word)
            except ValueError:
                move = chess.Move.null()
            if not move:
                raise InputError(f"`opening` has '{clipped(word)}', which is not a legal move there.")
            board.push(move)
    return list(map(encode_move, board.move_stack))


def of_equal_length(
    name: str, games: Games | GameTable, *, moves: int, opening: Sequence[int], fewest: int
) -> GameTable:
    """The games from the usual start, with this opening, that last so many moves; each is cut there."""
    if not isinstance(games, Games | GameTable):
        raise InputError(
            f"'{clipped(name)}' must be games, not a {type(games).__name__}. Use tabiya.read_games first."
        )
    table = (games.table() if isinstance(games, Games) else games).as_played()
    starts = table.column("fen").fill_null(chess.STARTING_FEN)
    is_usual = pc.equal(starts, chess.STARTING_FEN).to_numpy(zero_copy_only=False)
    rows = np.flatnonzero(is_usual & (table.lengths >= 2 * moves))
    _, _, codes, offsets = table.replay_data
    for ply, code in enumerate(opening):
        rows = rows[codes[offsets[rows] + ply] == code]
    wanted = f"begin {'with that opening' if opening else 'at the usual start'} and last {moves} moves"
    if len(rows) < fewest:
        raise EmptySelectionError(
            f"only {len(rows):,} of the {len(table):,} games of '{clipped(name)}' {wanted}, and it takes "
            f"{fewest}. Give more games, or lower `moves`."
        )
    if len(rows) < len(table):
        notice(f"{name}: using the {len(rows):,} of {len(table):,} games that {wanted}.")
    arrow = table.take(rows).arrow
    return GameTable(with_columns(arrow, {"moves": pc.list_slice(arrow["moves"], 0, 2 * moves)}))


def at_most(name: str, games: GameTable, seed: int) -> GameTable:
    """Of more than ``MOST_GAMES``, a random part."""
    if len(games) <= MOST_GAMES:
        return games
    notice(f"{name}: counting a random {MOST_GAMES:,} of the {len(games):,} games.")
    return games.take(np.sort(np.random.default_rng(seed).choice(len(games), MOST_GAMES, replace=False)))


def split_people(people: GameTable, size: int, seed: int) -> tuple[GameTable, GameTable]:
    """The games to compare with, and a second sample of about ``size``. Copies of a game stay together."""
    keys = uniform_keys(people.split_hashes, seed)
    is_second = keys < np.sort(keys)[min(size, int(LARGEST_SECOND_SAMPLE * len(people)))]
    if not is_second.any():
        raise EmptySelectionError("people's games are nearly all copies of one game. Give other games.")
    return people.take(np.flatnonzero(~is_second)), people.take(np.flatnonzero(is_second))


def frequency_games(people: GameTable, count: int, seed: int) -> GameTable:
    """Games by a table that knows no position: how often people play each move at each ply.

    A move is a piece with its two squares. The table draws among the legal ones. ``people``'s games are all
    of one length, and a game that ends sooner is played again.
    """
    trace, rng = Trace.of(people), np.random.default_rng(seed)
    played = _move_keys(trace.pieces, trace.moves).reshape(len(people), -1)  # (games, plies)
    games = np.empty((0, played.shape[1]), np.uint16)
    while len(games) < count:
        games = np.vstack([games, _play(played, count - len(games), rng)])
    rows = [
        {"id": number, "tags": [], "diagram": False, "moves": codes}
        for number, codes in enumerate(games.tolist())
    ]
    return GameTable(pa.Table.from_pylist(rows, SCHEMA))


def _move_keys(pieces: np.ndarray, moves: np.ndarray) -> np.ndarray:
    return pieces.astype(np.int64) << 12 | moves & 0xFFF


def _play(played: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    boards = Boards.after(chess.STARTING_FEN)[np.zeros(count, np.int64)]
    games = np.zeros((count, played.shape[1]), np.uint16)
    for ply, keys in enumerate(played.T):
        frequencies = np.bincount(keys, minlength=13 << 12) + UNSEEN
        legal = boards.legal_moves().moves  # (count, most), padded with 0
        pieces = np.take_along_axis(boards.squares, legal & 63, axis=1)
        totals = np.where(legal > 0, frequencies[_move_keys(pieces, legal)], 0).cumsum(1)
        drawn = (totals > rng.random((count, 1)) * totals[:, -1:]).argmax(1)
        games[:, ply] = legal[np.arange(count), drawn]
        boards.push(games[:, ply])
    return games[games[:, -1] > 0]
