"""Named concepts in the concept graph."""

from collections.abc import Sequence

import networkx as nx

from tabiya.ccas.concepts import Concepts
from tabiya.ccas.graph import lay_out, plain_graph
from tabiya.concepts.protocol import evaluate_all
from tabiya.datasets.positions import Positions
from tabiya.rules.named import NamedConcept


def named_graph(
    named: Sequence[NamedConcept],
    mined: Concepts | None = None,
    positions: Positions | None = None,
    *,
    seed: int = 0,
    max_nodes: int | None = None,
) -> nx.DiGraph:
    """The hierarchy of named concepts, joined to the mined ones that imply them.

    Support is measured on ``positions``, or else on the mined concepts' sample. Beside mined concepts, a
    named one that never holds is left out.
    """
    graph, kept = (nx.DiGraph(), None) if mined is None else plain_graph(mined, max_nodes=max_nodes)
    positions = positions or (kept and kept.sample) or None
    values = evaluate_all(named, positions) if positions else [None] * len(named)
    for concept, holds in zip(named, values, strict=True):
        if mined is None or holds is None or holds.any():
            figures = {} if holds is None else {"support": float(holds.mean())}
            graph.add_node(
                concept.id,
                label=concept.name,
                kind="named",
                pattern=concept.goal,
                description=concept.description,
                **figures,
            )
    links = [
        pair for rules in dict.fromkeys(concept.family for concept in named) for pair in rules.hierarchy()
    ]
    if kept and kept.namings:
        implied = {
            one.id: set(naming.implies if naming else ())
            for one, naming in zip(kept.patterns, kept.namings, strict=True)
        }
        for id_, own in implied.items():  # only from the most general patterns that imply a concept
            parents = (other for other, _, how in graph.in_edges(id_, "relation") if how == "specialisation")
            links += [(id_, name) for name in sorted(own.difference(*map(implied.__getitem__, parents)))]
    for specific, general in links:
        if specific in graph and general in graph:
            graph.add_edge(general, specific, relation="specialisation", weight=1.0)
    lay_out(graph, seed=seed)
    return graph
