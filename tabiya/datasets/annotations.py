"""Evaluations and clocks, as PGN gives them in ``[%eval]`` and ``[%clk]`` comments.

A game that has any keeps a list with one entry for each of its positions, the start included: White's score
in the column ``evals``, and in ``clocks`` the milliseconds left to the player who has just moved.
"""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any

import numpy as np
import pyarrow as pa

MATE = 100_000  # the score of giving mate; a mate in n moves scores n less
LONGEST_MATE = 1_000  # moves
MOST_CENTIPAWNS = MATE - LONGEST_MATE - 1
MOST_MILLISECONDS = 2**31 - 1  # over 24 days
UNKNOWN = -(2**31)
EVALS, CLOCKS = ANNOTATION_COLUMNS = ("evals", "clocks")
ANNOTATION_TYPE = pa.list_(pa.int32())


class Annotations(IntEnum):
    """How much of the games' comments a reading keeps."""

    NONE = 0
    EVALS_AND_CLOCKS = 1
    MOVETEXT = 2  # those, and the text as it was written


def mate_distance(score: int) -> int | None:
    """The moves until mate, negative if the score is that of the side that is mated; None for centipawns."""
    moves = MATE - abs(score)
    return None if moves > LONGEST_MATE else moves if score > 0 else -moves


def score_text(score: int) -> str:
    """A score as ``%eval`` writes it: ``0.17`` in pawns, or ``#-3``."""
    mate = mate_distance(score)
    return f"{score / 100:.2f}" if mate is None else f"#{mate}"


def stored_score(number: int, *, is_mate: bool) -> int:
    """Centipawns, or moves until mate with the winner's sign, as a score. Absurd numbers are clipped."""
    if is_mate:
        return (MATE - min(abs(number), LONGEST_MATE)) * (1 if number > 0 else -1)
    return max(-MOST_CENTIPAWNS, min(number, MOST_CENTIPAWNS))


def comment_text(score: float, seconds: float) -> str:
    """The ``[%eval]`` and ``[%clk]`` commands for White's score and a clock. NaN leaves one out."""
    commands = [] if np.isnan(score) else [f"[%eval {score_text(int(score))}]"]
    if not np.isnan(seconds):
        minutes, milliseconds = divmod(round(1000 * seconds), 60_000)
        rest = f"{milliseconds / 1000:06.3f}".rstrip("0").rstrip(".")
        commands.append(f"[%clk {minutes // 60}:{minutes % 60:02}:{rest}]")
    return " ".join(commands)


def read_comments(comments: Sequence[str], white_starts: bool) -> dict[str, list[int]]:
    """A game's lists, by column, from the comments on each of its positions. python-chess reads them."""
    import chess.pgn

    nodes = [chess.pgn.Game(), chess.pgn.Game().add_variation(chess.Move.null())]  # one for each side to move
    evals, clocks = [UNKNOWN] * len(comments), [UNKNOWN] * len(comments)
    for step, comment in enumerate(comments):
        node = nodes[(step + (not white_starts)) % 2]
        node.comments = [comment]
        try:
            score, seconds = node.eval(), node.clock()
        except (ValueError, OverflowError):  # a number of hundreds of digits
            continue
        if score is not None and (mate := score.white().mate()) is not None:
            evals[step] = stored_score(mate, is_mate=True) if mate else score.white().score(mate_score=MATE)
        elif score is not None:
            evals[step] = stored_score(score.white().score(mate_score=MATE), is_mate=False)
        if seconds is not None and 1000 * seconds <= MOST_MILLISECONDS:
            clocks[step] = round(1000 * seconds)
    return {name: values for name, values in ((EVALS, evals), (CLOCKS, clocks)) if max(values) > UNKNOWN}


def with_lists(column: Any, lists: Mapping[int, Sequence[int]]) -> Any:
    """A column of lists, with these in place of the rows that they are keyed by."""
    if not lists:
        return column
    order = np.arange(len(column))
    order[list(lists)] = len(column) + np.arange(len(lists))
    return pa.concat_arrays([column, pa.array(lists.values(), column.type)]).take(order)


def values_at(column: Any, rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Entry ``steps[i]`` of the list in ``rows[i]``, for each ``i``; NaN where there is none."""
    offsets, values = column.offsets.to_numpy(), np.full(len(rows), np.nan)
    index = offsets[rows] + steps
    listed = (steps >= 0) & (index < offsets[rows + 1])
    values[listed] = column.values.to_numpy(zero_copy_only=False)[index[listed]]
    return np.where(values == UNKNOWN, np.nan, values)
