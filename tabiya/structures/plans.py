"""``ChessPlan``: moves and routes in order, as a concept, and the search for them in games."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import chess
import numpy as np

from tabiya.ccas.prolog_text import atom
from tabiya.concepts.protocol import BaseConcept, Concept
from tabiya.datasets.filters import Plies
from tabiya.datasets.kernels.board_kernel import STATE_SIZE
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.errors import InputError, clipped
from tabiya.structures import trace_kernel
from tabiya.structures.notation import Leg, PlanStep, parse_steps
from tabiya.views.boards import Arrow, Diagram

PLAN_MOVES = 12  # in which a plan of an atlas must be complete
REST_OF_GAME = 1_000_000  # moves: what `within=None` is, where a number is needed


@dataclass(frozen=True, eq=False)
class Trace:
    """Arrays with an entry for each move, game after game. An *index* is a move's place in them."""

    games: GameTable
    moves: np.ndarray  # from | to << 6 | promotion << 12
    offsets: np.ndarray  # (games + 1,): the index of each game's first move
    pieces: np.ndarray  # 1 to 6 for White's pawn … king, 7 to 12 for Black's
    victims: np.ndarray  # the piece taken, or 0
    checks: np.ndarray  # empty unless they were asked for
    waits: np.ndarray  # the half-moves until the same piece moves again, or 0

    @classmethod
    def of(cls, games: GameTable, *, checks: bool = False) -> "Trace":
        """Replay the games."""
        _, _, moves, offsets = games.replay_data
        pieces, victims = np.empty((2, len(moves)), np.uint8)
        checked, waits = np.empty(len(moves) if checks else 0, bool), np.empty(len(moves), np.int32)
        state, arrived = np.empty(STATE_SIZE, np.int64), np.empty(64, np.int64)
        trace_kernel.trace(*games.replay_data, state, arrived, pieces, victims, checked, waits)
        return cls(games, moves, offsets, pieces, victims, checked, waits)

    def rows(self, indices: np.ndarray) -> np.ndarray:
        """The row of the game that each move belongs to."""
        return np.searchsorted(self.offsets, indices, side="right") - 1

    def occurrences(self, steps: Sequence[PlanStep]) -> np.ndarray:
        """The indices of a plan's moves, with a row for each time that it is carried out.

        One that begins sooner than another and ends no sooner is left out. So both the first and the last
        column rise, and the first row that begins at or after a move is the soonest to end.
        """
        later = _tightest(self._step_occurrences(steps[-1]))
        for step in reversed(steps[:-1]):
            found = self._step_occurrences(step)
            following = np.searchsorted(later[:, 0], found[:, -1], side="right")
            known = following < len(later)
            joined = np.hstack([found[known], later[following[known]]])
            later = _tightest(joined[self.rows(joined[:, 0]) == self.rows(joined[:, -1])])
        return later

    def _step_occurrences(self, step: PlanStep) -> np.ndarray:
        allowed = np.zeros(64, bool)
        allowed[step.origins()] = True
        code = step.piece + (0 if step.colour else 6)
        first = np.flatnonzero((self.pieces == code) & (self.moves & 0xFC0 == step.legs[0].target << 6))
        first = first[allowed[self.moves[first] & 63]]
        found = first[self._fit(step.legs[0], first), None]
        for leg in step.legs[1:]:
            found = found[self.waits[found[:, -1]] > 0]
            following = found[:, -1] + self.waits[found[:, -1]]
            found = np.column_stack([found, following])[self._fit(leg, following)]
        return found

    def _fit(self, leg: Leg, indices: np.ndarray) -> np.ndarray:
        """Which of these moves are as the leg asks."""
        fits = (self.moves[indices] >> 6) & 63 == leg.target
        if leg.capture is not None:
            fits &= (self.victims[indices] > 0) == leg.capture
        if leg.promotion:
            fits &= self.moves[indices] >> 12 == leg.promotion
        if leg.check:
            fits &= self.checks[indices]
        if leg.check == "#":
            rows = self.rows(indices)
            fits &= indices + 1 == self.offsets[rows + 1]
            ends = Positions.at(self.games, rows[fits], self.games.lengths[rows[fits]])
            fits[fits] = [ends.board(index).is_checkmate() for index in range(len(ends))]
        return fits


def _tightest(found: np.ndarray) -> np.ndarray:
    """The rows that end before every later row does."""
    soonest_later_end = np.minimum.accumulate(found[::-1, -1])[::-1][1:]
    kept = np.ones(len(found), bool)
    kept[:-1] = found[:-1, -1] < soonest_later_end
    return found[kept]


