"""``Pattern``: a conjunction of selectors, with its one printed form. ``PatternSet`` holds many."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from operator import and_, or_
from typing import Any

import chess
import numpy as np

from tabiya.ccas import captions, phrases
from tabiya.ccas.prolog_text import atom
from tabiya.ccas.relations import arrows, evaluation
from tabiya.ccas.relations.attributes import MOVES
from tabiya.ccas.selectors import Selector, merged, parse_attribute, parse_value, relation_tests
from tabiya.concepts.inputs import PositionsLike, as_positions
from tabiya.concepts.items import Itemsets, item_bits
from tabiya.concepts.protocol import BaseConcept, Concept
from tabiya.datasets import attributes as attrs
from tabiya.datasets.decisions import Decisions
from tabiya.datasets.filters import Plies
from tabiya.datasets.kernels import replay_kernel
from tabiya.datasets.kernels.board_kernel import STATE_SIZE
from tabiya.datasets.positions import Positions
from tabiya.datasets.sample import sample_games
from tabiya.datasets.snapshots import positions_of
from tabiya.datasets.table import GameTable
from tabiya.errors import InputError, LimitError
from tabiya.views.boards import Diagram

MAX_PATTERN_CHARACTERS = 20_000

_SELECTOR = re.compile(r"\s*(\[)?\s*([^\s\[\]=!≠<>&]+)\s*(!=|≠|<>|==|=)([^\[\]&=∧]*)(?(1)\])\s*")


class Pattern(BaseConcept):
    """Selectors that hold together, such as ``[bK=g8] & [bkB=g7]`` or ``[wN.attacks=bK] & [wN.attacks=bQ]``.

    Selectors are merged where they can be, and put in order. Those about *some* piece, such as ``wN``, speak
    of the same one. Raises ``InputError`` for no selector, or for two that cannot both hold.

    Args:
        selectors: The selectors, or a pattern's text, which is read as by ``Pattern.parse``.

    Example:
        fianchetto = tabiya.Pattern("[bK=g8] & [bkB=g7]")
        print(fianchetto.describe(), fianchetto.support(tabiya.sample_games().positions(move=21)))
    """

    def __init__(self, selectors: Iterable[Selector] | str) -> None:
        self._selectors = merged(_selectors_in(selectors) if isinstance(selectors, str) else selectors)
        if not self._selectors:
            raise InputError("a pattern needs at least one selector, such as [bK=g8].")

    @property
    def selectors(self) -> tuple[Selector, ...]:
        """Its selectors, in printed order."""
        return self._selectors

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pattern) and self._selectors == other._selectors

    def __hash__(self) -> int:
        return hash(self._selectors)

    @classmethod
    def parse(cls, text: str) -> "Pattern":
        """Read a pattern in any letter case and spacing, with ``≠`` or ``!=``, and the paper's ``(--)``."""
        return cls(_selectors_in(text))

    def __str__(self) -> str:
        return " & ".join(map(str, self.selectors))

    def __repr__(self) -> str:
        return f"Pattern.parse('{self}')"

    def __len__(self) -> int:
        return len(self.selectors)

    @property
    def id(self) -> str:
        return "p" + hashlib.sha256(str(self).encode()).hexdigest()[:12]

    @property
    def name(self) -> str:
        """A short label, such as "Black Kg8 Bg7". With relations of pieces, the caption less its "A"."""
        if self.has_relations and not self.needs_moves():
            return self.caption().removeprefix("A ")
        return phrases.label(self.selectors)

    @property
    def attributes(self) -> tuple[str, ...]:
        """The attribute of each selector."""
        return tuple(selector.attribute for selector in self.selectors)

    def describe(self) -> str:
        """The pattern in plain English."""
        return phrases.sentence(self.selectors)

    def caption(self) -> str:
        """As a player would say it, such as "A white knight on c3 controls b5"."""
        return captions.caption(self.selectors)

    def placings(self) -> dict[int, chess.Piece]:
        return captions.placings(self.selectors)

    def notation(self) -> str:
        return str(self)

    def parts(self) -> tuple["Pattern", ...]:
        """Each selector alone; those about the same *some* piece stay together."""
        groups: dict[object, list[Selector]] = {}
        for selector in self.selectors:
            groups.setdefault(selector.variable or selector, []).append(selector)
        return tuple(map(Pattern, groups.values()))

    def size(self) -> int:
        return len(self.selectors)

    def topics(self) -> frozenset[str]:
        """Its attributes; of a relation, the subject."""
        return frozenset(name.partition(".")[0] for name in self.attributes)

    def absences(self) -> int:
        return sum(selector.says_absent for selector in self.selectors)

    def prolog_goal(self) -> str:
        return f"pattern(P, {atom(str(self))})"

    @property
    def has_relations(self) -> bool:
        """Whether some selector is on a relation."""
        return any(selector.relation for selector in self.selectors)

    def needs_moves(self) -> bool:
        return not self.topics().isdisjoint(MOVES)

    def diagram(self) -> Diagram:
        """With relations, it is drawn on the first matching position of the shipped sample, if any."""
        if self.has_relations:
            games = _sample_games()
            rows, steps = Plies().rows_and_steps(games)
            matches = self.scan(games, Plies(), "diagram")
            for index in [] if matches is None else np.flatnonzero(matches)[:1]:
                return self.illustrate(Positions.at(games, rows[[index]], steps[[index]]))
        return diagram_of(self._plain)

    def illustrate(self, example: Positions) -> Diagram:
        """Relations are drawn as arrows on that position. A pattern without any is drawn as it always is."""
        return self.illustrate_among([example]) if self.has_relations else diagram_of(self._plain)

    def illustrate_among(self, examples: Iterable[Positions]) -> Diagram:
        """Relations drawn on the first of these positions that shows them clearly."""
        return arrows.clearest(map(self._drawn_on, examples))

    def _drawn_on(self, example: Positions) -> arrows.Drawing:
        tests, squares = relation_tests(self.selectors), dict[str, int]()
        for subject in dict.fromkeys(test.attribute.subject for test in tests):
            about = [selector for selector in self.selectors if selector.attribute.startswith(f"{subject}.")]
            for square in arrows.candidates(subject, example):
                there = Selector(f"{subject}.on", (attrs.SQUARES[square],))
                if _all_of([*about, there]).matches(example)[0, 0]:
                    squares.setdefault(subject, square)
        return arrows.draw(diagram_of(self._plain), tests, squares, example)

    @property
    def _plain(self) -> list[Selector]:
        return [selector for selector in self.selectors if not selector.relation]

    def evaluate(self, positions: PositionsLike) -> np.ndarray:
        """Whether each position matches. Games give every position."""
        positions = as_positions(positions)
        if self.has_relations:
            return _all_of(self.selectors).matches(positions)[0]
        return np.logical_and.reduce([selector.evaluate(positions) for selector in self.selectors])

    def _coded(self) -> tuple[np.ndarray, np.ndarray]:
        """For the kernels: the column of each selector that is no relation, and which codes it accepts."""
        columns = np.array([attrs.COLUMN[selector.attribute] for selector in self._plain], np.int64)
        allowed = np.array([selector.accepted_codes() for selector in self._plain], bool)
        return columns, allowed.reshape(-1, attrs.ABSENT + 1)

    def scan_moves(self, decisions: Decisions, as_white: bool) -> np.ndarray | None:
        if not self.topics().isdisjoint(attrs.EXTRAS):
            return None
        turned = ~decisions.positions.white_to_move & as_white
        as_given, as_mirrored = (
            evaluation.scan_moves(relation_tests(pattern.selectors), *pattern._coded(), decisions, chosen)
            for pattern, chosen in ((self, ~turned), (self.mirrored(), turned))
        )
        return as_given | as_mirrored

    def scan(self, games: GameTable, plies: Plies, identity: str) -> np.ndarray | None:
        if not self.topics().isdisjoint(attrs.EXTRAS):
            return None
        columns, allowed = self._coded()
        if self.has_relations:
            return evaluation.scan(relation_tests(self.selectors), columns, allowed, games, plies, identity)
        first, counts, stride = plies.steps(games)
        matches, state = np.empty(int(counts.sum()), bool), np.empty(STATE_SIZE, np.int64)
        tracked = identity == "tracked"
        replay_kernel.scan(
            *games.replay_data, first, counts, stride, columns, allowed, tracked, state, matches
        )
        return matches

    def support(self, positions: PositionsLike) -> float:
        """The share of positions that match: Heeffer's satisfaction factor."""
        return float(self.evaluate(positions).mean())

    def holds(self, values: Mapping[str, str]) -> bool:
        """Whether one position, given as the values of its attributes, matches.

        Relations are judged on that board as a bare FEN, so they need all of its pieces.
        """
        if not all(selector.accepts(values[selector.attribute]) for selector in self._plain):
            return False
        if not self.has_relations:
            return True
        board = positions_of([f"{attrs.board_from_attributes(values).board_fen()} w - - 0 1"])
        return bool(
            _all_of([selector for selector in self.selectors if selector.relation]).matches(board)[0, 0]
        )

    def implies(self, other: Concept) -> bool:
        """Whether ``other`` is a pattern, each of whose selectors follows from one of this pattern's."""
        wanted = getattr(other, "selectors", ())
        return bool(wanted) and all(any(mine.implies(theirs) for mine in self.selectors) for theirs in wanted)

    def mirrored(self) -> "Pattern":
        return Pattern(selector.mirrored() for selector in self.selectors)

    def to_json(self) -> dict[str, Any]:
        return {"kind": "pattern", "id": self.id, "name": self.name, "pattern": str(self)}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Pattern":
        return cls.parse(data["pattern"])


