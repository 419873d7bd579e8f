"""What a rule about a move may test, in a player's words for when it holds and for when it does not."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import chess
import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.relations.measures import SEARCHED
from tabiya.ccas.vocabulary import Vocabulary
from tabiya.concepts.protocol import Concept, evaluate_all, with_defaults
from tabiya.datasets.positions import Positions
from tabiya.rules.conditions import Condition
from tabiya.rules.plan_moves import PlanMove
from tabiya.rules.sources import for_black

Row = tuple[str, str, str]  # a pattern, what it says, and what its denial says; White is the side that moves

_SIDES = {"w": "White", "b": "Black"}
_PIECES = {"N": "knight", "B": "bishop", "R": "rook", "Q": "queen"}
_BISHOPS = {"wqB": "dark", "wkB": "light", "bqB": "light", "bkB": "dark"}

# {} is the square that the move goes to. Of tests that divide the positions alike, the first is taken.
_OF_THE_MOVE: tuple[Row, ...] = (
    ("[move.support=less]", "{} is attacked more often than guarded", "{} is guarded as often as attacked"),
    ("[move.support=more]", "{} is guarded more often than attacked", "{} has no guard to spare"),
    ("[move.risks=0]", "nothing is left loose", "material is left loose"),
    ("[move.risks=0|1]", "at most a pawn is left loose", "more than a pawn is left loose"),
    ("[move.exchange=loses]", "the exchanges on {} lose material", "the exchanges on {} lose nothing"),
    ("[move.exchange=wins]", "it wins material on {}", "it wins nothing on {}"),
    ("[move.allows_mate=yes]", "it allows mate", "it allows no mate"),
    ("[move.concedes=0]", "it loses nothing by force", "it loses material by force"),
    ("[move.concedes=0|1]", "it loses a pawn at most", "it loses more than a pawn by force"),
    ("[move.passes_up=0]", "White has nothing to win first", "White could win material instead"),
    ("[move.costs=0]", "it costs no material", "it costs material"),
    ("[move.costs=0|1]", "it costs a pawn at most", "it costs more than a pawn"),
    ("[move.allows_fork=yes]", "it allows a double attack", "it allows no double attack"),
    ("[move.allows_checks=0]", "it allows no safe check", "it allows a safe check"),
    ("[move.checks=yes]", "it gives check", "it gives no check"),
    ("[move.takes=-]", "it takes nothing", "it is a capture"),
    ("[move.threatens_mate=yes]", "White then threatens mate", "White then threatens no mate"),
    ("[move.forks=yes]", "White then has two threats", "White then has one threat at most"),
    ("[move.threat=0]", "White then threatens nothing", "White then threatens to win material"),
    ("[move.threat=0|1]", "White then threatens a pawn at most", "White then threatens more than a pawn"),
    ("[move.uncovers=-]", "it uncovers no attack", "it uncovers an attack"),
    ("[move.attacks=bN|bB|bR|bQ]", "it hits a piece", "it hits no piece"),
    ("[move.attacked_by=-]", "nothing can take on {}", "Black can take on {}"),
    ("[move.attacked_by=bP]", "a black pawn attacks {}", "no black pawn attacks {}"),
    ("[move.guarded_by=wP]", "a pawn guards {}", "no pawn guards {}"),
)

# The middle band that two tests of one relation may leave.
_BETWEEN = {
    "[move.support=equal]": "its guards just match its attackers",
    "[move.risks=1]": "a pawn is left loose",
    "[move.concedes=1]": "it loses a pawn by force",
    "[move.costs=1]": "it costs a pawn",
    "[move.threat=1]": "it leaves a threat to win a pawn",
}

_OF_THE_SIDES: tuple[Row, ...] = (
    ("[white.queens=0] & [black.queens=0]", "the queens are off", "a queen is on the board"),
    ("[white.material=behind|far_behind]", "White is behind in material", "White is not behind in material"),
    ("[white.material=ahead|far_ahead]", "White is ahead in material", "White is not ahead in material"),
)


@dataclass(frozen=True)
class Feature:
    """A concept that a rule may test, before the move or after it."""

    concept: Concept
    after_move: bool
    says: str
    denies: str

    @classmethod
    def of(cls, concept: Concept) -> "Feature":
        """Any concept, tested before the move, and called by its name."""
        return cls(concept, False, f"“{concept.name}” holds", f"“{concept.name}” does not hold")

    def condition(self, *, holds: bool, helps: bool) -> Condition:
        """The test that it holds, or that it does not."""
        words = self.says if holds else self.denies
        return Condition(
            concept=self.concept, after_move=self.after_move, holds=holds, words=words, helps=helps
        )


def takes_calculation(concept: Concept) -> bool:
    """Whether it plays out checks and captures, so that a player cannot see at a glance if it holds."""
    return isinstance(concept, Pattern) and any(f"move.{name}" in concept.attributes for name in SEARCHED)


def joined(conditions: Iterable[Condition]) -> list[Condition]:
    """The same conditions, with two that test one relation of the move as one."""
    kept: list[Condition] = []
    for condition in conditions:
        for place, earlier in enumerate(kept):
            if both := _both(earlier, condition):
                kept[place] = both
                break
        else:
            kept.append(condition)
    return kept


def _both(earlier: Condition, later: Condition) -> Condition | None:
    """One condition that says what these two do; None if there is none."""
    (attribute, first), (other, second) = _bands(earlier), _bands(later)
    if not attribute or attribute != other:
        return None
    if second <= first:
        return replace(later, helps=earlier.helps)
    text = f"[{attribute}={'|'.join(first & second)}]"
    if text not in _BETWEEN:
        return None
    helps = earlier.helps and later.helps
    return replace(earlier, concept=Pattern(text), holds=True, words=_BETWEEN[text], helps=helps)


def _bands(condition: Condition) -> tuple[str, set[str]]:
    """The relation of the move that it tests, and the bands that it allows; empty for other tests."""
    if condition.after_move and isinstance(condition.concept, Pattern):
        (selector,) = condition.concept.selectors
        if selector.relation and selector.relation.relation.banded:
            labels = selector.relation.relation.labels
            return selector.attribute, {each for each in labels if selector.accepts(each) == condition.holds}
    return "", set()


def _after_the_move(square: str) -> Iterator[Row]:
    for text, says, denies in _OF_THE_MOVE:
        yield text, says.format(square), denies.format(square)
    for letter, kind in _PIECES.items():
        yield f"[move.guarded_by=w{letter}]", *_some("White", kind, "guard", square)
        yield f"[move.attacked_by=b{letter}]", *_some("Black", kind, "attack", square)
    for file in "abcdefgh".replace(square[0], ""):
        pawn = f"White's {file}-pawn"
        yield f"[w{file}p.loose=yes]", f"{pawn} is left loose", f"{pawn} is not left loose"


def _some(side: str, kind: str, verb: str, rest: str) -> tuple[str, str]:
    """Such as "a white rook guards d5" and "no white rook guards d5"."""
    if kind == "queen":
        return f"{side}'s queen {verb}s {rest}", f"{side}'s queen does not {verb} {rest}"
    return f"a {side.lower()} {kind} {verb}s {rest}", f"no {side.lower()} {kind} {verb}s {rest}"


def _has(side: str, thing: str) -> tuple[str, str]:
    return f"{side} has a {thing}", f"{side} has no {thing}"


def _before_the_move() -> Iterator[Row]:
    yield from _OF_THE_SIDES
    for name, shade in _BISHOPS.items():
        yield f"[{name}!=-]", *_has(_SIDES[name[0]], f"{shade}-squared bishop")
    for colour, side in _SIDES.items():
        yield from _of_one_side(colour, side)
    for colour, side in _SIDES.items():
        yield from _placings(colour, side)


def _of_one_side(colour: str, side: str) -> Iterator[Row]:
    other = "b" if colour == "w" else "w"
    yield f"[{side.lower()}.knights=0]", f"{side} has no knight", f"{side} has a knight"
    yield f"[{side.lower()}.bishops=2]", f"{side} has both bishops", f"{side} lacks the bishop pair"
    yield f"[{colour}Any.pinned=yes]", *_has(side, "piece or pawn that is pinned")
    yield f"[{colour}N.outpost=yes]", *_has(side, "knight on an outpost")
    yield f"[{colour}R.file=open]", *_has(side, "rook on an open file")
    yield f"[{colour}R.xrays={other}Q]", *_some(side, "rook", "x-ray", "the queen")
    yield f"[{colour}B.xrays={other}Q]", *_some(side, "bishop", "x-ray", "the queen")
    yield f"[{colour}K.shelter=0|1]", f"{side}'s king lacks pawn cover", f"{side}'s king has pawn cover"


def _placings(colour: str, side: str) -> Iterator[Row]:
    start = chess.BaseBoard()
    for square in chess.SQUARE_NAMES:
        for letter, kind in (_PIECES | {"K": "king", "P": "pawn"}).items():
            text, symbol = f"[{square}={colour}{letter}]", letter if colour == "w" else letter.lower()
            at_home = start.piece_at(chess.parse_square(square)) == chess.Piece.from_symbol(symbol)
            still = " still" if at_home else ""
            if letter in "KQ":
                yield text, f"{side}'s {kind} is{still} on {square}", f"{side}'s {kind} is not on {square}"
            else:
                yield text, f"{side}{still} has a {kind} on {square}", f"{side} has no {kind} on {square}"


@cache
def _features(square: str | None, side: str) -> tuple[Feature, ...]:
    """Those after a move to this square, as White would name it; for None, those before the move."""
    features = []
    for text, says, denies in _after_the_move(square) if square else _before_the_move():
        pattern = Pattern(text)
        if side == "black":
            pattern, says, denies = pattern.mirrored(), for_black(says, ""), for_black(denies, "")
        features.append(Feature(pattern, square is not None, says, denies))
    return tuple(features)


def feature_table(
    move: PlanMove, before: Positions, after: Positions, concepts: Sequence[Concept], *, relations: bool
) -> tuple[list[Feature], np.ndarray]:
    """The features, and their truth values as an array (positions, features).

    They are the relations of the move, with ``relations`` those of the position, and the ``concepts``. Any
    concept that looks at a game's moves is left out, since a rule must be able to judge a bare FEN.
    """
    square = chess.square_name(move.target if move.side == "white" else chess.square_mirror(move.target))
    groups = [(_features(square, move.side), after)]
    if relations:
        groups.append((_features(None, move.side), before))
    features = [feature for group, _ in groups for feature in group]
    rows = [Vocabulary.of(each.concept for each in group).matches(positions) for group, positions in groups]
    at_once = (with_defaults(concept).at_once() for concept in concepts)
    usable = [concept for concept in at_once if not with_defaults(concept).needs_moves()]
    rows += [values[None] > 0 for values in evaluate_all(usable, before)]
    return [*features, *map(Feature.of, usable)], np.vstack(rows).T
