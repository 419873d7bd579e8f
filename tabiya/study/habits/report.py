"""``HabitReport``: each policy's rate for each concept, as records, as a table and as a stored file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from tabiya.files import PathLike
from tabiya.schema import Count, Fraction, from_plain
from tabiya.stats import Estimate
from tabiya.stored import read_json, reading

if TYPE_CHECKING:
    import pandas as pd

KIND, VERSION = "habits", 1
DATA = "habits.json"
SIGNIFICANT = 0.05


@dataclass(frozen=True)
class HabitDifference:
    """The first policy's rate less the second's, over the same chances."""

    policies: tuple[str, str]
    difference: Estimate
    p: Fraction
    q: Fraction  # Benjamini and Hochberg's, over all the concepts and all the pairs of policies

    @property
    def is_clear(self) -> bool:
        return self.q < SIGNIFICANT


@dataclass(frozen=True, kw_only=True)
class HabitExample:
    """A position in which the policies with the highest and the lowest rate part. Moves are in UCI."""

    fen: str
    game: str
    policies: tuple[str, str]  # the keener first
    move: str  # the keener policy's likeliest move with the concept
    instead: str  # the other's likeliest without it
    rates: dict[str, float]  # each policy's probability of the concept's moves here


@dataclass(frozen=True, kw_only=True)
class Habit:
    """A concept with each policy's rate. In the concept, White is the side that chooses.

    Rates are None if there was no chance. Intervals and differences need 30 chances from ten games.
    """

    concept: str
    id: str
    pattern: str  # its notation
    words: str
    chances: Count
    rates: dict[str, float | None]
    intervals: dict[str, tuple[float, float] | None]
    random_rate: float | None
    differences: list[HabitDifference]
    example: HabitExample | None

    @property
    def widest(self) -> HabitDifference | None:
        """The largest of the clear differences."""
        clear = [one for one in self.differences if one.is_clear]
        return max(clear, key=lambda one: abs(one.difference.mean), default=None)

    @property
    def strength(self) -> float:
        """How far the widest difference's interval lies from 0, in standard deviations of one choice."""
        if not self.widest:
            return 0.0
        rates = {"random": self.random_rate} | self.rates
        pooled = sum(rates[name] or 0 for name in self.widest.policies) / 2
        least = min(map(abs, self.widest.difference.interval or (0,)))
        return float(least / (pooled * (1 - pooled)) ** 0.5)


@dataclass(frozen=True, kw_only=True)
class HabitReport:
    """What ``measure_habits`` found. Given concepts keep their order; mined ones come strongest first."""

    policies: list[str]
    positions: Count  # in which the rates were measured
    games: Count  # that those come from
    mined_positions: Count  # from other games; 0 if the concepts were given
    habits: list[Habit]
    made: dict[str, Any] = field(default_factory=dict)  # the input, its filters and the seed

    @classmethod
    def read(cls, path: PathLike) -> Self:
        """From a folder of ``measure_habits``, or its habits.json. Raises ``InputError`` if damaged."""
        path = Path(path, DATA) if Path(path).is_dir() else path
        data = read_json(path, what="a file of habits", versions={KIND: VERSION})
        with reading(path):
            return from_plain(data, cls)

    def strongest(self) -> list[Habit]:
        """The habits, with those that part the policies most first."""
        return sorted(self.habits, key=lambda habit: (-habit.strength, -habit.chances))

    def to_frame(self) -> "pd.DataFrame":
        """One row a concept: each rate with its bounds, then each difference with its bounds and its q."""
        import pandas as pd

        rows = []
        for habit in self.habits:
            row: dict[str, Any] = {"habit": habit.words, "pattern": habit.pattern, "chances": habit.chances}
            for name, rate in habit.rates.items():
                low, high = habit.intervals[name] or (None, None)
                row |= {f"rate: {name}": rate, f"low: {name}": low, f"high: {name}": high}
            row["rate: random"] = habit.random_rate
            for one in habit.differences:
                pair, (low, high) = " - ".join(one.policies), one.difference.interval or (None, None)
                row |= {
                    f"difference: {pair}": one.difference.mean,
                    f"low: {pair}": low,
                    f"high: {pair}": high,
                }
                row |= {f"low: {pair}": low, f"high: {pair}": high, f"q: {pair}": one.q}
            rows.append(row)
        return pd.DataFrame(rows, columns=None if rows else ["habit", "pattern", "chances"])
