"""What ``discover`` returns: the factors with their explanations, their vectors, and the baselines."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tabiya.concepts.protocol import Concept
from tabiya.datasets.positions import Positions
from tabiya.probes.causes.dictionaries import Dictionary
from tabiya.stats import Estimate

if TYPE_CHECKING:
    import pandas as pd

WELL_EXPLAINED, RELATIONS_ADD = 0.6, 0.2  # in F1
BASELINE_NAMES = {
    "factors": "factors",
    "neurons": "single neurons",
    "untrained": "untrained network's factors",
}


@dataclass(frozen=True)
class Factor:
    """One factor or feature of a layer, with the rule that fits it best in the training games.

    It is *on* above ``threshold``. Every score is from held-out games.
    """

    net: str
    layer: str
    number: int
    pattern: str | None  # the concept's, if it has one; for a rule about a square, on its commonest square
    name: str  # the rule in words
    fit: float  # the correlation between the rule and the factor's strength
    interval: tuple[float, float]
    shuffled: float  # the same search and measure, for the factor's values shuffled
    top: list[str]  # FENs, in the subject's view, from different games
    rule: str = ""  # in which "sq" stands for the square
    threshold: float = 0
    share: float = 0  # of the rows, in which it is on
    f1: Estimate | None = None  # of the rule, for where the factor is on
    precision: float = 0
    recall: float = 0
    plain_f1: float | None = None  # of the best rule without relations
    neuron_f1: float = 0  # of the same rule, with the single neuron that suits it best
    untrained_f1: float | None = None  # and with the untrained network's factor that suits it best
    squares: list[str] = field(default_factory=list)  # where it is strongest in each of `top`

    @property
    def gain(self) -> float:
        """Its F1, less the better of those without relations and from the untrained network."""
        return (self.f1.mean if self.f1 else 0) - max(self.plain_f1 or 0, self.untrained_f1 or 0)


@dataclass(frozen=True)
class Explained:
    """How well a set of units is explained, each by its own best rule."""

    units: str  # "factors", "neurons" or "untrained"
    count: int  # that are ever on
    f1: Estimate  # the mean
    always_f1: float  # the mean for the rule that says "on" everywhere
    well_explained: int  # with an F1 of 0.6 or more
    relational: int  # those of them whose F1 is 0.2 or more above that of any rule without relations
    variance: float | None  # the share that the vectors give back


class Example(NamedTuple):
    """A held-out position in which a factor is on."""

    position: Positions  # in the subject's view
    square: int | None
    strength: float
    concept: Concept | None  # the factor's rule on that square; None if it fails here


class Discovery(list[Factor]):
    """The factors, best explained first, as a list that also has their ``vectors`` and the ``baselines``."""

    def __init__(
        self,
        factors: Iterable[Factor],
        dictionary: Dictionary,
        baselines: Sequence[Explained],
        examples: Mapping[int, Sequence[Example]],
    ) -> None:
        super().__init__(factors)
        self.dictionary, self.baselines, self.examples = dictionary, list(baselines), dict(examples)

    @property
    def vectors(self) -> np.ndarray:
        """(factors, width), in the order of this list. ``dictionary`` has them all, by number."""
        return self.dictionary.vectors[[factor.number - 1 for factor in self]]

    def by_gain(self) -> list[Factor]:
        """The factors by falling ``gain``: first those that the network has had to learn."""
        return sorted(self, key=lambda factor: -factor.gain)

    def header(self) -> dict[str, Any]:
        """The method and the baselines, as they are stored beside the factors."""
        return {
            "method": self.dictionary.method,
            "per_square": self.dictionary.per_square,
            "baselines": list(map(asdict, self.baselines)),
        }

    def to_frame(self) -> "pd.DataFrame":
        """A row for each factor."""
        import pandas as pd

        rows = []
        for factor in self:
            assert factor.f1 and factor.f1.interval
            low, high = factor.f1.interval
            rows.append(asdict(factor) | {"f1": factor.f1.mean, "f1_low": low, "f1_high": high})
        return pd.DataFrame(rows)
