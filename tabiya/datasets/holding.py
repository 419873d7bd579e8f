"""``HeldGames``: games that are read once, and then chosen from many times."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tabiya.datasets.filters import GameFilter, Span
from tabiya.datasets.games import Games
from tabiya.datasets.readers.sources import Shard, ShardReader
from tabiya.datasets.table import GameTable, Tally
from tabiya.jobs import open_runner
from tabiya.stats import mixed

PART_GAMES = 20_000


@dataclass(frozen=True)
class _Part:
    table: GameTable

    def load(self, keep: GameFilter, *, tags: bool = True) -> tuple[GameTable, Tally]:
        table, tally = self.table, Tally(read=len(self.table))
        kept = keep.apply({name: table.column(name) for name in table.arrow.column_names}, len(table), tally)
        tally.kept = int(kept.sum())
        return table if kept.all() else GameTable(table.arrow.filter(kept)), tally


@dataclass(frozen=True, kw_only=True)
class _PartReader(ShardReader):
    parts: tuple[_Part, ...] = field(repr=False)

    def shards(self, sources: Sequence[str], advance: Callable[[float], None]) -> Iterator[Shard]:
        return iter(self.parts)


class HeldGames:
    """The selected games, in memory, so that narrower selections read no file.

    They are dealt at random into parts of about 20,000, and a selection gives them part by part. So a reading
    that stops early, as with ``limit``, has a sample from all over the files. Raises as ``Games.table`` does.
    """

    def __init__(self, games: Games) -> None:
        with open_runner() as runner:
            table = GameTable.concat(games.map(lambda shard: shard, runner))
        self._games, self._rows, self._spellings = games, len(table), games.report.spellings
        count = -(-len(table) // PART_GAMES)
        part_of = mixed(table.ids) % np.uint64(count)
        parts = (_Part(table.take(np.flatnonzero(part_of == part))) for part in range(count))
        self._reader = _PartReader(parts=tuple(part for part in parts if len(part.table)))

    def __len__(self) -> int:
        """How many games, or rows of a table of positions."""
        return self._rows

    def select(
        self,
        *,
        eco: str | None = None,
        player: str | None = None,
        player_colour: str | None = None,
        player_as: str | None = None,
        years: Span | None = None,
        min_elo: int | None = None,
        limit: int | None = None,
    ) -> Games:
        """Those that also pass these filters of ``read_games``.

        The first selection's ``where`` still applies, and so does its turning without a ``player``.
        """
        first, spellings = self._games.filter, None
        if player is None and self._games.player_as:
            player, player_as, spellings = first.player, self._games.player_as, self._spellings or None
        keep = GameFilter(
            eco=eco,
            player=player,
            player_colour=player_colour,
            player_as=player_as,
            pool_players=first.pool_players if player == first.player else None,
            spellings=spellings,
            years=years,
            min_elo=min_elo,
        )
        names = tuple("standard input" if source == "-" else source for source in self._games.sources)
        return replace(self._games, sources=names, filter=keep, limit=limit, reader=self._reader)
