"""What ``compare_rewards`` and ``explain_rewards`` find. Each class also reads as a mapping."""

from dataclasses import dataclass

from tabiya.compatibility import Record
from tabiya.stats import Estimate


@dataclass(frozen=True, eq=False)
class SeedMean(Record, Estimate):
    """Points a game, averaged over seeds, with a 95% interval; one seed gives none."""


@dataclass(frozen=True, eq=False)
class CurvePoint(Record):
    """The agents' points a game after so many steps, with the 95% interval over seeds."""

    steps: int
    mean: float
    interval: tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class ArmResult(Record):
    """One kind of reward against one opponent. ``over_sparse`` is paired by seed, where that arm was run."""

    arm: str
    opponent: str
    score: SeedMean
    over_sparse: SeedMean | None
    curve: list[CurvePoint]


@dataclass(frozen=True, eq=False, kw_only=True)
class RewardComparison(Record):
    """For each opponent, ``results`` has the starting policy and then each arm, after ``steps`` steps."""

    steps: int
    seeds: list[int]
    games: int
    learning_rate: float
    results: list[ArmResult]


@dataclass(frozen=True, eq=False)
class Saliency(Record):
    """A position's reward for ``side``, and the size of its gradient on each square, from a1 to h8."""

    model: str
    fen: str
    side: str
    reward: float
    squares: list[float]


@dataclass(frozen=True, eq=False)
class RewardEffect(Record, Estimate):
    """How much higher a reward is where a concept holds, in the reward's standard deviations."""

    share: float  # of the positions, in which the concept holds
    p: float
    q: float  # corrected over all the concepts that were tested


@dataclass(frozen=True, eq=False)
class ConceptEffects(Record):
    """A concept's effect on each model's reward. White stands for the side that has just moved."""

    concept: str
    id: str
    effects: list[RewardEffect]


@dataclass(frozen=True, eq=False, kw_only=True)
class RewardExplanation(Record):
    """What some rewards value. Whatever is given for each model is in the order of ``models``."""

    models: list[str]
    positions: int
    game: str  # the players and the result of the game that is followed
    along: list[list[float]]  # each model's reward after each ply of that game
    saliency: list[Saliency]
    concepts: list[ConceptEffects]  # the smallest p-value first
    agreement: list[list[float]] | None  # the correlations of the effects; needs two models, three concepts
