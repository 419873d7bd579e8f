"""A concept's frequency and score by move number, year and rating."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from tabiya.concepts.evidence import BOTH, PLAYER, WHITE, first_moments, owners_outcomes, scored_side
from tabiya.concepts.inputs import PositionsLike, as_positions
from tabiya.concepts.kinds import ConceptsLike, as_concepts
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.concepts.report import turning_note
from tabiya.concepts.search import Timed, marked_games, matches_along
from tabiya.datasets.filters import Plies, Span, player_side, scorer
from tabiya.datasets.games import Games
from tabiya.datasets.positions import Positions
from tabiya.datasets.reports import report_short_games
from tabiya.datasets.row_moves import report_missing_moves
from tabiya.datasets.table import GameTable
from tabiya.datasets.where import chosen_steps, marks_of, of_side
from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.jobs import Runner, open_runner
from tabiya.stats import score_interval

if TYPE_CHECKING:
    import pandas as pd

AXES = {"move": "move number", "year": "year", "rating": "mean rating of the players"}
FEWEST_PLOTTED = 10  # games behind a point
OUTCOMES = BOTH + 1

_Counts = dict[tuple[int, int, int], np.ndarray]  # (concept, axis, bin): games by [shows it, outcome]


def _game_moves(games: GameTable, rows: np.ndarray, plies: np.ndarray) -> np.ndarray:
    """A key for each position: its game's index, then the number of its move as played."""
    return games.game_index[rows] << 32 | (plies - games.turned[rows] + 1) // 2


def _distinct(keys: np.ndarray) -> np.ndarray:
    keys = np.sort(keys, kind="stable")  # they are nearly in order
    return keys[np.diff(keys, prepend=-1) != 0]


def _by_bin(bins: np.ndarray, outcomes: np.ndarray, shows: np.ndarray) -> dict[int, np.ndarray]:
    size = 2 * OUTCOMES * (int(bins.max(initial=0)) + 1)
    table = np.bincount(OUTCOMES * (2 * bins + shows) + outcomes, minlength=size).reshape(-1, 2, OUTCOMES)
    return {index: table[index] for index in np.flatnonzero(table.any((1, 2))).tolist()}


def _scored(outcomes: np.ndarray, groups: np.ndarray, by_side: Sequence[np.ndarray]) -> np.ndarray:
    """Each group's outcome: White's, or that of the side whose positions in ``by_side`` come first in it."""
    if not by_side:
        return outcomes
    order = np.arange(len(groups))
    return owners_outcomes(
        outcomes, *(first_moments(holds, groups, order, len(outcomes)) for holds in by_side)
    )


