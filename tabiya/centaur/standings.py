"""Scores, synergy and choices for each team in a folder of matches, and the page that shows them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tabiya.centaur.matches import WRITER, Match, read_matches
from tabiya.errors import EmptySelectionError
from tabiya.files import PathLike, together
from tabiya.schema import to_plain
from tabiya.stats import Estimate, mean_by_game, p_value
from tabiya.stored import envelope, write_json
from tabiya.views import plots
from tabiya.views.pages import write_page

STANDINGS_FILES = ("standings.json", "standings.png", "asymmetry.png", "report.html")


@dataclass(frozen=True)
class MatchGain:
    """The points a game gained over another match, paired by opening and colour.

    The opening is the unit of the interval and of the two-sided ``p``, which is None for a single opening.
    If every opening gives the same gain, there is no interval, and ``p`` is the sign test's.
    """

    estimate: Estimate
    p: float | None
    games: int


@dataclass(frozen=True)
class Standing:
    """One manager's row: ``score`` is its points a game. A gain is None where its other match is absent."""

    manager: str
    games: int
    wins: int
    draws: int
    losses: int
    score: float
    error: float  # the standard error
    synergy: MatchGain | None  # over the better member
    over_random: MatchGain | None
    disputes: int
    ties: int  # left to the coin
    second_share: float | None  # of the disputes that the manager decided
    sees: str = ""  # what its choices rest on; empty for a coin, a lone player, or a class of your own


@dataclass(frozen=True)
class TeamStandings:
    """Every match of one team against one opponent. Matches of no team have two empty names."""

    team: tuple[str, str]
    opponent: str
    asymmetry: float | None  # the gap between the members' scores; None until both have played alone
    rows: list[Standing]


def gain(match: Match, over: Match | None) -> MatchGain | None:
    """None if there is no other match, or the two share no game."""
    if over is None or over is match:
        return None
    baseline = {(game.id, game.fen): game.score for game in over.games}
    pairs = [
        (game.score - baseline[game.id, game.fen], game.fen)
        for game in match.games
        if (game.id, game.fen) in baseline
    ]
    if not pairs:
        return None
    differences, openings = zip(*pairs, strict=True)
    estimate = mean_by_game(differences, openings)
    count = len(set(openings))
    if estimate.mean and estimate.interval and np.isclose(*estimate.interval):
        return MatchGain(Estimate(estimate.mean, None), 2 * 0.5**count, len(pairs))
    return MatchGain(estimate, p_value(estimate, count), len(pairs))


def _sees(match: Match) -> str:
    settings = match.settings
    if settings.get("sees_moves"):
        return "position and moves"
    if "rules" in settings or "model" in settings:
        return "position only"
    if "plays_on" in settings:
        return "how both moves end"
    return "an engine's scores" if "expert" in settings and "team" in settings else ""


def standing(match: Match, best: Match | None = None, random: Match | None = None) -> Standing:
    """The match's row, compared with the ``best`` member alone and with the ``random`` manager."""
    scores = match.scores
    logits = np.array([logit for game in match.games for *_, logit in game.decisions])
    decided = logits[logits != 0]
    return Standing(
        manager=match.name,
        games=len(scores),
        wins=int((scores == 1).sum()),
        draws=int((scores == 0.5).sum()),
        losses=int((scores == 0).sum()),
        score=match.score,
        error=float(scores.std(ddof=1) / len(scores) ** 0.5) if len(scores) > 1 else 0.0,
        synergy=gain(match, best),
        over_random=gain(match, random) if "team" in match.settings else None,
        disputes=len(logits),
        ties=len(logits) - len(decided),
        second_share=float((decided > 0).mean()) if len(decided) else None,
        sees=_sees(match),
    )


def _order(match: Match) -> tuple[int, int, str]:
    """The members alone, random, the experts, any other manager, the oracle, and the expert alone."""
    ranks = {"random": 1, "expert,": 2, "oracle": 4, "expert": 5}
    rank = 0 if "member" in match.settings else ranks.get(match.name.partition(" ")[0], 3)
    return rank, len(match.name), match.name


def team_standings(matches: Sequence[Match]) -> list[TeamStandings]:
    """The most nearly symmetric team first. Matches that belong to no team make a table of their own."""
    pairings = []
    for match in matches:
        if "team" not in match.settings:
            continue
        pairing = match.settings["team"], match.settings["opponent"]
        if pairing not in pairings:
            pairings.append(pairing)
    tables, rest = [], list(matches)
    for team, opponent in pairings:
        of_team = [match for match in matches if _belongs(match, team, opponent)]
        tables.append(_table((team[0][0], team[1][0]), of_team))
        rest = [match for match in rest if match not in of_team]
    for name in dict.fromkeys(map(_opponent, rest)):
        tables.append(_table(("", ""), [match for match in rest if _opponent(match) == name]))
    return sorted(tables, key=lambda table: np.inf if table.asymmetry is None else table.asymmetry)


