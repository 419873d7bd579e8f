"""What the stages of a ``BeliefRun`` return."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from tabiya.stats import Estimate

_JSON_KEYS = {"origin": "from", "target": "to"}  # "from" cannot name a field


class Result:
    """A base for a dataclass that converts to JSON."""

    def to_json(self) -> dict[str, Any]:
        """Plain dicts and lists, as ``--json`` prints them."""
        return {_JSON_KEYS.get(name, name): _plain(value) for name, value in vars(self).items()}


def _plain(value: Any) -> Any:
    if isinstance(value, Result):
        return value.to_json()
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


@dataclass(frozen=True)
class NarrationResult(Result):
    """How many games were narrated, and how many of the people's moves were read back, or could not be."""

    games: int
    held_out_games: int
    human_moves: int
    human_unparsed: int


@dataclass(frozen=True)
class TrainingResult(Result):
    """``losses`` are held-out, after so many ``steps``. The model kept has the least, ``held_out_loss``."""

    tokens: int
    parameters: int
    held_out_loss: float
    steps: list[int]
    losses: list[float]
    seconds: float
    stopped_early: bool


@dataclass(frozen=True)
class SamplingResult(Result):
    """How many sampled sentences told a move, and how many set out to but could not be read."""

    moves: int
    unparsed: int
    unparsed_share: float


@dataclass(frozen=True)
class PieceShare(Result):
    """The model's moves with one kind of piece. ``illegal`` counts those that it could make on no board."""

    piece: str
    count: int
    share: float
    human_share: float
    illegal: int


@dataclass(frozen=True)
class FileShare(Result):
    """The share of the model's moves, and of people's, that end on one file of the board."""

    file: str
    share: float
    human_share: float


@dataclass(frozen=True)
class Comparison(Result):
    """The model's moves beside people's. A statistic is None where there are too few moves to give it.

    ``illegal_share`` is of moves that the piece could make on no board, with a 95% interval. Pearson's r,
    chi-square and Cramér's V compare the counts of moves by piece.
    """

    moves: int
    human_moves: int
    illegal_share: float | None
    illegal_share_interval: list[float] | None
    human_illegal: int
    piece_correlation: float | None
    piece_correlation_p: float | None
    chi_square: float | None
    chi_square_p: float | None
    cramers_v: float | None
    pieces: list[PieceShare]
    columns: list[FileShare]


@dataclass(frozen=True)
class LegalShare(Result, Estimate):
    """A share of legal moves, with its 95% interval by game."""


@dataclass(frozen=True)
class Legality(Result):
    """How often the model's next move in a held-out game is legal, by all the rules of chess.

    The baseline is the move that the same side played in another game, at the same move number.
    """

    positions: int
    legal: LegalShare
    baseline: LegalShare

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """The inverse of ``to_json``."""
        return cls(data["positions"], LegalShare(**data["legal"]), LegalShare(**data["baseline"]))


@dataclass(frozen=True)
class Baseline(Result):
    """The figures of ``StatsResult`` for a frequency table, a barely trained model, or other people."""

    name: str
    moves: int
    unparsed_share: float
    illegal_share: float | None
    piece_correlation: float | None
    cramers_v: float | None
    legal: LegalShare | None


@dataclass(frozen=True)
class StatsResult(Comparison, SamplingResult):
    """The sampling's counts and the comparison. ``true_legality`` is None if no game was continued."""

    true_legality: Legality | None
    baselines: list[Baseline] = field(default_factory=list)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """The inverse of ``to_json``."""
        parts = {
            "pieces": [PieceShare(**row) for row in data["pieces"]],
            "columns": [FileShare(**row) for row in data["columns"]],
            "true_legality": data["true_legality"] and Legality.from_json(data["true_legality"]),
            "baselines": [
                Baseline(**{**row, "legal": row["legal"] and LegalShare(**row["legal"])})
                for row in data.get("baselines", ())
            ],
        }
        return cls(**{**data, **parts})


@dataclass(frozen=True)
class MapSummary(Result):
    """One map, by its title. The last two are as in ``BoardFit``, or None if the nodes are not squares."""

    map: str
    nodes: int
    edges: int
    board_fit: float | None
    diagonal_angle: float | None


@dataclass(frozen=True)
class MapResult(Result):
    """The first map's figures, the board fits of the people's map and of the control, and every map."""

    nodes: int
    edges: int
    board_fit: float | None
    diagonal_angle: float | None
    human_board_fit: float | None
    shuffled_board_fit: float | None
    maps: list[MapSummary]


@dataclass(frozen=True)
class RouteStep(Result):
    """One edge of a route, with the pieces that could move along it. Its keys are from, to and pieces."""

    origin: str
    target: str
    pieces: list[str]


@dataclass(frozen=True)
class Route(Result):
    """A coarse or granular route. ``path`` and ``steps`` are None if the ends are not connected."""

    origin: str
    target: str
    kind: str
    path: list[str] | None
    steps: list[RouteStep] | None


@dataclass(frozen=True)
class NavigationResult(Result):
    """The coarse and then the granular route, for each journey in turn."""

    routes: list[Route]


@dataclass(frozen=True)
class RunResult:
    """The result of every stage. The last two are None if the model's moves gave no map."""

    narration: NarrationResult
    training: TrainingResult
    stats: StatsResult
    map: MapResult | None
    navigation: NavigationResult | None

    def to_json(self) -> dict[str, Any]:
        """The stages' keys in one object, as ``belief run --json`` prints it."""
        merged = self.narration.to_json() | self.training.to_json() | self.stats.to_json()
        if self.map is None or self.navigation is None:
            return merged | {"board_fit": None}
        return merged | self.map.to_json() | self.navigation.to_json()


@dataclass(frozen=True)
class StageRecord(Result):
    """What a finished stage stored: its settings, its result as JSON, and a hash that later stages cite."""

    job: dict[str, Any]
    figures: dict[str, Any]
    stamp: str
