"""``compare_atlases``: from people's games and models' to one map of both."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from numbers import Integral

import chess
import networkx as nx
import numpy as np

from tabiya.belief_maps.structure_maps import samples
from tabiya.belief_maps.structure_maps.census import CENTRE_PLY, Census, Plan, take_censuses
from tabiya.belief_maps.structure_maps.contrasts import Yardstick, contrast, structure_differences
from tabiya.belief_maps.structure_maps.links import pairs_by_ends, sample_of
from tabiya.belief_maps.structure_maps.results import (
    FREQUENCY_TABLE,
    OTHER_PEOPLE,
    PEOPLE,
    AtlasComparison,
    MappedPlan,
    MappedStructure,
    Sample,
)
from tabiya.ccas.patterns import Pattern
from tabiya.datasets.games import Games
from tabiya.datasets.table import GameTable
from tabiya.errors import InputError, clipped
from tabiya.language.frequencies import FrequencyTable
from tabiya.progress import task
from tabiya.structures.naming import Sketch, names_of
from tabiya.structures.openings import commonest_openings
from tabiya.structures.plans import ChessPlan
from tabiya.structures.routes import PLAN_MOVES, step_of
from tabiya.structures.skeletons import LAST_PLY, Shape
from tabiya.views.graph_layout import style_graph

FEWEST_PEOPLE, FEWEST_OTHERS = 200, 20  # games
MOST_MODELS = 6
MOST_EXTRAS = 15  # structures that each model adds to the map
_RANGES = {"moves": (CENTRE_PLY // 2, LAST_PLY // 2), "structures": (3, 300), "seed": (0, 2**32 - 1)}


def compare_atlases(
    people: Games | GameTable,
    models: Mapping[str, Games | GameTable],
    *,
    baselines: Mapping[str, Games | GameTable] | None = None,
    moves: int = 25,
    opening: str = "",
    structures: int = 100,
    seen: bool = False,
    seed: int = 0,
) -> AtlasComparison:
    """The pawn structures, plans and changes of structure in models' games, beside those in people's.

    ``models`` has the games of up to six, by name. Only games from the usual start that last ``moves`` moves
    count, and each is cut there. With ``opening``, such as "1. e4 c5", they must begin so. The map has
    people's commonest ``structures``, and those that a model has more of. Each model is set against people
    and against the other models. If a model's games are the ``games.pgn`` of a run, the games that it learned
    from are left out of people's, unless ``seen``.

    ``baselines``, such as a barely trained model, get figures but no place on the map. Two are always added,
    with as many games as the first model: "other people", who are held out from ``people`` (a third at
    most), and a "frequency table by move" that knows no position, unless it is given.
    Raises ``EmptySelectionError`` with fewer than 200
    of people's games, or 20 of another's.
    """
    baselines = baselines or {}
    _check(models, baselines, {"moves": moves, "structures": structures, "seed": seed})
    reference_games = people if seen else samples.unseen_by(models, people)
    tables = _tables(reference_games, {**models, **baselines}, moves, opening, seed)
    roles = {name: "model" if name in models else "baseline" for name in tables} | {PEOPLE: "people"}
    with task("Finding the structures"):
        censuses, shapes, peoples = take_censuses(tables, roles)
        common = min(structures, peoples)
        censuses, patterns = _mapped(censuses, shapes, common)
    reference, ours = censuses[0], [census for census in censuses if census.role == "model"]
    plans, peoples_plans = _plans(reference, ours)
    yardstick = Yardstick(people=reference, common=common, plans=plans, peoples_plans=peoples_plans)
    with task("Comparing"):
        pairs = [*((census, reference) for census in censuses[1:]), *combinations(ours, 2)]
        contrasts = tuple(contrast(census, against, yardstick) for census, against in pairs)
        wanted = {ends for census in ours for ends in pairs_by_ends(census)}
        counted = tuple(sample_of(census, plans, wanted) for census in censuses)
    given = {PEOPLE: people, **models, **baselines}
    return AtlasComparison(
        moves=int(moves),
        structures=_structures(patterns, [reference, *ours], yardstick, _layout(counted, seed)),
        samples=counted,
        contrasts=contrasts,
        provenance={
            "games": {name: games.origin for name, games in given.items() if isinstance(games, Games)},
            "settings": {"opening": opening, "structures": int(structures), "seed": int(seed)},
        },
    )


def _check(models: Mapping[str, object], baselines: Mapping[str, object], numbers: Mapping[str, int]) -> None:
    if not isinstance(models, Mapping) or not 1 <= len(models) <= MOST_MODELS:
        raise InputError(f"`models` must give the games of 1 to {MOST_MODELS} models, each under a name.")
    names = [PEOPLE, OTHER_PEOPLE, *models, *baselines]
    for name, uses in Counter(names).items():
        if uses > 1 or not isinstance(name, str) or not name.strip():
            raise InputError(f"the name '{clipped(str(name))}' is taken, or is no name. Choose another.")
    for name, value in numbers.items():
        low, high = _RANGES[name]
        if not isinstance(value, Integral) or not low <= value <= high:
            raise InputError(f"`{name}` must be a whole number from {low} to {high:,}, not {value!r}.")


def _tables(
    people: Games | GameTable, others: Mapping[str, Games | GameTable], moves: int, opening: str, seed: int
) -> dict[str, GameTable]:
    """Every sample's games, all of one length. People's come first."""
    first_moves = samples.opening_moves(opening)
    if len(first_moves) >= CENTRE_PLY:
        raise InputError(f"`opening` must be shorter than {CENTRE_PLY // 2} moves.")
    tables = {}
    for name, games in others.items():
        table = samples.of_equal_length(name, games, moves=moves, opening=first_moves, fewest=FEWEST_OTHERS)
        tables[name] = samples.at_most(name, table, seed)
    size = len(next(iter(tables.values())))
    table = samples.of_equal_length(PEOPLE, people, moves=moves, opening=first_moves, fewest=FEWEST_PEOPLE)
    for name, games in tables.items():
        samples.warn_of_one_opening(name, games, table)
    reference, second = samples.split_people(table, size, seed)
    reference = samples.at_most(PEOPLE, reference, seed)
    if FREQUENCY_TABLE not in tables:
        with task("Playing the frequency table's games"):
            played = FrequencyTable.of(reference, moves).play(size, FREQUENCY_TABLE, seed)
        tables[FREQUENCY_TABLE] = played.take(np.flatnonzero(played.lengths == 2 * moves))
    return {PEOPLE: reference, **tables, OTHER_PEOPLE: second}


def _mapped(
    censuses: Sequence[Census], shapes: Sequence[Shape], common: int
) -> tuple[list[Census], list[Pattern]]:
    """The censuses with the map's structures first, and the patterns of those, in their usual colours."""
    people, places = censuses[0], list(range(common))
    models = [census for census in censuses if census.role == "model"]
    for census in models:
        found = sorted(structure_differences(census, people, common), key=lambda more: more.q_value)
        extras = [more.structure for more in found if more.share > more.against_share]
        places += [place for place in extras if place not in places][:MOST_EXTRAS]
    is_turned = np.zeros(len(shapes), bool)
    for place in places:
        stays = _chief_source([people, *models], place, common).stays_in(place)
        is_turned[place] = 2 * stays.reversed.sum() > len(stays)
    order = np.array([*places, *np.setdiff1d(np.arange(len(shapes)), places)])
    patterns = [
        shapes[place].pattern().mirrored() if is_turned[place] else shapes[place].pattern()
        for place in places
    ]
    return [census.reordered(order, is_turned, len(places)) for census in censuses], patterns


