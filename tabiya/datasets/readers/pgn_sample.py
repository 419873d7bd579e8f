"""A sample of all the games of some PGN, drawn while it is read for another job, and before any filter."""

from typing import NamedTuple

import numpy as np

from tabiya.datasets.annotations import Annotations
from tabiya.datasets.filters import GameFilter
from tabiya.datasets.readers.pgn import GameReader, PgnRun, read_tags
from tabiya.datasets.readers.sources import Bundle, Shard
from tabiya.datasets.table import GameTable
from tabiya.stats import mixed


class _Unread(NamedTuple):
    id: int
    text: bytes
    tags_size: int  # in bytes
    line: int


class PgnSample:
    """The ``size`` games whose numbers have the lowest hashes. They are held as text until ``table``."""

    def __init__(self, size: int) -> None:
        self._size, self._draws, self._games = size, np.empty(0, np.uint64), list[_Unread]()
        self._is_all_pgn = True

    def add(self, shard: Shard) -> None:
        """Draw from a shard of files. One of a corpus is passed over."""
        for run in shard.runs if isinstance(shard, Bundle) else ():
            if isinstance(run, PgnRun):
                self._draw(run)
            else:
                self._is_all_pgn = False

    def _draw(self, run: PgnRun) -> None:
        held, text = len(self._games), run.text.tobytes()
        draws = np.concatenate([self._draws, mixed(run.first_id + np.arange(len(run)))])
        kept = np.sort(np.argsort(draws, kind="stable")[: self._size])
        new = kept[kept >= held] - held
        self._draws = draws[kept]
        self._games = [self._games[row] for row in kept[kept < held].tolist()] + [
            _Unread(run.first_id + row, text[start:end], movetext - start, line)
            for row, (start, movetext, end, line) in zip(new.tolist(), run.games[new].tolist(), strict=True)
        ]

    def table(self) -> GameTable | None:
        """Those that can be read, without their tags; None unless every file was PGN."""
        if not (self._is_all_pgn and self._games):
            return None
        ids, texts, tags_sizes, lines = zip(*self._games, strict=True)
        sizes = np.array(list(map(len, texts)))
        starts = np.cumsum(sizes + 1) - sizes - 1
        spans = np.column_stack([starts, starts + tags_sizes, starts + sizes, lines])
        reader = GameReader("a sample", np.array(ids), np.frombuffer(b"\n".join(texts), np.uint8), spans)
        table, _ = reader.read(read_tags(reader.text, spans), GameFilter(), annotations=Annotations.NONE)
        return GameTable(table.arrow.drop_columns("tags"))
