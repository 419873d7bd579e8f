"""What ``compare_rewards`` and ``explain_rewards`` find."""

from dataclasses import dataclass, field

from tabiya.stats import Effect, Estimate


@dataclass(frozen=True)
class SeedMean(Estimate):
    """Points a game, averaged over seeds, with a 95% interval; one seed gives none."""


@dataclass(frozen=True)
class CurvePoint:
    """The agents' points a game after so many steps, with the 95% interval over seeds."""

    steps: int
    mean: float
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class ArmResult:
    """One kind of reward against one opponent. ``over_sparse`` is paired by seed, where that arm was run."""

    arm: str
    opponent: str
    score: SeedMean
    over_sparse: SeedMean | None
    curve: list[CurvePoint]


@dataclass(frozen=True, kw_only=True)
class RewardComparison:
    """For each opponent, ``results`` has the starting policy and then each arm, after ``steps`` steps."""

    steps: int
    seeds: list[int]
    games: int
    learning_rate: float
    results: list[ArmResult]


@dataclass(frozen=True)
class Saliency:
    """A position's reward for ``side``, and the size of its gradient on each square, from a1 to h8."""

    model: str
    fen: str
    side: str
    reward: float
    squares: list[float]


@dataclass(frozen=True)
class ConceptEffects:
    """A concept's effect on each model's reward. White stands for the side that has just moved."""

    concept: str
    id: str
    effects: list[Effect]


@dataclass(frozen=True)
class ConceptValue:
    """A concept's weight in one reward, and how often its teacher chose it in its own games."""

    weight: Estimate  # in log-odds
    rate: Estimate | None  # of choosing a move after which it holds, in its chances; None for too few
    chances: int = 0  # the teacher's decisions in which it holds after some legal moves, but not all
    random_rate: float | None = None  # how often a random mover would choose it in those


@dataclass(frozen=True, kw_only=True)
class WeightedConcept:
    """A concept of some concept rewards. White stands for the side that has just moved."""

    concept: str
    id: str
    pattern: str
    description: str
    chances: int  # explained positions in which it holds after some legal moves, but not all
    random_rate: float | None  # how often it holds there after a random move
    by_model: list[ConceptValue | None]  # None for a reward without it


@dataclass(frozen=True, kw_only=True)
class TeacherContrast:
    """How much more often one teacher than another chose a concept, each in its own games."""

    concept: str
    id: str
    models: tuple[str, str]
    rates: tuple[float, float]
    chances: tuple[int, int]
    random_rates: tuple[float, float]  # of a random mover, in each teacher's chances
    difference: Estimate  # the first rate less the second
    p: float
    q: float  # corrected over the concepts that the two share
    # q is below 0.05, random moves would differ less, and no larger contrast is about much the same moves
    distinct: bool


@dataclass(frozen=True)
class MoveTerm:
    """A concept that holds after a move, named in the game's colours."""

    concept: str
    id: str
    weight: float


@dataclass(frozen=True, kw_only=True)
class MoveBreakdown:
    """A move's ``score`` is ``base`` plus the weights of its ``terms``. Its ``reward`` is a tenth of that."""

    model: str
    fen: str  # before the move
    move: str  # in SAN
    uci: str
    rank: int  # among the legal moves, from 1
    probability: float  # that the teacher would play it
    reward: float
    score: float
    base: float  # the intercept, and the concepts that hold after every legal move
    terms: list[MoveTerm]  # the heaviest first


@dataclass(frozen=True, kw_only=True)
class RewardExplanation:
    """What some rewards value. Whatever is given for each model is in the order of ``models``.

    Only networks have a ``saliency``. The last four fields are of the concept rewards alone.
    """

    models: list[str]
    positions: int
    game: str  # the players and the result of the game that is followed
    along: list[list[float]]  # each model's reward after each ply of that game
    saliency: list[Saliency]
    concepts: list[ConceptEffects]  # the smallest p-value first
    agreement: list[list[float]] | None  # the correlations of the effects; needs two models, three concepts
    concept_models: list[str] = field(default_factory=list)
    weights: list[WeightedConcept] = field(default_factory=list)
    contrasts: list[TeacherContrast] = field(default_factory=list)  # the first against each of the others
    breakdowns: list[list[MoveBreakdown]] = field(default_factory=list)  # the move played, and the best other
