"""The games that a model has learned from, which its tests leave out.

A model keeps them as ``seen``: the sorted ``GameTable.fingerprints`` of those games.
"""

from collections.abc import Mapping
from pathlib import Path

import chess
import numpy as np
import pyarrow as pa

from tabiya.datasets.colours import flipped_moves, turned_fen, with_columns
from tabiya.datasets.table import GameTable
from tabiya.errors import EmptySelectionError
from tabiya.progress import notice
from tabiya.stored import envelope, read_stored, reading, write_weights

# It is in the safetensors format. Under that suffix, some programs would take it for weights.
SEEN_FILE, SEEN_KIND = "learned-games.arrays", "learned-games"


def fingerprints_of(games: GameTable, rows: np.ndarray | None = None) -> np.ndarray:
    """What a model keeps of these rows of a table, or of all its games."""
    return np.unique(games.fingerprints if rows is None else games.fingerprints[rows])


def stored_fingerprints(arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    """The array ``seen`` of a model's file. Raises ``KeyError`` or ``ValueError`` if it is damaged."""
    seen = arrays["seen"]
    if seen.dtype != np.int64 or seen.ndim != 1 or (seen[1:] <= seen[:-1]).any():
        raise ValueError("'seen' must be a rising row of 64-bit integers")
    return seen


def write_seen(folder: Path, seen: np.ndarray) -> None:
    """Record in a language model's folder the fingerprints of the games that it learned from."""
    write_weights(folder / SEEN_FILE, envelope(SEEN_KIND, 1, {}), {"seen": seen})


def read_seen(folder: Path | None) -> np.ndarray:
    """What ``write_seen`` left in a model's folder, or in a run's ``model/``; empty if there is none."""
    for path in (folder / "model" / SEEN_FILE, folder / SEEN_FILE) if folder else ():
        if path.exists():
            with reading(path):
                _, arrays = read_stored(path, what="a model's games", versions={SEEN_KIND: 1})
                return stored_fingerprints(arrays)
    return np.empty(0, np.int64)


def _mirrored_start(fen: str | None) -> str | None:
    """As the ``fen`` column has it, with the same move number: the usual start is null."""
    fen = fen or chess.STARTING_FEN
    mirrored = " ".join([*turned_fen(fen).split()[:-1], fen.split()[-1]])
    return None if mirrored == chess.STARTING_FEN else mirrored


def _mirrored_fingerprints(games: GameTable) -> np.ndarray:
    games = games.as_played()
    starts = games.column("fen").to_pylist()
    mirrored = {fen: _mirrored_start(fen) for fen in set(starts)}
    columns = {
        "fen": pa.array([mirrored[fen] for fen in starts], pa.string()),
        "moves": flipped_moves(games.column("moves"), np.ones(len(games), bool)),
    }
    return GameTable(with_columns(games.arrow, columns)).fingerprints


def is_learned(games: GameTable, seen: np.ndarray) -> np.ndarray:
    """Whether each game is among ``seen``: with any tags, from any file, and with either side as White."""
    return np.isin(games.fingerprints, seen) | np.isin(_mirrored_fingerprints(games), seen)


def leave_out_learned(
    games: GameTable,
    rows: np.ndarray,
    seen: np.ndarray,
    *,
    learner: str = "the model",
    remedy: str = "Give other games, or use `seen` to test on learned ones.",
) -> np.ndarray:
    """A mask of the ``rows`` that are fit to test on. A notice counts the games that were left out.

    Raises ``EmptySelectionError``, which ends with the ``remedy``, if the ``learner`` has learned them all.
    """
    learned = is_learned(games, seen)[rows]
    left_out, total = (len(np.unique(games.ids[chosen])) for chosen in (rows[learned], rows))
    if left_out and learned.all():
        raise EmptySelectionError(
            f"nothing is left to test on: {learner} learned from all of these games ({total:,}). {remedy}"
        )
    if left_out:
        notice(f"Left out {left_out:,} of the {total:,} games, because {learner} learned from them.")
    return ~learned
