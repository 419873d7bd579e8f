"""``Boards``: many positions that can be played on in step, each with its recent history."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import chess
import numpy as np

from tabiya.datasets.colours import FLIP_RANKS
from tabiya.datasets.fen import encode_move, states_of
from tabiya.datasets.kernels import board_kernel as layout
from tabiya.datasets.kernels import play_kernel as kernel
from tabiya.datasets.positions import Positions
from tabiya.datasets.snapshots import fens_from
from tabiya.errors import InputError, clipped

ENDINGS = ("", "checkmate", "stalemate", "insufficient material", "fifty moves", "repetition")
PIECE_WORTH = np.array([0, 1, 3, 3, 5, 9, 0, -1, -3, -3, -5, -9, 0])  # by piece code, for White

_STANDARD = states_of([chess.STARTING_FEN])[0]


class LegalMoves(NamedTuple):
    """What each of ``n`` boards allows: its legal moves, whether it is in check, and any ending."""

    moves: np.ndarray  # (n, most) legal 16-bit moves, padded with 0
    counts: np.ndarray
    in_check: np.ndarray
    endings: np.ndarray  # into `ENDINGS`; a draw that could be claimed counts


@dataclass(frozen=True, eq=False)
class Boards:
    """Many positions that can be played on in step, each with its recent history.

    ``push`` changes the boards in place. Indexing with rows or a mask makes a copy. A move is 16 bits:
    ``from | to << 6 | promotion << 12``.
    """

    states: np.ndarray  # (n, STATE_SIZE)
    played: np.ndarray  # moves since the earliest known position
    trails: np.ndarray  # the last eight boards, as a ring
    hashes: np.ndarray  # of recent positions, as a ring, for repetitions
    first_en_passant: np.ndarray  # of the earliest known position
    from_start: np.ndarray  # whether that is the standard starting position

    @classmethod
    def of(cls, positions: Positions) -> "Boards":
        """A board for each position, with the history that its game gives; a bare FEN has none."""
        count, rows, steps = len(positions), positions.row.astype(np.int64), positions.steps.astype(np.int64)
        starts, start_of, *_ = positions.games.replay_data
        states = np.empty((count, layout.STATE_SIZE), np.int64)
        trails, hashes = (
            np.zeros((count, kernel.TRAIL, kernel.TRAIL_ROW), np.int64),
            np.zeros((count, kernel.HASHES), np.int64),
        )
        kernel.set_up(*positions.games.replay_data, rows, steps, states, trails, hashes)
        first = starts[start_of[rows]]
        standard = (first[:, :64] == _STANDARD[:64]).all(1) & (first[:, layout.CASTLING] == 15)
        return cls(
            states=states,
            played=steps,
            trails=trails,
            hashes=hashes,
            first_en_passant=first[:, layout.EN_PASSANT],
            from_start=standard & (first[:, layout.PLY] % 2 == 0),
        )

    @classmethod
    def after(cls, fen: str, moves: Iterable[str] = ()) -> "Boards":
        """One board: a FEN, and then moves in UCI or SAN. Raises ``InputError`` for an illegal move."""
        positions = Positions.from_fens([fen])
        boards, board = cls.of(positions), positions.board(0)
        for text in moves:
            is_uci = text[1:2].isdigit() and len(text) > 3 and text.islower()
            try:
                move = board.parse_uci(text) if is_uci else board.parse_san(text)
            except ValueError:
                move = chess.Move.null()
            if not move:
                raise InputError(f"'{clipped(text)}' is not a legal move in {board.fen()}.")
            boards.push([encode_move(move)])
            board.push(move)
        return boards

    @classmethod
    def concat(cls, parts: Sequence["Boards"]) -> "Boards":
        """A copy of the boards of each part in turn."""
        names = [field.name for field in fields(cls)]
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in names})

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, rows: slice | Sequence[int] | np.ndarray) -> "Boards":
        index = np.arange(len(self))[rows]
        return Boards(**{field.name: getattr(self, field.name)[index] for field in fields(self)})

    def __setitem__(self, rows: Sequence[int] | np.ndarray, other: "Boards") -> None:
        for field in fields(self):
            getattr(self, field.name)[rows] = getattr(other, field.name)

    @property
    def squares(self) -> np.ndarray:
        """(n, 64) piece codes, as in ``Positions.squares``. It is a view, which ``push`` changes."""
        return self.states[:, :64]

    @property
    def ply(self) -> np.ndarray:
        """Half-moves since the start of move 1."""
        return self.states[:, layout.PLY]

    @property
    def white_to_move(self) -> np.ndarray:
        """True where the ply is even."""
        return self.ply % 2 == 0

    @property
    def castling(self) -> np.ndarray:
        """The rights that remain: bits 0 to 3 for K, Q, k and q."""
        return self.states[:, layout.CASTLING]

    @property
    def halfmove_clock(self) -> np.ndarray:
        """Half-moves since the last capture or pawn move."""
        return self.states[:, layout.CLOCK]

    def push(self, moves: Sequence[int] | np.ndarray) -> None:
        """Make a move on each board; 0 leaves a board as it is. Legality is not checked."""
        codes = np.array(moves, np.int64)
        if codes.shape != (len(self),):
            raise ValueError("one move is needed for each board")
        kernel.play(self.states, self.played, self.trails, self.hashes, codes)

    def legal_moves(self) -> LegalMoves:
        """Every board's legal moves. A board that is drawn by rule still lists its moves."""
        moves, facts = np.zeros((len(self), kernel.MOST_MOVES), np.int64), np.empty((len(self), 3), np.int64)
        repeats = self.trails[np.arange(len(self)), self.played % kernel.TRAIL, kernel.REPEATS]
        kernel.list_legal_moves(self.states, repeats, moves, facts)
        return LegalMoves(moves[:, : facts[:, 0].max(initial=1)], facts[:, 0], facts[:, 1] > 0, facts[:, 2])

    def attacks(self) -> np.ndarray:
        """(n, 2, 64): the squares that White attacks, and those that Black does. Pinned pieces count."""
        out = np.empty((len(self), 2, 64), bool)
        kernel.attack_maps(self.states, out)
        return out

    def history(self, length: int = kernel.TRAIL) -> np.ndarray:
        """(n, length, TRAIL_ROW) trail rows, newest first.

        Before the earliest known position, copies of it.
        """
        steps = np.maximum(self.played[:, None] - np.arange(length), 0)
        return self.trails[np.arange(len(self))[:, None], steps % kernel.TRAIL]

    def last_moves(self, plies: int) -> np.ndarray:
        """(n, plies): up to seven moves that led to each board, newest first; 0 for one that is not known."""
        pieces = self.history(plies + 1)[..., :12]
        by_white = ((self.ply[:, None] - np.arange(plies)) % 2 == 1)[..., None]
        after, before = (
            np.where(by_white, part[..., :6], part[..., 6:]) for part in (pieces[:, :-1], pieces[:, 1:])
        )
        left, arrived = before & ~after, after & ~before  # (n, plies, 6), by kind
        # The last kind that changed is the king in castling, and the new piece in a promotion.
        left_kind, arrived_kind = (
            5 - (part[..., ::-1] != 0).argmax(-1, keepdims=True) for part in (left, arrived)
        )
        origin = _lowest_square(np.take_along_axis(left, left_kind, -1))
        target = _lowest_square(np.take_along_axis(arrived, arrived_kind, -1))
        promotion = np.where(arrived_kind == left_kind, 0, arrived_kind + chess.PAWN)
        return np.where(left.any(-1), (origin | target << 6 | promotion << 12)[..., 0], 0)

    def fens(self) -> list[str]:
        """Each board's FEN. The en passant square is given whenever a pawn stands ready to capture."""
        return fens_from(
            self.squares, self.ply, self.castling, self.states[:, layout.EN_PASSANT], self.halfmove_clock
        )


def movers_view(squares: np.ndarray, white: np.ndarray) -> np.ndarray:
    """(n, 64) piece codes, with ranks and colours swapped in the rows where ``white`` is false."""
    swapped = np.array([0, *range(7, 13), *range(1, 7)], squares.dtype)[squares[:, np.arange(64) ^ 56]]
    return np.where(white[:, None], squares, swapped)


def movers_moves(moves: np.ndarray, white: np.ndarray) -> np.ndarray:
    """16-bit moves, flipped top to bottom where ``white`` is false. 0 stays 0."""
    return np.where(white | (moves == 0), moves, moves ^ FLIP_RANKS)


def movers_castling(castling: np.ndarray, white: np.ndarray) -> np.ndarray:
    """(n, 4): the mover's kingside and queenside rights, then the opponent's."""
    return (castling[:, None] >> np.where(white[:, None], [0, 1, 2, 3], [2, 3, 0, 1])) & 1


def _lowest_square(bitboards: np.ndarray) -> np.ndarray:
    return np.bitwise_count(((bitboards & -bitboards) - 1).view(np.uint64)).astype(np.int64)