def _all_of(selectors: Sequence[Selector]) -> Itemsets:
    return Itemsets(tuple(selectors), np.arange(len(selectors), dtype=np.int32)[None])


@cache
def _sample_games() -> GameTable:
    return sample_games().table()


def _selectors_in(text: str) -> Iterator[Selector]:
    if len(text) > MAX_PATTERN_CHARACTERS:
        raise LimitError(f"the pattern is over the limit of {MAX_PATTERN_CHARACTERS:,} characters.")
    text = " ".join(text.split())

    def fault(cause: str, start: int, width: int = 1) -> InputError:
        return InputError(cause, column=start + 1, excerpt=text, width=max(width, 1))

    at = 0
    while True:
        match = _SELECTOR.match(text, at)
        if not match:
            raise fault("expected a selector here, such as [bK=g8] or [wK!=g1|h1].", at)
        start, word = match.start(2), match[2]
        try:
            attribute = parse_attribute(word)
            start = match.start(4)
            for word in match[4].split("|"):
                parse_value(attribute, word)
                start += len(word) + 1
        except InputError as error:
            raise fault(error.cause, start, len(word)) from error
        yield Selector.of(attribute, match[4].split("|"), negated="=" not in match[3][0])
        at = match.end()
        if at == len(text):
            return
        if text[at] not in "&∧":
            raise fault("expected & between selectors.", at)
        at += 1


