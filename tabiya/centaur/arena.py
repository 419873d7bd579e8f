"""The team at play: many games in step, so that each network is called once a move for all of them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from tabiya.centaur import outlooks
from tabiya.datasets.kernels.play_kernel import CHECKMATE
from tabiya.engines.leela import Network, load_network
from tabiya.engines.search import Lines, Searcher
from tabiya.engines.uci import EngineSpec
from tabiya.engines.weights import network_path
from tabiya.stats import mixed

MOST_PLIES = 600  # then a game is a draw
MEMBERS = ("first", "second")


@lru_cache(8)
def _loaded(path: Path, stamp: int) -> Network:
    return load_network(path)


@dataclass(frozen=True, kw_only=True)
class Setup:
    """Who plays whom. It can be sent to another process."""

    team: tuple[str, str]
    opponent: EngineSpec = field(default_factory=EngineSpec)
    depth: int = 1
    expert: EngineSpec = field(default_factory=EngineSpec)  # judges moves, for a manager or for labels
    seed: int = 0

    @property
    def networks(self) -> list[Network]:
        return [_loaded(path.absolute(), path.stat().st_mtime_ns) for path in map(network_path, self.team)]

    def team_json(self) -> list[list[str]]:
        return [[network.name, network.checksum] for network in self.networks]

    @contextmanager
    def opened(self) -> Iterator["Arena"]:
        with ExitStack() as stack:
            yield Arena(self, stack)


@dataclass(eq=False)
class Games:
    """Games under way, with the team to move unless it is said otherwise."""

    lines: Lines
    white: np.ndarray  # whether the team has White
    ids: np.ndarray  # seed each game's coin

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: np.ndarray) -> "Games":
        return Games(self.lines[rows], self.white[rows], self.ids[rows])

    def after(self, moves: np.ndarray) -> "Games":
        return Games(self.lines.after(moves), self.white, self.ids)

    @classmethod
    def concat(cls, parts: list["Games"]) -> "Games":
        columns = (np.concatenate([getattr(part, name) for part in parts]) for name in ("white", "ids"))
        return cls(Lines.concat([part.lines for part in parts]), *columns)

    @property
    def team_to_move(self) -> np.ndarray:
        return self.lines.boards.white_to_move == self.white


@dataclass(frozen=True, eq=False)
class Turn:
    """The team's move in each game."""

    moves: np.ndarray
    proposals: np.ndarray  # (games, 2); equal where the members agree, or one plays alone
    leanings: np.ndarray  # above 0 for the second member; 0 where they agreed, or the coin decided


Mover = Callable[["Arena", Games], Turn]
Leaning = Callable[["Arena", Games, np.ndarray], np.ndarray]  # from the disputed games and their proposals
Watcher = Callable[[np.ndarray, Games, np.ndarray, Turn | None], None]  # rows, games, moves, the team's turn


class Arena:
    """The open networks and engines of a ``Setup``."""

    def __init__(self, setup: Setup, stack: ExitStack) -> None:
        self.setup, self.networks, self._stack = setup, setup.networks, stack
        self.opponent = stack.enter_context(Searcher(setup.opponent, setup.depth))
        self._experts: dict[tuple[int, bool], Searcher] = {}

    def expert(self, depth: int, *, cleared: bool = True) -> Searcher:
        if (key := (depth, cleared)) not in self._experts:
            self._experts[key] = self._stack.enter_context(
                Searcher(self.setup.expert, depth, cleared=cleared)
            )
        return self._experts[key]

    def proposal(self, member: int, games: Games) -> np.ndarray:
        return self.networks[member].evaluate(games.lines.boards).best()

    def managed(self, games: Games, leaning: Leaning) -> Turn:
        """The protocol: an agreed move is played; otherwise the manager picks, and a tie goes to a coin."""
        proposals = np.column_stack([self.proposal(member, games) for member in (0, 1)])
        leanings, disputed = np.zeros(len(games)), proposals[:, 0] != proposals[:, 1]
        if disputed.any():
            leanings[disputed] = leaning(self, games[disputed], proposals[disputed])
        coins = mixed(games.ids << 20 | games.lines.boards.ply, self.setup.seed) & np.uint64(1) > 0
        second = np.where(leanings == 0, coins, leanings > 0)
        return Turn(np.where(second, proposals[:, 1], proposals[:, 0]), proposals, leanings)

    def judged(self, games: Games, depth: int) -> np.ndarray:
        """The expert's centipawns for the team, whoever is to move."""
        return self.expert(depth).centipawns(games.lines) * np.where(games.team_to_move, 1, -1)

    def play_out(self, games: Games, mover: Mover, *, watch: Watcher | None = None) -> np.ndarray:
        """The team's score in each game."""
        return self.look_ahead(games, mover, watch=watch)[:, outlooks.SCORE]

    def look_ahead(
        self,
        games: Games,
        mover: Mover,
        *,
        horizon: int | None = None,
        depth: int = 1,
        watch: Watcher | None = None,
    ) -> np.ndarray:
        """Each game's outlook at its end, or after ``horizon`` team moves and the opponent's reply."""
        found, rows, team_moves = np.zeros((len(games), outlooks.WIDTH)), np.arange(len(games)), 0
        scores = found[:, outlooks.SCORE]
        for team_side in [False, True] * MOST_PLIES:
            boards = games.lines.boards
            endings = boards.legal_moves().endings
            if (over := (endings > 0) | (boards.played >= MOST_PLIES)).any():
                scores[rows[over]] = np.where(endings == CHECKMATE, ~games.team_to_move, 0.5)[over]
                games, rows = games[~over], rows[~over]
            if not len(rows):
                break
            if team_side and team_moves == horizon:
                centipawns = self.expert(depth, cleared=False).centipawns(games.lines)
                found[rows] = outlooks.outlooks_of(games.lines.boards, centipawns)
                break
            turn, moves = None, np.zeros(len(rows), np.int64)
            if team_side:
                turn, team_moves = mover(self, games), team_moves + 1
                moves = turn.moves
            elif (waiting := ~games.team_to_move).any():
                moves[waiting] = self.opponent.moves(games.lines[waiting])
            if watch:
                watch(rows, games, moves, turn)
            games = games.after(moves)
        return found

    def describe(self) -> dict[str, Any]:
        return {
            "engine": self.opponent.name,
            "depth": self.setup.depth,
            "options": dict(self.setup.opponent.options),
        }


def alone(moves: np.ndarray) -> Turn:
    return Turn(moves, np.column_stack([moves, moves]), np.zeros(len(moves)))


def both_ways(games: Games, proposals: np.ndarray) -> Games:
    """Every game after its first proposal, then every game after its second."""
    return Games.concat([games.after(moves) for moves in proposals.T])
