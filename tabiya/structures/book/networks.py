"""What networks know of an atlas's structures and plans, as plain figures for its page and its map."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class NetworkScore:
    """How well a probe reads one concept from a network's best layer, beside the best control."""

    net: str
    layer: str
    metric: str
    score: float
    baseline: float
    added: float
    interval: tuple[float, float] | None  # of `added`

    @property
    def is_clear(self) -> bool:
        """Whether the interval is above zero."""
        return self.interval is not None and self.interval[0] > 0

    def columns(self) -> dict[str, float | str]:
        """As a graph's columns, each named after the network."""
        names = ("score", "baseline", "added", "layer", "metric")
        figures = {name: getattr(self, name) for name in names}
        if self.interval:
            figures |= {"added low": self.interval[0], "added high": self.interval[1]}
        return {f"{self.net} {name}": value for name, value in figures.items()}


NetworkScores = Mapping[str, Sequence[NetworkScore]]  # by the id of a structure or a plan