def diagram_of(selectors: Iterable[Selector]) -> Diagram:
    """Selectors on pieces and squares as a diagram of what is there, what may be, and what is gone."""
    diagram = Diagram()
    for selector in selectors:
        name = selector.attribute
        for value in selector.values:
            pieces = attrs.placed(name, value).items()
            if selector.negated:
                diagram.ruled_out += pieces
            elif selector.is_plain:
                diagram.pieces.update(pieces)
            else:
                diagram.possible += pieces
        if attrs.absent_value(name) not in selector.values or name in attrs.EXTRAS:
            continue
        if attrs.is_square(name):
            diagram.squares[chess.parse_square(name)] = "filled" if selector.negated else "empty"
            continue
        caption = f"{name[1]}-file" if attrs.is_pawn(name) else name[1:]
        state = "kept" if selector.negated else "gone" if selector.is_plain else "maybe"
        diagram.tray.append((attrs.piece_of(name), caption, state))
        if attrs.is_pawn(name) and selector.is_plain:
            diagram.files.add("abcdefgh".index(name[1]))
    return diagram


@dataclass(frozen=True, eq=False)
class PatternSet(Itemsets):
    """Many patterns, as rows of numbers into their shared selectors."""

    @classmethod
    def of(cls, patterns: Iterable[Pattern]) -> "PatternSet":
        """These patterns, in order."""
        rows = Itemsets.from_rows(pattern.selectors for pattern in patterns)
        return cls(rows.items, rows.members)

    @property
    def selectors(self) -> tuple[Selector, ...]:
        """All that the patterns use, and maybe more."""
        return self.items

    def __iter__(self) -> Iterator[Pattern]:
        return map(self.pattern, range(len(self)))

    def pattern(self, index: int) -> Pattern:
        """The pattern in one row."""
        return Pattern(self.items_of(index))

    def item_bits(self, positions: Positions) -> np.ndarray:
        """The selectors' bitsets as an array (selectors, words). One about *some* piece has a row a piece."""
        return item_bits(self.items, positions).bits

    def attribute_table(self) -> np.ndarray:
        """1 where a pattern has a selector on an attribute, as an array (patterns, attributes)."""
        names = list(dict.fromkeys(selector.attribute for selector in self.selectors))
        column_of = np.array([*(names.index(selector.attribute) for selector in self.selectors), len(names)])
        table = np.zeros((len(self), len(names) + 1), np.float32)
        table[np.arange(len(self))[:, None], column_of[self.members]] = 1
        return table[:, :-1]

    def implications(self) -> np.ndarray:
        """``[i, j]`` is whether pattern i implies pattern j."""
        implied = self._implied_selectors()
        return reduce(and_, (implied[:, column] for column in self.members.T))

    def most_specific(self) -> np.ndarray:
        """Which patterns no other one implies."""
        implied = self._implied_selectors()[:, :-1]
        impliers = [
            int.from_bytes(np.packbits(column, bitorder="little").tobytes(), "little") for column in implied.T
        ]
        rows = ([impliers[number] for number in row if number >= 0] for row in self.members.tolist())
        return np.array([reduce(and_, row).bit_count() == 1 for row in rows], bool)

    def _implied_selectors(self) -> np.ndarray:
        """``[i, s]`` is whether pattern i implies selector s. A last column, for the padding, is true."""
        follows = np.zeros((len(self.selectors) + 1,) * 2, bool)
        for row, selector in zip(follows, self.selectors, strict=False):
            row[:-1] = [selector.implies(other) for other in self.selectors]
        follows[:, -1] = True
        return reduce(or_, (follows[column] for column in self.members.T))
