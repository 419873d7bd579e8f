"""What a run of probes gives: a score for each network, layer and target, with its controls."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from tabiya.compatibility import former_fields
from tabiya.concepts.protocol import Concept

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True)
class ProbeResult:
    """How well one probe read one target from one layer, on held-out games. The controls share its metric."""

    net: str
    target: str
    layer: str
    probe: str
    metric: str  # "r2", "auc" or "average_precision"
    score: float
    interval: tuple[float, float]  # 95%, from resampling games
    raw_board: float  # the score from the board alone
    random_net: float  # from the same layer of an untrained network
    shuffled: float  # for the labels in random order
    added: float  # the score, less the better of the raw board and the untrained network
    view: str
    share: float | None  # how often a yes/no target holds
    id: str | None  # the concept's
    pattern: str | None
    alpha: float
    by_alpha: dict[str, float]  # scores inside the training folds
    context: float | None = None  # from move number and opening alone
    near_miss: float | None = None  # the area under the ROC curve, matches against near misses
    near_miss_raw_board: float | None = None


@former_fields(made="provenance")
@dataclass(frozen=True, eq=False)
class Probed:
    """The results of ``run_probes``, and how many distinct positions and games they rest on."""

    results: list[ProbeResult]
    positions: int
    games: int
    provenance: dict[str, Any]  # the inputs, the seed and each network's checksum
    concepts: Mapping[str, Concept] = field(default_factory=dict)  # those among the targets, by id

    def to_frame(self) -> "pd.DataFrame":
        """One row a result, with its interval as ``low`` and ``high``."""
        import pandas as pd

        frame = pd.DataFrame(map(asdict, self.results))
        frame[["low", "high"]] = frame.pop("interval").tolist()
        return frame.drop(columns="by_alpha")

    def best(self) -> list[ProbeResult]:
        """For each network, target and probe its best layer, by what the network adds, most first."""
        rising = sorted(self.results, key=lambda result: result.score)
        best = {(result.net, result.target, result.probe): result for result in rising}
        return sorted(best.values(), key=lambda result: -result.added)
