"""Coarse and granular routes between two structures, along the links of one sample's own games."""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from tabiya.errors import InputError, clipped
from tabiya.structures.comparison.records import AtlasComparison, ComparedSample, ExampleGame, Excerpt, Link

ROUTE_KINDS = ("coarse", "granular")
# What a step costs, beside minus the log of its link's share of games. Each outweighs all that is below it.
BACKWARDS = 1e6
STEP = 1e3  # of a coarse route; and of a granular one, where no game makes the change directly


def check_route_kind(kind: str) -> None:
    if kind not in ROUTE_KINDS:
        raise InputError(f"a route is coarse or granular, not '{clipped(kind)}'.")


@dataclass(frozen=True, kw_only=True)
class StructureStep:
    """One step of a route. Pawns cannot move back, so a step may have to follow its ``link`` backwards."""

    origin: str
    target: str
    is_backwards: bool
    link: Link
    share: float  # of the games of the link's first structure
    examples: tuple[tuple[ExampleGame, str], ...]  # each with the moves that lead from one to the other


def predecessors(sample: ComparedSample, kind: str) -> np.ndarray:
    """(start, end): the structure before the end on the route between them; negative if there is none."""
    costs = np.zeros((len(sample.structure_games),) * 2)  # 0 is no step
    for link in sample.links:
        surprise = -math.log(link.games / sample.structure_games[link.source])
        size = link.moves.size() ** 2 if link.moves and kind == "granular" else STEP
        costs[link.source, link.target] = size + surprise
    costs = np.where((costs == 0) & (costs.T > 0), BACKWARDS + costs.T, costs)
    return scipy.sparse.csgraph.dijkstra(costs, return_predecessors=True)[1]


def structure_route(
    comparison: AtlasComparison,
    start: int | str,
    end: int | str,
    kind: str = "coarse",
    *,
    of: str | None = None,
) -> list[StructureStep] | None:
    """The steps from one structure to another, in a model's games or in people's; None if there is no way.

    ``start`` and ``end`` are places or words of names, and ``of`` is by default the first model. A "coarse"
    route has the fewest steps, and a step may leap over all that a game did between two structures. A
    "granular" one goes by direct changes of few moves. Both prefer the links that more games take, and go
    backwards only where they must. Raises ``InputError`` for a baseline, or if the two ends are the same.
    """
    check_route_kind(kind)
    sample, first, last = comparison.sample(of), comparison.place(start), comparison.place(end)
    names = [structure.name for structure in comparison.structures]
    if sample.role == "baseline":
        raise InputError(f"'{clipped(sample.name)}' is a baseline, and has no routes. Give it as a model.")
    if first == last:
        raise InputError(f"a route needs two structures, and both of these are {names[first]}.")
    previous = predecessors(sample, kind)[first].tolist()
    if previous[last] < 0:
        return None
    links = {(link.source, link.target): link for link in sample.links}
    steps: list[StructureStep] = []
    target = last
    while target != first:
        origin = previous[target]
        link = links.get((origin, target)) or links[target, origin]
        games = [sample.examples[excerpt.example] for excerpt in link.excerpts]
        step = StructureStep(
            origin=names[origin],
            target=names[target],
            is_backwards=link.source != origin,
            link=link,
            share=link.games / sample.structure_games[link.source],
            examples=tuple(zip(games, map(_movetext, games, link.excerpts), strict=True)),
        )
        steps.append(step)
        target = origin
    return steps[::-1]


def _movetext(game: ExampleGame, excerpt: Excerpt) -> str:
    """Such as "12...c5 13.dxc5 bxc5"."""
    words: list[str] = []
    for ply, san in list(enumerate(game.san.split()))[excerpt.first_ply : excerpt.last_ply]:
        number = f"{ply // 2 + 1}." if ply % 2 == 0 else "" if words else f"{ply // 2 + 1}..."
        words.append(number + san)
    return " ".join(words)
