"""Routes across a map: the paper's coarse one (Algorithm 1) and granular one (Equation 1)."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import chess
import networkx as nx
import numpy as np

from tabiya.belief_maps.comparison import could_move
from tabiya.belief_maps.mapping import places_of
from tabiya.belief_maps.parsing import PIECES
from tabiya.errors import InputError, clipped, suggestion

KINDS = ("coarse", "granular")


def _choices(
    graph: nx.Graph, places: Mapping[str, np.ndarray], here: str, target: str, kind: str
) -> Iterator[str]:
    """The neighbours, best first: those abreast of the line to the target, then those nearest the target."""
    line = places[target] - places[here]

    def rank(node: str) -> tuple[bool, float, str]:
        step = places[node] - places[here]
        along = float(step @ line / max(line @ line, 1e-12))
        if not 0 < along <= 1 + 1e-9 and node != target:
            return True, round(float(np.hypot(*step - line)), 6), node
        aside = 0 if node == target else np.hypot(*step - along * line)
        return False, round(float(aside if kind == "coarse" else np.hypot(np.hypot(*step), aside)), 6), node

    return iter(sorted(graph[here], key=rank))


def route(graph: nx.Graph, origin: str, target: str, kind: str = "coarse") -> list[str] | None:
    """None if there is none.

    The paper's walk can circle or stick. This one never returns to a node, and backs out of dead ends.
    """
    if kind not in KINDS:
        raise InputError(f"a route is coarse or granular, not '{clipped(kind)}'.")
    for node in (node for node in (origin, target) if node not in graph):
        raise InputError(f"'{clipped(node)}' is not on the map.{suggestion(node, graph)}")
    places, seen = places_of(graph), {origin}
    trail = [(origin, _choices(graph, places, origin, target, kind))]
    while trail and trail[-1][0] != target:
        if (step := next((node for node in trail[-1][1] if node not in seen), None)) is None:
            trail.pop()
        else:
            seen.add(step)
            trail.append((step, _choices(graph, places, step, target, kind)))
    return [node for node, _ in trail] or None


def movers(origin: str, target: str) -> list[str]:
    """The pieces, of either colour, that could make a step; none if its ends are not squares."""
    if not {origin, target} <= set(chess.SQUARE_NAMES):
        return []
    return [
        piece
        for piece in PIECES
        if any(could_move(colour, piece, origin, target) for colour in ("white", "black"))
    ]


def steps_of(path: list[str] | None) -> list[dict[str, object]] | None:
    return None if path is None else [{"from": a, "to": b, "pieces": movers(a, b)} for a, b in pairwise(path)]
