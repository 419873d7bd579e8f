"""The conditions that a rule may use: each as a Prolog goal, in words, and as truth values.

A dispute is a decision between the first member's proposal and the second's. It is looked at from both
sides, so truth values have the shape (2, disputes): row 0 takes the first proposal as ``Move`` and the second
as ``Other``, and row 1 the reverse.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from tabiya.ccas.relations.measures import measure_moves
from tabiya.ccas.vocabulary import Vocabulary, positional_relations
from tabiya.centaur.arena import MEMBERS
from tabiya.concepts.protocol import Concept, evaluate_all, with_defaults
from tabiya.datasets.decisions import Decisions
from tabiya.datasets.positions import Positions
from tabiya.datasets.snapshots import fens_of, positions_of

FEWEST_DISPUTES = 30  # in which a condition must hold, and fail


class Measure(NamedTuple):
    """How a measure reads. ``{}`` stands for an amount, and the words follow "the move"."""

    words: str
    unit: str = ""  # none for a measure that is 0 or 1
    steps: tuple[int, ...] = (1,)  # the differences that induction tries


_POINTS = (1, 2, 3, 5)

MEASURES = {
    "nets": Measure("nets {} in the exchanges", "point", _POINTS),
    "takes": Measure("takes {}", "point", _POINTS),
    "risks": Measure("leaves {} en prise", "point", _POINTS),
    "threatens": Measure("threatens to win {}", "point", _POINTS),
    "forks": Measure("makes a double attack worth {}", "point", _POINTS),
    "allows_fork": Measure("allows a double attack worth {}", "point", _POINTS),
    "allows_checks": Measure("allows {}", "safe check", (1, 2)),
    "mates": Measure("mates"),
    "allows_mate": Measure("allows mate in one"),
    "threatens_mate": Measure("threatens mate in one"),
    "draws": Measure("ends the game in a draw"),
    "repeats": Measure("repeats a position"),
    "mobility": Measure("gives the team's pieces {}", "square", (2, 4, 7)),
    "enemy_mobility": Measure("leaves the enemy's pieces {}", "square", (2, 4, 7)),
    "king_attack": Measure("has {} next to the enemy king", "attack", (1, 2, 3)),
    "king_danger": Measure("allows {} next to its own king", "attack", (1, 2, 3)),
    "advances": Measure("goes forward by {}", "rank", (1, 2, 3)),
    "centralises": Measure("goes towards the centre by {}", "step", (1, 2, 3)),
}

# The words follow "the move".
STYLES = {
    "[move.piece=wP]": "is a pawn move",
    "[move.piece=wN]": "is a knight move",
    "[move.piece=wB]": "is a bishop move",
    "[move.piece=wR]": "is a rook move",
    "[move.piece=wQ]": "is a queen move",
    "[move.piece=wK] & [move.castles=-]": "is a king move",
    "[move.castles=short|long]": "castles",
    "[move.promotes=yes]": "promotes",
    "[move.checks=yes]": "gives check",
    "[move.takes!=-]": "is a capture",
    "[move.takes=bP]": "takes a pawn",
    "[move.takes=bN|bB]": "takes a minor piece",
    "[move.takes=bR]": "takes a rook",
    "[move.takes=bQ]": "takes the queen",
    "[move.trade=free]": "takes for free",
    "[move.trade=even]": "is an even trade",
    "[move.trade=down]": "takes something cheaper that is guarded",
    "[move.takes_mover=yes]": "takes the piece that has just moved",
    "[move.same_piece=yes]": "moves the same piece again",
    "[move.piece=wP] & [move.passed=yes]": "pushes a passed pawn",
    "[move.piece=wP] & [move.rank=6|7]": "puts a pawn on the sixth or seventh rank",
    "[move.piece=wN|wB] & [move.from=b1|c1|f1|g1]": "develops a minor piece",
    "[move.piece=wN|wB|wR|wQ] & [move.rank=5|6|7|8]": "puts a piece in the enemy's half",
    "[move.piece=wN|wB|wR|wQ] & [move.mobility=0|1-2]": "puts a piece where it has at most two moves",
    "[move.piece=wN|wB|wR|wQ] & [move.guarded_by=-]": "puts a piece on an unguarded square",
    "[move.piece=wN|wB] & [move.outpost=yes]": "occupies an outpost",
    "[move.piece=wR] & [move.file=open|half_open]": "puts a rook on an open or half-open file",
}
MOVE_KINDS = STYLES | {
    "[move.attacked_by!=-]": "goes to an attacked square",
    "[move.loose=yes]": "goes where it is loose",
    "[move.pinned=yes]": "walks into a pin",
    "[move.attacks=bQ]": "attacks the queen",
    "[move.uncovers!=-]": "uncovers an attack",
    "[move.leaves_loose!=-]": "makes something loose",
    "[wAny.piece=wN|wB|wR|wQ] & [wAny.loose=yes]": "leaves a piece loose",
    "[wP.loose=yes]": "leaves a pawn loose",
    "[wQ.attacked_by!=-]": "leaves the queen attacked",
    "[wAny.pinned=yes]": "leaves something pinned to the king",
    "[wAny.shields=wQ]": "leaves something pinned to the queen",
    "[bAny.pinned=yes]": "keeps something pinned to the enemy king",
    "[wK.flights=0]": "leaves the king no flight square",
    "[bK.flights=0]": "leaves the enemy king no flight square",
    "[bP.passed=yes] & [bP.rank=6|7]": "leaves the enemy a passed pawn near promotion",
}
# For rules about moves, these stand beside the concepts. Rules about the position alone get many more.
SITUATIONS = {
    "[white.material=ahead|far_ahead]": "the team is ahead in material",
    "[white.material=far_ahead]": "the team is three points or more ahead",
    "[white.material=behind|far_behind]": "the team is behind in material",
    "[white.material=far_behind]": "the team is three points or more behind",
    "[black.pieces=0]": "the enemy has no piece",
    "[black.pieces=0|1-2]": "the enemy has at most two pieces",
    "[black.pieces=5+]": "the enemy has five pieces or more",
    "[black.queens=0]": "the enemy has no queen",
}

_QUOTED_OR_VARIABLE = re.compile(r"'(?:[^'\\]|\\x[0-9a-f]+\\|\\.)*'|\b[A-Z]\w*")


# "only move" holds of Move and not of Other; "margin" compares a measure of the two.
Subject = Literal["member", "margin", "only move", "only other", "move", "other", "position"]
OPENERS = ("member", "margin", "only move", "only other")  # none holds from both sides, so they begin rules


@dataclass(frozen=True)
class RuleCondition:
    """One test in a rule. Its words are a member's name, a sentence on the position, or what a move does."""

    subject: Subject
    goals: tuple[str, ...]
    words: str
    definitions: tuple[str, ...] = ()  # the clauses that its goals need, beyond the library's
    is_style: bool = False  # a kind of move that is neither good nor bad in itself


