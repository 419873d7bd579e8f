"""A comparison as networkx graphs on its one layout: one sample's map, or the difference of two."""

import math
from collections.abc import Sequence

import networkx as nx
import numpy as np

from tabiya.belief_maps.structure_maps.results import PEOPLE, AtlasComparison, Difference, Link, Sample
from tabiya.structures.book.words import pawns
from tabiya.views.graph_layout import MAX_RADIUS, colour_groups, style_graph

ALIKE = "alike"
COLOURS = {"invents": "#b2182b", "more": "#ef8a62", ALIKE: "#c4bfb2", "less": "#67a9cf", "lacks": "#2166ac"}
REACHED, UNREACHED = "reached", "never reached"
SMALLEST = 2.5  # radius


def comparison_graph(
    comparison: AtlasComparison, name: str | None = None, against: str | None = PEOPLE
) -> nx.DiGraph:
    """The map of one sample (by default the first model) set against another, or alone if that is None.

    Nodes are numbered from 1. Each has ``label``, ``pattern``, ``fen``, every sample's games and share (as
    "games: people" and "share: people"), and ``viz``. A disc's area is its share, or the larger of the two.
    Its ``group`` and colour are the verdict, with ``log2_ratio`` and, if they differ, ``q_value``. An edge is
    a change of structure, with its ``label`` of moves, both samples' games and shares, and a ``verdict``.
    Raises ``InputError`` for two samples that were not set against each other.
    """
    sample = comparison.sample(name)
    shown, differences = [sample], {}
    if against is not None:
        shown.append(comparison.sample(against))
        differences = {
            (difference.structure, difference.detail): difference
            for difference in comparison.contrast(sample.name, against).differences
            if difference.kind != "plan"
        }
    graph: nx.DiGraph[int] = nx.DiGraph(name=" against ".join(sample.name for sample in shown))
    _add_structures(graph, comparison, shown, differences)
    _add_changes(graph, shown, differences)
    drawn = [sample for sample in comparison.samples if sample.role != "baseline" or sample in shown]
    largest = max(max(sample.structure_games) / sample.games for sample in drawn)
    positions = np.array([structure.position for structure in comparison.structures])
    style_graph(graph, dict.fromkeys(graph, 1), coordinates=positions)
    for number, viz in graph.nodes(data="viz"):  # one scale serves every map of the comparison
        share = max(sample.structure_games[number - 1] / sample.games for sample in shown)
        viz["size"] = round(max(MAX_RADIUS * math.sqrt(share / largest), SMALLEST), 2)
    colour_groups(graph, COLOURS | {REACHED: "#1f6f8b", UNREACHED: COLOURS[ALIKE]})
    return graph


def _add_structures(
    graph: nx.DiGraph,
    comparison: AtlasComparison,
    shown: Sequence[Sample],
    differences: dict[tuple[int, int | None], Difference],
) -> None:
    clearest = [place for place, detail in differences if detail is None]  # these are labelled first
    for place, structure in enumerate(comparison.structures):
        graph.add_node(
            place + 1,
            label=structure.name,
            description=pawns(structure.pattern, structure.fen),
            pattern=str(structure.pattern),
            fen=structure.fen,
        )
        node = graph.nodes[place + 1]
        for sample in comparison.samples:
            node[f"games: {sample.name}"] = sample.structure_games[place]
            node[f"share: {sample.name}"] = sample.structure_games[place] / sample.games
        if len(shown) == 1:
            node["group"] = REACHED if shown[0].structure_games[place] else UNREACHED
            continue
        first, second = ((sample.structure_games[place] + 0.5) / sample.games for sample in shown)
        node.update(group=ALIKE, log2_ratio=math.log2(first / second))
        if difference := differences.get((place, None)):
            node.update(group=difference.verdict, q_value=difference.q_value, rank=clearest.index(place) + 1)


def _add_changes(
    graph: nx.DiGraph, shown: Sequence[Sample], differences: dict[tuple[int, int | None], Difference]
) -> None:
    changes: list[dict[tuple[int, int], Link]] = [
        {(link.source, link.target): link for link in sample.links if link.changes} for sample in shown
    ]
    for (source, target), link in (changes[-1] | changes[0]).items():
        games = [links[source, target].changes if (source, target) in links else 0 for links in changes]
        often = max(count / sample.games for count, sample in zip(games, shown, strict=True))
        graph.add_edge(source + 1, target + 1, label=str(link.moves), weight=round(50 * math.sqrt(often), 3))
        edge = graph.edges[source + 1, target + 1]
        for count, sample in zip(games, shown, strict=True):
            edge[f"games: {sample.name}"] = count
            edge[f"share: {sample.name}"] = count / max(sample.structure_games[source], 1)
        if len(shown) > 1:
            difference = differences.get((source, target))
            edge["verdict"] = difference.verdict if difference else ALIKE
