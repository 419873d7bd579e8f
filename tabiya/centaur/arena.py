"""The team at play: many games in one batch, so that each network is called once a move for all of them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from tabiya.centaur import values
from tabiya.datasets.boards import Boards
from tabiya.datasets.kernels.play_kernel import CHECKMATE, FIFTY_MOVES, REPEATS, REPETITION
from tabiya.devices import current_device
from tabiya.engines.leela import Network, load_network
from tabiya.engines.search import Lines, Searcher
from tabiya.engines.uci import EngineSpec
from tabiya.engines.weights import network_path
from tabiya.errors import InputError
from tabiya.stats import mixed
from tabiya.training import MAX_MINUTES, check_integer, check_number, import_torch

MAX_PLIES = 600  # then a game is a draw
MAX_DEPTH = 1_000  # of an engine's search
MEMBERS = ("first", "second")


@lru_cache(8)
def _cached_network(path: Path, modified: int, device: str) -> Network:
    """The last two arguments are there to tell when a copy is stale."""
    return load_network(path)


@dataclass(frozen=True, kw_only=True)
class Setup:
    """Who plays whom: a ``team`` of two lc0 networks, by path or Maia's name, against an engine at ``depth``.

    The ``expert`` engine scores moves, for a manager or for labels. Nothing is opened until it is needed, so
    a setup can be sent to another process. Unless the players ``claim_draws``, a game goes on until
    fivefold repetition or the 75-move rule. Raises ``InputError`` for a number out of range.
    """

    team: tuple[str, str]
    opponent: EngineSpec = field(default_factory=EngineSpec)
    depth: int = 1
    expert: EngineSpec = field(default_factory=EngineSpec)
    seed: int = 0
    claim_draws: bool = True

    def __post_init__(self) -> None:
        if isinstance(self.team, str) or len(self.team) != 2:
            raise InputError("`team` must name two networks.")
        check_integer("depth", self.depth, 1, MAX_DEPTH)
        check_integer("seed", self.seed, 0, 2**63 - 1)
        for engine in (self.opponent, self.expert):
            check_number("timeout", engine.timeout, 0, MAX_MINUTES, above=True)

    @property
    def networks(self) -> list[Network]:
        """The two members, loaded. Raises ``InputError`` if a file is missing or is no lc0 network."""
        import_torch("A network")  # before anything is downloaded
        return [
            _cached_network(path.absolute(), path.stat().st_mtime_ns, current_device())
            for path in map(network_path, self.team)
        ]

    def team_json(self) -> list[list[str]]:
        """Each member's name and checksum, as stored files record them."""
        return [[network.name, network.checksum] for network in self.networks]

    @contextmanager
    def opened(self) -> Iterator["Arena"]:
        """The networks and the running engines, for the length of a ``with`` block."""
        with ExitStack() as stack:
            yield Arena(self, stack)


def extended(histories: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """Each tuple of moves with one more, unless that is 0."""
    pairs = zip(histories, moves.tolist(), strict=True)
    return np.fromiter(((*history, move) if move else history for history, move in pairs), object)


@dataclass(eq=False)
class GameBatch:
    """Games under way, with the team to move unless it is said otherwise."""

    lines: Lines
    white: np.ndarray  # whether the team has White
    ids: np.ndarray  # seed each game's coin
    starts: np.ndarray  # FENs
    moves: np.ndarray  # a tuple for each game: its moves so far

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: np.ndarray) -> "GameBatch":
        return GameBatch(
            self.lines[rows], self.white[rows], self.ids[rows], self.starts[rows], self.moves[rows]
        )

    def after(self, moves: np.ndarray) -> "GameBatch":
        """A copy with a move made in each game; 0 leaves a game as it is."""
        return replace(self, lines=self.lines.after(moves), moves=extended(self.moves, moves))

    @classmethod
    def concat(cls, parts: list["GameBatch"]) -> "GameBatch":
        return cls(
            lines=Lines.concat([part.lines for part in parts]),
            white=np.concatenate([part.white for part in parts]),
            ids=np.concatenate([part.ids for part in parts]),
            starts=np.concatenate([part.starts for part in parts]),
            moves=np.concatenate([part.moves for part in parts]),
        )

    @property
    def team_to_move(self) -> np.ndarray:
        return self.lines.boards.white_to_move == self.white


@dataclass(frozen=True, eq=False)
class Turn:
    """The team's move in each game."""

    moves: np.ndarray
    proposals: np.ndarray  # (games, 2); equal where the members agree, or one plays alone
    logits: np.ndarray  # above 0 for the second member; 0 where they agreed, or the coin decided


Mover = Callable[["Arena", GameBatch], Turn]
Logits = Callable[["Arena", GameBatch, np.ndarray], np.ndarray]  # from the disputed games and their proposals
OnMove = Callable[
    [np.ndarray, GameBatch, np.ndarray, Turn | None], None
]  # rows, games, moves, the team's turn


