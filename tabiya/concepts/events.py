"""Concepts as events: when each arises in each game, and how long it lasts. Plies are counted as played."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np

from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.concepts.search import matches_along
from tabiya.datasets.filters import Plies
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.progress import task

BATCH = 64  # concepts that are tested together


@runtime_checkable
class MadeOfMoves(Protocol):
    """A concept that holds while its moves are still to come, as a plan does. It happens when they do."""

    def move_plies(self, positions: Positions) -> np.ndarray:
        """An array (positions, moves): the ply that each of its moves leads to."""


@dataclass(frozen=True, kw_only=True)
class Event:
    """A concept as something that happens in a game."""

    id: str
    concept: Concept  # bare; one that either side may play is given as White plays it
    kind: str
    either_colours: bool = False  # whether it also counts with the colours reversed
    setting: str | None = None  # the id of an event, such as a structure, during which alone it counts
    earliest: int = 0  # the ply from which it counts

    @classmethod
    def of(cls, concept: Concept, *, either_colours: bool = False) -> "Event":
        """The event with the concept's own id and kind."""
        full = with_defaults(concept)
        sides = full.by_side()
        bare = with_defaults(sides[0] if sides else concept).bare()
        has_twin = (either_colours or bool(sides)) and bare.mirrored().id != bare.id
        return cls(id=concept.id, concept=bare, kind=str(bare.to_json().get("kind")), either_colours=has_twin)

    @cached_property
    def forms(self) -> tuple[Concept, Concept]:
        """The concept as it is, and with the colours reversed."""
        return self.concept, self.concept.mirrored()

    @cached_property
    def is_made_of_moves(self) -> bool:
        return isinstance(self.concept, MadeOfMoves)


@dataclass(frozen=True, eq=False)
class Spells:
    """The times that something holds, by row and then by time. For a plan, its first move and its last."""

    row: np.ndarray
    first: np.ndarray  # plies
    last: np.ndarray

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, which: np.ndarray | slice) -> "Spells":
        return Spells(self.row[which], self.first[which], self.last[which])

    @classmethod
    def joined(cls, parts: Sequence["Spells"]) -> "Spells":
        """Those of all the parts, in order."""
        row, first, last = (
            np.concatenate([getattr(part, name) for part in parts]).astype(np.int32)
            for name in ("row", "first", "last")
        )
        return cls(row, first, last)[np.lexsort((first, row))]

    def earliest(self) -> "Spells":
        """The first of each row."""
        return self[np.diff(self.row, prepend=-1) > 0]


@dataclass(frozen=True, eq=False)
class Timetable:
    """When some events happen in some games.

    Each game has two *views*: row ``g`` is game ``g`` as it is, and row ``len(games) + g`` is the same with
    the colours reversed. So a structure and all that goes with it can be read in the structure's colours.
    """

    events: Mapping[str, Event]
    games: GameTable
    spells: Mapping[str, Spells]  # by the id of a concept, with a row for each game

    @classmethod
    def of(cls, events: Sequence[Event], games: GameTable, identity: str = "diagram") -> "Timetable":
        """Test the events at every ply."""
        views = 2 if any(event.either_colours for event in events) else 1
        concepts = list({form.id: form for event in events for form in event.forms[:views]}.values())
        spells = {}
        with task("Following the concepts through the games", len(concepts)) as advance:
            for start in range(0, len(concepts), BATCH):
                batch = concepts[start : start + BATCH]
                for concept, holds in zip(batch, matches_along(games, batch, Plies(), identity), strict=True):
                    spells[concept.id] = _spells_of(concept, holds, games)
                advance(len(batch))
        return cls({event.id: event for event in events}, games, spells)

    @cached_property
    def views(self) -> int:
        """2 if any event counts in either colours, or else 1."""
        return 2 if any(event.either_colours for event in self.events.values()) else 1

    @cached_property
    def start_plies(self) -> np.ndarray:
        """For each view, the ply of its first position."""
        return np.tile(self.games.start_plies - self.games.turned, self.views)

    def anywhere(self, event: Event) -> Spells:
        """Every spell of an event's concept in every view, whatever its setting."""
        parts = [self.spells[form.id] for form in event.forms[: self.views]]
        spells = Spells.joined(
            [replace(part, row=part.row + view * len(self.games)) for view, part in enumerate(parts)]
        )
        return replace(spells, first=np.maximum(spells.first, event.earliest))[spells.last >= event.earliest]

    def in_setting(self, event: Event) -> Spells:
        """Those of ``anywhere`` that begin, or go on, during the first spell of the event's setting."""
        spells = self.anywhere(event)
        if event.setting is None:
            return spells
        stays = self.stays(event.setting)
        spells = spells[np.isin(spells.row, stays.row)]
        stays = stays[np.searchsorted(stays.row, spells.row)]
        if event.is_made_of_moves:
            return spells[(stays.first < spells.first) & (spells.first <= stays.last + 1)]
        cut = Spells(spells.row, np.maximum(spells.first, stays.first), np.minimum(spells.last, stays.last))
        return cut[cut.first <= cut.last]

    def stays(self, setting: str) -> Spells:
        """The first spell of a setting in each view in which it counts."""
        if setting not in self._stays:
            event = self.events[setting]
            self._stays[setting] = self._counted(event, self.anywhere(event)).earliest()
        return self._stays[setting]

    @cached_property
    def _stays(self) -> dict[str, Spells]:
        return {}

    def _counted(self, event: Event, spells: Spells) -> Spells:
        return spells if event.either_colours else spells[spells.row < len(self.games)]

    def arrivals(self, event: Event) -> Spells:
        """An event's first spell in each game that has it, in whichever view that comes first."""
        spells = self._counted(event, self.in_setting(event))
        order = np.argsort(spells.first, kind="stable")
        return spells[np.sort(order[np.unique(spells.row[order] % len(self.games), return_index=True)[1]])]


def _spells_of(concept: Concept, holds: np.ndarray, games: GameTable) -> Spells:
    """From whether the concept holds at every ply, game after game."""
    counts = Plies().steps(games)[1]
    starts, places = np.cumsum(counts) - counts, np.flatnonzero(holds)
    opens_game = np.zeros(len(holds), bool)
    opens_game[starts] = True
    is_head = (np.diff(places, prepend=-2) > 1) | opens_game[places]
    heads, tails = places[is_head], places[np.roll(is_head, -1)]
    rows = np.searchsorted(starts, heads, side="right") - 1
    runs = Spells(rows, heads - starts[rows], tails - starts[rows])  # in steps from the game's start
    parts = _moves_played(concept, runs, games) if isinstance(concept, MadeOfMoves) else [runs]
    shifts = games.start_plies - games.turned
    return Spells.joined(
        [Spells(part.row, part.first + shifts[part.row], part.last + shifts[part.row]) for part in parts]
    )


def _moves_played(concept: MadeOfMoves, runs: Spells, games: GameTable) -> list[Spells]:
    """Each time that it is carried out, given the runs of steps at which it is still to come."""
    found = [runs[:0]]
    while len(runs):
        steps = concept.move_plies(Positions.at(games, runs.row, runs.first))
        steps = steps - games.start_plies[runs.row, None]
        found.append(Spells(runs.row, steps[:, 0], steps[:, -1]))
        runs = Spells(runs.row, steps[:, 0], runs.last)[
            (runs.first < steps[:, 0]) & (steps[:, 0] <= runs.last)
        ]
    return found
