"""The team's pages: standings, and the explanation of a manager."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import chess
import numpy as np

from tabiya.centaur.attention import AttentionSamples
from tabiya.centaur.matches import WRITER, read_matches
from tabiya.centaur.results import HeatMap, TeamExplanation
from tabiya.centaur.standings import TeamStandings, team_standings
from tabiya.errors import EmptySelectionError
from tabiya.files import PathLike, together
from tabiya.stored import envelope, write_json
from tabiya.views import plots
from tabiya.views.boards import Diagram, heat_diagram
from tabiya.views.pages import write_page

STANDINGS_FILES = ("standings.json", "standings.png", "asymmetry.png", "report.html")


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
        write_json(
            folder / "standings.json", envelope("standings", 1, {}) | {"teams": list(map(asdict, tables))}
        )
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


def _plot_attention(attention: Sequence[AttentionSamples], path: Path) -> None:
    tests = list(dict.fromkeys(samples.test for samples in attention))
    with plots.figure(path, rows=2, columns=2, panel=(5.4, 2.9)) as panels:
        for axes, test in zip(panels.flat, tests, strict=False):
            shown = [samples for samples in attention if samples.test == test]
            for columns, shift, colour in (
                ([samples.first for samples in shown], -0.17, plots.COLOURS[0]),
                ([samples.second for samples in shown], 0.17, "#bbbbbb"),
            ):
                axes.boxplot(
                    columns,
                    positions=np.arange(len(shown)) + shift,
                    widths=0.28,
                    patch_artist=True,
                    showfliers=False,
                    boxprops={"facecolor": colour},
                    medianprops={"color": "black"},
                )
            labels = [f"{samples.condition}\nA_w {samples.summary().a_w:.2f}" for samples in shown]
            axes.set_xticks(range(len(shown)), labels)
            axes.set_title(test.replace(" against", " (blue) against"), fontsize=10)
        panels[0, 0].set_ylabel("attention")


def _plot_move_features(explanation: TeamExplanation, path: Path) -> None:
    rows = explanation.move_features
    shares = {
        f"{explanation.team[0]} (first)": [row.first for row in rows],
        f"{explanation.team[1]} (second)": [row.second for row in rows],
    }
    means = {label: [share.mean for share in column] for label, column in shares.items()}
    margins = {
        label: [np.ptp(share.interval or 0) / 2 for share in column] for label, column in shares.items()
    }
    with plots.figure(path, panel=(9, 3)) as ((axes,),):
        plots.bars(axes, [row.feature for row in rows], means, margins)
        plots.percent(axes)
        plots.legend(axes)


def _heat(shown: HeatMap) -> Diagram:
    return heat_diagram(shown.attention, chess.Board(shown.fen).piece_map())


def write_explanation(
    explanation: TeamExplanation, attention: Sequence[AttentionSamples], folder: Path
) -> None:
    """Write explanation.html, and the plots that it shows."""
    if attention:
        _plot_attention(attention, folder / "attention.png")
    _plot_move_features(explanation, folder / "habits.png")
    template = Path(__file__).with_name("explanation.html")
    write_page(folder / "explanation.html", template, folder=folder, heat=_heat, **vars(explanation))
