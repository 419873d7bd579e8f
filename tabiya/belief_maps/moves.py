"""Tables of moves, from narratives, from any text or from Parquet, and which pieces could make each move."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any, TypeAlias

import chess
import pandas as pd
import pyarrow as pa

from tabiya.errors import InputError, clipped
from tabiya.files import PathLike, atomic_path
from tabiya.language.narratives import PIECE_NAMES, NarratedMove, read_moves

COLUMNS = ["prompt", "text", "colour", "piece", "from", "to", "number", "promotion"]
EXCERPT = 80  # characters kept on each side of a match

Moves: TypeAlias = pd.DataFrame | Iterable[NarratedMove] | tuple[list[NarratedMove], list[str]]


def _to_frame(moves: Iterable[tuple[str, NarratedMove]]) -> pd.DataFrame:
    rows = [
        (prompt, move.text, move.colour, move.piece, move.origin, move.target, move.number, move.promotion)
        for prompt, move in moves
    ]
    return pd.DataFrame(rows, columns=COLUMNS).astype({"number": "Int32", "promotion": "string"})


def move_table(samples: Iterable[tuple[str, str]]) -> tuple[pd.DataFrame, list[str]]:
    """The moves in pairs of a prompt and a text, and the sentences that could not be read."""
    prompted, unreadable = [], []
    for prompt, text in samples:
        moves, failures = read_moves(text)
        prompted += [(prompt, move) for move in moves]
        unreadable += failures
    return _to_frame(prompted), unreadable


def as_move_table(moves: Moves) -> pd.DataFrame:
    """A table with ``from``, ``to`` and ``text``, without the rows that lack an end."""
    if not isinstance(moves, pd.DataFrame):
        items: list[Any] = list(moves)
        if len(items) == 2 and isinstance(items[0], list):  # both halves of what `read_moves` gives
            items = items[0]
        if not all(isinstance(item, NarratedMove) for item in items):
            raise InputError("the moves must be a table with from and to, or what read_moves gives.")
        return _to_frame(("", move) for move in items)
    if not {"from", "to"} <= set(moves):
        raise InputError("a table of moves needs the columns from and to.")
    table = moves.dropna(subset=["from", "to"])
    return table.assign(text=table["text"].fillna("") if "text" in table else "")


def regex_table(lines: Iterable[str], regex: str) -> pd.DataFrame:
    """A row for each match of a regular expression with the groups ``from`` and ``to``, or with just two."""
    try:
        compiled = re.compile(regex.replace("(?<from>", "(?P<from>").replace("(?<to>", "(?P<to>"))
    except (re.error, OverflowError) as error:
        raise InputError(f"`regex` is no regular expression ({error}).") from error
    is_named = {"from", "to"} <= set(compiled.groupindex)
    if not is_named and compiled.groups != 2:
        raise InputError(r"`regex` needs two groups, as in 'from (?P<from>\w+) to (?P<to>\w+)'.")
    rows = []
    for line in lines:
        for match in compiled.finditer(line):
            row = match.groupdict()
            if not is_named:
                row |= {"from": match[1], "to": match[2]}
            if row["from"] and row["to"]:
                excerpt = line[max(match.start() - EXCERPT, 0) : match.end() + EXCERPT]
                rows.append(row | {"text": excerpt.strip()})
    return pd.DataFrame(rows, columns=list(dict.fromkeys(["text", "from", "to", *compiled.groupindex])))


def read_move_table(path: PathLike) -> pd.DataFrame:
    """A Parquet file with the columns ``from`` and ``to``, which are read as text."""
    try:
        table = pd.read_parquet(path)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"is not a table of moves ({clipped(str(error), 100)}).", path=path) from error
    if not {"from", "to"} <= set(table):
        raise InputError("needs the columns from and to.", path=path)
    return as_move_table(table).astype({"from": str, "to": str})


def write_move_table(path: PathLike, table: pd.DataFrame) -> None:
    with atomic_path(path) as temporary:
        table.to_parquet(temporary, compression="zstd", index=False)


def are_squares(names: Iterable[str]) -> bool:
    return set(names) <= set(chess.SQUARE_NAMES)


def file_and_rank(square: str) -> tuple[int, int]:
    """From (0, 0) for a1 to (7, 7) for h8."""
    number = chess.parse_square(square)
    return chess.square_file(number), chess.square_rank(number)


@cache
def could_move(colour: str, piece: str, origin: str, target: str) -> bool:
    """Feldman's geometric test: whether that piece could make that move on some board."""
    (file, rank), (target_file, target_rank) = file_and_rank(origin), file_and_rank(target)
    if colour != "white":
        rank, target_rank = 7 - rank, 7 - target_rank
    across, forward = abs(target_file - file), target_rank - rank
    straight, diagonal = (across == 0) != (forward == 0), across == abs(forward) > 0
    double_step = rank == 1 and forward == 2 and across == 0
    castling = (file, rank) == (4, 0) and forward == 0 and across == 2
    return {
        "pawn": (rank > 0 and forward == 1 and across <= 1) or double_step,
        "knight": across * abs(forward) == 2,
        "bishop": diagonal,
        "rook": straight,
        "queen": straight or diagonal,
        "king": max(across, abs(forward)) == 1 or castling,
    }[piece]


def pieces_that_could_move(origin: str, target: str) -> list[str]:
    """Of either colour; none if the two ends are not squares."""
    if not are_squares([origin, target]):
        return []
    return [
        piece
        for piece in PIECE_NAMES
        if any(could_move(colour, piece, origin, target) for colour in ("white", "black"))
    ]
