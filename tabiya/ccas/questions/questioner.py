"""What every questioner shares. It never holds the hidden position: it sees only answers."""

from collections.abc import Generator
from dataclasses import dataclass

import chess
import numpy as np

from tabiya.ccas import phrases
from tabiya.ccas.patterns import Pattern
from tabiya.ccas.questions.board_rules import known_pieces, nothing_known
from tabiya.errors import InputError

MAX_SELECTORS = 8


class ContradictionError(InputError):
    """No board fits all the answers."""


@dataclass(frozen=True)
class Question:
    pattern: Pattern
    probability: float  # of "yes", given the answers so far
    concept: Pattern | None = None  # the mined concept that most favours a "yes"

    @property
    def english(self) -> str:
        return phrases.question(self.pattern.selectors)


Dialogue = Generator[Question, bool, None]


class Questioner:
    """Call ``ask`` and ``tell`` in turn until ``ask`` gives None; ``board`` is then the only one left."""

    def __init__(self) -> None:
        self.known: np.ndarray = nothing_known()
        self.extras: dict[int, chess.Piece] = {}
        self._dialogue = self._questions()
        self._pending: Question | None = None
        self._started = False

    def _questions(self) -> Dialogue:
        raise NotImplementedError

    def ask(self) -> Question | None:
        """The open question; it stays the same until it is answered."""
        if not self._started:
            self._started, self._pending = True, next(self._dialogue, None)
        return self._pending

    def tell(self, answer: bool) -> None:
        """Answer the open question. After a ``ContradictionError`` the questioner is spent."""
        if self.ask() is None:
            raise InputError("there is no open question to answer.")
        try:
            self._pending = self._dialogue.send(bool(answer))
        except StopIteration:
            self._pending = None

    def pieces(self) -> dict[int, chess.Piece]:
        """The pieces that the answers have placed for certain."""
        return known_pieces(self.known) | self.extras

    def board(self) -> chess.BaseBoard:
        board = chess.BaseBoard.empty()
        board.set_piece_map(self.pieces())
        return board
