"""The columns of games with White and Black exchanged."""

import re
from typing import Any

import chess
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabiya.datasets.tags import by_value

TURNED, PLAYED_FEN = "turned", "played_fen"  # extra columns, where games may have been turned

FLIP_RANKS = 56 | 56 << 6  # of both squares of a 16-bit move
_OTHER_SIDE = {"white": "black", "White": "Black", "WHITE": "BLACK"}
_OTHER_SIDE |= {black: white for white, black in _OTHER_SIDE.items()}


def turned_fen(fen: str | None) -> str:
    """The board flipped top to bottom with the colours exchanged, one ply later so that the turn passes."""
    board, turn, castling, en_passant, clock, move = (fen or chess.STARTING_FEN).split()
    if en_passant != "-":
        en_passant = en_passant[0] + str(9 - int(en_passant[1]))
    ranks = "/".join(reversed(board.swapcase().split("/")))
    rights = "".join(sorted(castling.swapcase()))
    turn, move = ("b", move) if turn == "w" else ("w", str(int(move) + 1))
    return " ".join([ranks, turn, rights, en_passant, clock, move])


def with_columns(arrow: Any, columns: dict[str, Any]) -> Any:
    """The table with these columns in place of those that have their names."""
    for name, column in columns.items():
        arrow = arrow.set_column(arrow.schema.get_field_index(name), arrow.schema.field(name), column)
    return arrow


def flipped_moves(moves: Any, which: np.ndarray) -> Any:
    """A ``moves`` column, flipped top to bottom in the rows of a mask."""
    lengths = pc.list_value_length(moves).to_numpy()
    flips = np.repeat(np.where(which, FLIP_RANKS, 0).astype(np.uint16), lengths)
    return pa.ListArray.from_arrays(_offsets(lengths), moves.flatten().to_numpy() ^ flips)


def exchanged(arrow: Any, which: np.ndarray) -> Any:
    """Moves, players, ratings, results and tags exchanged in the rows of a mask. Twice changes nothing."""
    mask, old = pa.array(which), {name: arrow[name].combine_chunks() for name in arrow.column_names}
    new = {"moves": flipped_moves(old["moves"], which), "result": _other_results(old["result"], mask)}
    for name in ("white", "black", "white_elo", "black_elo"):
        new[name] = pc.if_else(mask, old[_other_tag(name)], old[name])
    if "tags" in old:
        new["tags"] = _exchanged_tags(old["tags"], which)
    return with_columns(arrow, new)


def _offsets(lengths: np.ndarray) -> np.ndarray:
    return np.append(0, np.cumsum(lengths)).astype(np.int32)


def _other_tag(name: str) -> str:
    return re.sub("^(" + "|".join(_OTHER_SIDE) + ")", lambda side: _OTHER_SIDE[side[0]], name)


def _other_results(results: Any, mask: Any) -> Any:
    other = pc.if_else(pc.equal(results, "1-0"), "0-1", pc.if_else(pc.equal(results, "0-1"), "1-0", results))
    return pc.if_else(mask, other, results)


def _exchanged_tags(tags: Any, which: np.ndarray) -> Any:
    ends = tags.offsets.to_numpy()
    names, values = tags.keys[ends[0] : ends[-1]], tags.items[ends[0] : ends[-1]]
    mask = pa.array(np.repeat(which, np.diff(ends)))
    values = _other_results(values, pc.and_(mask, pc.equal(pc.utf8_lower(names), "result")))
    names = pc.if_else(mask, by_value(names, _other_tag, pa.string()), names)
    return pa.MapArray.from_arrays(_offsets(np.diff(ends)), names, values, type=tags.type)
