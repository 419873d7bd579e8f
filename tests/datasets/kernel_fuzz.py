"""Feeds damaged games to every kernel of the reader. ``test_kernels`` runs it with bounds checks on."""

import random
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa

import tabiya
from tabiya.datasets.export import games_as_pgn
from tabiya.datasets.table import GameTable
from tabiya.progress import muted

source, rng = Path(sys.argv[1]), random.Random(1)
clean, target = source.read_bytes()[:2500], source.with_name("fuzzed.pgn")
tried = 0
with muted():
    for _ in range(400):
        text = bytearray(clean[: rng.randrange(len(clean))])
        for _ in range(rng.randrange(12)):
            at = rng.randrange(len(text) + 1)
            text[at : at + rng.randrange(3)] = bytes(
                rng.choices(b'[]{}()"\\\n\r;%$.-=xOKQa1h8 \xff\xef\0', k=rng.randrange(4))
            )
        target.write_bytes(text)
        with suppress(tabiya.InputError):
            tried += len(tabiya.read_games(target).positions(identity="tracked", scheduler="threads"))
    # A damaged corpus can hold any 16 bits as a move.
    arrow = tabiya.read_games(source).table().arrow
    noise = pa.array(
        np.random.default_rng(1).integers(0, 1 << 16, (len(arrow), 500)).tolist(), pa.list_(pa.uint16())
    )
    games = GameTable(arrow.set_column(arrow.column_names.index("moves"), "moves", noise))
    tabiya.Positions.at(games, np.arange(len(games)), games.lengths, "tracked")
    games_as_pgn(games, range(len(games)))
print(tried)
