"""Where two tables of moves differ, link by link."""

from typing import TYPE_CHECKING

import chess
import numpy as np

from tabiya.errors import EmptySelectionError
from tabiya.files import PathLike
from tabiya.stats import false_discovery_rates

if TYPE_CHECKING:
    import pandas as pd

DRAWN = 20  # links for each side


def difference(first: "pd.DataFrame", second: "pd.DataFrame") -> "pd.DataFrame":
    """A row for each step from one place to another, those that lean most to the first table first.

    The test treats moves as independent, which those of one game are not: read it as a ranking.
    """
    import pandas as pd
    from scipy.special import ndtr

    if not (len(first) and len(second)):
        raise EmptySelectionError("one of the two tables has no move.")
    counts = {"first": first.value_counts(["from", "to"]), "second": second.value_counts(["from", "to"])}
    frame = pd.DataFrame(counts).fillna(0).astype(int).reset_index()
    frame["first_share"], frame["second_share"] = frame["first"] / len(first), frame["second"] / len(second)
    frame["log2_ratio"] = np.log2((frame["first"] + 0.5) / (frame["second"] + 0.5) * len(second) / len(first))
    pooled = (frame["first"] + frame["second"]) / (len(first) + len(second))
    error = np.sqrt(pooled * (1 - pooled) * (1 / len(first) + 1 / len(second))) + 1e-12
    frame["z"] = (frame["first_share"] - frame["second_share"]) / error
    frame["q_value"] = false_discovery_rates(2 * ndtr(-frame["z"].abs()))
    return frame.sort_values(["z", "from", "to"], ascending=False, ignore_index=True)


def plot_difference(frame: "pd.DataFrame", titles: tuple[str, str], path: PathLike) -> None:
    """The moves that each side makes more of: arrows on a board, or bars if the places are not squares."""
    from tabiya.views import plots

    on_board = {*frame["from"], *frame["to"]} <= set(chess.SQUARE_NAMES)
    sides = frame[frame["z"] > 0][:DRAWN], frame[frame["z"] < 0][::-1][:DRAWN]
    with plots.figure(path, columns=2, panel=(5, 4.6)) as (panels,):
        for axes, rows, title, colour in zip(panels, sides, titles, plots.COLOURS, strict=False):
            axes.set_title(f"more in {title[:40]}", fontsize=11)
            if not on_board:
                axes.barh((rows["from"] + " → " + rows["to"])[::-1], rows["z"].abs()[::-1], color=colour)
                axes.set_xlabel("z")
                continue
            plots.board(axes)
            for origin, target, z in zip(
                rows["from"], rows["to"], rows["z"].abs() / frame["z"].abs().max(), strict=True
            ):
                start, end = (divmod(chess.parse_square(name), 8)[::-1] for name in (origin, target))
                axes.annotate(
                    "",
                    end,
                    start,
                    arrowprops={"arrowstyle": "-|>", "color": colour, "linewidth": 0.5 + 4 * z},
                )
