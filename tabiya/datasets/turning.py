"""Games with their colours exchanged, so that Black's cases of an idea can be pooled with White's."""

import chess
import numpy as np
import pyarrow as pa

from tabiya.datasets.table import GameTable

_FLIP_RANKS = 56 | 56 << 6  # of both squares of a 16-bit move


def _turned_fen(fen: str | None) -> str:
    board, turn, castling, en_passant, *counters = (fen or chess.STARTING_FEN).split()
    if en_passant != "-":
        en_passant = en_passant[0] + str(9 - int(en_passant[1]))
    ranks = "/".join(reversed(board.swapcase().split("/")))
    rights = "".join(sorted(castling.swapcase()))
    return " ".join([ranks, "b" if turn == "w" else "w", rights, en_passant, *counters])


def turned_boards(games: GameTable) -> GameTable:
    """The same moves on boards flipped top to bottom, with the colours of the pieces exchanged.

    A game from the usual position then starts with Black to move. Players, results and tags stay as they are.
    """
    _, _, moves, offsets = games.replay_data
    starts = games.column("fen").to_pylist()
    turned = {fen: _turned_fen(fen) for fen in set(starts)}
    columns = {
        "fen": pa.array([turned[fen] for fen in starts], pa.string()),
        "moves": pa.ListArray.from_arrays(offsets.astype(np.int32), moves ^ np.uint16(_FLIP_RANKS)),
    }
    arrow = games.arrow
    for name, column in columns.items():
        arrow = arrow.set_column(arrow.schema.get_field_index(name), arrow.schema.field(name), column)
    return GameTable(arrow)
