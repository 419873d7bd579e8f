"""Start positions, from a file or from a network's own play."""

from collections.abc import Sequence

import chess
import numpy as np

from tabiya.centaur.arena import GameBatch
from tabiya.datasets.boards import Boards
from tabiya.datasets.games import read_games
from tabiya.datasets.positions import Positions
from tabiya.datasets.snapshots import fens_of, positions_of
from tabiya.engines.leela import Network
from tabiya.engines.search import Lines
from tabiya.errors import EmptySelectionError
from tabiya.files import PathLike
from tabiya.progress import notice
from tabiya.training import check_integer

LONGEST_LINE = 20  # plies of a game that count as its opening
TEMPERATURE = 1.3  # above 1, for variety


def read_start_positions(path: PathLike, *, skip: int = 0) -> list[str]:
    """The distinct FENs of a list or table; of games, the positions after at most ten moves.

    Finished games are left out, and then the first ``skip`` positions. Positions that lack many pieces get a
    warning. Raises ``EmptySelectionError`` if none is left.
    """
    check_integer("skip", skip, 0, 10**9)
    table = read_games(path).table()
    positions = Positions.at(table, np.arange(len(table)), np.minimum(table.lengths, LONGEST_LINE))
    positions = positions[Boards.of(positions).legal_moves().endings == 0]
    major_pieces = np.isin(positions.squares, (4, 5, 10, 11)).sum(1)
    pieces = (positions.squares > 0).sum(1)
    short = int(((positions.ply <= 6) & ((major_pieces < 6) | (pieces < 28))).sum())
    if short:
        notice(
            f"{short:,} start positions lack pieces that three moves would hardly have taken. "
            "They are used as they are."
        )
    fens = list(dict.fromkeys(fens_of(positions)))[skip:]
    if not fens:
        raise EmptySelectionError("no start position is left in which a game could go on.", path=path)
    return fens


def after_sampled_moves(
    fens: Sequence[str], network: Network, plies: int, rng: np.random.Generator
) -> Boards:
    """Each position after a few moves sampled from the network's policy."""
    boards = Boards.of(positions_of(fens))
    for _ in range(plies):
        boards.push(network.evaluate(boards).sampled(rng, TEMPERATURE))
    return boards


def sample_openings(network: Network, count: int, seed: int) -> list[str]:
    """Distinct positions after six plies. A larger count only adds to a smaller one."""
    rng = np.random.default_rng(seed)
    fens: dict[str, None] = {}
    for _ in range(count):
        if len(fens) >= count:
            break
        boards = after_sampled_moves([chess.STARTING_FEN] * 128, network, 6, rng)
        fens |= dict.fromkeys(boards[boards.legal_moves().endings == 0].fens())
    return list(fens)[:count]


def games_from(boards: Boards, ids: np.ndarray) -> GameBatch:
    """The team has White in the games with even ids."""
    no_moves = np.fromiter([()] * len(ids), object)
    return GameBatch(Lines.of(boards), ids % 2 == 0, ids, np.array(boards.fens(), object), no_moves)
