"""A pupil's games: which are the newest, and which side the pupil has."""

import numpy as np

from tabiya.datasets.table import GameTable
from tabiya.datasets.tags import parse_date


def times_of(games: GameTable) -> list[str]:
    """When each game began, as text that sorts: "2024-05-15 18:30:00", or as much of that as is known."""
    times = []
    for row, year in enumerate(games.numbers("year").tolist()):
        tags = games.tags(row)
        day = parse_date(tags.get("UTCDate") or tags.get("Date") or "")
        clock = tags.get("UTCTime") or tags.get("StartTime") or ""
        times.append(f"{day} {clock}".strip() if day else str(year or ""))
    return times


def newest_first(games: GameTable) -> GameTable:
    """The games that have moves, by date. Of two with the same date, the later in the input comes first."""
    order = np.argsort(times_of(games), kind="stable")[::-1]
    return games.take(order[games.lengths[order] > 0])
