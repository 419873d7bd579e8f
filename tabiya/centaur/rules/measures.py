"""What a coach would count about a move. Each is a whole number, found from the rules of chess alone."""

from typing import NamedTuple

import numpy as np

from tabiya.centaur.rules import measure_kernel as kernel
from tabiya.datasets.boards import Boards
from tabiya.datasets.kernels.board_kernel import STATE_SIZE
from tabiya.datasets.kernels.play_kernel import CHECKMATE, MOST_MOVES, REPEATS


class Measure(NamedTuple):
    """How a measure reads. ``{}`` stands for an amount, and the words follow "the move"."""

    words: str
    unit: str = ""  # none for a measure that is 0 or 1
    steps: tuple[int, ...] = (1,)  # the differences that induction tries


_POINTS = (1, 2, 3, 5)

MEASURES = {
    "nets": Measure("nets {} in the exchanges", "point", _POINTS),
    "takes": Measure("takes {}", "point", _POINTS),
    "risks": Measure("leaves {} en prise", "point", _POINTS),
    "threatens": Measure("threatens to win {}", "point", _POINTS),
    "forks": Measure("makes a double attack worth {}", "point", _POINTS),
    "allows_fork": Measure("allows a double attack worth {}", "point", _POINTS),
    "allows_checks": Measure("allows {}", "safe check", (1, 2)),
    "mates": Measure("mates"),
    "allows_mate": Measure("allows mate in one"),
    "threatens_mate": Measure("threatens mate in one"),
    "draws": Measure("ends the game in a draw"),
    "repeats": Measure("repeats a position"),
    "mobility": Measure("gives the team's pieces {}", "square", (2, 4, 7)),
    "enemy_mobility": Measure("leaves the enemy's pieces {}", "square", (2, 4, 7)),
    "king_attack": Measure("has {} next to the enemy king", "attack", (1, 2, 3)),
    "king_danger": Measure("allows {} next to its own king", "attack", (1, 2, 3)),
    "advances": Measure("goes forward by {}", "rank", (1, 2, 3)),
    "centralises": Measure("goes towards the centre by {}", "step", (1, 2, 3)),
}

_FROM_CENTRE = np.array([3, 2, 1, 0, 0, 1, 2, 3])


def _steps_from_centre(squares: np.ndarray) -> np.ndarray:
    return _FROM_CENTRE[squares & 7] + _FROM_CENTRE[squares >> 3]


def measure_moves(boards: Boards, moves: np.ndarray) -> dict[str, np.ndarray]:
    """Each of ``MEASURES``, for one legal move on each board."""
    moves = moves.astype(np.int64)
    counted = np.zeros((len(boards), kernel.COLUMNS), np.int64)
    states, lists = np.empty((2, STATE_SIZE), np.int64), np.empty((2, MOST_MOVES), np.int64)
    kernel.measure(boards.states, moves, states, lists, np.empty(kernel.MOST_CAPTURES, np.int64), counted)
    after = boards[:]
    after.push(moves)
    endings, origins, targets = after.legal_moves().endings, moves & 63, moves >> 6 & 63
    derived = {
        "nets": counted[:, kernel.TAKES] - counted[:, kernel.RISKS],
        "mates": endings == CHECKMATE,
        "draws": endings > CHECKMATE,
        "repeats": after.history(1)[:, 0, REPEATS] > 0,
        "advances": ((targets >> 3) - (origins >> 3)) * np.where(boards.white_to_move, 1, -1),
        "centralises": _steps_from_centre(origins) - _steps_from_centre(targets),
    }
    return {
        name: (derived[name] if name in derived else counted[:, getattr(kernel, name.upper())]).astype(
            np.int16
        )
        for name in MEASURES
    }