class Arena:
    """The open networks and engines of a ``Setup``."""

    def __init__(self, setup: Setup, stack: ExitStack) -> None:
        self.setup = setup
        self.networks = setup.networks
        self._stack = stack
        self.opponent = stack.enter_context(Searcher(setup.opponent, setup.depth))
        self._experts: dict[tuple[int, bool], Searcher] = {}

    def expert(self, depth: int, *, cleared: bool = True) -> Searcher:
        """The expert engine. If ``cleared``, it forgets its hash table before each search."""
        key = depth, cleared
        if key not in self._experts:
            self._experts[key] = self._stack.enter_context(
                Searcher(self.setup.expert, depth, cleared=cleared)
            )
        return self._experts[key]

    def proposal(self, member: int, games: GameBatch) -> np.ndarray:
        """The member's best move in each game."""
        return self.networks[member].evaluate(games.lines.boards).best()

    def managed(self, games: GameBatch, logits_of: Logits) -> Turn:
        """The protocol: an agreed move is played; otherwise the manager picks, and a tie goes to a coin."""
        proposals = np.column_stack([self.proposal(member, games) for member in (0, 1)])
        disputed = proposals[:, 0] != proposals[:, 1]
        logits = np.zeros(len(games))
        if disputed.any():
            logits[disputed] = logits_of(self, games[disputed], proposals[disputed])
        coins = mixed(games.ids << 20 | games.lines.boards.ply, self.setup.seed) & np.uint64(1) > 0
        second = np.where(logits == 0, coins, logits > 0)
        return Turn(np.where(second, proposals[:, 1], proposals[:, 0]), proposals, logits)

    def judged(self, games: GameBatch, depth: int) -> np.ndarray:
        """The expert's centipawns for the team, whoever is to move."""
        return self.expert(depth).centipawns(games.lines) * np.where(games.team_to_move, 1, -1)

    def play_out(self, games: GameBatch, mover: Mover, *, on_move: OnMove | None = None) -> np.ndarray:
        """The team's score in each game."""
        return self.rollout(games, mover, on_move=on_move)[:, values.SCORE]

    def rollout(
        self,
        games: GameBatch,
        mover: Mover,
        *,
        horizon: int | None = None,
        depth: int = 1,
        on_move: OnMove | None = None,
    ) -> np.ndarray:
        """Each game's leaf (see ``values``): at its end, or after ``horizon`` team moves and the reply."""
        leaves = np.zeros((len(games), values.WIDTH))
        rows = np.arange(len(games))  # of the games that go on
        team_moves = 0
        scores = leaves[:, values.SCORE]
        for team_side in [False, True] * MAX_PLIES:
            boards = games.lines.boards
            endings = boards.legal_moves().endings
            over = (endings > 0) | (boards.played >= MAX_PLIES)
            if not self.setup.claim_draws:
                over &= ~_may_play_on(boards, endings)
            if over.any():
                scores[rows[over]] = np.where(endings == CHECKMATE, ~games.team_to_move, 0.5)[over]
                games, rows = games[~over], rows[~over]
            if not len(rows):
                break
            if team_side and team_moves == horizon:
                centipawns = self.expert(depth, cleared=False).centipawns(games.lines)
                leaves[rows] = values.leaf_features(games.lines.boards, centipawns)
                break
            turn, moves = None, np.zeros(len(rows), np.int64)
            if team_side:
                turn = mover(self, games)
                moves = turn.moves
                team_moves += 1
            elif (waiting := ~games.team_to_move).any():
                moves[waiting] = self.opponent.moves(games.lines[waiting])
            if on_move:
                on_move(rows, games, moves, turn)
            games = games.after(moves)
        return leaves

    def describe(self) -> dict[str, Any]:
        """The opponent, as stored files record it."""
        description = {
            "engine": self.opponent.name,
            "depth": self.setup.depth,
            "options": dict(self.setup.opponent.options),
        }
        return description if self.setup.claim_draws else description | {"claim_draws": False}


def _may_play_on(boards: Boards, endings: np.ndarray) -> np.ndarray:
    """Where a draw could be claimed, but no rule ends the game."""
    repeats = boards.history(1)[:, 0, REPEATS]
    is_open = (repeats < 4) & (boards.halfmove_clock < 150) & (boards.played < MAX_PLIES)
    return np.isin(endings, (FIFTY_MOVES, REPETITION)) & is_open


def alone(moves: np.ndarray) -> Turn:
    """The turn of a player that has no partner."""
    return Turn(moves, np.column_stack([moves, moves]), np.zeros(len(moves)))


def after_each_proposal(games: GameBatch, proposals: np.ndarray) -> GameBatch:
    """Every game after its first proposal, then every game after its second."""
    return GameBatch.concat([games.after(moves) for moves in proposals.T])
