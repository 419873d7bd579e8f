"""``Decisions``: positions with all their legal moves, on which concepts are tested after each move."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import chess
import numpy as np

from tabiya.datasets.boards import Boards
from tabiya.datasets.fen import decode_move
from tabiya.datasets.filters import Plies, has_the_move
from tabiya.datasets.games import Games
from tabiya.datasets.kernels import play_kernel
from tabiya.datasets.kernels.board_kernel import STATE_SIZE
from tabiya.datasets.policies import Policy
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.datasets.variations import RECENT_PLIES as RECENT_PLIES
from tabiya.datasets.variations import after_moves, positions_on
from tabiya.datasets.where import Test, of_side, tests_of
from tabiya.errors import InputError, clipped

if TYPE_CHECKING:
    import pandas as pd

BLOCK_MOVES = 32_768  # whose resulting positions are in memory at once
BLOCK_DECISIONS = 4_096  # that are worked on at once

T = TypeVar("T", bound=Test)
Source = Games | GameTable | Positions | Boards | str | chess.Board | Iterable[str | chess.Board]


@dataclass(frozen=True, eq=False, repr=False)
class Decisions:
    """Positions with all their legal moves. Make them with ``Decisions.of``.

    The moves of all the positions lie in one run, and so does anything that has a value for each move.
    Those of decision ``i`` are ``moves[offsets[i]:offsets[i + 1]]``. Index with a slice, a mask or row
    numbers to get some of the decisions.

    Args:
        positions: the positions in which a move is to be chosen, each able to reach its game.
        moves: the moves, as 16 bits each: ``from | to << 6 | promotion << 12``.
        offsets: where each decision's moves start, and where the last decision's end.
        played: the index in ``moves`` of the move that was played in each decision, or -1 if none is known.

    Example:
        decisions = tabiya.Decisions.of(tabiya.sample_games().positions(move=20))
        check = tabiya.Pattern.parse("[move.checks=yes]")
        print(decisions.chances(check).sum(), decisions.rate(check, tabiya.load_policy("games")))
    """

    positions: Positions
    moves: np.ndarray
    offsets: np.ndarray
    played: np.ndarray
    _boards: Boards | None = None  # if they were the source: they know of repetitions long ago

    @classmethod
    def of(cls, source: "Source | Decisions", *, moves: np.ndarray | None = None) -> "Decisions":
        """The decisions in games, or one for each position, board or FEN, in order.

        Games give each position in which a move was played, as it was played; with a ``player``, only that
        player's. A checkmate or a stalemate is a decision with no moves. ``moves`` is as for ``narrowed``.
        """
        if isinstance(source, Decisions):
            decisions = source
        elif isinstance(source, Boards):
            decisions = replace(cls.of(positions_on(source)), _boards=source[:])
        else:
            positions = _positions_of(source)
            decisions = cls(positions, *_legal_moves(positions))
        return decisions if moves is None else decisions.narrowed(moves)

    def __len__(self) -> int:
        return len(self.played)

    def __repr__(self) -> str:
        return f"<Decisions: {len(self):,} with {len(self.moves):,} moves>"

    def __getitem__(self, rows: int | slice | Sequence[int] | np.ndarray) -> "Decisions":
        index: Any = [rows] if isinstance(rows, int | np.integer) else rows
        counts, played = self.counts[index], self.played[index]
        offsets = np.append(0, counts.cumsum())
        shifts = self.offsets[:-1][index] - offsets[:-1]
        return Decisions(
            self.positions[index],
            self.moves[np.arange(offsets[-1]) + shifts.repeat(counts)],
            offsets,
            np.where(played < 0, -1, played - shifts),
            None if self._boards is None else self._boards[index],
        )

    def batches(self, size: int = BLOCK_DECISIONS) -> Iterator["Decisions"]:
        """Consecutive slices of ``size`` decisions; the last may be shorter."""
        return (self[start : start + size] for start in range(0, len(self), size))

    def narrowed(self, moves: np.ndarray) -> "Decisions":
        """The same positions with only these moves, in this order: a row for each decision, with 0 for none.

        Raises ``InputError`` for a move that is not among its decision's.
        """
        table = np.asarray(moves, np.int64)
        table = table[:, None] if table.ndim == 1 else table
        if table.ndim != 2 or len(table) != len(self):
            raise InputError(f"`moves` needs one row for each of the {len(self):,} decisions.")
        rows, codes = np.nonzero(table)[0], table[table != 0]
        is_legal = np.isin(rows << 16 | codes, self.rows << 16 | self.moves) & (codes >> 16 == 0)
        if not is_legal.all():
            row, code = rows[is_legal.argmin()], int(codes[is_legal.argmin()])
            raise InputError(f"`moves` has {code}, which is no legal move in {self.positions.fen(row)}.")
        played = np.full(len(self), -1)
        numbers = np.flatnonzero(codes == self.positions.move_codes()[rows])[::-1]
        played[rows[numbers]] = numbers
        offsets = np.append(0, np.count_nonzero(table, axis=1).cumsum())
        return replace(self, moves=codes.astype(np.uint16), offsets=offsets, played=played)

    @cached_property
    def counts(self) -> np.ndarray:
        """How many moves each decision has."""
        return np.diff(self.offsets)

    @cached_property
    def rows(self) -> np.ndarray:
        """For each move, the row of its decision."""
        return np.arange(len(self)).repeat(self.counts)

    @property
    def game(self) -> np.ndarray:
        """The id of each decision's game."""
        return self.positions.game

    @property
    def is_played(self) -> np.ndarray:
        """For each move, whether it is the one that was played."""
        flags = np.zeros(len(self.moves), bool)
        flags[self.played[self.played >= 0]] = True
        return flags

    def moves_of(self, index: int) -> list[chess.Move]:
        """The moves of one decision, for python-chess."""
        return [decode_move(code) for code in self[index].moves.tolist()]

    def boards(self) -> Boards:
        """A board for each decision, to play on. Each takes 3 kB, so take many decisions in ``batches``."""
        return Boards.of(self.positions) if self._boards is None else self._boards[:]

    def to_frame(self) -> "pd.DataFrame":
        """One row a move: its decision, game and ply, the move in UCI, and whether it was played."""
        import pandas as pd

        codes, index = np.unique(self.moves, return_inverse=True)
        names = [decode_move(code).uci() for code in codes.tolist()]
        columns = {"decision": self.rows, "game": self.game[self.rows], "ply": self.positions.ply[self.rows]}
        return pd.DataFrame(
            columns | {"move": pd.Categorical.from_codes(index, names), "played": self.is_played}
        )

    def after(
        self, numbers: np.ndarray | None = None, *, as_white: bool = True, history: int | None = None
    ) -> Positions:
        """The positions that the moves lead to; with ``numbers``, only the moves at those indices.

        With ``as_white``, boards are turned so that White has just moved. Each position has its game so far
        behind it, or only the last ``history`` plies before the move. ``RECENT_PLIES`` serve every relation.
        """
        numbers = np.arange(len(self.moves)) if numbers is None else np.asarray(numbers, np.int64)
        rows = np.searchsorted(self.offsets, numbers, "right") - 1
        flipped = ~self.positions.white_to_move & as_white
        return after_moves(self.positions, rows, self.moves[numbers], flipped, history)

    def evaluate(self, concept: Test | str, *, as_white: bool = True) -> np.ndarray:
        """The concept's value after each move. With ``as_white``, White in it is the side that chooses.

        Text is a pattern or a name. A pawn structure counts as soon as it is on the board. Raises
        ``InputError`` for a concept that looks at the moves still to come, such as a plan.
        """
        if isinstance(concept, str):
            meant = of_side(tests_of(concept), "white" if as_white else None)
            return np.maximum.reduce([self.evaluate(each, as_white=as_white) for each in meant])
        concept = testable_after_moves(concept)
        scanned = concept.scan_moves(self, as_white) if hasattr(concept, "scan_moves") else None
        if scanned is not None:
            return scanned
        values = [np.zeros(0, bool)]
        for start in range(0, len(self.moves), BLOCK_MOVES):
            numbers = np.arange(start, min(start + BLOCK_MOVES, len(self.moves)))
            values.append(concept.evaluate(self.after(numbers, as_white=as_white)))
        return np.concatenate(values)

    def chances(self, concept: Test | str | np.ndarray) -> np.ndarray:
        """For each decision, whether the concept holds after some of its moves and not after all.

        In place of a concept, this takes the values that ``evaluate`` gave.
        """
        holding = self.sums(self._holds(concept))
        return (holding > 0) & (holding < self.counts)

    def rate(self, concept: Test | str | np.ndarray, policy: Policy | np.ndarray) -> float:
        """The probability that a policy gives to the concept's moves, averaged over the chances.

        Chances for which the policy has no answer are left out, and the rate is NaN if none is left. In place
        of a concept and a policy, this takes their values and probabilities for each move.
        """
        if isinstance(policy, str):
            raise InputError(f"`policy` must be a policy. Give tabiya.load_policy('{clipped(policy)}').")
        holds = self._holds(concept)
        chances = self.chances(holds)
        if isinstance(policy, Policy):
            taken = self[chances].sums(policy.probabilities(self[chances]) * holds[chances[self.rows]])
        else:
            taken = self.sums(self._checked(policy, "policy") * holds)[chances]
        answered = taken[~np.isnan(taken)]
        return float(answered.mean()) if len(answered) else np.nan

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each decision, the sum of its moves' values."""
        return self._reduced(np.add, values, 0)

    def normalised(self, weights: np.ndarray) -> np.ndarray:
        """Each move's share of the weights in its decision; NaN where they sum to zero."""
        totals = self.sums(weights)
        return weights / np.where(totals > 0, totals, np.nan).repeat(self.counts)

    def softmax(self, logits: np.ndarray) -> np.ndarray:
        """The softmax of the moves' logits within each decision."""
        return self.normalised(np.exp(logits - self._reduced(np.maximum, logits, 0).repeat(self.counts)))

    def best(self, values: np.ndarray) -> np.ndarray:
        """For each decision, the index of its first move with the highest value; -1 if it has none."""
        highest = self._reduced(np.maximum, values, np.nan).repeat(self.counts)
        numbers, best = np.flatnonzero(values == highest)[::-1], np.full(len(self), -1)
        best[self.rows[numbers]] = numbers
        return best

    def sample(self, probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each decision, the index of a move drawn by its probability; -1 if there is none to draw."""
        noise = self.flattened(rng.gumbel(size=(len(self), self.counts.max(initial=1))))
        with np.errstate(divide="ignore"):
            return self.best(np.log(self._checked(probabilities, "probabilities"), dtype=float) + noise)

    def padded(self, values: np.ndarray, fill: float = 0) -> np.ndarray:
        """The moves' values as a table with a row for each decision, filled out on the right."""
        table = np.full((len(self), self.counts.max(initial=1)), fill, np.result_type(values, fill))
        table[np.arange(table.shape[1]) < self.counts[:, None]] = values
        return table

    def flattened(self, table: np.ndarray) -> np.ndarray:
        """One value a move, from a table like those that ``padded`` gives."""
        return table[np.arange(table.shape[1]) < self.counts[:, None]]

    def _reduced(self, operation: np.ufunc, values: np.ndarray, without_moves: float) -> np.ndarray:
        out, has_moves = np.full(len(self), without_moves, float), self.counts > 0
        values = self._checked(values, "values")
        out[has_moves] = operation.reduceat(values, self.offsets[:-1][has_moves], dtype=float)
        return out

    def _holds(self, concept: Test | str | np.ndarray) -> np.ndarray:
        if isinstance(concept, np.ndarray):
            return self._checked(concept, "concept") > 0
        return self.evaluate(concept) > 0

    def _checked(self, values: np.ndarray, argument: str) -> np.ndarray:
        if np.shape(values) != self.moves.shape:
            raise InputError(f"`{argument}` needs one value for each of the {len(self.moves):,} moves.")
        return np.asarray(values)


def testable_after_moves(concept: T) -> T:
    """The concept as it is tested after a move that may not have been played: see ``Decisions.evaluate``."""
    if not isinstance(concept, Test):
        raise InputError("`concept` must be a concept, a pattern's text or a name.")
    at_once = concept.at_once() if hasattr(concept, "at_once") else concept
    if hasattr(at_once, "looks_ahead") and at_once.looks_ahead():
        raise InputError(
            f"'{concept.name}' looks at moves still to come, so it cannot be tested after a move that was "
            "not played. Choose a concept about the board and the moves so far, such as a pattern."
        )
    return at_once


def _positions_of(source: Source) -> Positions:
    if isinstance(source, Positions):
        return source
    if isinstance(source, GameTable):
        positions = Positions.of(source.as_played(), Plies())
    elif isinstance(source, Games):
        positions = source.with_moves().positions().as_played()
    else:
        boards: list[Any] = (
            list(source) if isinstance(source, Iterable) and not isinstance(source, str) else [source]
        )
        if not all(isinstance(board, str | chess.Board) for board in boards):
            raise InputError("`source` must be games, positions, boards or FENs.")
        return Positions.from_fens(boards)
    games = positions.games
    kept = (positions.move_codes() > 0) | games.is_diagram[positions.row]
    if isinstance(source, Games) and source.filter.player:
        kept &= has_the_move(source.filter.player, games, positions.row, positions.white_to_move)
    return positions[kept]


def _legal_moves(positions: Positions) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The moves, offsets and played moves of ``Decisions``."""
    rows, steps = positions.row.astype(np.int64), positions.steps.astype(np.int64)
    counts, places = np.empty((2, len(rows)), np.int64)
    state, parts = np.empty(STATE_SIZE, np.int64), [np.zeros(0, np.uint16)]
    room = np.empty(min(len(rows), BLOCK_DECISIONS) * play_kernel.MOST_MOVES, np.uint16)
    for start in range(0, len(rows), BLOCK_DECISIONS):
        block = slice(start, start + BLOCK_DECISIONS)
        play_kernel.list_decisions(
            *positions.games.replay_data, rows[block], steps[block], state, room, counts[block], places[block]
        )
        parts.append(room[: counts[block].sum()].copy())
    offsets = np.append(0, counts.cumsum())
    return np.concatenate(parts), offsets, np.where(places < 0, -1, offsets[:-1] + places)
