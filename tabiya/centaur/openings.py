"""Start positions, from a file or from a network's own play."""

from collections.abc import Sequence

import chess
import numpy as np

from tabiya.centaur.arena import Games
from tabiya.datasets.boards import Boards
from tabiya.datasets.games import read_games
from tabiya.datasets.positions import Positions
from tabiya.datasets.snapshots import fens_of, positions_of
from tabiya.engines.leela import Network
from tabiya.engines.search import Lines
from tabiya.errors import EmptySelectionError
from tabiya.files import PathLike
from tabiya.progress import notice

LONGEST_LINE = 20  # plies of a game that count as its opening


def read_start_positions(path: PathLike, *, skip: int = 0) -> list[str]:
    """The distinct FENs of a list or table; of games, the positions after at most ten moves."""
    table = read_games(path).table()
    positions = Positions.at(table, np.arange(len(table)), np.minimum(table.lengths, LONGEST_LINE))
    positions = positions[Boards.of(positions).legal_moves().endings == 0]
    heavy = np.isin(positions.squares, (4, 5, 10, 11)).sum(1)
    if short := int(((positions.ply <= 6) & ((heavy < 6) | ((positions.squares > 0).sum(1) < 28))).sum()):
        notice(
            f"{short:,} start positions lack pieces that three moves would hardly have taken. "
            "They are used as they are."
        )
    if not (fens := list(dict.fromkeys(fens_of(positions)))[skip:]):
        raise EmptySelectionError("no start position is left in which a game could go on.", path=path)
    return fens


def played_on(fens: Sequence[str], network: Network, plies: int, rng: np.random.Generator) -> Boards:
    """Each position after a few moves drawn from the network's policy, somewhat flattened for variety."""
    boards = Boards.of(positions_of(fens))
    for _ in range(plies):
        boards.push(network.evaluate(boards).sampled(rng, 1.3))
    return boards


def made_up_openings(network: Network, count: int, seed: int) -> list[str]:
    """Distinct positions after six plies. A larger count only adds to a smaller one."""
    rng, fens = np.random.default_rng(seed), dict[str, None]()
    for _ in range(count):
        if len(fens) < count:
            boards = played_on([chess.STARTING_FEN] * 128, network, 6, rng)
            fens |= dict.fromkeys(boards[boards.legal_moves().endings == 0].fens())
    return list(fens)[:count]


def games_from(boards: Boards, ids: np.ndarray) -> Games:
    """The team has White in the games with even ids."""
    return Games(Lines.of(boards), ids % 2 == 0, ids)
