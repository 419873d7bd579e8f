"""What ``explain_team`` finds."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from tabiya.stats import Estimate, mean_by_game


@dataclass(frozen=True)
class GameMean(Estimate):
    """A mean over decisions, with a 95% interval in which the game is the unit."""

    @classmethod
    def of(cls, values: ArrayLike, games: ArrayLike) -> "GameMean":
        """The mean of ``values``; ``games`` has the game of each."""
        estimate = mean_by_game(values, games)
        return cls(estimate.mean, estimate.interval)


@dataclass(frozen=True)
class AttentionTest:
    """The mean attention to two kinds of square. ``a_w`` is the probability that the first gets more."""

    test: str
    condition: str
    first: float
    second: float
    a_w: float


@dataclass(frozen=True)
class HeatMap:
    """The attention of the CLS token to each square of one position, from a1 to h8."""

    fen: str
    attention: list[float]


@dataclass(frozen=True)
class BoardFeature:
    """A feature's mean over the boards given to each member. ``a_w`` runs from 0.5, for no effect, to 1."""

    feature: str
    first: float
    second: float
    a_w: float


@dataclass(frozen=True)
class MoveFeature:
    """The share of each member's proposals that have a feature, and the second's less the first's."""

    feature: str
    first: GameMean
    second: GameMean
    difference: GameMean


@dataclass(frozen=True)
class ConceptAdvantage:
    """How much more the second member's move is worth, in points a decision. White stands for the team."""

    concept: str
    id: str
    decisions: int
    advantage: GameMean  # where the concept holds
    difference: GameMean  # from where it does not
    q_value: float


@dataclass(frozen=True)
class Surrogate:
    """A rule list fitted to a model's choices, and the share of them that it matches on held-out games."""

    rules: list[str]
    agreement: GameMean
    majority: float  # the agreement of always making the model's commoner choice


@dataclass(frozen=True, kw_only=True)
class TeamExplanation:
    """Which member is right where. Without a model, the parts about it are empty, and ``retold`` is None."""

    team: list[str]
    games: int
    decisions: int
    judge: str
    advantage: GameMean  # of the second member's move, over all decisions
    attention: list[AttentionTest]
    heat_maps: list[HeatMap]
    board_features: list[BoardFeature]
    move_features: list[MoveFeature]
    concepts: list[ConceptAdvantage]  # the smallest p-value first
    rules: list[str]  # of the concept manager
    retold: Surrogate | None
    gains: dict[str, GameMean]  # each manager's over a coin, in points a decision, on held-out games
