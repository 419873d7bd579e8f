"""The managers. Each is called with the games in which the team is to move, and gives the team's turn."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tabiya.centaur.arena import MEMBERS, Arena, Games, Setup, Turn, alone, both_ways
from tabiya.centaur.models import ManagerModel, load_manager
from tabiya.datasets.snapshots import positions_of
from tabiya.errors import InputError, suggestion
from tabiya.progress import notice
from tabiya.rules.named import Rules

NAMES = (*MEMBERS, "random", "expert", "expert-alone", "oracle")


class Manager:
    """With no opinion, this is the random manager."""

    @property
    def name(self) -> str:
        return "random"

    def describe(self, arena: Arena) -> dict[str, Any]:
        """All that decides its games."""
        return {"manager": self.name, "team": arena.setup.team_json(), "seed": arena.setup.seed}

    def __call__(self, arena: Arena, games: Games) -> Turn:
        return arena.managed(games, self.leaning)

    def leaning(self, arena: Arena, games: Games, proposals: np.ndarray) -> np.ndarray:
        """Above 0 for the second member, below for the first."""
        return np.zeros(len(games))


@dataclass(frozen=True)
class Member(Manager):
    index: int

    @property
    def name(self) -> str:
        return MEMBERS[self.index]

    def describe(self, arena: Arena) -> dict[str, Any]:
        """Its games are the same in any team."""
        name, checksum = arena.setup.team_json()[self.index]
        return {"manager": f"{name} alone", "member": checksum}

    def __call__(self, arena: Arena, games: Games) -> Turn:
        return alone(arena.proposal(self.index, games))


@dataclass(frozen=True)
class Expert(Manager):
    """An engine scores the position after each of the two moves; or plays by itself."""

    depth: int
    by_itself: bool = False

    @property
    def name(self) -> str:
        return f"expert{' alone' * self.by_itself}, depth {self.depth}"

    def describe(self, arena: Arena) -> dict[str, Any]:
        own = {"manager": self.name} if self.by_itself else super().describe(arena)
        return own | {"expert": [arena.expert(self.depth).name, dict(arena.setup.expert.options)]}

    def __call__(self, arena: Arena, games: Games) -> Turn:
        return (
            alone(arena.expert(self.depth).moves(games.lines))
            if self.by_itself
            else super().__call__(arena, games)
        )

    def leaning(self, arena: Arena, games: Games, proposals: np.ndarray) -> np.ndarray:
        first, second = np.split(arena.judged(both_ways(games, proposals), self.depth), 2)
        return second - first


@dataclass(frozen=True)
class Oracle(Manager):
    """Plays out both moves, with the better member alone against the real opponent."""

    member: int
    # By game: the result if that member plays on alone. It holds until the other member's move is taken.
    _known: dict[int, tuple[int, np.ndarray, np.ndarray]] = field(default_factory=dict, compare=False)

    @property
    def name(self) -> str:
        return "oracle"

    def describe(self, arena: Arena) -> dict[str, Any]:
        return super().describe(arena) | {"plays_on": self.member}

    def __call__(self, arena: Arena, games: Games) -> Turn:
        turn = super().__call__(arena, games)
        for game, ply, move in zip(
            games.ids.tolist(), games.lines.boards.ply.tolist(), turn.moves, strict=True
        ):
            if game in self._known and self._known[game][0] == ply:
                _, proposals, results = self._known[game]
                self._known[game] = ply, proposals, results[proposals == move]
        return turn

    def leaning(self, arena: Arena, games: Games, proposals: np.ndarray) -> np.ndarray:
        results, plies = np.full(proposals.shape, np.nan), games.lines.boards.ply.tolist()
        for row, game in enumerate(games.ids.tolist()):
            if game in self._known and self._known[game][0] < plies[row]:
                results[row, self.member] = self._known[game][2][0]
        wanted = np.isnan(results.T)
        results.T[wanted] = arena.play_out(both_ways(games, proposals)[wanted.ravel()], Member(self.member))
        self._known.update(zip(games.ids.tolist(), zip(plies, proposals, results, strict=True), strict=True))
        return results[:, 1] - results[:, 0]


@dataclass(frozen=True)
class Learned(Manager):
    model: ManagerModel

    @property
    def name(self) -> str:
        return f"{self.model.name} ({self.model.made['variant']})"

    def describe(self, arena: Arena) -> dict[str, Any]:
        return super().describe(arena) | {"model": self.model.checksum}

    def leaning(self, arena: Arena, games: Games, proposals: np.ndarray) -> np.ndarray:
        return self.model.leanings(games.lines.boards)


@dataclass(frozen=True)
class ByRules(Manager):
    """A rule file's first solution of ``prefer(P, first)`` or ``prefer(P, second)``."""

    rules: Rules

    @property
    def name(self) -> str:
        return f"{Path(self.rules.program.sources[-1].name).stem} (rules)"

    def describe(self, arena: Arena) -> dict[str, Any]:
        return super().describe(arena) | {
            "rules": hashlib.sha256(self.rules.program.sources[-1].text.encode()).hexdigest()
        }

    def leaning(self, arena: Arena, games: Games, proposals: np.ndarray) -> np.ndarray:
        found = self.rules.query(
            "prefer(P, Member)", positions_of(games.lines.boards.fens()), shown=len(games)
        )
        chosen = [found.bindings.get(row, {}).get("Member") for row in range(len(games))]
        return np.array([(name == "second") - (name == "first") for name in chosen], float)


def check_team(model: ManagerModel, setup: Setup) -> None:
    if [checksum for _, checksum in model.made["team"]] != [network.checksum for network in setup.networks]:
        notice(
            f"Warning: {model.name} was trained to manage "
            f"{' and '.join(name for name, _ in model.made['team'])}, in that order."
        )


def manager_named(name: str, setup: Setup, *, depth: int = 1) -> Manager:
    """Any but the oracle, which must be told the better member: one of ``NAMES``, a model, or a rule file."""
    if name in MEMBERS:
        return Member(MEMBERS.index(name))
    if name in ("random", "expert", "expert-alone"):
        return Manager() if name == "random" else Expert(depth, name == "expert-alone")
    if not Path(name).exists():
        raise InputError(
            f"no such file.{suggestion(name, NAMES)} A manager is a model, a rule file, or one of: "
            f"{', '.join(NAMES)}.",
            path=name,
        )
    if Path(name).suffix.lower() == ".pl":
        return ByRules(Rules.read(name))
    check_team(model := load_manager(name), setup)
    return Learned(model)
