"""Example games as bitsets, in which a pattern counts once for each game that shows it anywhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tabiya.ccas.mining.columns import ItemColumns
from tabiya.ccas.motifs import games_kernel
from tabiya.ccas.selectors import Selector
from tabiya.concepts.items import packed, unpacked
from tabiya.datasets.filters import Plies
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.datasets.turning import turned_boards

BLOCK = 16_384  # positions, about


def as_white_moves(games: GameTable, plies: Plies) -> Positions:
    """The chosen positions, game by game, each turned so that White has just moved.

    A bare FEN has no last move, so it is there in both colours.
    """
    rows, steps = plies.rows_and_steps(games)
    is_diagram, white_to_move = games.is_diagram[rows], (games.start_plies[rows] + steps) % 2 == 0
    straight, turned = is_diagram | ~white_to_move, is_diagram | white_to_move
    rows = np.concatenate([rows[straight], rows[turned] + len(games)])
    steps = np.concatenate([steps[straight], steps[turned]])
    both = GameTable.concat([games, turned_boards(games)])
    order = np.argsort(both.ids[rows], kind="stable")
    return Positions.at(both, rows[order], steps[order])


@dataclass(frozen=True, eq=False)
class _Block:
    columns: ItemColumns
    game: np.ndarray  # of each position, numbered from 0 over all the blocks
    words: np.ndarray  # see `games_kernel`


class ExampleGames:
    """Positions from ``as_white_moves``, with a bitset for each selector."""

    def __init__(self, positions: Positions, selectors: Sequence[Selector]) -> None:
        self.selectors = tuple(selectors)
        _, starts, game = np.unique(positions.game, return_index=True, return_inverse=True)
        self.count = len(starts)
        cuts = [*np.unique(starts[game[::BLOCK]]).tolist(), len(positions)]
        self._blocks = [self._block(positions[low:high], game[low:high]) for low, high in pairwise(cuts)]

    def _block(self, positions: Positions, game: np.ndarray) -> _Block:
        padded = np.pad(game, (0, -len(game) % 64), mode="edge").reshape(-1, 64)
        ends = packed(np.diff(padded, append=-1) != 0)[:, 0]
        words = np.column_stack([ends, padded[:, 0], padded[:, -1]])
        return _Block(ItemColumns.of(self.selectors, positions, clustered=False), game, words)

    def showing(self, pattern: Sequence[int]) -> np.ndarray:
        """Which games show the pattern of these selectors."""
        shows = np.zeros(self.count, bool)
        for block in self._blocks:
            bits = block.columns.intersected(pattern)
            shows[block.game[unpacked(bits[None], len(block.game))[0]]] = True
        return shows

    def positions_of(self, games: np.ndarray) -> list[np.ndarray]:
        """For ``extensions``: the positions of the games in a mask."""
        return [packed(games[block.game][None])[0] for block in self._blocks]

    def extensions(self, pattern: Sequence[int], alive: Sequence[np.ndarray]) -> np.ndarray:
        """For each selector, how many games show the pattern with that selector added."""
        totals, some, counted = np.zeros((3, len(self.selectors)), np.int64)
        prefix = np.array(pattern, np.int32)
        for block, counting in zip(self._blocks, alive, strict=True):
            bits, columns = block.columns
            lanes = block.columns.lane_scratch()
            games_kernel.count_games(
                bits, columns, block.words, counting, prefix, lanes, some, counted, totals
            )
        return totals
