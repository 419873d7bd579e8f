"""Checks that Tabiya and python-chess read the same moves and final board from every game of some files."""

import io
import sys
from pathlib import Path

import chess
import chess.pgn
import numpy as np
import pyarrow as pa

import tabiya


def differences(path: Path) -> tuple[int, int]:
    """How many games were compared, and how many differ."""
    table = tabiya.read_games(path).table()
    ends = tabiya.Positions.at(table, np.arange(len(table)), table.lengths)
    rows = {game: row for row, game in enumerate(table.ids.tolist())}
    text, count, wrong = io.StringIO(pa.input_stream(path).read().decode()), 0, 0
    while board := chess.pgn.read_game(text, Visitor=chess.pgn.BoardBuilder):
        row = rows.pop(count, None)
        if row is None:  # skipped, which is right only for another variant
            wrong += type(board) is chess.Board and not board.chess960
        else:
            wrong += table.moves(row) != board.move_stack or ends.fen(row) != board.fen()
        count += 1
    return count, wrong + len(rows)


if __name__ == "__main__":
    failed = False
    for name in sys.argv[1:]:
        games, differing = differences(Path(name))
        failed |= differing > 0
        print(f"{Path(name).name}: {games:,} games, {differing} differ", flush=True)
    sys.exit(failed)
