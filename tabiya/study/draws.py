"""The draws that an engine's line forces: a perpetual check, or a stalemate."""

from typing import NamedTuple

import chess

from tabiya.engines.analyst import EngineLine
from tabiya.study.material import line_text
from tabiya.views.boards import Arrow

PERPETUAL_CHECK, STALEMATE = "perpetual_check", "stalemate"


class Draw(NamedTuple):
    """A line with which the side to move holds the game."""

    name: str
    board: chess.Board  # before its first move
    line: tuple[chess.Move, ...]  # until the position repeats, or the game is over

    @property
    def names(self) -> list[str]:
        return [self.name]

    @property
    def gain(self) -> int:
        """As for a ``Tactic``, in points of material."""
        return 0

    def moves(self) -> list[chess.Move]:
        return list(self.line)

    def sentence(self) -> str:
        """Such as: 42.Qf8+ Ka7 43.Qc5+ Ka8 44.Qf8+ repeats the position, and White draws."""
        ending = "is stalemate" if self.name == STALEMATE else "repeats the position"
        side = chess.COLOR_NAMES[self.board.turn].title()
        return f"{line_text(self.board, self.line)} {ending}, and {side} draws."

    def arrows(self) -> list[Arrow]:
        return [Arrow(self.line[0].from_square, self.line[0].to_square, "blue")]


def draw_in(board: chess.Board, line: EngineLine | None) -> Draw | None:
    """The draw in a line that the engine scores as level; None unless its moves show one.

    Either the side to move is stalemated, or every one of its moves is a check until a position repeats.
    """
    if line is None or line.score != 0:
        return None
    later, only_checks = board.copy(stack=False), True
    for move in line.moves:
        later.push(move)
        if later.turn != board.turn:
            only_checks &= later.is_check()
        elif later.is_stalemate():
            return Draw(STALEMATE, board, tuple(later.move_stack))
        if only_checks and later.is_repetition(2):
            return Draw(PERPETUAL_CHECK, board, tuple(later.move_stack))
    return None
