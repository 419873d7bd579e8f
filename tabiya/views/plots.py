"""The one plot style. Figures are drawn without pyplot, so nothing global changes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator

from tabiya.errors import InputError
from tabiya.files import PathLike, atomic_path

SUFFIXES = (".png", ".svg", ".pdf")
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5195", "#6b6b00"]
BASELINE: dict[str, Any] = {"color": "#555555", "linestyle": "--", "linewidth": 1}

_STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "font.size": 10,
    "legend.frameon": False,
    "text.parse_math": False,  # a user's "$" is text
    "svg.hashsalt": "tabiya",
}


@contextmanager
def figure(
    path: PathLike, *, rows: int = 1, columns: int = 1, panel: tuple[float, float] = (4.4, 3.0), **layout: Any
) -> Iterator[Any]:
    """A (rows, columns) array of axes, written to ``path`` at the end of the block."""
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"a plot's name must end in one of {', '.join(SUFFIXES)}.", path=path)
    with matplotlib.rc_context(_STYLE):
        drawing = Figure(figsize=(max(panel[0] * columns, 6.5), panel[1] * rows + 0.8), layout="constrained")
        yield drawing.subplots(rows, columns, squeeze=False, **layout)
        with atomic_path(path) as temporary:
            drawing.savefig(temporary, dpi=120, format=Path(path).suffix.lower()[1:])


def band(axes: Any, x: Any, y: Any, low: Any, high: Any, *, label: str | None = None) -> None:
    """A line with its interval."""
    (line,) = axes.plot(x, y, label=label, marker="o" if len(x) < 30 else None, markersize=3)
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.18, linewidth=0)
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))


def bars(
    axes: Any,
    names: Sequence[str],
    series: Mapping[str, Sequence[float]],
    errors: Mapping[str, Any] | None = None,
) -> None:
    """A group of bars for each name."""
    width = 0.8 / len(series)
    for number, (label, heights) in enumerate(series.items()):
        places = np.arange(len(names)) + width * (number + 0.5) - 0.4
        axes.bar(places, heights, width, label=label, yerr=errors and errors[label], ecolor="#333333")
    tilted: Any = {"rotation": 30, "ha": "right"} if sum(map(len, names)) > 40 else {}
    axes.set_xticks(range(len(names)), names, **tilted)
    axes.grid(False, axis="x")


def board(axes: Any) -> None:
    """An empty board, with the middle of a1 at (0, 0)."""
    axes.imshow(np.add.outer(range(8), range(8)) % 2, cmap="gray", vmin=-5, vmax=1.1, origin="lower")
    axes.set(xticks=range(8), xticklabels="abcdefgh", yticks=range(8), yticklabels=range(1, 9))
    axes.grid(False)


def percent(*panels: Any) -> None:
    for axes in panels:
        axes.yaxis.set_major_formatter(lambda share, _: f"{round(100 * share, 6):g}%")


def legend(*panels: Any) -> None:
    """One legend above the figure, for the labelled lines of these panels."""
    entries = [entry for axes in panels for entry in zip(*axes.get_legend_handles_labels(), strict=True)]
    if entries:
        columns = 4 if max(len(label) for _, label in entries) < 22 else 2
        panels[0].figure.legend(*zip(*entries, strict=True), loc="outside upper center", ncols=columns)
