"""``Moments``: the games behind one of an atlas's counts, each with the ply at which it shows the thing."""

import base64
import hashlib
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tabiya.schema import Count

_COLUMNS = (
    "<u4",
    "<u2",
    "<u2",
    "u1",
)  # the gap from the game before, the ply, the span, and whether reversed


class MomentColumns(NamedTuple):
    """Arrays with an entry for each game, in the order of the input."""

    ids: np.ndarray  # the game's place in the input, from 0
    plies: np.ndarray  # of the position that shows it; for moves, the position before the first of them
    until: np.ndarray  # of the last position that belongs to it
    reversed: np.ndarray  # whether the game has it with the chapter's colours reversed


@dataclass(frozen=True)
class Moments:
    """A list of games, each at one moment. It is kept packed, since a large atlas has millions of them."""

    games: Count
    packed: str = field(repr=False)

    def __len__(self) -> int:
        return self.games

    @cached_property
    def id(self) -> str:
        """A short name that only equal lists share."""
        return hashlib.sha256(self.packed.encode()).hexdigest()[:12]

    @classmethod
    def of(
        cls, ids: ArrayLike, plies: ArrayLike, is_reversed: ArrayLike, until: ArrayLike | None = None
    ) -> "Moments":
        """Pack the arrays of ``MomentColumns``, in any order. Of a game's moments, the first is kept."""
        given = np.array([ids, plies, plies if until is None else until, is_reversed], np.int64)
        given = given[:, np.lexsort(given[1::-1])]
        ids, plies, until, is_reversed = given[:, np.diff(given[0], prepend=-1) > 0]
        columns = (np.diff(ids, prepend=0), plies, until - plies, is_reversed)
        # All the low bytes and then all the high ones, which are mostly zero and pack well.
        planes = [
            column.astype(kind)[:, None].view(np.uint8).T.tobytes()
            for column, kind in zip(columns, _COLUMNS, strict=True)
        ]
        return cls(len(ids), base64.b64encode(zlib.compress(b"".join(planes), 1)).decode())

    def only_reversed(self) -> "Moments":
        """Those of the games that have the colours reversed."""
        ids, plies, until, is_reversed = self.columns()
        return Moments.of(ids[is_reversed], plies[is_reversed], is_reversed[is_reversed], until[is_reversed])

    def columns(self) -> MomentColumns:
        """Unpack them. Raises ``ValueError`` if they are damaged."""
        widths = [np.dtype(kind).itemsize for kind in _COLUMNS]
        try:
            raw = zlib.decompress(base64.b64decode(self.packed))
        except zlib.error as error:
            raise ValueError("a list of games is damaged") from error
        planes = np.split(
            np.frombuffer(raw, np.uint8).reshape(sum(widths), self.games), np.cumsum(widths)[:-1]
        )
        gaps, plies, spans, is_reversed = (
            plane.T.copy().view(kind)[:, 0].astype(np.int64)
            for plane, kind in zip(planes, _COLUMNS, strict=True)
        )
        return MomentColumns(np.cumsum(gaps), plies, plies + spans, is_reversed > 0)
