"""The results of probes, matched to the nodes of a graph."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import networkx as nx

from tabiya.errors import InputError, clipped
from tabiya.files import PathLike
from tabiya.probes.folder import read_results
from tabiya.probes.metrics import SHORT_NAMES
from tabiya.probes.report import Row, TargetRows, by_target
from tabiya.probes.scores import Probed
from tabiya.progress import notice
from tabiya.schema import to_plain
from tabiya.views.graph_scores import NetworkScore, show_scores

NAMED_TARGETS = 4  # of those that match no node


def network_score(row: Row) -> NetworkScore:
    """From a stored result. An interval that was not measured is None."""

    def interval(name: str) -> tuple[float, float] | None:
        low, high = row.get(name) or (None, None)
        return (low, high) if low is not None and high is not None and low <= high else None

    return NetworkScore(
        net=row["net"],
        layer=row["layer"],
        metric=SHORT_NAMES[row["metric"]],
        score=row["score"],
        baseline=row["baseline"],
        added=row["added"],
        interval=interval("added_interval"),
        score_interval=interval("interval"),
    )


@dataclass(frozen=True)
class ProbeScores:
    """Each network's best layer for each target, with the kind of probe that adds most."""

    rows: Sequence[Row]
    net: str | None = None  # that gives the colours; by default, the first

    @classmethod
    def read(cls, results: Iterable[PathLike | Probed], *, net: str | None = None) -> "ProbeScores":
        """Raises ``InputError`` for a folder without results, or a ``net`` that was not probed."""
        targets: list[TargetRows] = []
        for given in results:
            targets += (
                by_target(to_plain(given.results)) if isinstance(given, Probed) else read_results(given)
            )
        best: dict[tuple[str, str], Row] = {}
        for row in (row for target in targets for row in target.bests.values()):
            best.setdefault((row["id"] or row["target"], row["net"]), row)
        nets = list(dict.fromkeys(name for _, name in best))
        if net is not None and net not in nets:
            raise InputError(f"no network is named '{clipped(net)}'. These scores are of {', '.join(nets)}.")
        return cls(list(best.values()), net or next(iter(nets), None))

    @property
    def ids(self) -> set[str]:
        """Of the concepts that were probed."""
        return {row["id"] for row in self.rows if row["id"]}

    def _matching(self, own: Collection[str], reverses: Collection[str]) -> list[Row]:
        """The rows of these concepts. A reverse counts only where White stood for the side to move."""
        turned = [row for row in self.rows if row["id"] in reverses and row["view"] != "white"]
        return turned + [row for row in self.rows if row["id"] in own]

    def check(self, own: Collection[str], reverses: Collection[str]) -> None:
        """Raise ``InputError`` if no score is of these concepts, and give a notice if some are not."""
        matched = {row["target"] for row in self._matching(own, reverses)}
        targets = list(dict.fromkeys(row["target"] for row in self.rows))
        left = [target for target in targets if target not in matched]
        names = "; ".join(map(clipped, left[:NAMED_TARGETS])) + ("; …" if len(left) > NAMED_TARGETS else ".")
        if not matched:
            raise InputError(
                f"none of the probed targets is a concept of this graph: {names} "
                "Probe these concepts, or add the file of those that were probed."
            )
        if left:
            notice(
                f"{len(left):,} of the {len(targets):,} probed targets are no concept of this graph: {names}"
            )

    def show(self, graph: nx.Graph) -> int:
        """Add the columns and colours, and return how many nodes have scores."""
        found = {}
        for node, columns in graph.nodes(data=True):
            rows = self._matching(
                {str(node), columns.get("concept", "")}, {columns.get("reversed_concept", "")}
            )
            if rows:
                found[node] = list(map(network_score, {row["net"]: row for row in rows}.values()))
        show_scores(graph, found, net=self.net)
        return len(found)


def add_probe_scores(graph: nx.Graph, *results: PathLike | Probed, net: str | None = None) -> int:
    """Give a concept graph's nodes their probe scores as columns, and colour it by them, in place.

    Each network's best layer counts. A column names its network and its metric, as ``maia AUC added`` does,
    and has ``low`` and ``high`` beside it. Targets that are no node are named in a notice. If that is all
    of them, ``InputError`` is raised.

    Args:
        graph: A graph whose nodes are concepts, such as ``concept_graph`` gives.
        results: What ``run_probes`` returned, or the folders that ``tabiya probe`` wrote.
        net: The network that gives the colours. By default, the first.

    Returns:
        How many nodes have scores.

    Example:
        # needs a network's weights
        positions = tabiya.sample_games().positions(move=21)
        concepts = tabiya.ConceptSet(["[bkB=g7]", "[wK=h1]"]).measured(positions)
        targets = tabiya.concept_targets(concepts, positions, "mover")
        probed = tabiya.run_probes(positions, tabiya.load_subject("maia-1900.pb.gz"), targets)
        tabiya.add_probe_scores(tabiya.concept_graph(concepts, sample=0), probed)
    """
    scores = ProbeScores.read(results, net=net)
    own, reverses = (
        set(nx.get_node_attributes(graph, name).values()) for name in ("concept", "reversed_concept")
    )
    scores.check(own | set(map(str, graph)), reverses)
    return scores.show(graph)
