"""``GameTable``: games in memory, one Arrow row each, in the corpus's own layout."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import chess
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabiya.datasets.annotations import (
    ANNOTATION_COLUMNS,
    ANNOTATION_TYPE,
    CLOCKS,
    EVALS,
    comment_text,
    values_at,
)
from tabiya.datasets.colours import PLAYED_FEN, TURNED, exchanged, with_columns
from tabiya.datasets.fen import decode_move, states_of
from tabiya.datasets.kernels import board_kernel
from tabiya.datasets.kernels.replay_kernel import hash_runs, replay
from tabiya.datasets.kernels.text_kernel import RESULTS
from tabiya.datasets.tags import TAGS_TYPE, pgn_header, pgn_tags, spelling

if TYPE_CHECKING:
    import chess.pgn
    import pandas as pd

SCHEMA = pa.schema(
    [
        ("id", pa.int64()),
        ("source", pa.string()),
        ("line", pa.int64()),
        *(
            (name, pa.string())
            for name in ("event", "site", "date", "round", "white", "black", "result", "eco")
        ),
        *((name, pa.int16()) for name in ("year", "white_elo", "black_elo")),
        ("tags", TAGS_TYPE),
        ("fen", pa.string()),
        ("diagram", pa.bool_()),
        ("moves", pa.list_(pa.uint16())),
    ]
)
MOVETEXT = "movetext"  # an extra column, where games are read with their annotations
# Extra columns, where a table's FENs were read with its moves: the step of the first, and their number.
FIRST_LISTED, LISTED = "first_listed", "listed"
SPLIT_PLIES = 42
FIRST_MOVE_ELO = 35  # what moving first is worth, in games between masters
UNFINISHED, WHITE_WON, DRAWN, BLACK_WON = range(4)
SCORES = np.array([np.nan, 1, 0.5, 0])  # White's, by outcome
_STANDARD_TAGS = {
    name.lower(): name
    for name in ("Event", "Site", "Date", "Round", "White", "Black", "WhiteElo", "BlackElo", "ECO", "Opening")
}


def elo_score(lead: np.ndarray) -> np.ndarray:
    """The score that Elo's formula predicts for a lead of so many rating points."""
    return 1 / (1 + 10 ** (-lead / 400))


def start_states(fens: Any) -> tuple[np.ndarray, np.ndarray]:
    """The distinct start states of a ``fen`` column, and each game's index into them."""
    coded = pc.dictionary_encode(fens)
    states = states_of([chess.STARTING_FEN, *coded.dictionary.to_pylist()])
    return states, coded.indices.fill_null(-1).to_numpy().astype(np.int64) + 1


