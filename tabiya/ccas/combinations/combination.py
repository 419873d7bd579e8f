"""``Combination``: a short line of play, told by the roles that its pieces play."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import chess
import numpy as np

from tabiya.ccas.combinations import fact_kernel as verbs
from tabiya.ccas.combinations import match_kernel, notation
from tabiya.ccas.combinations.lines import Line, scratch_line
from tabiya.ccas.combinations.notation import Fact, kind_of, roles_of
from tabiya.ccas.combinations.played import Played
from tabiya.ccas.combinations.sentences import general_sentence
from tabiya.ccas.prolog_text import atom
from tabiya.concepts.protocol import BaseConcept, Concept
from tabiya.datasets.filters import Plies
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.errors import InputError, clipped
from tabiya.views.boards import Diagram

BLOCK = 1 << 16  # positions that are tested at once; a whole number of bytes, as bits
_PLAYERS = {"white": 1, "black": 2, "either": 3}


class Example(NamedTuple):
    """A line that shows a combination, from a little before its first move."""

    fen: str
    moves: tuple[str, ...]  # UCI
    first: int  # how many of the moves lead to the position after the combination's first


@dataclass(frozen=True)
class Combination(BaseConcept):
    """Up to seven half-moves, whose pieces keep their roles. It holds in the position after its first move.

    Make one with ``parse``, or find them with ``discover_motifs``. Its score is that of the side that plays it.
    """

    facts: tuple[Fact, ...]
    length: int  # in half-moves
    outcome: str = notation.WINS  # or nothing, for the shape alone
    side: str = "either"  # or "white", "black"
    title: str = field(default="", compare=False)
    example: Example | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if self.side not in _PLAYERS:
            raise InputError(f"`side` must be one of {', '.join(_PLAYERS)}, not '{clipped(str(self.side))}'.")
        notation.check(self.facts, self.length, self.side)

    @classmethod
    def parse(cls, text: str, title: str = "") -> Self:
        """From text such as ``1. N checks, N threatens q; 1... k moves; 2. N takes q; wins``.

        Raises ``InputError``, with the part that is wrong, if it is no combination.
        """
        return cls(*notation.parse(text), title=title)

    def __str__(self) -> str:
        return notation.write(notation.Written(self.facts, self.length, self.outcome, self.side))

    def notation(self) -> str:
        return str(self)

    @cached_property
    def id(self) -> str:
        return "k" + hashlib.sha256(str(self).encode()).hexdigest()[:12]

    @property
    def name(self) -> str:
        title = self.title or general_sentence(self.facts, self.length, "", self.side).rstrip(".")
        return title if self.side == "either" else f"{title} ({self.side.title()})"

    def describe(self) -> str:
        return general_sentence(self.facts, self.length, self.outcome, self.side)

    @cached_property
    def roles(self) -> list[str]:
        """In the order in which pieces are sought for them: first those that move, then what they bear on."""
        stated = sorted(self.facts, key=lambda fact: (fact.denied, fact.verb >= verbs.CHECKS))
        return roles_of(stated)

    @cached_property
    def _rows(self) -> list[tuple[int, ...]]:
        """The facts, as the kernel takes them."""
        number = {role: index for index, role in enumerate(self.roles)} | {"": -1}
        kinds = [
            (0, verbs.IS_KIND, number[role], -1, 0, kind) for role in self.roles if (kind := kind_of(role))
        ]
        return kinds + [
            (step, verb, number[subject], number[other], denied, squares - (squares >> 63 << 64))
            for step, verb, subject, other, denied, squares in self.facts
        ]

    @property
    def family(self) -> type["Combination"]:
        """Combinations are tested together, so that each game is replayed once."""
        return Combination

    @staticmethod
    def evaluate_many(combinations: Sequence["Combination"], positions: Positions) -> np.ndarray:
        return match(combinations, positions.games, positions.row, positions.steps).T

    @staticmethod
    def scan_many(combinations: Sequence["Combination"], games: GameTable, plies: Plies) -> np.ndarray:
        """A row of packed bits for each."""
        rows, steps = plies.rows_and_steps(games)
        blocks = (slice(start, start + BLOCK) for start in range(0, max(len(rows), 1), BLOCK))
        return np.vstack(
            [np.packbits(match(combinations, games, rows[some], steps[some]), 0) for some in blocks]
        ).T

    def evaluate(self, positions: Positions) -> np.ndarray:
        return self.evaluate_many([self], positions)[0]

    def scan(self, games: GameTable, plies: Plies, identity: str) -> np.ndarray:
        return match([self], games, *plies.rows_and_steps(games))[:, 0]

    def played_in(self, line: Line, first: int) -> Played | None:
        """The real pieces and moves, if it begins with the move that leads to ply ``first`` of a line."""
        headers, facts = _encoded([self])
        cast, holds = np.empty(2 * match_kernel.MOST_ROLES, np.int64), np.zeros(1, bool)
        if first:
            match_kernel.match_at(line.rows, line.length, first, headers, facts, cast, holds)
        if not holds[0]:
            return None
        return Played(
            self.facts, self.length, line, first, dict(zip(self.roles, cast.tolist(), strict=False))
        )

    def played_at(self, positions: Positions, index: int = 0) -> Played | None:
        """The real pieces and moves in one position, with a ``sentence()`` and a ``diagram()``; None if it fails."""
        return self.played_in(
            Line.of_game(positions.games, int(positions.row[index])), int(positions.steps[index])
        )

    def played_on(self, board: chess.Board, moves: Sequence[chess.Move]) -> Played | None:
        """The same for a line that starts on a board, such as an engine's. The board's last moves count too."""
        earlier = board.move_stack
        return self.played_in(Line.of(board.root(), [*earlier, *moves]), len(earlier) + bool(moves))

    def diagram(self) -> Diagram:
        """Its example, with numbered arrows. One that was written by hand has none."""
        if not self.example:
            return Diagram()
        fen, moves, first = self.example
        line = Line.of(chess.Board(fen), list(map(chess.Move.from_uci, moves)))
        played = replace(self, side="either").played_in(line, first)
        return played.diagram() if played else Diagram()

    def illustrate(self, example: Positions) -> Diagram:
        played = self.played_at(example)
        return played.diagram() if played else super().illustrate(example)

    def mirrored(self) -> "Combination":
        return replace(self, side={"white": "black", "black": "white"}.get(self.side, self.side))

    def owner(self) -> str | None:
        return None if self.side == "either" else self.side

    def by_side(self) -> "tuple[Combination, Combination] | None":
        return (replace(self, side="white"), replace(self, side="black")) if self.side == "either" else None

    def size(self) -> int:
        return len(self._rows)

    def needs_moves(self) -> bool:
        return True

    def looks_ahead(self) -> bool:
        return self.length > 1 or bool(self.outcome)

    def implies(self, other: Concept) -> bool:
        """Whether ``other`` is this with some facts, or some kinds of piece, left out."""
        return (
            isinstance(other, Combination)
            and other.side in ("either", self.side)
            and other.length <= self.length
            and (
                not other.outcome
                or (other.outcome, (other.length + 1) // 2) == (self.outcome, (self.length + 1) // 2)
            )
            and _embeds(other.facts, self.facts, {})
        )

    def prolog_goal(self) -> str:
        return f"combination(P, {atom(str(self))})"

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = {"kind": "combination", "id": self.id, "name": self.name, "title": self.title}
        return data | {"text": str(self), "example": self.example and self.example._asdict()}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        combination, stored = cls.parse(data["text"], str(data["title"])), data["example"]
        if not stored:
            return combination
        board = chess.Board(stored["fen"])
        moves = tuple(board.push_uci(move).uci() for move in stored["moves"])
        if not board.is_valid() or not 0 < stored["first"] <= len(moves):
            raise ValueError("a combination's example is no legal line")
        return replace(combination, example=Example(stored["fen"], moves, int(stored["first"])))


def _embeds(general: Sequence[Fact], special: Sequence[Fact], cast: dict[str, str]) -> bool:
    """Whether the roles of ``general`` can be given to those of ``special``, so that it has all their facts."""
    if not general:
        return True
    wanted = general[0]
    for fact in special:
        if wanted._replace(subject=fact.subject, object=fact.object) != fact:
            continue
        pairs = dict(zip(wanted.roles, fact.roles, strict=True))
        wider = cast | pairs
        fits = all(
            cast.get(role, own) == own
            and role.isupper() == own.isupper()
            and kind_of(role) in (None, kind_of(own))
            for role, own in pairs.items()
        )
        if fits and len(set(wider.values())) == len(wider) and _embeds(general[1:], special, wider):
            return True
    return False


def _encoded(combinations: Sequence[Combination]) -> tuple[np.ndarray, np.ndarray]:
    headers, rows = [], list[tuple[int, ...]]()
    for each in combinations:
        opponents = sum(role.islower() << index for index, role in enumerate(each.roles))
        span = len(rows), len(rows) + len(each._rows)
        headers.append(
            (*span, each.length, bool(each.outcome), _PLAYERS[each.side], len(each.roles), opponents)
        )
        rows += each._rows
    return (
        np.array(headers, np.int64).reshape(-1, match_kernel.HEADER_FIELDS),
        np.array(rows, np.int64).reshape(-1, match_kernel.FACT_FIELDS),
    )


def match(
    combinations: Sequence[Combination], games: GameTable, rows: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """(positions, combinations): whether each begins with move ``steps[i]`` of the game in ``rows[i]``."""
    holds = np.zeros((len(rows), len(combinations)), bool)
    if not len(combinations) or not np.any(steps):  # as in bare FENs, for which nothing need be compiled
        return holds
    match_kernel.match_in_games(
        *games.replay_data,
        np.array(rows, np.int64),
        np.array(steps, np.int64),
        *_encoded(combinations),
        scratch_line(games),
        np.empty(2 * match_kernel.MOST_ROLES, np.int64),
        holds,
    )
    return holds
