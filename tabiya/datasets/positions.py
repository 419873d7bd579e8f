"""``Positions``: compact columns, one row a position, each able to reach its game."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import chess
import numpy as np

from tabiya.datasets import attributes as attrs
from tabiya.datasets.attributes import ABSENT, ATTRIBUTES, COLUMN, EXTRAS, FIRST_SQUARE, Identity
from tabiya.datasets.fen import PIECE_LETTERS, decode_move
from tabiya.datasets.filters import GameFilter, Plies
from tabiya.datasets.kernels import replay_kernel
from tabiya.datasets.kernels.board_kernel import STATE_SIZE
from tabiya.datasets.readers.rows import DiagramRow, DiagramRun
from tabiya.datasets.table import GameTable
from tabiya.errors import InputError
from tabiya.stats import uniform_keys

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("codes", "row", "ply", "castling", "en_passant", "halfmove_clock")
_PIECES = [None, *map(chess.Piece.from_symbol, PIECE_LETTERS[1:])]


def check_trackable(games: GameTable, identity: Identity) -> None:
    """Raise ``InputError`` if pieces are to be tracked through rows that have no moves."""
    if identity == "tracked" and games.is_diagram.any():
        raise InputError(
            '`identity="tracked"` follows pieces through games, and a FEN has no moves to follow.'
        )


def _as_fen(position: str | chess.BaseBoard) -> str:
    if isinstance(position, str):
        return position
    return position.fen() if isinstance(position, chess.Board) else position.board_fen()


@dataclass(frozen=True, eq=False, repr=False)
class Positions:
    """Positions from games or FENs. Index with a slice, a mask or row numbers to get some of them.

    Get them from ``Games.positions`` or ``Positions.from_fens``. Each array has one row a position.

    Attributes:
        codes: a byte for each of the 32 attributes, and then for each of the 64 squares.
        row: the row of each position's game in ``games``.
        ply: half-moves since the start of move 1, so 42 is after Black's 21st move.
        castling: the rights that remain, as bits 0 to 3 for K, Q, k and q.
        en_passant: the square behind a double step beside an enemy pawn, or else -1.
        halfmove_clock: half-moves since the last capture or pawn move.
        games: the table of the games that the positions come from.
        identity: how two rooks or knights are told apart: by the ``"diagram"``, or ``"tracked"`` in the game.
        origin: the input and the filters, which stored files record.

    Example:
        positions = tabiya.sample_games().positions(move=21)
        castled = positions[tabiya.Pattern.parse("[bK=g8]").evaluate(positions)]
        print(len(castled), castled.fen(0), castled.next_move(0))
    """

    codes: np.ndarray  # (n, 96) uint8
    row: np.ndarray  # int32
    ply: np.ndarray  # int32
    castling: np.ndarray  # uint8
    en_passant: np.ndarray  # int8
    halfmove_clock: np.ndarray  # int16
    games: GameTable
    identity: Identity = "diagram"
    origin: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def at(
        cls, games: GameTable, rows: np.ndarray, steps: np.ndarray, identity: str = "diagram"
    ) -> "Positions":
        """The position after ``steps[i]`` half-moves of the game in ``rows[i]``, for each ``i``.

        Raises ``IndexError`` for a step outside its game.
        """
        checked = attrs.check_identity(identity)
        check_trackable(games, checked)
        rows, steps = np.array(rows, np.int64), np.array(steps, np.int64)
        if (rows < 0).any() or (steps < 0).any() or (steps > games.lengths[rows]).any():
            raise IndexError("a position lies outside its game")
        codes, extra = np.empty((len(rows), 96), np.uint8), np.empty((len(rows), 3), np.int16)
        state = np.empty(STATE_SIZE, np.int64)
        replay_kernel.replay(*games.replay_data, rows, steps, checked == "tracked", state, codes, extra)
        ply = (games.start_plies[rows] + steps).astype(np.int32)
        return cls(
            codes=codes,
            row=rows.astype(np.int32),
            ply=ply,
            castling=extra[:, 0].astype(np.uint8),
            en_passant=extra[:, 1].astype(np.int8),
            halfmove_clock=extra[:, 2].copy(),
            games=games,
            identity=checked,
        )

    @classmethod
    def of(cls, games: GameTable, plies: Plies, identity: str = "diagram") -> "Positions":
        """The chosen positions of every game in a table."""
        return cls.at(games, *plies.rows_and_steps(games), identity)

    @classmethod
    def from_fens(cls, fens: Iterable[str | chess.BaseBoard]) -> "Positions":
        """One position for each FEN or python-chess board. Raises ``InputError`` for an impossible one."""
        texts = map(_as_fen, [fens] if isinstance(fens, str) else fens)
        rows = [DiagramRow(index, index + 1, text, {}) for index, text in enumerate(texts)]
        table, tally = DiagramRun("<fen>", rows).load(GameFilter())
        if tally.skipped:
            raise InputError(tally.skipped[0].reason)
        return cls.of(table, Plies())

    @classmethod
    def concat(cls, parts: Sequence["Positions"]) -> "Positions":
        """The rows of each part in turn. Game ids are kept, so the parts should come from one reading."""
        if len({part.identity for part in parts}) != 1:
            raise InputError("positions to join must exist, and share one identity.")
        if len(parts) == 1:
            return parts[0]
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS
        }
        if all(part.games is parts[0].games for part in parts):
            return replace(parts[0], **columns)
        before = np.cumsum([0, *(len(part.games) for part in parts[:-1])], dtype=np.int32)
        columns["row"] += np.repeat(before, [len(part) for part in parts])
        return replace(parts[0], **columns, games=GameTable.concat(part.games for part in parts))

    def __len__(self) -> int:
        return len(self.codes)

    def __repr__(self) -> str:
        return f"<Positions: {len(self):,} from {self.game_count:,} games>"

    def __getitem__(self, rows: int | slice | Sequence[int] | np.ndarray) -> "Positions":
        index: Any = [rows] if isinstance(rows, int | np.integer) else rows
        return replace(self, **{name: getattr(self, name)[index] for name in _COLUMNS})

    def batches(self, size: int) -> Iterator["Positions"]:
        """Consecutive slices of ``size`` positions; the last may be shorter."""
        return (self[start : start + size] for start in range(0, len(self), size))

    def trimmed(self) -> "Positions":
        """The same positions, holding on only to the games that they come from."""
        used, rows = np.unique(self.row, return_inverse=True)
        if len(used) == len(self.games):
            return self
        return replace(self, row=rows.astype(np.int32), games=self.games.take(used))

    @property
    def game(self) -> np.ndarray:
        """The id of each position's game: its place, from 0, in the input."""
        return self.games.ids[self.row]

    @cached_property
    def game_count(self) -> int:
        """How many games the positions come from. Rows of a table that share a game count once."""
        return len(np.unique(self.game))

    @property
    def white_to_move(self) -> np.ndarray:
        """True where the ply is even."""
        return self.ply % 2 == 0

    @property
    def move_number(self) -> np.ndarray:
        """The number of the last move played; 0 at the start. In a turned game, its number as played."""
        return (self.ply - self.games.turned[self.row] + 1) // 2

    @property
    def steps(self) -> np.ndarray:
        """How many of its game's stored moves lead to each position."""
        return self.ply - self.games.start_plies[self.row]

    @property
    def squares(self) -> np.ndarray:
        """(n, 64) piece codes: 0 for empty, 1 to 6 for White's P N B R Q K, 7 to 12 for Black's."""
        return self.codes[:, FIRST_SQUARE:]

    def move_codes(self, offset: int = 0) -> np.ndarray:
        """The 16-bit move played next (or ``offset`` half-moves later or earlier); 0 where there is none."""
        _, _, moves, ends = self.games.replay_data
        index = ends[self.row] + self.steps + offset
        known = (index >= ends[self.row]) & (index < ends[self.row + 1])
        codes = np.zeros(len(self), np.uint16)
        codes[known] = moves[index[known]]
        return codes

    @property
    def evals(self) -> np.ndarray:
        """White's ``%eval`` of each position: centipawns, or 100,000 less the moves to mate. NaN if none."""
        return self.games.evals_at(self.row, self.steps)

    def clocks(self, offset: int = 0) -> np.ndarray:
        """The seconds that ``%clk`` leaves to the player of the next move, once it is made; NaN if none.

        ``offset`` is as for ``move_codes``: -2 gives the time that the player had for this move.
        """
        return self.games.clocks_at(self.row, self.steps + offset + 1)

    def shifted(self, plies: int) -> "Positions":
        """The positions ``plies`` later (or earlier) in the same games, stopping at a game's ends."""
        steps = np.clip(self.steps + plies, 0, self.games.lengths[self.row])
        return replace(Positions.at(self.games, self.row, steps, self.identity), origin=self.origin)

    def as_played(self) -> "Positions":
        """The same positions, with those of turned games as they stood on the board."""
        if not self.games.turned.any():
            return self
        return Positions.at(self.games.as_played(), self.row, self.steps, self.identity)

    def column(self, attribute: str) -> tuple[np.ndarray, tuple[str, ...]]:
        """An attribute as codes, and the printed value of each code. Raises ``InputError`` if unknown."""
        name = attrs.parse_attribute(attribute)
        if name in EXTRAS:
            return self._extras[EXTRAS.index(name)]
        if name not in self._columns:
            self._columns[name] = np.ascontiguousarray(self.codes[:, COLUMN[name]])
        return self._columns[name], attrs.domain(name)

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        """Those read so far. A pass down one column of ``codes`` touches all of its memory."""
        return {}

    def values(self, attribute: str) -> np.ndarray:
        """An attribute's printed value in each position."""
        codes, labels = self.column(attribute)
        return np.array(labels, object)[codes]

    @cached_property
    def _extras(self) -> list[tuple[np.ndarray, tuple[str, ...]]]:
        columns = []
        for side in (0, 1):
            named = self.codes[:, 16 * side : 16 * side + 8]
            officers = self.squares - np.uint8(6 * side + 2) < 5  # codes below wrap round
            codes, labels = np.zeros(len(self), np.int32), {"-": 0}
            for index in np.flatnonzero(officers.sum(1, np.uint8) > (named != ABSENT).sum(1, np.uint8)):
                left = set(np.flatnonzero(officers[index]).tolist()) - set(named[index].tolist())
                letters = {square: PIECE_LETTERS[self.squares[index, square]].upper() for square in left}
                codes[index] = labels.setdefault(attrs.extras_value(letters, not side), len(labels))
            columns.append((codes, tuple(labels)))
        return columns

    def attributes(self, index: int) -> dict[str, str]:
        """The 32 attributes of one position, with ``wX`` and ``bX``."""
        position = self[index]
        values = {
            name: attrs.domain(name)[code] for name, code in zip(ATTRIBUTES, position.codes[0], strict=False)
        }
        return values | {name: position.values(name)[0] for name in EXTRAS}

    def board(self, index: int, *, history: bool = False) -> chess.Board:
        """One position as a python-chess board; with ``history``, its earlier moves are on the stack."""
        if history:
            board = self.games.start(self.row[index])
            for move in self.earlier_moves(index):
                board.push(move)
            return board
        board = chess.Board.empty()
        for square in np.flatnonzero(self.squares[index]).tolist():
            board.set_piece_at(square, _PIECES[self.squares[index, square]])
        corners = (chess.BB_H1, chess.BB_A1, chess.BB_H8, chess.BB_A8)
        board.castling_rights = sum(
            mask for bit, mask in enumerate(corners) if self.castling[index] >> bit & 1
        )
        board.ep_square = int(self.en_passant[index]) if self.en_passant[index] >= 0 else None
        board.turn, board.fullmove_number = bool(self.ply[index] % 2 == 0), int(self.ply[index]) // 2 + 1
        board.halfmove_clock = int(self.halfmove_clock[index])
        return board

    def fen(self, index: int) -> str:
        """One position's FEN. The en passant square is given only if the capture is legal."""
        return self.board(index).fen()

    def tags(self, index: int) -> dict[str, str]:
        """Every tag of one position's game, or every other column of its row, as it was written."""
        return self.games.tags(self.row[index])

    def earlier_moves(self, index: int) -> list[chess.Move]:
        """The moves that led to one position; none for a bare FEN."""
        return self.games.moves(self.row[index])[: self[index].steps[0]]

    def later_moves(self, index: int) -> list[chess.Move]:
        """The rest of one position's game; nothing for a bare FEN."""
        return self.games.moves(self.row[index])[self[index].steps[0] :]

    def next_move(self, index: int) -> chess.Move | None:
        """The move played in one position; None at the end of a game, and for a bare FEN."""
        return decode_move(code) if (code := int(self[index].move_codes()[0])) else None

    def split_keys(self, seed: int = 0) -> np.ndarray:
        """A number in [0, 1) for each position, fixed by the seed and by its game's ``split_hashes``.

        So a game falls on the same side of a split in every file that holds it, and so do copies of it
        that reach the same diagram at move 21. Rows of a table that share a game take one key.
        """
        return uniform_keys(self.games.split_hashes[self.row], seed)

    def split(self, test_share: float = 0.2, *, seed: int = 0) -> tuple["Positions", "Positions"]:
        """Training and held-out positions, with no game in both.

        Each game is held out with probability ``test_share``, so the share is only about that.
        """
        if not 0 <= test_share < 1:
            raise InputError(f"the held-out share must be at least 0 and below 1, not {test_share}.")
        held_out = self.split_keys(seed) < test_share
        return self[~held_out], self[held_out]

    def to_frame(self, *, squares: bool = False) -> "pd.DataFrame":
        """Game, ply, side to move and attributes as a table of categories."""
        import pandas as pd

        columns: dict[str, Any] = {"game": self.game, "ply": self.ply, "white_to_move": self.white_to_move}
        for name in (*ATTRIBUTES, *EXTRAS, *(attrs.SQUARES if squares else ())):
            columns[name] = pd.Categorical.from_codes(*self.column(name)).remove_unused_categories()
        return pd.DataFrame(columns)
