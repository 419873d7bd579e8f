"""A small graph laid out as cards on a grid: each node is a diagram, with its name below."""

import math

import networkx as nx
import numpy as np
import scipy

BOARD = 78.0  # a diagram's side, in the units of the layout
DISC = 14.0  # the radius of a node that has no diagram
CELL = np.array([176.0, 150.0])
CARD = np.array([BOARD + 22, BOARD + 30])  # what an edge should keep clear of
SPARE_CELLS = 1.3  # for each node
TRIES = 400  # moves for each node, in the search for a tidy layout
MOST_TRIES = 16_000

# What each fault costs, in cells of edge length.
BEHIND_A_CARD, CROSSING, BACKWARDS = 15.0, 2.0, 0.5
TRACE_WEIGHT = 3.0


def lay_out_cards(graph: nx.Graph, *, seed: int = 0) -> None:
    """Give each node a place of its own, and mark those with a ``viz["diagram"]`` to be drawn as boards.

    Edges are kept short, and clear of cards and of each other. Arrows mostly run from left to right. Edges
    marked ``viz["minor"]`` are not drawn, and so do not count.
    """
    if not len(graph):
        return
    numbers = {node: number for number, node in enumerate(graph)}
    drawn = [(a, b, edge) for a, b, edge in graph.edges(data=True) if not edge.get("viz", {}).get("minor")]
    edges = np.array([(numbers[a], numbers[b]) for a, b, _ in drawn], int).reshape(-1, 2)
    weights = np.array([TRACE_WEIGHT if "step" in edge else 1.0 for *_, edge in drawn])
    cells = _grid(len(graph))
    places = _tidied(_first_places(len(graph), edges, cells), edges, weights, cells, seed)
    for (_, attributes), (x, y) in zip(graph.nodes(data=True), cells[places].tolist(), strict=True):
        viz = attributes.setdefault("viz", {})
        is_card = bool(viz.get("diagram"))
        viz.update(position={"x": x, "y": y, "z": 0.0}, size=BOARD / 2 if is_card else DISC, card=is_card)


def _grid(count: int) -> np.ndarray:
    """The centres of the cells. Every other row is shifted, so that each cell has six neighbours."""
    rows = max(round(math.sqrt(SPARE_CELLS * count / 1.4)), 1)
    row, column = np.divmod(np.arange(rows * math.ceil(SPARE_CELLS * count / rows))[::-1], rows)[::-1]
    cells = np.column_stack([column + row % 2 / 2, row]) * CELL
    return cells - cells.mean(0)


def _first_places(count: int, edges: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Each node's cell, as near as can be to where a layout by graph distance puts it."""
    if count < 3:
        return np.arange(count)
    links = scipy.sparse.coo_array((np.ones(len(edges)), tuple(edges.T)), (count, count))
    hops = scipy.sparse.csgraph.shortest_path(links.toarray(), directed=False, unweighted=True)
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() + 1
    layout = nx.kamada_kawai_layout(nx.empty_graph(count), dict(enumerate(map(_by_number, hops))))
    points = np.array([layout[node] for node in range(count)])
    points = points @ np.linalg.svd(points, full_matrices=False)[2].T  # the longer side lies flat
    if (points[edges[:, 1], 0] - points[edges[:, 0], 0]).sum() < 0:
        points = -points
    points *= cells.std(0) / np.maximum(points.std(0), 1e-9)
    return scipy.optimize.linear_sum_assignment(((points[:, None] - cells) ** 2).sum(2))[1]


def _by_number(values: np.ndarray) -> dict[int, float]:
    return dict(enumerate(values.tolist()))


def _tidied(
    places: np.ndarray, edges: np.ndarray, weights: np.ndarray, cells: np.ndarray, seed: int
) -> np.ndarray:
    """Simulated annealing: a node moves to a cell near one of its neighbours, or swaps with what is there."""
    if not len(edges):
        return places
    offsets = (cells[None] - cells[:, None]) / CELL  # [from, to]
    distances = np.hypot(offsets[..., 0], offsets[..., 1])
    lengths, nearest = distances**1.5 + BACKWARDS * (offsets[..., 0] < 0), distances.argsort(1)[:, 1:13]
    behind, sides = _obstacles(cells)

    def cost(places: np.ndarray) -> float:
        starts, ends = places[edges].T
        hidden = behind[starts, ends][:, places].sum(1)
        side = sides[starts, ends]
        parted = side[:, starts] * side[:, ends] < 0  # [i, j]: the line of i runs between the ends of j
        return (
            weights @ (lengths[starts, ends] + BEHIND_A_CARD * hidden)
            + CROSSING * (parted & parted.T).sum() / 2
        )

    rng, current = np.random.default_rng(seed), cost(places)
    tries = min(TRIES * len(places), MOST_TRIES)
    pairs = rng.choice(np.vstack([edges, edges[:, ::-1]]), tries)
    allowances = rng.exponential(np.geomspace(4, 0.1, tries))
    for (node, neighbour), choice, allowance in zip(pairs, rng.random(tries), allowances, strict=True):
        cell = nearest[places[neighbour], int(choice * nearest.shape[1])]
        moved = np.where(places == cell, places[node], places)
        moved[node] = cell
        if (changed := cost(moved)) < current + allowance:
            places, current = moved, changed
    return places


def _obstacles(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For the line from cell i to cell j: whether it passes behind a card at k, and on which side k lies."""
    points = (cells / CARD).astype(np.float32)
    offsets = points[None] - points[:, None]
    x, y = offsets[..., 0], offsets[..., 1]
    across = x[:, :, None] * y[:, None] - y[:, :, None] * x[:, None]
    along = x[:, :, None] * x[:, None] + y[:, :, None] * y[:, None]
    is_between = (along > 1e-3) & (along < (x**2 + y**2)[:, :, None] - 1e-3)
    behind = is_between & (abs(across) < (abs(x) + abs(y))[:, :, None] / 2)
    return behind, np.sign(across.round(3)).astype(np.int8)
