"""Games that are made from other games: with the colours exchanged, or going on with another move.

Turning lets Black's cases of an idea be pooled with White's. ``Variations`` start from the kernels' states,
so that no FEN is written or read.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any

import chess
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabiya.datasets.boards import Boards, movers_moves, movers_view
from tabiya.datasets.colours import (
    FLIP_RANKS,
    PLAYED_FEN,
    TURNED,
    exchanged,
    flipped_moves,
    turned_fen,
    with_columns,
)
from tabiya.datasets.kernels import board_kernel as layout
from tabiya.datasets.kernels import play_kernel, replay_kernel
from tabiya.datasets.positions import Positions
from tabiya.datasets.snapshots import fens_from
from tabiya.datasets.table import SCHEMA, GameTable

RECENT_PLIES = 4  # before a move, that a relation can see: `prev.same_piece` needs the move two before `prev`


def _turned_starts(games: GameTable, which: np.ndarray) -> pa.Array:
    starts = games.column("fen").to_pylist()
    turned = {fen: turned_fen(fen) for fen in set(starts)}
    return pc.if_else(which, pa.array([turned[fen] for fen in starts], pa.string()), games.column("fen"))


def turned_boards(games: GameTable) -> GameTable:
    """The same moves on boards flipped top to bottom, with the colours of the pieces exchanged.

    A game from the usual position then starts with Black to move. Players, results and tags stay as they are.
    """
    every = np.ones(len(games), bool)
    columns = {"fen": _turned_starts(games, every), "moves": flipped_moves(games.column("moves"), every)}
    return GameTable(with_columns(games.arrow, columns))


def turned_games(games: GameTable, which: np.ndarray) -> GameTable:
    """The games, with those of a mask turned whole: boards, moves, players, ratings, results and tags.

    A turned game starts with Black's first move, so each of its plies is one more than it was as played.
    ``GameTable.turned`` tells which they are, and ``GameTable.as_played`` turns them back.
    """
    games = games.as_played()
    arrow = with_columns(exchanged(games.arrow, which), {"fen": _turned_starts(games, which)})
    arrow = arrow.append_column(TURNED, pa.array(which, pa.bool_()))
    return GameTable(arrow.append_column(PLAYED_FEN, games.column("fen")))


class Variations(GameTable):
    """Games that branch from the rows of another table, whose ids and tags they keep.

    The kernels read only ``replay_data``. The Arrow columns, with their FENs, are built on demand.
    ``flipped`` marks the variations whose colours are the opposite of their parent's.
    """

    def __init__(
        self,
        replay_data: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
        parent: GameTable,
        parent_rows: np.ndarray,
        flipped: np.ndarray,
    ) -> None:
        self.replay_data = replay_data
        self.ids = parent.ids[parent_rows]
        self.turned = parent.turned[parent_rows] ^ flipped
        self.is_diagram = np.zeros(len(parent_rows), bool)
        self._parent, self._parent_rows, self._flipped = parent, parent_rows, flipped

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def arrow(self) -> Any:
        starts, start_of, moves, offsets = self.replay_data
        inherited = self._parent.arrow.select(SCHEMA.names).take(self._parent_rows)
        columns = {
            "fen": _fen_column(starts).take(start_of),
            "diagram": pa.array(self.is_diagram),
            "moves": pa.ListArray.from_arrays(offsets.astype(np.int32), moves),
        }
        arrow = with_columns(exchanged(inherited, self._flipped), columns)
        if self.turned.any():
            start_is_turned = np.bincount(start_of, self.turned, len(starts)) > 0
            played = _turned_states(starts, start_is_turned, start_is_turned)
            arrow = arrow.append_column(TURNED, pa.array(self.turned))
            arrow = arrow.append_column(PLAYED_FEN, _fen_column(played).take(start_of))
        return arrow.combine_chunks()

    def ends(self, identity: str = "diagram") -> Positions:
        """The last position of each variation."""
        return Positions.at(self, np.arange(len(self)), self.lengths, identity)


def after_moves(
    positions: Positions, rows: np.ndarray, moves: np.ndarray, flipped: np.ndarray, history: int | None
) -> Positions:
    """The position after ``moves[i]`` is played in ``positions[rows[i]]``, for each ``i``.

    Where ``flipped`` marks one of ``positions``, the colours are exchanged. Each new position has the last
    ``history`` plies of its game before its move; all of them for None, or if pieces are tracked.
    """
    used, start_of = np.unique(rows, return_inverse=True)
    parents, flipped, games = positions[used], flipped[used], positions.games
    game_rows, steps = parents.row.astype(np.int64), parents.steps.astype(np.int64)
    kept = steps if history is None or positions.identity == "tracked" else np.minimum(steps, history)
    starts = np.empty((len(used), layout.STATE_SIZE), np.int64)
    replay_kernel.states_at(*games.replay_data, game_rows, steps - kept, starts)
    starts = _turned_states(starts, flipped, games.turned[game_rows])

    _, _, game_moves, game_offsets = games.replay_data
    offsets = np.append(0, np.cumsum(kept[start_of] + 1))
    lines = np.empty(offsets[-1], np.uint16)
    first_kept = game_offsets[game_rows] + steps - kept
    flips = np.where(flipped, FLIP_RANKS, 0)
    replay_kernel.branch(
        game_moves, first_kept[start_of], moves.astype(np.int64), flips[start_of], offsets, lines
    )
    table = Variations((starts, start_of, lines, offsets), games, game_rows[start_of], flipped[start_of])
    return table.ends(positions.identity)


def with_lines(
    positions: Positions, lines: Sequence[Sequence[int]], history: int, flipped: np.ndarray | bool = False
) -> Variations:
    """A game for each position: up to ``history`` plies that led to it, and then a line of 16-bit moves.

    Where ``flipped`` is true, the colours are exchanged. Legality is not checked.
    """
    games, rows, steps = positions.games, positions.row.astype(np.int64), positions.steps.astype(np.int64)
    flipped, kept = np.zeros(len(rows), bool) | flipped, np.minimum(steps, history)
    starts = np.empty((len(rows), layout.STATE_SIZE), np.int64)
    replay_kernel.states_at(*games.replay_data, rows, steps - kept, starts)
    starts = _turned_states(starts, flipped, games.turned[rows])

    _, _, game_moves, game_offsets = games.replay_data
    ends = game_offsets[rows] + steps
    earlier = (game_moves[end - count : end].tolist() for end, count in zip(ends, kept, strict=True))
    moves = np.fromiter(chain.from_iterable(map(chain, earlier, lines)), np.uint16)
    lengths = kept + np.fromiter(map(len, lines), np.int64)
    moves ^= np.where(flipped, FLIP_RANKS, 0).astype(np.uint16).repeat(lengths)
    replay_data = starts, np.arange(len(rows)), moves, np.append(0, lengths.cumsum())
    return Variations(replay_data, games, rows, flipped)


def positions_on(boards: Boards, flipped: np.ndarray | bool = False) -> Positions:
    """Boards as positions, each at the end of a game of the seven plies that a board remembers.

    Where ``flipped`` is true, the colours are exchanged.
    """
    count, plies = len(boards), play_kernel.TRAIL - 1
    flipped, trail, known = (
        np.zeros(count, bool) | flipped,
        boards.history(),
        np.minimum(boards.played, plies),
    )
    starts = np.zeros((count, layout.STATE_SIZE), np.int64)
    pieces = trail[:, -1, :12].copy()
    planes = np.unpackbits(pieces.view(np.uint8), axis=1, bitorder="little").reshape(count, 12, 64)
    starts[:, :64] = (planes * np.arange(1, 13, dtype=np.uint8)[:, None]).max(1)
    starts[:, layout.PIECES + 1 : layout.SIDES] = pieces
    starts[:, layout.SIDES : layout.SIDES + 2] = np.bitwise_or.reduce(pieces.reshape(count, 2, 6), axis=2)
    starts[:, layout.PLY] = boards.ply - known
    starts[:, layout.CASTLING] = trail[:, -1, play_kernel.RIGHTS]
    starts[:, layout.EN_PASSANT] = trail[:, -1, play_kernel.BEHIND]
    starts[:, layout.CLOCK] = np.maximum(boards.halfmove_clock - known, 0)

    starts = _turned_states(starts, flipped, np.zeros(count, bool))
    moves, rows = movers_moves(boards.last_moves(plies)[:, ::-1], ~flipped[:, None]), np.arange(count)
    replay_data = starts, rows, moves[moves != 0].astype(np.uint16), np.append(0, known.cumsum())
    return Variations(replay_data, _untagged_games(count), rows, flipped).ends()


@lru_cache(maxsize=8)
def _untagged_games(count: int) -> GameTable:
    columns = {field.name: pa.nulls(count, field.type) for field in SCHEMA}
    columns |= {"id": np.arange(count), "source": ["<board>"] * count, "line": np.arange(1, count + 1)}
    return GameTable(pa.table(columns | {"tags": [[]] * count, "moves": [[]] * count}, schema=SCHEMA))


def _fen_column(states: np.ndarray) -> Any:
    """As in ``SCHEMA``, the usual starting position has no FEN."""
    fields = states[:, [layout.PLY, layout.CASTLING, layout.EN_PASSANT, layout.CLOCK]]
    fens = fens_from(states[:, :64], *fields.T)
    return pa.array([None if fen == chess.STARTING_FEN else fen for fen in fens], pa.string())


def _turned_states(states: np.ndarray, which: np.ndarray, already_turned: np.ndarray) -> np.ndarray:
    """The states, with colours exchanged in the rows of a mask. Turned states are a ply later."""
    if not which.any():
        return states
    old = states[which]
    new = old.copy()
    new[:, :64] = movers_view(old[:, :64], np.zeros(len(old), bool))
    for bitboards, half in (
        (slice(layout.PIECES + 1, layout.SIDES), 6),
        (slice(layout.SIDES, layout.PLY), 1),
    ):
        new[:, bitboards] = np.roll(old[:, bitboards], half, axis=1).byteswap()
    rights, behind = old[:, layout.CASTLING], old[:, layout.EN_PASSANT]
    new[:, layout.CASTLING] = rights >> 2 | (rights & 3) << 2
    new[:, layout.EN_PASSANT] = np.where(behind < 0, behind, behind ^ 56)
    new[:, layout.PLY] += np.where(already_turned[which], -1, 1)
    turned = states.copy()
    turned[which] = new
    return turned
