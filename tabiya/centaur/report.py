"""The team's pages: standings, and the explanation of a manager."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import chess
import numpy as np

from tabiya.centaur.attention import Contrast
from tabiya.centaur.matches import read_matches
from tabiya.centaur.standings import TeamStandings, team_standings
from tabiya.files import PathLike
from tabiya.stored import envelope, write_json
from tabiya.views import plots
from tabiya.views.boards import heat_diagram
from tabiya.views.pages import write_page


def _plot_standings(tables: Sequence[TeamStandings], path: Path) -> None:
    height = 0.32 * max(len(table.rows) for table in tables) + 0.8
    with plots.figure(
        path, rows=len(tables), columns=2, panel=(5.6, height), sharey="row", width_ratios=[3, 2]
    ) as panels:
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
            for name, width, left, colour in zip(
                table.team, (1 - second, second), (0, 1 - second), plots.COLOURS, strict=False
            ):
                choices.barh(places, width, left=left, color=colour, label=name)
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
    """Write report.html and standings.json for all the matches in a folder."""
    folder, tables = Path(folder), team_standings(read_matches(folder))
    write_json(folder / "standings.json", envelope("standings", 1, {}) | {"teams": list(map(asdict, tables))})
    _plot_standings(tables, folder / "standings.png")
    if several := len(ranked := [table for table in tables if table.asymmetry is not None]) > 1:
        _plot_asymmetry(ranked, folder / "asymmetry.png")
    write_page(
        folder / "report.html",
        Path(__file__).with_name("report.html"),
        tables=tables,
        folder=folder,
        several=several,
    )
    return tables


def _plot_attention(contrasts: Sequence[Contrast], path: Path) -> None:
    tests = list(dict.fromkeys(one.test for one in contrasts))
    with plots.figure(path, rows=2, columns=2, panel=(5.4, 2.9)) as panels:
        for axes, test in zip(panels.flat, tests, strict=False):
            own = [one for one in contrasts if one.test == test]
            for shift, part, colour in ((-0.17, "first", plots.COLOURS[0]), (0.17, "second", "#bbbbbb")):
                style = {
                    "patch_artist": True,
                    "showfliers": False,
                    "boxprops": {"facecolor": colour},
                    "medianprops": {"color": "black"},
                }
                axes.boxplot(
                    [getattr(one, part) for one in own],
                    positions=np.arange(len(own)) + shift,
                    widths=0.28,
                    **style,
                )
            axes.set_xticks(
                range(len(own)), [f"{one.condition}\nA_w {one.to_json()['a_w']:.2f}" for one in own]
            )
            axes.set_title(test.replace(" against", " (blue) against"), fontsize=10)
        panels[0, 0].set_ylabel("attention")


def write_explanation(figures: dict[str, Any], contrasts: Sequence[Contrast], folder: Path) -> None:
    if contrasts:
        _plot_attention(contrasts, folder / "attention.png")
    with plots.figure(folder / "habits.png", panel=(9, 3)) as ((axes,),):
        rows, labels = (
            figures["move_features"],
            {own: f"{name} ({own})" for own, name in zip(("first", "second"), figures["team"], strict=True)},
        )
        margins = {
            label: [np.ptp(row[own]["interval"] or 0) / 2 for row in rows] for own, label in labels.items()
        }
        plots.bars(
            axes,
            [row["feature"] for row in rows],
            {label: [row[own]["mean"] for row in rows] for own, label in labels.items()},
            margins,
        )
        plots.percent(axes)
        plots.legend(axes)

    def heat(shown: dict[str, Any]) -> Any:
        return heat_diagram(shown["attention"], chess.Board(shown["fen"]).piece_map())

    write_page(
        folder / "explanation.html",
        Path(__file__).with_name("explanation.html"),
        folder=folder,
        heat=heat,
        **figures,
    )
