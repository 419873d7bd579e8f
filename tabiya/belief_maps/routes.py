"""Routes across a map: Feldman's coarse route (Algorithm 1) and granular route (Equation 1)."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import networkx as nx
import numpy as np

from tabiya.belief_maps.maps import coordinates_of
from tabiya.belief_maps.moves import pieces_that_could_move
from tabiya.errors import InputError, clipped, suggestion
from tabiya.structures.comparison.routes import ROUTE_KINDS, check_route_kind


@dataclass(frozen=True)
class RouteStep:
    """One edge of a route, with the pieces that could move along it."""

    origin: str
    target: str
    pieces: list[str]


@dataclass(frozen=True)
class MapRoute:
    """A coarse or granular route. ``path`` and ``steps`` are None if the ends are not connected."""

    origin: str
    target: str
    kind: str
    path: list[str] | None
    steps: list[RouteStep] | None

    def to_json(self) -> dict[str, Any]:
        """As ``--json`` prints it: the ends are "from" and "to", which cannot be the names of fields."""
        steps = (
            None
            if self.steps is None
            else [{"from": step.origin, "to": step.target, "pieces": step.pieces} for step in self.steps]
        )
        return {"from": self.origin, "to": self.target, "kind": self.kind, "path": self.path, "steps": steps}


def _ranked_neighbours(
    graph: nx.Graph, coordinates: Mapping[str, np.ndarray], here: str, target: str, kind: str
) -> Iterator[str]:
    """Best first: those that project onto the line to the target, then the rest by their distance to it."""
    line = coordinates[target] - coordinates[here]

    def rank(node: str) -> tuple[bool, float, str]:
        step = coordinates[node] - coordinates[here]
        along = float(step @ line / max(line @ line, 1e-12))
        if not 0 < along <= 1 + 1e-9 and node != target:
            return True, round(float(np.hypot(*step - line)), 6), node
        off_line = 0 if node == target else np.hypot(*step - along * line)
        cost = off_line if kind == "coarse" else np.hypot(np.hypot(*step), off_line)
        return False, round(float(cost), 6), node

    return iter(sorted(graph[here], key=rank))


def route(graph: nx.Graph, origin: str, target: str, kind: str = "coarse") -> list[str] | None:
    """The nodes of a route across a laid-out map, with both ends; None if they are not connected.

    A "coarse" route keeps near the straight line to the target, and a "granular" one also prefers short
    steps. Feldman's walk can circle or stick; this one never returns to a node, and backs out of dead ends.
    Raises ``InputError`` for another kind, or for an end that is not on the map.
    """
    check_route_kind(kind)
    for end in (origin, target):
        if end not in graph:
            hint = suggestion(str(end), map(str, graph))
            raise InputError(f"'{clipped(str(end))}' is not on the map.{hint}")
    coordinates, visited = coordinates_of(graph), {origin}
    stack = [(origin, _ranked_neighbours(graph, coordinates, origin, target, kind))]
    while stack:
        here, neighbours = stack[-1]
        if here == target:
            return [node for node, _ in stack]
        step = next((node for node in neighbours if node not in visited), None)
        if step is None:
            stack.pop()
        else:
            visited.add(step)
            stack.append((step, _ranked_neighbours(graph, coordinates, step, target, kind)))
    return None


def both_routes(graph: nx.Graph, origin: str, target: str) -> list[MapRoute]:
    """The coarse and the granular route, with the pieces that could make each step."""
    routes = []
    for kind in ROUTE_KINDS:
        path, steps = route(graph, origin, target, kind), None
        if path is not None:
            steps = [RouteStep(a, b, pieces_that_could_move(a, b)) for a, b in pairwise(path)]
        routes.append(MapRoute(origin, target, kind, path, steps))
    return routes
