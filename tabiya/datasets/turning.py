"""Games with their colours exchanged, so that Black's cases of an idea can be pooled with White's."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabiya.datasets.colours import PLAYED_FEN, TURNED, exchanged, flipped_moves, turned_fen, with_columns
from tabiya.datasets.table import GameTable


def _turned_starts(games: GameTable, which: np.ndarray) -> pa.Array:
    starts = games.column("fen").to_pylist()
    turned = {fen: turned_fen(fen) for fen in set(starts)}
    return pc.if_else(which, pa.array([turned[fen] for fen in starts], pa.string()), games.column("fen"))


def turned_boards(games: GameTable) -> GameTable:
    """The same moves on boards flipped top to bottom, with the colours of the pieces exchanged.

    A game from the usual position then starts with Black to move. Players, results and tags stay as they are.
    """
    every = np.ones(len(games), bool)
    columns = {"fen": _turned_starts(games, every), "moves": flipped_moves(games.column("moves"), every)}
    return GameTable(with_columns(games.arrow, columns))


def turned_games(games: GameTable, which: np.ndarray) -> GameTable:
    """The games, with those of a mask turned whole: boards, moves, players, ratings, results and tags.

    A turned game starts with Black's first move, so each of its plies is one more than it was as played.
    ``GameTable.turned`` tells which they are, and ``GameTable.as_played`` turns them back.
    """
    games = games.as_played()
    arrow = with_columns(exchanged(games.arrow, which), {"fen": _turned_starts(games, which)})
    arrow = arrow.append_column(TURNED, pa.array(which, pa.bool_()))
    return GameTable(arrow.append_column(PLAYED_FEN, games.column("fen")))