def _count(
    concepts: Sequence[Concept], plies: Plies, identity: str, steps: dict[str, int], games: GameTable
) -> tuple[int, _Counts]:
    games = games.grouped()
    (rows, played), marks = chosen_steps(games, plies), marks_of(games, plies)
    counts: _Counts = {}
    if not len(rows):
        return 0, counts
    keys, outcomes = (
        _game_moves(games, rows, games.start_plies[rows] + played),
        games.outcomes[games.first_rows],
    )
    chosen_moves, searched = _distinct(keys), _distinct(games.game_index[rows])
    values = {"year": games.numbers("year"), "rating": games.ratings}
    for number, matches in enumerate(matches_along(games, concepts, plies, identity)):
        holds = matches if marks is None else matches[marks]
        moves, shown = chosen_moves, keys[holds]
        if isinstance(concept := concepts[number], Timed):
            every_row, every_step = Plies().rows_and_steps(games)
            moves = _distinct(_game_moves(games, every_row, games.start_plies[every_row] + every_step))
            moves = moves[np.isin(moves >> 32, searched)]
            if holds.any():
                done = concept.carried_out(Positions.at(games, rows[holds], played[holds]))
                shown = _game_moves(games, rows[holds], done)
        shows = np.zeros(len(moves), bool)
        shows[np.searchsorted(moves, shown)] = True
        forms = with_defaults(concept).by_side() or ()
        by_side = [
            own if marks is None else own[marks] for own in matches_along(games, forms, plies, identity)
        ]
        by_move = _scored(outcomes[moves >> 32], np.searchsorted(moves, keys), by_side)
        by_game = _scored(outcomes, keys >> 32, by_side)
        tables = {"move": _by_bin(moves & 0xFFFFFFFF, by_move, shows)}
        for name, column in values.items():
            value = column[games.first_rows]
            known = searched[value[searched] > 0]
            tables[name] = _by_bin(value[known] // steps[name], by_game[known], np.isin(known, shown >> 32))
        for axis, name in enumerate(AXES):
            counts |= {(number, axis, index * steps[name]): table for index, table in tables[name].items()}
    return len(searched), counts


def trend(
    games: PositionsLike,
    concepts: ConceptsLike,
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
    at any chosen ply. A plan counts at the move that completes it, among the games that last so long.
    If the games are a player's, concepts mean the player's own, as in ``find``.

    Args:
        games: The games to count. Given positions, it looks at just those.
        concepts: One concept or several, of any kinds. Text is read as a pattern.
        move: The moves to look at, such as ``"15-25"``. By default, every position.
        ply: The half-moves to look at, in place of ``move``.
        turn: Only positions with ``"white"`` or ``"black"`` to move.
        identity: Whether pieces are named from the ``"diagram"``, or ``"tracked"`` from the start.
        year_step: The years in one row.
        rating_step: The rating points in one row.
        scheduler: The address of a Dask scheduler to share the work with.

    Returns:
        A table in which ``score`` is White's in the games that show the concept, and ``baseline_score`` in
        all the row's games. White may be a player whose games were turned: ``attrs["scorer"]`` says who.
        A concept of either colour is scored for the side that plays it first, as ``score_for`` says.

    Example:
        frame = tabiya.trend(tabiya.sample_games(), "[bK=g8] & [bkB=g7]")
        print(frame[frame["by"] == "move"][["value", "games", "frequency", "score"]])
    """
    plies = Plies(move=move, ply=ply, turn=turn)
    if not isinstance(games, Games):
        games = as_positions(games, plies, identity)
    chosen = of_side(as_concepts(concepts), player_side(games.origin))
    with open_runner(scheduler) as runner:
        return trend_table(
            games, chosen, plies, identity, runner, year_step=year_step, rating_step=rating_step
        )


def _totals(
    games: Games | Positions,
    concepts: Sequence[Concept],
    plies: Plies,
    identity: str,
    steps: dict[str, int],
    runner: Runner,
) -> _Counts:
    if isinstance(games, Positions):
        return _count(concepts, Plies(), games.identity, steps, marked_games(games, concepts))[1]
    games, job = games.for_concepts(concepts, identity), partial(_count, concepts, plies, identity, steps)
    totals: _Counts = {}
    giving = 0
    for searched, counts in games.map(job, runner, tags=False, plies=plies):
        giving += searched
        totals |= {key: totals.get(key, 0) + table for key, table in counts.items()}
    report_short_games(games.report.distinct_games, giving, plies)
    report_missing_moves(concepts, games.report.bare, games.report.with_moves)
    return totals


def trend_table(
    games: Games | Positions,
    chosen: Sequence[Concept],
    plies: Plies,
    identity: str,
    runner: Runner,
    *,
    year_step: int,
    rating_step: int,
) -> "pd.DataFrame":
    """``trend``, for just these concepts."""
    import pandas as pd

    if min(year_step, rating_step) < 1:
        raise InputError("`year_step` and `rating_step` must be at least 1.")
    totals = _totals(
        games, chosen, plies, identity, {"move": 1, "year": year_step, "rating": rating_step}, runner
    )
    keys = sorted(totals)
    tables = np.array([totals[key] for key in keys]).reshape(-1, 2, OUTCOMES)
    total, matching = tables.sum((1, 2)), tables[:, 1].sum(1)
    frame = pd.DataFrame(
        [(chosen[c].name, list(AXES)[axis], value) for c, axis, value in keys],
        columns=["concept", "by", "value"],
    )
    frame["games"], frame["matching"] = total, matching
    frame["frequency"], frame["frequency_low"], frame["frequency_high"] = score_interval(
        matching, 0, total - matching
    )
    frame["score"], frame["score_low"], frame["score_high"] = score_interval(*tables[:, 1, 1:BOTH].T)
    frame["baseline_score"] = score_interval(*tables.sum(1)[:, 1:BOTH].T)[0]
    sides = [scored_side([concept]) for concept in chosen]
    frame["score_for"] = [sides[number] for number, _, _ in keys]
    frame.loc[frame["score_for"] == PLAYER, "baseline_score"] = 0.5
    frame.attrs["note"] = turning_note(games.origin)
    frame.attrs["scorer"] = scorer(games.origin)
    frame.attrs["black_player"] = (
        games.origin["filters"].get("player") if player_side(games.origin) == "black" else None
    )
    return frame


def with_players_scores(frame: "pd.DataFrame") -> "pd.DataFrame":
    """The table of ``trend`` as it is shown: a player who always has Black gets the scores."""
    if not (player := frame.attrs.get("black_player")):
        return frame
    shown, rows = frame.copy(), frame["score_for"] == WHITE
    theirs = frame.loc[rows, ["score", "score_high", "score_low", "baseline_score"]].to_numpy()
    shown.loc[rows, ["score", "score_low", "score_high", "baseline_score"]] = 1 - theirs
    shown.attrs = frame.attrs | {"scorer": player, "black_player": None}
    return shown


def plot_trend(frame: "pd.DataFrame", path: PathLike) -> None:
    """Draw the table that ``trend`` returns. Points with fewer than ten games are left out."""
    from tabiya.views import plots

    frame = with_players_scores(frame)
    axes = [name for name in AXES if (frame["by"] == name).any()]
    with plots.figure(path, rows=2, columns=len(axes), sharex="col") as panels:
        for (top, bottom), name in zip(panels.T, axes, strict=True):
            rows = frame[frame["by"] == name]
            most = rows["games"].max()  # the few very long games would fill most of the move axis
            rows = rows[rows["games"] >= min(max(FEWEST_PLOTTED, most // 20 * (name == "move")), most)]
            for concept, points in rows.groupby("concept", sort=False):
                is_sided = points["score_for"].iloc[0] == PLAYER
                plots.band(
                    top,
                    points["value"],
                    points["frequency"],
                    points["frequency_low"],
                    points["frequency_high"],
                    label=f"{concept} (scored for {PLAYER})" if is_sided else concept,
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
        whose = f"{frame.attrs.get('scorer', WHITE)}'s score"
        panels[1, 0].set_ylabel(f"score of {PLAYER}" if (frame["score_for"] == PLAYER).all() else whose)
        if note := frame.attrs.get("note"):
            panels[0, 0].figure.supxlabel(note, fontsize="medium")
        plots.legend(panels[0, 0], panels[1, 0])
