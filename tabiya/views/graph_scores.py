"""Probe scores on a graph: as columns, as colours with a legend, and as a sentence for each node."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import networkx as nx

from tabiya.stats import Estimate
from tabiya.views.graph_layout import add_remark, colour_groups

MOST, SOME, LITTLE = "closes over half of the gap", "closes a fifth to a half", "closes under a fifth"
UNCLEAR, NOT_PROBED = "adds nothing clear", "not probed"
COLOURS = {MOST: "#08306b", SOME: "#2b7bba", LITTLE: "#89bedc", UNCLEAR: "#e69f00", NOT_PROBED: "#d9d5cc"}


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
    score_interval: tuple[float, float] | None = None

    @property
    def is_clear(self) -> bool:
        """Whether the interval is above zero."""
        return self.interval is not None and self.interval[0] > 0

    @property
    def gap_closed(self) -> float:
        """What the network adds, as a share of all that the best control leaves. Any metric gives one."""
        return self.added / (1 - self.baseline) if self.baseline < 1 else 0.0

    def columns(self) -> dict[str, float | str]:
        """As a graph's columns. Each names the network and the metric, so that none mixes two metrics."""
        stem = f"{self.net} {self.metric}"
        columns: dict[str, float | str] = {stem: self.score}
        if self.score_interval:
            columns[f"{stem} low"], columns[f"{stem} high"] = self.score_interval
        columns |= {f"{stem} baseline": self.baseline, f"{stem} added": self.added}
        if self.interval:
            columns[f"{stem} added low"], columns[f"{stem} added high"] = self.interval
        return columns | {f"{self.net} gap closed": self.gap_closed, f"{self.net} layer": self.layer}

    def sentence(self) -> str:
        """Such as "maia, block 3: AUC 0.91, which adds +0.12 (+0.08 to +0.16) to the best control."."""
        added = Estimate(self.added, self.interval)
        score = f"{self.metric} {self.score:.2f}"
        return f"{self.net}, {self.layer}: {score}, which adds {added:+.2f} to the best control."


def show_scores(
    graph: nx.Graph, scores: Mapping[Hashable, Sequence[NetworkScore]], *, net: str | None = None
) -> None:
    """Give these nodes their scores as columns, and colour the whole graph by what one network adds.

    That is ``net``, or else the first. With neither, nothing changes.
    """
    net = net or next((score.net for of_node in scores.values() for score in of_node), None)
    if net is None:
        return
    for node, attributes in graph.nodes(data=True):
        attributes["group"] = NOT_PROBED
        for score in scores.get(node, ()):
            attributes.update(score.columns())
            add_remark(graph, node, score.sentence())
            if score.net == net:
                attributes["group"] = _verdict(score)
    colour_groups(graph, COLOURS)
    graph.graph["coloured_by"] = (
        f"Colour: how much of the gap between the best control and a perfect score a probe of {net} closes."
    )


def _verdict(score: NetworkScore) -> str:
    if not score.is_clear:
        return UNCLEAR
    return MOST if score.gap_closed > 0.5 else SOME if score.gap_closed >= 0.2 else LITTLE
