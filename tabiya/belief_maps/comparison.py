"""A table of moves beside the human one: piece shares, impossible moves, and columns."""

from functools import cache
from typing import TYPE_CHECKING, Any

import chess
import numpy as np

from tabiya.belief_maps.parsing import PIECES
from tabiya.files import PathLike
from tabiya.stats import score_interval

if TYPE_CHECKING:
    import pandas as pd

FILES = "abcdefgh"


@cache
def could_move(colour: str, piece: str, origin: str, target: str) -> bool:
    """The paper's geometric test: whether that piece could make that move on some board."""
    start, end, white = chess.parse_square(origin), chess.parse_square(target), colour == "white"
    across, up, rank = (
        abs(end % 8 - start % 8),
        (end // 8 - start // 8) * (1 if white else -1),
        start // 8 if white else 7 - start // 8,
    )
    straight, diagonal = (across == 0) != (up == 0), across == abs(up) > 0
    return {
        "pawn": rank > 0 and ((up == 1 and across <= 1) or (up, across, rank) == (2, 0, 1)),
        "knight": across * abs(up) == 2,
        "bishop": diagonal,
        "rook": straight,
        "queen": straight or diagonal,
        "king": max(across, abs(up)) == 1 or (origin[0], rank, up, across) == ("e", 0, 0, 2),
    }[piece]


def illegal(moves: "pd.DataFrame") -> np.ndarray:
    columns = (moves[name].tolist() for name in ("colour", "piece", "from", "to"))
    return ~np.fromiter(map(could_move, *columns), bool, len(moves))


def _tally(moves: "pd.DataFrame") -> dict[str, np.ndarray]:
    pieces, wrong = moves["piece"].to_numpy(object)[:, None] == np.array(PIECES, object), illegal(moves)
    files = moves["to"].str[0].value_counts()
    return {
        "count": pieces.sum(0),
        "illegal": pieces[wrong].sum(0),
        "files": np.array([files.get(name, 0) for name in FILES]),
    }


def compare(moves: "pd.DataFrame", human: "pd.DataFrame") -> dict[str, Any]:
    """The paper's tables. With so many moves, chi-square finds any difference: Cramér's V gives its size."""
    from scipy import stats

    own, theirs = _tally(moves), _tally(human)
    counts = np.array([own["count"], theirs["count"]])
    seen, wrong = counts[:, counts.sum(0) > 0], int(own["illegal"].sum())
    test = stats.chi2_contingency(seen, correction=False) if len(moves) and len(human) else None
    correlation = stats.pearsonr(*counts) if np.ptp(counts, axis=1).all() else None
    share, low, high = map(float, score_interval(wrong, 0, len(moves) - wrong))
    return {
        "moves": len(moves),
        "human_moves": len(human),
        "illegal_share": share if len(moves) else None,
        "illegal_share_interval": [low, high] if len(moves) else None,
        "human_illegal": int(theirs["illegal"].sum()),
        "piece_correlation": correlation and float(correlation.statistic),
        "piece_correlation_p": correlation and float(correlation.pvalue),
        "chi_square": test and float(test.statistic),
        "chi_square_p": test and float(test.pvalue),
        "cramers_v": test and float(np.sqrt(test.statistic / seen.sum())),
        "pieces": [
            {
                "piece": name,
                "count": count,
                "share": count / max(len(moves), 1),
                "human_share": other / max(len(human), 1),
                "illegal": bad,
            }
            for name, count, other, bad in zip(PIECES, *counts.tolist(), own["illegal"].tolist(), strict=True)
        ],
        "columns": [
            {"file": name, "share": count / max(len(moves), 1), "human_share": other / max(len(human), 1)}
            for name, count, other in zip(FILES, own["files"].tolist(), theirs["files"].tolist(), strict=True)
        ],
    }


def plot_comparison(figures: dict[str, Any], path: PathLike) -> None:
    from tabiya.views import plots

    with plots.figure(path, columns=3) as ((pieces, wrong, files),):
        for axes, rows, name in ((pieces, figures["pieces"], "piece"), (files, figures["columns"], "file")):
            plots.bars(
                axes,
                [row[name] for row in rows],
                {"model": [row["share"] for row in rows], "people": [row["human_share"] for row in rows]},
            )
        plots.bars(
            wrong, PIECES, {"model": [row["illegal"] / max(row["count"], 1) for row in figures["pieces"]]}
        )
        for axes, title in (
            (pieces, "moves by piece"),
            (wrong, "impossible moves, of each piece's"),
            (files, "moves by the column reached"),
        ):
            axes.set_title(title, fontsize=10)
        plots.percent(pieces, wrong, files)
        plots.legend(pieces)
