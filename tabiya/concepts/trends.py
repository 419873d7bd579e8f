"""A concept's frequency and score by move number, year and rating."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from tabiya.concepts.finding import matches_along
from tabiya.concepts.kinds import as_concepts
from tabiya.concepts.protocol import Concept
from tabiya.datasets.filters import Plies, Span
from tabiya.datasets.games import Games, report_short_games
from tabiya.datasets.table import GameTable
from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.jobs import Runner, open_runner
from tabiya.stats import score_interval

if TYPE_CHECKING:
    import pandas as pd

AXES = {"move": "move number", "year": "year", "rating": "mean rating of the players"}
FEWEST_PLOTTED = 10  # games behind a point

_Counts = dict[tuple[int, int, int], np.ndarray]  # (concept, axis, bin): games by [shows it, outcome]


def _count(
    concepts: Sequence[Concept], plies: Plies, identity: str, steps: dict[str, int], games: GameTable
) -> tuple[int, _Counts]:
    rows, played = plies.rows_and_steps(games)
    moves = (games.start_plies[rows] + played + 1) // 2
    counts: _Counts = {}
    if not len(rows):
        return 0, counts
    new_game = np.diff(rows, prepend=-1) != 0
    game_starts, move_starts = (
        np.flatnonzero(new_game),
        np.flatnonzero(new_game | (np.diff(moves, prepend=-1) != 0)),
    )
    values = {
        "move": (move_starts, moves[move_starts]),
        "year": (game_starts, games.numbers("year")[rows[game_starts]]),
        "rating": (game_starts, games.ratings[rows[game_starts]]),
    }
    for number, matches in enumerate(matches_along(games, concepts, plies, identity)):
        for axis, (name, (starts, value)) in enumerate(values.items()):
            known = (value > 0) | (name == "move")
            cells = (
                value // steps[name] * 8
                + 4 * np.logical_or.reduceat(matches, starts)
                + games.outcomes[rows[starts]]
            )
            table = np.bincount(cells[known], minlength=8 * (int(value.max()) // steps[name] + 1)).reshape(
                -1, 2, 4
            )
            for index in np.flatnonzero(table.any((1, 2))).tolist():
                counts[number, axis, index * steps[name]] = table[index]
    return len(game_starts), counts


def trend(
    games: Games,
    concepts: Concept | str | Sequence[Concept | str],
    *,
    move: Span | None = None,
    ply: Span | None = None,
    turn: str | None = None,
    identity: str = "diagram",
    year_step: int = 5,
    rating_step: int = 100,
    scheduler: str | Runner | None = None,
) -> "pd.DataFrame":
    """One row for each concept and each move number, span of years and band of ratings.

    By move, a game counts if the concept holds after either side's move; by year and rating, if it holds
    at any chosen ply. ``score`` is White's in those games, and ``baseline_score`` in all of the row's.
    """
    import pandas as pd

    if min(year_step, rating_step) < 1:
        raise InputError("`year_step` and `rating_step` must be at least 1.")
    chosen, plies = as_concepts(concepts), Plies(move=move, ply=ply, turn=turn)
    job = partial(_count, chosen, plies, identity, {"move": 1, "year": year_step, "rating": rating_step})
    totals: _Counts = {}
    giving = 0
    with open_runner(scheduler) as runner:
        for searched, counts in games.map(job, runner, tags=False):
            giving += searched
            totals |= {key: totals.get(key, 0) + table for key, table in counts.items()}
    report_short_games(games.report.games, giving, plies)
    keys = sorted(totals)
    tables = np.array([totals[key] for key in keys]).reshape(-1, 2, 4)
    total, matching = tables.sum((1, 2)), tables[:, 1].sum(1)
    frame = pd.DataFrame(
        [(chosen[c].name, list(AXES)[axis], value) for c, axis, value in keys],
        columns=["concept", "by", "value"],
    )
    frame["games"], frame["matching"] = total, matching
    frame["frequency"], frame["frequency_low"], frame["frequency_high"] = score_interval(
        matching, 0, total - matching
    )
    frame["score"], frame["score_low"], frame["score_high"] = score_interval(*tables[:, 1, 1:].T)
    frame["baseline_score"] = score_interval(*tables.sum(1)[:, 1:].T)[0]
    return frame


def plot_trend(frame: "pd.DataFrame", path: PathLike) -> None:
    """Draw the table that ``trend`` returns. Points with fewer than ten games are left out."""
    from tabiya.views import plots

    axes = [name for name in AXES if (frame["by"] == name).any()]
    with plots.figure(path, rows=2, columns=len(axes), sharex="col") as panels:
        for (top, bottom), name in zip(panels.T, axes, strict=True):
            rows = frame[frame["by"] == name]
            most = rows["games"].max()  # the few very long games would fill most of the move axis
            rows = rows[rows["games"] >= min(max(FEWEST_PLOTTED, most // 20 * (name == "move")), most)]
            for concept, points in rows.groupby("concept", sort=False):
                plots.band(
                    top,
                    points["value"],
                    points["frequency"],
                    points["frequency_low"],
                    points["frequency_high"],
                    label=concept,
                )
                points = points[points["matching"] >= FEWEST_PLOTTED]
                plots.band(
                    bottom, points["value"], points["score"], points["score_low"], points["score_high"]
                )
            everyone = rows.drop_duplicates("value")
            bottom.plot(everyone["value"], everyone["baseline_score"], **plots.BASELINE, label="all games")
            bottom.set_xlabel(AXES[name])
            top.set_ylim(bottom=0)
            plots.percent(top, bottom)
        panels[0, 0].set_ylabel("games that show it")
        panels[1, 0].set_ylabel("White's score")
        plots.legend(panels[0, 0], panels[1, 0])
