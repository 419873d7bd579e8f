"""The measures of a move: whole numbers, such as the points that it leaves en prise.

The relations that have a ``measure`` put these numbers into bands. ``docs/relations.md`` defines them.
"""

from collections.abc import Collection

import numpy as np

from tabiya.ccas.combinations.search_kernel import DEEPEST, NODE
from tabiya.ccas.relations import forcing_kernel
from tabiya.ccas.relations import measure_kernel as kernel
from tabiya.ccas.relations.tactics_kernel import MOST_CAPTURES
from tabiya.datasets.boards import Boards
from tabiya.datasets.kernels import replay_kernel
from tabiya.datasets.kernels.board_kernel import STATE_SIZE
from tabiya.datasets.kernels.play_kernel import CHECKMATE, MOST_MOVES, REPEATS
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable

_COLUMNS = {
    "exchange": kernel.EXCHANGE,
    "nets": kernel.NETS,
    "takes": kernel.TAKES,
    "risks": kernel.RISKS,
    "threatens": kernel.THREATENS,
    "forks": kernel.FORKS,
    "allows_fork": kernel.ALLOWS_FORK,
    "allows_checks": kernel.ALLOWS_CHECKS,
    "mates": kernel.MATES,
    "allows_mate": kernel.ALLOWS_MATE,
    "threatens_mate": kernel.THREATENS_MATE,
    "mobility": kernel.MOBILITY,
    "enemy_mobility": kernel.ENEMY_MOBILITY,
    "king_attack": kernel.KING_ATTACK,
    "king_danger": kernel.KING_DANGER,
    "support": kernel.SUPPORT,
}
SEARCHED = ("concedes", "passes_up", "costs")
MEASURES = (*_COLUMNS, *SEARCHED, "draws", "repeats", "advances", "centralises")
BATCH = 10_000  # boards with their history at a time, of 3 kB each

_FROM_CENTRE = np.array([3, 2, 1, 0, 0, 1, 2, 3])


def measure_moves(
    positions: Positions, moves: np.ndarray, names: Collection[str] = MEASURES
) -> dict[str, np.ndarray]:
    """The named measures of one legal move in each position. Only those are worked out."""
    return _measures(positions.games, positions.row, positions.steps, moves, names)


def measure_played(
    games: GameTable, rows: np.ndarray, steps: np.ndarray, names: Collection[str]
) -> dict[str, np.ndarray]:
    """The named measures of the move that was played after ``steps[i]`` moves of the game in ``rows[i]``."""
    _, _, moves, offsets = games.replay_data
    return _measures(games, rows, steps, moves[offsets[rows] + steps], names)


def _measures(
    games: GameTable, rows: np.ndarray, steps: np.ndarray, moves: np.ndarray, names: Collection[str]
) -> dict[str, np.ndarray]:
    rows, steps, moves = (np.array(column, np.int64) for column in (rows, steps, moves))
    origins, targets, found = moves & 63, moves >> 6 & 63, dict[str, np.ndarray]()
    if counted := [name for name in names if name in _COLUMNS]:
        found |= _counted(games, rows, steps, moves, counted)
    if any(name in names for name in SEARCHED):
        found |= _played_out(games, rows, steps, moves)
    if "draws" in names or "repeats" in names:
        found |= _draws_and_repeats(games, rows, steps, moves)
    if "advances" in names:
        by_white = (games.start_plies[rows] + steps) % 2 == 0
        found["advances"] = ((targets >> 3) - (origins >> 3)) * np.where(by_white, 1, -1)
    if "centralises" in names:
        found["centralises"] = _steps_from_centre(origins) - _steps_from_centre(targets)
    return {name: found[name].astype(np.int16) for name in names}


def _counted(
    games: GameTable, rows: np.ndarray, steps: np.ndarray, moves: np.ndarray, names: Collection[str]
) -> dict[str, np.ndarray]:
    wanted = np.isin(np.arange(kernel.COLUMNS), [_COLUMNS[name] for name in names])
    boards, lists = np.empty((3, STATE_SIZE), np.int64), np.empty((2, MOST_MOVES), np.int64)
    gains, out = np.empty(MOST_CAPTURES, np.int64), np.zeros((len(rows), kernel.COLUMNS), np.int16)
    kernel.measure(*games.replay_data, rows, steps, moves, wanted, boards, lists, gains, out)
    return {name: out[:, _COLUMNS[name]] for name in names}


def _played_out(
    games: GameTable, rows: np.ndarray, steps: np.ndarray, moves: np.ndarray
) -> dict[str, np.ndarray]:
    stack, out = np.zeros((DEEPEST + 1, NODE), np.int64), np.zeros((len(rows), 2), np.int64)
    for start in range(0, len(rows), BATCH):
        batch = slice(start, start + BATCH)
        states = np.empty((len(rows[batch]), STATE_SIZE), np.int64)
        replay_kernel.states_at(*games.replay_data, rows[batch], steps[batch], states)
        forcing_kernel.play_out(states, moves[batch], stack, out[batch])
    at_best, net = out.T
    concedes, passes_up = np.maximum(-net, 0), np.maximum(at_best - np.maximum(net, 0), 0)
    return {"concedes": concedes, "passes_up": passes_up, "costs": concedes + passes_up}


def _draws_and_repeats(
    games: GameTable, rows: np.ndarray, steps: np.ndarray, moves: np.ndarray
) -> dict[str, np.ndarray]:
    draws, repeats = np.zeros((2, len(rows)), bool)
    for start in range(0, len(rows), BATCH):
        batch = slice(start, start + BATCH)
        boards = Boards.of(Positions.at(games, rows[batch], steps[batch]))
        boards.push(moves[batch])
        draws[batch] = boards.legal_moves().endings > CHECKMATE
        repeats[batch] = boards.history(1)[:, 0, REPEATS] > 0
    return {"draws": draws, "repeats": repeats}


def _steps_from_centre(squares: np.ndarray) -> np.ndarray:
    return _FROM_CENTRE[squares & 7] + _FROM_CENTRE[squares >> 3]