def text_runs(texts: Any) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of a string column without nulls, and the offsets of its values in them."""
    _, offsets, data = texts.buffers()
    ends = np.frombuffer(offsets, np.int32)[texts.offset : texts.offset + len(texts) + 1]
    return np.frombuffer(data or b"", np.uint8).copy(), ends.astype(np.int64)


def hash_texts(texts: Any, hashes: np.ndarray) -> None:
    """Fold a string column into ``hashes``, in place."""
    data, ends = text_runs(texts.fill_null(""))
    hash_runs(data.astype(np.uint16), ends, hashes)


class GameTable:
    """Games, or single diagrams from FEN lists, as an Arrow table with the columns of ``SCHEMA``."""

    def __init__(self, arrow: Any) -> None:
        self.arrow = arrow.combine_chunks()

    @classmethod
    def concat(cls, tables: Iterable["GameTable"]) -> "GameTable":
        """The rows of each table in turn, with their ids unchanged."""
        parts = [table.arrow for table in tables] or [SCHEMA.empty_table()]
        return cls(pa.concat_tables(parts, promote_options="default"))

    def __len__(self) -> int:
        return self.arrow.num_rows

    def __reduce__(self) -> tuple[Any, ...]:
        return GameTable, (self.arrow,)

    def take(self, rows: Sequence[int] | np.ndarray) -> "GameTable":
        """A table of these rows, in this order."""
        return GameTable(self.arrow.take(np.asarray(rows, np.int64)))

    def column(self, name: str) -> Any:
        """A column of ``SCHEMA``, as one Arrow array."""
        column = self.arrow[name]
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()

    def numbers(self, name: str) -> np.ndarray:
        """An integer column, with 0 where it has no value."""
        return self.column(name).fill_null(0).to_numpy().astype(np.int64)

    @cached_property
    def ids(self) -> np.ndarray:
        """Each row's game: its place, from 0, in the input. Rows of one game in a table share an id."""
        return self.numbers("id")

    @cached_property
    def game_index(self) -> np.ndarray:
        """Each row's game, numbered from 0 by rising id. It is the row's number unless rows share an id."""
        return np.arange(len(self)) if self._ids_rise else np.unique(self.ids, return_inverse=True)[1]

    @cached_property
    def first_rows(self) -> np.ndarray:
        """The first row of each game, in the order of ``game_index``."""
        return np.arange(len(self)) if self._ids_rise else np.unique(self.ids, return_index=True)[1]

    @property
    def _ids_rise(self) -> bool:
        return bool((np.diff(self.ids) > 0).all())

    def count_games(self, rows: np.ndarray) -> int:
        """How many games these rows belong to."""
        return int(np.count_nonzero(np.bincount(self.game_index[rows])))

    def grouped(self) -> "GameTable":
        """The same rows in their order, but with those of each game together, by rising id."""
        return self if (np.diff(self.ids) >= 0).all() else self.take(np.argsort(self.ids, kind="stable"))

    @cached_property
    def turned(self) -> np.ndarray:
        """Which games have had their colours exchanged. Their plies are one more than as played."""
        if TURNED not in self.arrow.column_names:
            return np.zeros(len(self), bool)
        return self.column(TURNED).fill_null(False).to_numpy(zero_copy_only=False)

    def as_played(self) -> "GameTable":
        """The same games, with any that were turned turned back."""
        if TURNED not in self.arrow.column_names:
            return self
        starts = pc.if_else(self.turned, self.column(PLAYED_FEN), self.column("fen"))
        arrow = with_columns(exchanged(self.arrow, self.turned), {"fen": starts})
        return GameTable(arrow.drop_columns([TURNED, PLAYED_FEN]))

    def by_game(self, hashes: np.ndarray) -> np.ndarray:
        """For each row, the sum of ``hashes`` over the rows of its game."""
        sums = np.zeros(len(self.first_rows), np.int64)
        np.add.at(sums, self.game_index, hashes)
        return sums[self.game_index]

    @cached_property
    def is_diagram(self) -> np.ndarray:
        """Which rows are single positions from a FEN list or table, rather than games."""
        return self.column("diagram").to_numpy(zero_copy_only=False)

    @cached_property
    def listed(self) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the step of the first position that a list or table gave as a FEN, and their number.

        The number is 0 for a game that was given as a game.
        """
        if LISTED not in self.arrow.column_names:
            return np.zeros(len(self), np.int64), self.is_diagram.astype(np.int64)
        return self.numbers(FIRST_LISTED), np.maximum(self.numbers(LISTED), self.is_diagram)

    @property
    def is_list(self) -> bool:
        """Whether every row was given as a position, with or without moves."""
        return bool(self.listed[1].all())

    def with_listed(self, steps: Sequence[range]) -> "GameTable":
        """The table, noting for each row the steps whose positions were given as FENs."""
        arrow = self.arrow.append_column(FIRST_LISTED, pa.array([run.start for run in steps], pa.int32()))
        return GameTable(arrow.append_column(LISTED, pa.array(map(len, steps), pa.int32())))

    @cached_property
    def outcomes(self) -> np.ndarray:
        """``WHITE_WON``, ``DRAWN``, ``BLACK_WON`` or ``UNFINISHED`` for each game."""
        return pc.index_in(self.column("result"), pa.array(RESULTS)).fill_null(0).to_numpy().astype(np.int64)

    @cached_property
    def expected_scores(self) -> np.ndarray:
        """``expected_with`` the ``FIRST_MOVE_ELO`` points that moving first is worth between masters."""
        return self.expected_with(FIRST_MOVE_ELO)

    def expected_with(self, first_move_elo: int) -> np.ndarray:
        """White's score by Elo's formula; NaN unless both players have a rating.

        The player who moved first is given so many points more: Black, in a turned game.
        """
        white, black = self.numbers("white_elo"), self.numbers("black_elo")
        lead = white - black + np.where(self.turned, -first_move_elo, first_move_elo)
        return np.where((white > 0) & (black > 0), elo_score(lead), np.nan)

    @cached_property
    def ratings(self) -> np.ndarray:
        """The mean of the two ratings; 0 unless both players have one."""
        white, black = self.numbers("white_elo"), self.numbers("black_elo")
        return np.where((white > 0) & (black > 0), (white + black) // 2, 0)

    @cached_property
    def replay_data(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """What the replay kernels read: start states, each game's start, all moves, and their offsets."""
        moves = self.column("moves")
        offsets = moves.offsets.to_numpy().astype(np.int64) if len(moves) else np.zeros(1, np.int64)
        codes = moves.values.to_numpy()[offsets[0] : offsets[-1]].copy()
        return *start_states(self.column("fen")), codes, offsets - offsets[0]

    @cached_property
    def lengths(self) -> np.ndarray:
        """The half-moves in each game."""
        return pc.list_value_length(self.column("moves")).fill_null(0).to_numpy().astype(np.int64)

    @cached_property
    def start_plies(self) -> np.ndarray:
        """The ply at which each game starts: 0, unless it starts from a FEN."""
        states, start_of, _, _ = self.replay_data
        return states[start_of, board_kernel.PLY]

    @cached_property
    def fingerprints(self) -> np.ndarray:
        """A hash of each game's start and moves: the same in every file, however spelt or turned."""
        if self.turned.any():
            return self.as_played().fingerprints
        hashes = np.zeros(len(self), np.int64)
        hash_texts(self.column("fen"), hashes)
        hash_runs(*self.replay_data[2:], hashes)
        return hashes

    @cached_property
    def split_hashes(self) -> np.ndarray:
        """A hash that copies of a game share, for held-out splits: of its diagram after ``SPLIT_PLIES``.

        Copies in two databases often differ in the order of the opening, or in where they stop. A shorter
        game gives its last diagram, and the rows of one game in a table give one hash together.
        """
        if self.turned.any():
            return self.as_played().split_hashes
        rows, state = np.flatnonzero(~self.is_diagram), np.empty(board_kernel.STATE_SIZE, np.int64)
        codes, extra = np.empty((len(rows), 96), np.uint8), np.empty((len(rows), 3), np.int16)
        replay(
            *self.replay_data, rows, np.minimum(self.lengths[rows], SPLIT_PLIES), False, state, codes, extra
        )
        diagrams, hashes = np.zeros(len(rows), np.int64), self.fingerprints.copy()
        hash_runs(codes.astype(np.uint16).ravel(), 96 * np.arange(len(rows) + 1), diagrams)
        hashes[rows] = diagrams
        return self.by_game(hashes)

    def annotation_column(self, name: str) -> Any:
        """The column ``evals`` or ``clocks``, as played. A game without any has an empty list."""
        if name not in self.arrow.column_names:
            ends, values = np.zeros(len(self) + 1, np.int32), pa.array([], ANNOTATION_TYPE.value_type)
            return pa.ListArray.from_arrays(ends, values, ANNOTATION_TYPE)
        column = self.column(name)
        return column.fill_null([]) if column.null_count else column

    def without_annotations(self) -> "GameTable":
        """The same games with no evals or clocks, as is right when their moves are to be changed."""
        kept = [name for name in self.arrow.column_names if name not in ANNOTATION_COLUMNS]
        return GameTable(self.arrow.select(kept))

    def evals_at(self, rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """White's ``%eval`` after ``steps[i]`` half-moves of the game in ``rows[i]``; NaN if it has none.

        It is in centipawns, or 100,000 less the moves to mate. In a turned game it is turned too.
        """
        scores = values_at(self.annotation_column(EVALS), rows, steps)
        return np.where(self.turned[rows], 0 - scores, scores)

    def clocks_at(self, rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The seconds that ``%clk`` gives to the player of half-move ``steps[i]``, from 1; NaN if none."""
        return values_at(self.annotation_column(CLOCKS), rows, steps) / 1000

    def comments(self, row: int) -> list[str]:
        """The ``[%eval]`` and ``[%clk]`` commands of each position of a game, from its start; or ``""``."""
        steps = np.arange(self.lengths[row] + 1)
        game, rows = GameTable(self.arrow.slice(row, 1)), np.zeros_like(steps)
        return list(map(comment_text, game.evals_at(rows, steps), game.clocks_at(rows, steps)))

    @cached_property
    def is_annotated(self) -> np.ndarray:
        """Which games have an eval or a clock."""
        return np.any([np.diff(self.annotation_column(name).offsets) for name in ANNOTATION_COLUMNS], axis=0)

    def tags(self, row: int) -> dict[str, str]:
        """Every tag of a game, as it was written. One such as ``white_elo`` also has its standard name."""
        written = dict(self.column("tags")[int(row)].as_py())
        return {_STANDARD_TAGS.get(spelling(name), name): value for name, value in written.items()} | written

    def start(self, row: int) -> chess.Board:
        """The position before a game's first move."""
        return chess.Board(self.column("fen")[int(row)].as_py() or chess.STARTING_FEN)

    def moves(self, row: int) -> list[chess.Move]:
        """The main line of a game."""
        return [decode_move(code) for code in self.column("moves")[int(row)].as_py()]

    def game(self, row: int) -> "chess.pgn.Game":
        """A row as a python-chess game, with its evals and clocks as comments."""
        import chess.pgn

        game = chess.pgn.Game()
        fen = self.column("fen")[int(row)].as_py()
        game.headers.update(pgn_tags(self.tags(row), fen, RESULTS[self.outcomes[row]]))
        game.add_line(self.moves(row))
        if self.is_annotated[row]:
            for node, comment in zip([game, *game.mainline()], self.comments(row), strict=True):
                node.comments = [comment] if comment else []
        return game

    def pgn(self, row: int) -> str:
        """A row as standard PGN, with a blank line after it. For many, ``games_as_pgn`` is far quicker."""
        import chess.pgn

        game = self.game(row)
        return f"{pgn_header(game.headers)}\n{game.accept(chess.pgn.StringExporter(headers=False))}\n\n"

    def to_frame(self) -> "pd.DataFrame":
        """The typed columns, one row a game."""
        import pandas as pd

        hidden = ("tags", "moves", "diagram", PLAYED_FEN, FIRST_LISTED, LISTED, *ANNOTATION_COLUMNS)
        names = [name for name in self.arrow.column_names if name not in hidden]
        return self.arrow.select(names).to_pandas(types_mapper={pa.int16(): pd.Int16Dtype()}.get)
