"""What is measured of a model that plays whole games."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from tabiya.belief_maps.results import LegalShare, Result, TrainingResult
from tabiya.belief_maps.structure_maps.results import AtlasComparison
from tabiya.datasets.export import games_as_pgn
from tabiya.datasets.table import GameTable
from tabiya.files import PathLike, write_text


@dataclass(frozen=True)
class FirstAttempts(Result):
    """How often a model's first attempt at the next move of a real game is legal, at temperature 1.

    An attempt is ``exact`` if it is also spelt rightly, with any capture or check; that is None for English,
    whose wording varies. ``by_move`` is the legal share at each move number.
    """

    games: int
    positions: int
    legal: LegalShare
    exact: LegalShare | None
    by_move: list[float]


@dataclass(frozen=True)
class PlayCounts(Result):
    """What it took to draw a model's own games.

    ``own_moves`` counts the half-moves that the model chose, and ``first_attempts_legal`` those that needed
    no second attempt. ``illegal_attempts`` counts at most 20 for a move. ``short_games`` ended too soon, and
    were replaced.
    """

    own_games: int
    own_moves: int
    first_attempts_legal: int
    illegal_attempts: int
    short_games: int


@dataclass(frozen=True, eq=False)
class PlayedGames:
    """A model's own games, all legal, with the counts of its attempts."""

    table: GameTable
    counts: PlayCounts

    def __len__(self) -> int:
        return len(self.table)

    def save(self, path: PathLike) -> None:
        """Write the games as PGN."""
        write_games(self.table, path)


def write_games(table: GameTable, path: PathLike) -> None:
    write_text(path, "".join(games_as_pgn(table, range(len(table)))))


@dataclass(frozen=True)
class Copies(Result):
    """How many games repeat a training game for their first ``moves`` moves, and how soon they leave them.

    ``median_new_move`` is the median number of a game's first move that no training game has on that line.
    """

    games: int
    copies: int
    moves: int
    median_new_move: float | None


@dataclass(frozen=True)
class LegalityResult(Result):
    """A model's first attempts in held-out games, beside those of its baselines in the same positions.

    ``baselines`` has the legal share of each by name.
    """

    model: FirstAttempts
    baselines: dict[str, LegalShare]

    def to_json(self) -> dict[str, Any]:
        """The keys that ``--json`` prints, ``legal_share`` first."""
        model = self.model.to_json()
        legal, exact = model.pop("legal"), model.pop("exact")
        return {
            "legal_share": legal["mean"],
            "legal_share_interval": legal["interval"],
            "exact_share": exact,
            "legal_share_by_move": model["by_move"],
            "continued_games": model["games"],
            "continued_positions": model["positions"],
            "legal_share_baselines": {name: share.to_json() for name, share in self.baselines.items()},
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """The inverse of ``to_json``."""
        model = FirstAttempts(
            games=data["continued_games"],
            positions=data["continued_positions"],
            legal=LegalShare(data["legal_share"], data["legal_share_interval"]),
            exact=data["exact_share"] and LegalShare(**data["exact_share"]),
            by_move=data["legal_share_by_move"],
        )
        return cls(
            model, {name: LegalShare(**share) for name, share in data["legal_share_baselines"].items()}
        )


@dataclass(frozen=True, eq=False)
class OwnGamesResult(PlayCounts):
    """The counts, and the model's copies of training games beside those among as many held-out games."""

    copies: Copies
    held_out_copies: Copies

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """The inverse of ``to_json``."""
        return cls(**{**data, **{name: Copies(**data[name]) for name in ("copies", "held_out_copies")}})


@dataclass(frozen=True)
class WholeGameResult:
    """The result of every stage of a ``WholeGameRun``. ``atlas`` is None with too few games for one."""

    games: int
    held_out_games: int
    training: TrainingResult
    legality: LegalityResult
    own_games: OwnGamesResult
    atlas: AtlasComparison | None

    def to_json(self) -> dict[str, Any]:
        """The stages' keys in one object, as ``belief run --text moves --json`` prints it."""
        counts = {"games": self.games, "held_out_games": self.held_out_games}
        stages = self.legality.to_json() | counts | self.training.to_json() | self.own_games.to_json()
        if self.atlas is None:
            return stages | {"structure_r": None, "atlas": None}
        structure_r = self.atlas.contrasts[0].structure_r
        return stages | {"structure_r": structure_r and structure_r.mean, "atlas": self.atlas.summary()}