def _chief_source(censuses: Sequence[Census], place: int, common: int) -> Census:
    """Whose games give a structure its colours and its diagram."""
    if place < common:
        return censuses[0]
    return max(censuses, key=lambda census: census.counts[place] / len(census.games))


def _plans(people: Census, models: Sequence[Census]) -> tuple[list[list[Plan]], list[int]]:
    """Each structure's plans, people's and then the models' own, and how many are people's."""
    plans, peoples = [], []
    with task("Finding the plans", people.mapped, "structures") as advance:
        for place in range(people.mapped):
            found = [census.typical_plans(place) for census in (people, *models)]
            plans.append(list(dict.fromkeys(plan for typical in found for plan in typical)))
            peoples.append(len(found[0]))
            advance(1)
    return plans, peoples


def _layout(counted: Sequence[Sample], seed: int) -> list[tuple[float, float]]:
    """One ForceAtlas2 layout, in which people's links and each model's pull alike."""
    shares: defaultdict[tuple[int, int], float] = defaultdict(float)
    for sample in counted:
        for link in sample.links:
            shares[min(link.source, link.target), max(link.source, link.target)] += link.games / sample.games
    graph = nx.empty_graph(len(counted[0].structure_games))
    most = max(shares.values(), default=1)
    graph.add_weighted_edges_from((*ends, 5 * math.sqrt(share / most)) for ends, share in shares.items())
    drawn = [sample for sample in counted if sample.role != "baseline"]
    sizes = {
        place: math.sqrt(max(sample.structure_games[place] / sample.games for sample in drawn))
        for place in graph
    }
    style_graph(graph, sizes, seed=seed)
    return [(viz["position"]["x"], viz["position"]["y"]) for _, viz in graph.nodes(data="viz")]


def _structures(
    patterns: Sequence[Pattern],
    censuses: Sequence[Census],
    yardstick: Yardstick,
    positions: Sequence[tuple[float, float]],
) -> tuple[MappedStructure, ...]:
    sketches = []
    for place, pattern in enumerate(patterns):
        visits = _chief_source(censuses, place, yardstick.common).visits(place)
        fen = visits.typical_fen(np.arange(len(visits)), visits.first + 3)
        openings = commonest_openings(visits.games) or commonest_openings(censuses[0].visits(place).games)
        sketches.append(Sketch(pattern, fen, openings, None))
    return tuple(
        MappedStructure(
            name=name.name,
            pattern=sketch.pattern,
            fen=sketch.fen,
            is_common=place < yardstick.common,
            plans=tuple(
                MappedPlan(
                    plan=ChessPlan((step_of(plan >> 1, bool(plan & 1)),), PLAN_MOVES),
                    side=chess.COLOR_NAMES[bool(plan & 1)],
                    is_peoples=index < yardstick.peoples_plans[place],
                )
                for index, plan in enumerate(yardstick.plans[place])
            ),
            position=positions[place],
        )
        for place, (sketch, name) in enumerate(zip(sketches, names_of(sketches), strict=True))
    )