@dataclass(frozen=True, eq=False)
class ConditionTable:
    """Conditions, and where each holds."""

    conditions: list[RuleCondition]
    holds: np.ndarray  # (2, disputes, conditions)

    def __getitem__(self, rows: np.ndarray) -> "ConditionTable":
        return ConditionTable(self.conditions, self.holds[:, rows])


Column = tuple[RuleCondition, np.ndarray]


def outcomes_of(disputes: Decisions) -> Positions:
    """The position after each first proposal, then after each second, with the team as White."""
    return disputes.after(np.arange(len(disputes.moves)).reshape(-1, 2).T.ravel())


def measures_of(disputes: Decisions) -> dict[str, np.ndarray]:
    """Each of ``MEASURES`` for the two proposals, as an array (2, disputes)."""
    measures = measure_moves(disputes.positions[disputes.rows], disputes.moves, MEASURES)
    return {name: values.reshape(-1, 2).T for name, values in measures.items()}


def _goal_about(concept: Concept, variable: str) -> str:
    """Its goal with ``variable`` for P, and with any other variable kept apart from the rule's."""

    def renamed(word: re.Match[str]) -> str:
        return word[0] if word[0][0] == "'" else variable if word[0] == "P" else variable + word[0]

    return _QUOTED_OR_VARIABLE.sub(renamed, with_defaults(concept).prolog_goal() or "")


def _for_the_team(name: str) -> str:
    return name.replace("(White)", "(the team's)").replace("(Black)", "(the enemy's)")


def _as_clause(sentence: str) -> str:
    sentence = sentence.rstrip(".")
    return sentence if sentence.startswith(("White", "Black")) else sentence[0].lower() + sentence[1:]


def _truth(concepts: Sequence[Concept], positions: Positions) -> np.ndarray:
    return np.array(evaluate_all(concepts, positions)).reshape(len(concepts), len(positions)) > 0