def _belongs(match: Match, team: Any, opponent: Any) -> bool:
    """Whether the team played it, or one of its members alone, or the expert alone."""
    if match.settings["opponent"] != opponent:
        return False
    if "member" in match.settings:
        return match.settings["member"] in [checksum for _, checksum in team]
    return match.settings.get("team", team) == team


def _opponent(match: Match) -> str:
    opponent = match.settings["opponent"]
    options = [f"{name}={value}" for name, value in opponent["options"].items()]
    if not opponent.get("claim_draws", True):
        options.append("no draw claimed")
    return ", ".join([f"{opponent['engine']} at depth {opponent['depth']}", *options])


def _table(team: tuple[str, str], matches: list[Match]) -> TeamStandings:
    members = [match for match in matches if "member" in match.settings]
    best, asymmetry = None, None
    if len(members) == 2 and team[0]:
        worst, best = sorted(members, key=lambda match: match.score)
        asymmetry = best.score - worst.score
    random = next((match for match in matches if match.name == "random"), None)
    rows = [standing(match, best, random) for match in sorted(matches, key=_order)]
    return TeamStandings(team, _opponent(matches[0]), asymmetry, rows)


def _plot_standings(tables: Sequence[TeamStandings], path: Path) -> None:
    height = 0.32 * max(len(table.rows) for table in tables) + 0.8
    with plots.figure(path, rows=len(tables), columns=2, panel=(5.6, height), sharey="row") as panels:
        panels[0, 0].get_gridspec().set_width_ratios([3, 2])
        for (scores, choices), table in zip(panels, tables, strict=True):
            places, rows = -np.arange(len(table.rows)), table.rows
            colours = ["#999999" if " alone" in row.manager else plots.COLOURS[2] for row in rows]
            scores.barh(places, [row.score for row in rows], xerr=[row.error for row in rows], color=colours)
            scores.set_yticks(places, [row.manager.split(" (")[0][:30] for row in rows])
            scores.set(
                xlim=(0, 1),
                xlabel="score, with its standard error",
                title=" + ".join(filter(None, table.team)),
            )
            if table.asymmetry is not None:
                scores.axvline(max(row.score for row in rows[:2]), **plots.BASELINE)
            second = np.array([row.second_share for row in rows], float)
            choices.barh(places, 1 - second, color=plots.COLOURS[0], label=table.team[0])
            choices.barh(places, second, left=1 - second, color=plots.COLOURS[1], label=table.team[1])
            choices.set(xlim=(0, 1), xlabel="share of the manager's choices")
            if np.isfinite(second).any():
                choices.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)


def _plot_asymmetry(tables: Sequence[TeamStandings], path: Path) -> None:
    with plots.figure(path, panel=(7, 3.2)) as ((axes,),):
        curves: dict[str, list[tuple[Any, ...]]] = {}
        for table in tables:
            for row in table.rows[2:]:
                if row.synergy and row.synergy.estimate.interval and " alone" not in row.manager:
                    curves.setdefault(row.manager, []).append(
                        (table.asymmetry, row.synergy.estimate.mean, *row.synergy.estimate.interval)
                    )
        for name, points in curves.items():
            if len(points) > 1:
                plots.band(axes, *np.array(points).T, label=name)
        axes.axhline(0, **plots.BASELINE)
        axes.locator_params("x", integer=False)
        axes.set(
            xlabel="asymmetry: the gap between the members' scores", ylabel="gain over the better member"
        )
        plots.legend(axes)


def write_standings(folder: PathLike) -> list[TeamStandings]:
    """Write report.html and standings.json for all the matches in a folder, and return a table for each team.

    The most nearly symmetric team is first. Raises ``EmptySelectionError`` if the folder holds no match.
    """
    folder = Path(folder)
    with together(folder, WRITER, STANDINGS_FILES):
        tables = team_standings(read_matches(folder))
        if not tables:
            raise EmptySelectionError("holds no match. Play one into this folder first.", path=folder)
        write_json(folder / "standings.json", envelope("standings", 1, {}) | {"teams": to_plain(tables)})
        _plot_standings(tables, folder / "standings.png")
        ranked = [table for table in tables if table.asymmetry is not None]
        if len(ranked) > 1:
            _plot_asymmetry(ranked, folder / "asymmetry.png")
        write_page(
            folder / "report.html",
            Path(__file__).with_name("report.html"),
            tables=tables,
            folder=folder,
            several=len(ranked) > 1,
        )
    return tables
