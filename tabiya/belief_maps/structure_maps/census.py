"""``Census``: the structures, plans and changes that one set of games has."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import chess
import numpy as np

from tabiya.belief_maps.structure_maps.measures import FEWEST_GAMES
from tabiya.belief_maps.structure_maps.results import PEOPLE
from tabiya.datasets.table import GameTable
from tabiya.errors import EmptySelectionError
from tabiya.stats import uniform_keys
from tabiya.structures.choosing import choose_plans
from tabiya.structures.discovery import discover, find_settlings
from tabiya.structures.routes import RouteCounts
from tabiya.structures.skeletons import Shape, Spans, Stays, find_stays
from tabiya.structures.transitions import Change, changes_between
from tabiya.structures.visits import Visits

MIN_GAMES = 20  # a family is divided as in an atlas with this setting
CENTRE_PLY = 30
CENTRE_FILES = [2, 3, 4, 5, 10, 11, 12, 13]  # c to f, of both colours
PLAN_SPLIT_SEED = 2**32  # no user's seed, so that this split has nothing to do with the second sample's
MOST_SHAPES = 1_000  # from one set of games

Plan = int  # twice a route's key, plus one if White plays it


def take_censuses(
    samples: Mapping[str, GameTable], roles: Mapping[str, str]
) -> tuple[list["Census"], list[Shape], int]:
    """Each sample's stays in shapes that do not overlap, those shapes, and how many of them are people's.

    People are the first sample. Their shapes come first, by falling games.
    """
    settlings = {name: find_settlings(games) for name, games in samples.items()}
    shapes = discover(settlings[PEOPLE], MIN_GAMES, MOST_SHAPES)
    shapes += _new_families(shapes, discover(settlings[PEOPLE], FEWEST_GAMES, MOST_SHAPES))
    if not shapes:
        raise EmptySelectionError(
            f"no pawn structure stands for four moves in {FEWEST_GAMES} of people's games. Give more games."
        )
    counts = np.bincount(find_stays(shapes, samples[PEOPLE]).structure, minlength=len(shapes))
    shapes = [shapes[place] for place in np.argsort(-counts, kind="stable") if counts[place]]
    peoples = len(shapes)
    for name in list(samples)[1:]:
        shapes += _new_families(shapes, discover(settlings[name], FEWEST_GAMES, MOST_SHAPES))
    censuses = [
        Census(
            name=name,
            role=roles[name],
            games=games,
            families=settlings[name].family,
            stays=find_stays(shapes, games),
            shapes=len(shapes),
        )
        for name, games in samples.items()
    ]
    return censuses, shapes, peoples


def _new_families(known: Sequence[Shape], found: Sequence[Shape]) -> list[Shape]:
    families = {shape.family for shape in found} - {shape.family for shape in known}
    return [Shape.whole(family) for family in sorted(families)]


@dataclass(frozen=True, eq=False, kw_only=True)
class Census:
    """Games of one length, with their stays. The first ``mapped`` of the ``shapes`` are on the map."""

    name: str
    role: str
    games: GameTable
    families: np.ndarray  # of every centre that a game settles into, whether it has a shape or not
    stays: Stays
    shapes: int
    mapped: int = 0

    def reordered(self, order: np.ndarray, is_turned: np.ndarray, mapped: int) -> "Census":
        """With the shapes in this order. ``is_turned`` reverses the colours of some, by their old places."""
        stays = replace(
            self.stays,
            structure=np.argsort(order)[self.stays.structure],
            reversed=self.stays.reversed != is_turned[self.stays.structure],
        )
        return replace(self, stays=stays, mapped=mapped)

    @cached_property
    def counts(self) -> np.ndarray:
        """The games of each shape."""
        return np.bincount(self.stays.structure, minlength=self.shapes)

    @cached_property
    def centres(self) -> np.ndarray:
        """For each game, one number for exactly where the c- to f-pawns stand after move 15."""
        spans = Spans.of(self.games)
        files = spans.files[(spans.first <= CENTRE_PLY) & (spans.last >= CENTRE_PLY)][:, CENTRE_FILES]
        return np.ascontiguousarray(files).view(np.int64).ravel()

    @cached_property
    def is_counted(self) -> np.ndarray:
        """The games in which plans are counted. Half of people's choose their plans, and so are left out."""
        if self.role != "people":
            return np.ones(len(self.games), bool)
        return uniform_keys(self.games.split_hashes, PLAN_SPLIT_SEED) < 0.5

    @cached_property
    def plan_totals(self) -> np.ndarray:
        """Those games, of each mapped structure."""
        return np.bincount(self.stays.structure[self.is_counted[self.stays.row]], minlength=self.shapes)[
            : self.mapped
        ]

    def stays_in(self, place: int) -> Stays:
        return self.stays[self.stays.structure == place]

    def visits(self, place: int) -> Visits:
        stays = self.stays_in(place)
        return Visits(
            games=self.games.take(stays.row),
            reversed=stays.reversed,
            first=stays.first,
            last=stays.last,
            expected=np.full(len(stays), np.nan),
            held_out=self.is_counted[stays.row] & (self.role == "people"),
            in_background=np.ones(len(stays), bool),
        )

    @cached_property
    def _background(self) -> RouteCounts:
        return RouteCounts.of(self.games)

    def typical_plans(self, place: int) -> list[Plan]:
        """The plans that an atlas of these games would give the structure, White's first."""
        if self.counts[place] < FEWEST_GAMES:
            return []
        visits = self.visits(place)
        return [
            2 * candidate.key + side
            for side in chess.COLORS
            for candidate in choose_plans(visits, side, self._background)
        ]

    @cached_property
    def played(self) -> list[np.ndarray]:
        """For each mapped structure, every route begun in it: a row and a ``Plan``, once a counted game."""
        played = []
        for place in range(self.mapped):
            visits = self.visits(place)
            rows = self.stays_in(place).row
            routes = visits.routes[self.is_counted[rows[visits.routes.row]]]
            plans, which = np.unique(
                2 * routes.key + visits.is_to_move(chess.WHITE, routes.row, routes.ply), return_inverse=True
            )
            which, visit = np.divmod(np.unique(which * len(visits) + routes.row), max(len(visits), 1))
            played.append(np.column_stack([rows[visit], plans[which]]))
        return played

    def plan_games(self, place: int, plans: Sequence[Plan]) -> np.ndarray:
        """In how many of the structure's counted games each plan is played."""
        played = self.played[place][:, 1]  # rising
        wanted = np.array(plans, np.int64)
        return np.searchsorted(played, wanted, "right") - np.searchsorted(played, wanted, "left")

    def plans_a_game(self, place: int, plans: Sequence[Plan]) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the structure's counted games, and how many of these plans each of them plays."""
        rows, (played_rows, played) = self.stays_in(place).row, self.played[place].T
        rows = rows[self.is_counted[rows]]
        return rows, np.bincount(played_rows[np.isin(played, plans)], minlength=len(self.games))[rows]

    @cached_property
    def pairs(self) -> tuple[Stays, Stays]:
        """Each stay in a mapped structure, beside each later one of its game."""
        stays = self.stays[self.stays.structure < self.mapped]
        ends = np.searchsorted(stays.row, stays.row, "right")
        pairs = [(first, later) for first, end in enumerate(ends.tolist()) for later in range(first + 1, end)]
        before, after = np.array(pairs, np.int64).reshape(-1, 2).T
        return stays[before], stays[after]

    @cached_property
    def changes(self) -> dict[int, Change]:
        """Those of the pairs that are direct changes, by their places."""
        return changes_between(self.games, *self.pairs)

    @cached_property
    def change_games(self) -> Counter[tuple[int, int]]:
        return Counter(change[:2] for change in self.changes.values())