class ChessPlan(BaseConcept):
    """Moves and routes in order, such as ``Nd2-f1-g3``, ``...f5`` or ``Bxh7+, Ng5+``; see ``parse``.

    It holds at a position if all of it is played in the next ``within`` moves of each side, or in the rest of
    the game if that is None. Any other moves may come between. It never holds at a bare FEN.
    """

    def __init__(self, steps: Sequence[PlanStep], within: int | None = None) -> None:
        if not steps:
            raise InputError("a plan needs at least one move, such as Bxh7+.")
        if within is not None and (not isinstance(within, int | np.integer) or within < 1):
            shown = clipped(str(within))
            raise InputError(f"`within` must be a whole number of moves, at least 1, not {shown}.")
        self._steps = tuple(steps)
        self._within = int(within) if within and within < REST_OF_GAME else None

    @property
    def steps(self) -> tuple[PlanStep, ...]:
        """Its moves and routes, in order."""
        return self._steps

    @property
    def within(self) -> int | None:
        """How many moves each side has to play it; None for the rest of the game."""
        return self._within

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ChessPlan) and (self.steps, self.within) == (other.steps, other.within)

    def __hash__(self) -> int:
        return hash((self.steps, self.within))

    @classmethod
    def parse(cls, text: str, within: int | None = None) -> "ChessPlan":
        """Read routes and SAN moves joined by commas, with ``...`` before each of Black's.

        In a route, ``-`` is any move and ``x`` a capture. A SAN move is a capture only if it has an ``x``.
        ``+`` asks for check or mate, and without it a check matches too. Letter case, spacing, figurines and
        move numbers are forgiven. Raises ``InputError``, with the column, for a move that no piece can make.
        """
        return cls(parse_steps(text), within)

    def __str__(self) -> str:
        return ", ".join(map(str, self.steps))

    def __repr__(self) -> str:
        within = "" if self.within is None else f", within={self.within}"
        return f"ChessPlan.parse('{self}'{within})"

    @property
    def id(self) -> str:
        return "r" + hashlib.sha256(f"{self} {self.within}".encode()).hexdigest()[:12]

    @property
    def name(self) -> str:
        """Its printed form, and its limit if it has one: "b2-b4-b5 within 12 moves"."""
        return str(self) + self._limit

    @property
    def _limit(self) -> str:
        if self.within is None:
            return ""
        return " within 1 move" if self.within == 1 else f" within {self.within} moves"

    @property
    def side(self) -> str:
        """Who makes its first move: ``"white"`` or ``"black"``."""
        return chess.COLOR_NAMES[self.steps[0].colour]

    def owner(self) -> str:
        return self.side

    def notation(self) -> str:
        return str(self)

    def describe(self) -> str:
        """The plan in plain English."""
        clauses = [
            f"{chess.COLOR_NAMES[colour].capitalize()} {', then '.join(step.describe() for step in steps)}"
            for colour, steps in groupby(self.steps, lambda step: step.colour)
        ]
        return "; then ".join(clauses) + ("," if self.within else "") + self._limit + "."

    def size(self) -> int:
        """How many moves it has."""
        return sum(len(step.legs) for step in self.steps)

    def needs_moves(self) -> bool:
        return True

    def looks_ahead(self) -> bool:
        return True

    def prolog_goal(self) -> str:
        """``plan(P, Text, Moves)``. For the rest of the game, ``Moves`` is a million."""
        return f"plan(P, {atom(str(self))}, {self.within or REST_OF_GAME})"

    def implies(self, other: Concept) -> bool:
        """Whether ``other`` is some of this plan's steps, in order, with at least as long to play them."""
        if not isinstance(other, ChessPlan) or (other.within or REST_OF_GAME) < (self.within or REST_OF_GAME):
            return False
        remaining = iter(self.steps)
        return all(any(_has_part(step, wanted) for step in remaining) for wanted in other.steps)

    def mirrored(self) -> "ChessPlan":
        return ChessPlan([step.mirrored() for step in self.steps], self.within)

    def to_json(self) -> dict[str, Any]:
        return {"kind": "plan", "id": self.id, "name": self.name, "plan": str(self), "within": self.within}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "ChessPlan":
        return cls.parse(data["plan"], data.get("within"))

    def evaluate(self, positions: Positions) -> np.ndarray:
        """Whether it is carried out from each position."""
        return self.carried_out(positions) >= 0

    def carried_out(self, positions: Positions) -> np.ndarray:
        """For each position, the ply at which the plan is first complete; -1 where it does not hold."""
        return self.move_plies(positions)[:, -1]

    def move_plies(self, positions: Positions) -> np.ndarray:
        """An array (positions, moves of the plan): the ply that each move leads to, or a row of -1.

        Of several ways to carry it out, this is the one that ends first, and of those the one that begins
        last. A move that leads to ply ``n`` has the move number ``(n + 1) // 2``.
        """
        positions = positions.trimmed()
        trace, found = self._occurrences(positions.games)
        now = trace.offsets[positions.row] + positions.steps
        deadline = np.minimum(now + 2 * (self.within or REST_OF_GAME), trace.offsets[positions.row + 1])
        never = np.full((1, self.size()), len(trace.moves))
        played = np.vstack([found, never])[np.searchsorted(found[:, 0], now)]
        return np.where(played[:, -1:] < deadline[:, None], played + (positions.ply + 1 - now)[:, None], -1)

    @property
    def family(self) -> type["ChessPlan"]:
        """Plans are sought together, so that each game is replayed once."""
        return ChessPlan

    @staticmethod
    def evaluate_many(plans: Sequence["ChessPlan"], positions: Positions) -> list[np.ndarray]:
        """Each one's truth values."""
        positions = positions.trimmed()
        return [plan.evaluate(positions) for plan in plans]

    @staticmethod
    def scan_many(plans: Sequence["ChessPlan"], games: GameTable, plies: Plies) -> list[np.ndarray]:
        """A row of packed bits for each."""
        checks = any(leg.check for plan in plans for step in plan.steps for leg in step.legs)
        trace = Trace.of(games, checks=checks)
        return [np.packbits(plan._scanned(trace, trace.occurrences(plan.steps), plies)) for plan in plans]

    def scan(self, games: GameTable, plies: Plies, identity: str) -> np.ndarray:
        return self._scanned(*self._occurrences(games), plies)

    def _scanned(self, trace: Trace, found: np.ndarray, plies: Plies) -> np.ndarray:
        first, counts, stride = plies.steps(trace.games)
        rows = trace.rows(found[:, 0])
        # Each occurrence makes a run of its game's chosen positions hold: those from `low` up to `high`.
        origin = trace.offsets[rows] + first[rows]
        earliest = found[:, -1] + 1 - 2 * (self.within or REST_OF_GAME)
        low = np.clip(-((origin - earliest) // stride), 0, counts[rows])
        high = np.clip((found[:, 0] - origin) // stride + 1, low, counts[rows])
        before = (np.cumsum(counts) - counts)[rows]
        changes = np.zeros(int(counts.sum()) + 1, np.int32)
        np.add.at(changes, before + low, 1)
        np.subtract.at(changes, before + high, 1)
        return np.cumsum(changes[:-1], dtype=np.int32) > 0

    def _occurrences(self, games: GameTable) -> tuple[Trace, np.ndarray]:
        trace = Trace.of(games, checks=any(leg.check for step in self.steps for leg in step.legs))
        return trace, trace.occurrences(self.steps)

    def arrows(self) -> list[Arrow]:
        """Its moves: green for White's, blue for Black's and red for captures.

        A move in SAN has no arrow unless only one square can be meant as its origin.
        """
        arrows = []
        for step in self.steps:
            square = _only_origin(step)
            for leg in step.legs:
                if square is not None:
                    arrows.append(_arrow(step, square, leg.target, capture=bool(leg.capture)))
                square = leg.target
        return arrows

    def diagram(self) -> Diagram:
        """Each piece where it starts, with arrows. One whose origin is not given is drawn where it lands."""
        diagram = Diagram(arrows=self.arrows())
        for step in self.steps:
            square = _only_origin(step)
            if square is None:
                square = step.legs[0].target
                diagram.marked.add(square)
            diagram.pieces.setdefault(square, chess.Piece(step.piece, step.colour))
        return diagram

    def illustrate(self, example: Positions) -> Diagram:
        """That position, with arrows for the moves that carry the plan out in its game."""
        plies = self.move_plies(example[0])[0] - example.ply[0]
        if plies[0] < 1:
            return self.diagram()
        later, arrows = example.later_moves(0), []
        legs = [(step, leg) for step in self.steps for leg in step.legs]
        for (step, leg), ply in zip(legs, plies.tolist(), strict=True):
            arrows.append(_arrow(step, later[ply - 1].from_square, leg.target, capture=bool(leg.capture)))
        return Diagram(example.board(0).piece_map(), arrows=arrows)


def _arrow(step: PlanStep, tail: chess.Square, head: chess.Square, *, capture: bool) -> Arrow:
    if capture:
        return Arrow(tail, head, "red")
    return Arrow(tail, head, "green" if step.colour else "blue")


def _only_origin(step: PlanStep) -> chess.Square | None:
    origins = step.origins()
    return origins[0] if len(origins) == 1 else None


def _has_part(step: PlanStep, part: PlanStep) -> bool:
    """Whether ``part`` is the step itself, or a stretch of its route."""
    if step == part or part.origin is None or (step.colour, step.piece) != (part.colour, part.piece):
        return step == part
    squares = [step.origin, *(leg.target for leg in step.legs)]
    return any(
        square == part.origin and step.legs[start : start + len(part.legs)] == part.legs
        for start, square in enumerate(squares)
    )
