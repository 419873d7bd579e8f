"""Positions without their games, as JSON: what a concept file keeps of the data that it came from."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from tabiya.datasets.attributes import ABSENT, Identity
from tabiya.datasets.fen import PIECE_LETTERS
from tabiya.datasets.kernels.board_kernel import TRACKED_COLUMNS
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import SCHEMA, GameTable

EARLIER_PLIES, LATER_PLIES = 9, 60  # as far as combinations look back, and plans ahead

_LETTERS = np.frombuffer(PIECE_LETTERS.encode(), np.uint8)
_RIGHTS = ["".join(right for bit, right in enumerate("KQkq") if code >> bit & 1) or "-" for code in range(16)]


def fens_of(positions: Positions) -> list[str]:
    """Every position's FEN, quickly. The en passant square is given whenever a pawn stands ready."""
    return fens_from(
        positions.squares, positions.ply, positions.castling, positions.en_passant, positions.halfmove_clock
    )


def fens_from(squares: np.ndarray, *columns: np.ndarray) -> list[str]:
    """The columns are ply, castling, en passant and the clock."""
    ranks = _LETTERS[squares.reshape(-1, 8, 8)[:, ::-1]]
    ends = np.broadcast_to(np.frombuffer(b"///////\n", np.uint8)[:, None], (len(ranks), 8, 1))
    text = np.concatenate([ranks, ends], axis=2).tobytes().decode()
    for run in range(8, 0, -1):
        text = text.replace("." * run, str(run))
    return [
        f"{board} {'wb'[ply % 2]} {_RIGHTS[rights]} "
        f"{'-' if behind < 0 else 'abcdefgh'[behind % 8] + str(behind // 8 + 1)}"
        f" {clock} {ply // 2 + 1}"
        for board, ply, rights, behind, clock in zip(
            text.split(), *(c.tolist() for c in columns), strict=True
        )
    ]


def positions_to_json(positions: Positions, *, moves: bool = False) -> dict[str, Any]:
    """With ``moves``, each position keeps the nine half-moves before it and the sixty after."""
    data: dict[str, Any] = {"games": positions.game.tolist(), "fens": fens_of(positions)}
    if positions.identity == "tracked":
        data["tracked"] = positions.codes[:, TRACKED_COLUMNS].tolist()
    if moves and len(positions):
        earlier, played = nearby_moves(positions, EARLIER_PLIES, LATER_PLIES)
        data |= {"fens": fens_of(earlier), "plies": positions.ply.tolist(), "moves": played}
    return data


def nearby_moves(positions: Positions, before: int, after: int) -> tuple[Positions, list[list[int]]]:
    """The positions so many half-moves ``before``, and the 16-bit moves from there to so many ``after``."""
    earlier = positions.shifted(-before)
    codes = np.column_stack([positions.move_codes(offset) for offset in range(-before, after)])
    return earlier, [[code for code in row if code] for row in codes.tolist()]


def positions_of(
    fens: Sequence[str],
    games: Sequence[int] | np.ndarray | None = None,
    *,
    moves: Sequence[Sequence[int]] | None = None,
    plies: Sequence[int] | None = None,
) -> Positions:
    """Positions from whole FENs that Tabiya wrote, quickly and without checks.

    With 16-bit ``moves`` from each FEN, they are the positions at these ``plies`` along them.
    """
    count = len(fens)
    columns = {field.name: pa.nulls(count, field.type) for field in SCHEMA}
    columns |= {
        "id": np.arange(count) if games is None else games,
        "source": ["sample"] * count,
        "line": list(range(1, count + 1)),
        "tags": [[]] * count,
        "fen": list(fens),
        "diagram": [moves is None] * count,
        "moves": [[]] * count if moves is None else moves,
    }
    table = GameTable(pa.table(columns, schema=SCHEMA))
    steps = np.zeros(count, int) if plies is None else np.array(plies, int) - table.start_plies
    return Positions.at(table, np.arange(count), steps)


def positions_from_json(data: dict[str, Any], identity: Identity) -> Positions:
    """Raises ``ValueError`` or the like if ``data`` is damaged."""
    positions = positions_of(data["fens"], data["games"], moves=data.get("moves"), plies=data.get("plies"))
    if identity == "tracked" and len(positions):
        positions.codes[:, TRACKED_COLUMNS] = np.clip(data["tracked"], 0, ABSENT)
    return replace(positions, identity=identity)