def _of_position(concept: Concept, words: str, holds: np.ndarray) -> Column:
    definitions = with_defaults(concept).prolog_definitions()
    return RuleCondition("position", (_goal_about(concept, "Q"),), words, definitions), holds


def _position_columns(concepts: Sequence[Concept], views: Positions, *, relations: bool) -> Iterator[Column]:
    for pattern, words, holds in Vocabulary.from_words(SITUATIONS).evaluated(views):
        yield _of_position(pattern, words, holds)
    for concept, holds in zip(concepts, _truth(concepts, views), strict=True):
        yield _of_position(concept, f'"{_for_the_team(concept.name)}" holds', holds)
    if relations:
        for pattern, words, holds in positional_relations().varying(views).evaluated(views):
            yield _of_position(pattern, _as_clause(words), holds)


def _move_test(test: RuleCondition, holds: np.ndarray, *, singly: bool = True) -> Iterator[Column]:
    """A test, with its goals for Move and for Other, as what tells the two apart; and ``singly`` of each."""
    of_move, of_other = test.goals
    yield replace(test, subject="only move", goals=(of_move, f"\\+ {of_other}")), holds > holds[::-1]
    yield replace(test, subject="only other", goals=(of_other, f"\\+ {of_move}")), holds < holds[::-1]
    if singly:
        yield replace(test, subject="move", goals=(of_move,)), holds
        yield replace(test, subject="other", goals=(of_other,)), holds[::-1]


def _concept_test(concept: Concept, words: str, holds: np.ndarray, *, singly: bool) -> Iterator[Column]:
    goals = _goal_about(concept, "Move"), _goal_about(concept, "Other")
    test = RuleCondition(
        "move", goals, words, with_defaults(concept).prolog_definitions(), words in STYLES.values()
    )
    return _move_test(test, holds.reshape(2, -1), singly=singly)


def _measure_columns(name: str, measure: Measure, values: np.ndarray) -> Iterator[Column]:
    if not measure.unit:
        goals = f"measure(Move, {name}, 1)", f"measure(Other, {name}, 1)"
        yield from _move_test(RuleCondition("move", goals, measure.words), values > 0)
        return
    margins = values - values[::-1]
    for step in measure.steps:
        least = f"at least {step} " if step > 1 else ""
        for word, pair, sign in (("more", "Move, Other", 1), ("fewer", "Other, Move", -1)):
            words = measure.words.format(f"{least}{word} {measure.unit}s")
            yield (
                RuleCondition("margin", (f"exceeds({pair}, {name}, {step})",), words),
                sign * margins >= step,
            )


def _move_columns(concepts: Sequence[Concept], disputes: Decisions, outcomes: Positions) -> Iterator[Column]:
    for name, values in measures_of(disputes).items():
        yield from _measure_columns(name, MEASURES[name], values)
    for pattern, words, holds in Vocabulary.from_words(MOVE_KINDS).evaluated(outcomes):
        yield from _concept_test(pattern, words, holds, singly=True)
    for concept, holds in zip(concepts, _truth(concepts, outcomes), strict=True):
        yield from _concept_test(concept, f'leads to "{_for_the_team(concept.name)}"', holds, singly=False)


def condition_table(
    disputes: Decisions, concepts: Sequence[Concept], names: Sequence[str], *, position_only: bool
) -> ConditionTable:
    """Every condition that varies enough in these disputes; of equal ones, the first.

    White in a concept stands for the team. ``names`` are the members'.
    """
    columns: list[Column] = [
        (RuleCondition("member", (member,), name), np.arange(2)[:, None] == index)
        for index, (member, name) in enumerate(zip(MEMBERS, names, strict=True))
    ]
    outcomes = outcomes_of(disputes)
    team_views = outcomes[: len(disputes)].shifted(-1)
    if position_only:
        columns += _position_columns(concepts, positions_of(fens_of(team_views)), relations=True)
    else:
        columns += _move_columns(concepts, disputes, outcomes)
        columns += _position_columns(concepts, team_views, relations=False)
    kept: dict[bytes, Column] = {}
    for condition, values in columns:
        holds = np.broadcast_to(values, (2, len(disputes)))
        if condition.subject == "member" or min(holds.any(0).sum(), (~holds).any(0).sum()) >= FEWEST_DISPUTES:
            kept.setdefault(np.packbits(holds).tobytes(), (condition, holds))
    table = np.array([holds for _, holds in kept.values()])
    return ConditionTable([condition for condition, _ in kept.values()], table.transpose(1, 2, 0).copy())
