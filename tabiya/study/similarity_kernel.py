"""The compiled search for each game's position that is nearest to a given one."""

import numpy as np

from tabiya.compiled import kernel, popcount, step
from tabiya.datasets.kernels.board_kernel import PIECES, PLY, copy_state, occupied, push

FAR = 1024  # more than any distance
HOME_RANKS = np.array([0xFF << 8, 0xFF << 48])  # of White's pawns and of Black's


@step
def _least_ahead(state: np.ndarray, wanted: np.ndarray, square_costs: np.ndarray) -> int:
    """What the pawns that have left their home squares cost, in this position and in all later ones."""
    white, black = (
        wanted[0] & HOME_RANKS[0] & ~state[PIECES + 1],
        wanted[6] & HOME_RANKS[1] & ~state[PIECES + 7],
    )
    return square_costs[0] * popcount(white | black)


@kernel
def nearest_steps(
    starts: np.ndarray,  # these four are a table's `replay_data`
    start_of: np.ndarray,
    moves: np.ndarray,
    offsets: np.ndarray,
    allowed: np.ndarray,  # whether each position of each game may be chosen; empty if all may
    wanted: np.ndarray,  # (2, 12) the bitboards to compare with when White, and when Black, is to move
    square_costs: np.ndarray,  # (12,) for a square that a piece has in only one of the two positions
    count_costs: np.ndarray,  # (12,) for each piece that one position has more than the other
    kept: int,  # how many of the nearest games are needed
    state: np.ndarray,  # scratch
    games_at: np.ndarray,  # scratch (FAR + 1,), zeroed: the games so far at each distance
    steps: np.ndarray,  # out (games,) the first of the game's nearest positions
    distances: np.ndarray,  # out (games,); `FAR` if `kept` earlier games are at least as near
) -> None:
    """A game is left once it has lost so many pieces, or moved so many pawns, that it can get no nearer."""
    pieces, piece_cost = 0, FAR
    for kind in range(12):
        pieces += popcount(wanted[0, kind])
        piece_cost = min(piece_cost, square_costs[kind] + count_costs[kind])
    bound, nearer = FAR, 0  # `nearer` games are nearer than `bound`
    for game in range(len(steps)):
        copy_state(starts[start_of[game]], state)
        nearest, steps[game] = bound, 0
        for played in range(offsets[game + 1] - offsets[game] + 1):
            if played:
                push(state, np.int64(moves[offsets[game] + played - 1]))
            surplus = popcount(occupied(state)) - pieces
            if surplus * piece_cost >= nearest:
                continue
            pawns = min(
                _least_ahead(state, wanted[0], square_costs), _least_ahead(state, wanted[1], square_costs)
            )
            if max(pawns, -surplus * piece_cost) >= nearest:
                break
            if len(allowed) and not allowed[offsets[game] + game + played]:
                continue
            distance = 0
            for kind in range(6):
                for piece in (kind, kind + 6):
                    here, there = wanted[state[PLY] & 1, piece], state[PIECES + 1 + piece]
                    distance += square_costs[piece] * popcount(here ^ there)
                    distance += count_costs[piece] * abs(popcount(here) - popcount(there))
                if distance >= nearest:
                    break
            if distance < nearest:
                nearest, steps[game] = distance, played
        distances[game] = nearest if nearest < bound else FAR
        games_at[distances[game]] += 1
        nearer += nearest < bound
        while nearer >= kept:
            bound -= 1
            nearer -= games_at[bound]
