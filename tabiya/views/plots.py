"""The one plot style. Figures are drawn without pyplot, so nothing global changes."""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from tabiya.errors import InputError, clipped
from tabiya.files import PathLike, atomic_path
from tabiya.progress import notice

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
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")

Sharing = bool | Literal["none", "all", "row", "col"]


@contextmanager
def figure(
    path: PathLike,
    *,
    rows: int = 1,
    columns: int = 1,
    panel: tuple[float, float] = (4.4, 3.0),
    sharex: Sharing = False,
    sharey: Sharing = False,
) -> Iterator[np.ndarray]:
    """A (rows, columns) array of axes, each ``panel`` inches, written to ``path`` at the end of the block.

    Any text may be given to the axes: "$" starts no formula, and a control character is drawn as "?".
    """
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"a plot's name must end in one of {', '.join(SUFFIXES)}.", path=path)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+|Matplotlib currently does not support")
        drawing = Figure(figsize=(max(panel[0] * columns, 6.5), panel[1] * rows + 0.8), layout="constrained")
        yield drawing.subplots(rows, columns, squeeze=False, sharex=sharex, sharey=sharey)
        _replace_control_characters(drawing)
        with atomic_path(path) as temporary:
            drawing.savefig(temporary, dpi=120, format=suffix[1:])
        missing = _missing_glyphs(drawing)
    if missing:
        notice(f"The plot's font lacks the characters {clipped(missing)}, so they are drawn as boxes.")


def _replace_control_characters(drawing: Figure) -> None:
    for axes in drawing.axes:
        for axis in (axes.xaxis, axes.yaxis):
            # Tick labels are written afresh at each drawing, so they are replaced at their source.
            labels = [label.get_text() for label in axis.get_majorticklabels()]
            if any(map(_CONTROL.search, labels)):
                axis.set_ticks(axis.get_majorticklocs(), [_CONTROL.sub("?", label) for label in labels])
    for text in drawing.findobj(Text):
        text.set_text(_CONTROL.sub("?", text.get_text()))


def _missing_glyphs(drawing: Figure) -> str:
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    characters = {character for text in drawing.findobj(Text) for character in text.get_text()} - {"\n"}
    return "".join(sorted(character for character in characters if not font.get_char_index(ord(character))))


def band(
    axes: Axes, x: ArrayLike, y: ArrayLike, low: ArrayLike, high: ArrayLike, *, label: str | None = None
) -> None:
    """A line with its interval."""
    (line,) = axes.plot(x, y, label=label, marker="o" if np.size(x) < 30 else None, markersize=3)
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.18, linewidth=0)
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))


def bars(
    axes: Axes,
    names: Sequence[str],
    series: Mapping[str, Sequence[float]],
    errors: Mapping[str, ArrayLike] | None = None,
) -> None:
    """A group of bars for each name."""
    width = 0.8 / len(series)
    for number, (label, heights) in enumerate(series.items()):
        centres = np.arange(len(names)) + width * (number + 0.5) - 0.4
        error = errors[label] if errors else None
        axes.bar(centres, heights, width, label=label, yerr=error, ecolor="#333333")
    tilted: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, names)) > 40 else {}
    axes.set_xticks(range(len(names)), names, **tilted)
    axes.grid(False, axis="x")


def board(axes: Axes) -> None:
    """An empty board, with the middle of a1 at (0, 0)."""
    axes.imshow(np.add.outer(range(8), range(8)) % 2, cmap="gray", vmin=-5, vmax=1.1, origin="lower")
    axes.set(xticks=range(8), xticklabels="abcdefgh", yticks=range(8), yticklabels=range(1, 9))
    axes.grid(False)


def percent(*panels: Axes) -> None:
    """Label the y axes, which hold shares, in percent."""
    for axes in panels:
        axes.yaxis.set_major_formatter(lambda share, _: f"{round(100 * share, 6):g}%")


def legend(*panels: Axes) -> None:
    """One legend above the figure, for the labelled lines of these panels."""
    entries = [entry for axes in panels for entry in zip(*axes.get_legend_handles_labels(), strict=True)]
    if entries:
        columns = 4 if max(len(label) for _, label in entries) < 22 else 2
        handles, labels = zip(*entries, strict=True)
        panels[0].figure.legend(handles, labels, loc="outside upper center", ncols=columns)
