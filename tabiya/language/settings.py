"""The settings of a language model, the defaults of a run's stages, and the ranges of their numbers."""

from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path

from tabiya.errors import InputError, clipped

WINDOW_CONTEXT = 64  # tokens: a few moves
WHOLE_GAME_CONTEXT = 1024  # tokens: about 60 moves
MAX_PARAMETERS = 2_000_000_000  # the largest GPT-2 has 1.5 billion
MOST_GAMES = 50_000  # Feldman used 23,000; half an hour on one core reads about this many
MOST_WHOLE_GAMES = 5_000_000  # their tokens take 1.5 GB
GAME_MOVES = 30  # how far whole games are learned, played and scored
MOST_GAME_MOVES = 200
STEERED_MOVES = 25
OWN_GAMES = 3_000
STEERING_METHODS = ("likelihood", "means")
PROMPTS = (
    # The four that Feldman names.
    "The game begins as",
    "In move 20",
    "Black takes white",
    "Check.",
    # Four that balance them towards the phases of real games.
    "In move 8",
    "In move 12",
    "In move 30",
    "In move 45",
)

# The least and the greatest value of each argument. Whole bounds ask for a whole number.
_RANGES: dict[str, tuple[float, float]] = {
    "most": (2, 10**9),
    "holdout": (0.0, 1.0),
    "layers": (1, 1_000),
    "width": (32, 16_384),
    "context": (32, 65_536),
    "minutes": (1e-6, 1e6),
    "steps": (1, 10**9),
    "moves": (1, 10**7),
    "games": (1, 10**6),
    "controls": (2, 1_000),
    "strength": (-100.0, 100.0),
    "temperature": (1e-6, 1e6),
    "continued": (0, 10**6),
    "min_count": (0, 10**9),
    "seed": (0, 2**32 - 1),
}
_OPTIONAL = ("steps", "moves", "continued")


def check_numbers(**arguments: float | None) -> None:
    """Raise ``InputError`` for the first of these arguments that is out of its range."""
    for name, value in arguments.items():
        if value is None and name in _OPTIONAL:
            continue
        low, high = _RANGES[name]
        whole = isinstance(low, int)
        if value is None or not isinstance(value, Integral if whole else Real) or not low <= value <= high:
            wanted = f"a whole number from {low:,} to {high:,}" if whole else f"from {low:g} to {high:,.0f}"
            raise InputError(f"`{name}` must be {wanted}, not {clipped(repr(value))}.")


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    """What the settings of every text have in common."""

    base: str | None = None
    layers: int
    width: int
    minutes: float = 5
    steps: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_numbers(
            layers=self.layers, width=self.width, minutes=self.minutes, steps=self.steps, seed=self.seed
        )
        if self.width % 32:
            raise InputError(f"`width` must be a multiple of 32, not {self.width}.")
        if (parameters := 12 * self.layers * self.width**2) > MAX_PARAMETERS:
            raise InputError(
                f"the model would have {parameters:,} weights, over the limit of {MAX_PARAMETERS:,}. "
                "Lower `layers` or `width`."
            )

    @property
    def base_folder(self) -> Path | None:
        """Where the model to fine-tune lies. For a name on the hub, no such folder exists."""
        return Path(self.base) if self.base else None


@dataclass(frozen=True, kw_only=True)
class LanguageModelSettings(TrainingSettings):
    """How ``BeliefRun.train`` makes its GPT-2. Raises ``InputError`` for a number out of range.

    ``base`` is a GPT-2 to fine-tune: a folder, or a name on the Hugging Face hub. Without it a compact model
    of ``layers`` and ``width`` (a multiple of 32) is trained from scratch. With ``whole_games`` every
    training window starts at a game's beginning, as probing needs. ``context`` is in tokens: by default 64,
    or 1,024 for whole games. Training ends within ``minutes``; ``steps`` makes it repeatable.
    """

    layers: int = 2
    width: int = 96
    context: int | None = None
    whole_games: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "context", self.context_length)
        check_numbers(context=self.context)

    @property
    def context_length(self) -> int:
        """``context``, or its default."""
        if self.context is not None:
            return self.context
        return WHOLE_GAME_CONTEXT if self.whole_games else WINDOW_CONTEXT


@dataclass(frozen=True, kw_only=True)
class MoveModelSettings(TrainingSettings):
    """How ``WholeGameRun.train`` makes its GPT-2. Raises ``InputError`` for a number out of range.

    It learns the first ``moves`` moves of each game. ``base`` is such a model to fine-tune, by its folder.
    Without it one of ``layers`` and ``width`` (a multiple of 32) is trained from scratch. Training ends
    within ``minutes``; ``steps`` makes it repeatable.
    """

    layers: int = 4
    width: int = 128
    moves: int = GAME_MOVES

    def __post_init__(self) -> None:
        super().__post_init__()
        check_numbers(moves=self.moves)
        if self.moves > MOST_GAME_MOVES:
            raise InputError(f"`moves` is limited to {MOST_GAME_MOVES} of each game.")
