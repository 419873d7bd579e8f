"""A styled graph as the data that ``graph.js`` draws, and as a page of its own."""

import json
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import networkx as nx

from tabiya.files import PathLike
from tabiya.views import graph_legend
from tabiya.views.boards import Diagram
from tabiya.views.graph_attributes import is_number
from tabiya.views.graph_layout import label_lines
from tabiya.views.pages import write_page

_SHARES = {"support": "Holds in {:.0%} of the positions.", "score": "{1} scores {0:.0%}."}


def write_graph_page(graph: nx.Graph, path: PathLike) -> None:
    write_page(path, Path(__file__).with_name("templates") / "graph.html", graph=graph_view_data(graph))


def graph_view_json(graph: nx.Graph, *, flipped: bool = False) -> str:
    """A laid-out graph as the JSON that ``GraphView`` draws, for a ``page_text`` that includes ``graph.js``.

    With ``flipped``, the nodes' diagrams have Black at the bottom.
    """
    return json.dumps(graph_view_data(graph, flipped=flipped))


def graph_view_data(graph: nx.Graph, *, flipped: bool = False) -> dict[str, Any]:
    """What ``new GraphView(element, data)`` takes. Every node needs a ``community`` and a full ``viz``."""
    dashed = graph_legend.relations(graph)
    return {
        "title": str(graph.name or "A graph"),
        "nodes": [_node(graph, node, flipped) for node in graph_legend.by_importance(graph)],
        "edges": [
            {
                "from": str(source),
                "to": str(target),
                "label": str(edge.get("label", "")),
                "relation": str(edge.get("relation", "")),
                "weight": edge["weight"] if is_number(edge.get("weight")) else 1,
                "arrow": graph_legend.has_arrow(graph, edge),
                "dashed": dashed.get(str(edge.get("relation")), False),
            }
            for source, target, edge in graph.edges(data=True)
        ],
        "groups": list(graph_legend.groups(graph).items()),
        "relations": list(dashed.items()),
        "note": str(graph.graph.get("legend", "")),
    }


def _node(graph: nx.Graph, node: Hashable, flipped: bool) -> dict[str, Any]:
    attributes, label = graph.nodes[node], graph_legend.caption(graph, node)
    viz = attributes["viz"]
    diagram = Diagram.from_json(viz.get("diagram", {}))
    shares = {name: attributes[name] for name in _SHARES if "pattern" in attributes and name in attributes}
    side = str(attributes.get("score_for", "White"))
    scorer = side[:1].upper() + side[1:]
    return {
        "id": str(node),
        "label": label,
        "lines": label_lines(label),
        "x": float(viz["position"]["x"]),
        "y": -float(viz["position"]["y"]),  # Gephi's y runs up, and SVG's down
        "size": float(viz["size"]),
        "colour": graph_legend.colour(graph, node),
        "description": str(attributes.get("description", "")),
        "figures": " ".join(
            _SHARES[name].format(share, scorer) for name, share in shares.items() if is_number(share)
        ),
        "keywords": " ".join(str(attributes.get(name, "")) for name in ("label", "known_as", "pattern")),
        "diagram": diagram.svg(title=label, standalone=False, flipped=flipped) if diagram else "",
    }
