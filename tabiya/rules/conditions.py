"""``PlanConditions``: the rules for when a plan's move is sound, and what they say of a position.

An atlas stores these. They need no engine, and no Prolog unless a rule uses a named concept.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import chess
import numpy as np

from tabiya.concepts.inputs import PositionsLike, as_positions
from tabiya.concepts.protocol import Concept, evaluate_all
from tabiya.datasets.fen import decode_move
from tabiya.datasets.positions import Positions
from tabiya.errors import InputError, clipped
from tabiya.files import PathLike
from tabiya.rules.plan_moves import PlanMove, played_in
from tabiya.rules.sources import for_black
from tabiya.schema import Fraction, Positive, Ratio
from tabiya.stats import Estimate
from tabiya.views.boards import Arrow, Diagram

SOUND_LOSS = 5  # a sound move loses fewer points of winning chances than this

# With "depends" the move may go either way, but is sound clearly more often than usual, or less.
Verdict = Literal["works", "depends", "fails"]
_IN_ONE_POSITION = {
    "works": (True, "should work here"),
    "depends": (None, "has to be calculated here"),
    "fails": (False, "should fail here"),
}


@dataclass(frozen=True, kw_only=True)
class Condition:
    """One test of a rule: a concept that must hold, or must not."""

    concept: Concept  # in an atlas, always a pattern
    after_move: bool  # whether it is tested after the move, or in the position before it
    holds: bool
    words: str  # such as "nothing is loose"; they take `holds` into account
    helps: bool = True  # whether it makes the move more often sound, given the conditions before it


@dataclass(frozen=True, kw_only=True)
class MoveExample:
    """A position from the games, with the engine's view of the move there."""

    fen: str
    move: str  # in UCI
    loss: Ratio  # in points of winning chances
    line: str  # the move and the engine's best play after it, such as "17. d5 exd5 18. Nxd5"
    best: str  # the engine's own choice, such as "17. Rfe1"
    reply: str  # the opponent's best answer, in UCI; empty if the game is over
    game: str  # such as "Kasparov – Karpov, 1985"; empty if the input does not say

    def __post_init__(self) -> None:
        self.diagram()  # a damaged file is refused when it is read

    def diagram(self) -> Diagram:
        """The position, with a green arrow for the move and, if it fails, a red one for the answer."""
        move = chess.Move.from_uci(self.move)
        arrows = [Arrow(move.from_square, move.to_square)]
        if self.reply and self.loss >= SOUND_LOSS:
            reply = chess.Move.from_uci(self.reply)
            arrows.append(Arrow(reply.from_square, reply.to_square, "red"))
        return Diagram(chess.Board(self.fen).piece_map(), arrows=arrows)

    @property
    def caption(self) -> str:
        """Such as "17. d5 exd5 18. Nxd5 loses 21 points of winning chances. Better is 17. Rfe1."."""
        if self.loss < SOUND_LOSS:
            return f"Sound: {self.line}."
        return f"{self.line} loses {int(self.loss)} points of winning chances. Better is {self.best}."


@dataclass(frozen=True, kw_only=True)
class SoundRule:
    """A production rule that held up on held-out games: its verdict applies where all its conditions hold.

    One of its examples meets the conditions. The other is the most like position that does not, and has the
    opposite outcome. If the verdict is "depends", both meet them.
    """

    sentence: str  # such as "d4-d5 works when it is guarded as often as attacked, and nothing is loose."
    verdict: Verdict
    conditions: tuple[Condition, ...]  # none for a move that is nearly always, or nearly never, sound
    count: Positive  # of the positions learned from, those that meet the conditions
    share: Fraction  # of those, in which the move is sound
    held_out_count: Positive
    held_out_share: Estimate
    works: MoveExample | None  # None if no position has that outcome
    fails: MoveExample | None
    signs: tuple[str, ...] = ()  # what can be seen in most of its positions, if a condition takes calculation

    def __str__(self) -> str:
        return self.sentence

    @property
    def evidence(self) -> str:
        """Such as "Sound in 81% (74% to 88%) of 112 held-out positions.", and then any ``signs``."""
        figures = f"Sound in {self.held_out_share:.0%} of {self.held_out_count:,} held-out positions."
        return f"{figures} In most of them {_all_of(self.signs)}." if self.signs else figures

    @property
    def examples(self) -> list[tuple[str, MoveExample]]:
        """Its examples, each under a heading. The one that bears out the verdict comes first."""
        pair = [("Here it works", self.works), ("Here it fails", self.fails)]
        ordered = reversed(pair) if self.verdict == "fails" else pair
        return [(heading, example) for heading, example in ordered if example]


@dataclass(frozen=True, kw_only=True)
class PlanVerdict:
    """What a plan's rules say of one position, in that position's colours."""

    move: str | None  # in UCI; None if it cannot be played
    works: bool | None  # None if it cannot be played, or the rules leave it open
    rule: SoundRule | None  # as it is stored, in the plan's own colours
    sentence: str


@dataclass(frozen=True, kw_only=True, repr=False)
class PlanConditions:
    """When a plan's decisive move is sound: rules that do not overlap, with their held-out figures."""

    move: str  # in the notation of plans, such as "d4-d5" or "...f7-f5"
    engine: str
    depth: Positive
    learned: Positive  # positions
    held_out: Positive
    share: Fraction  # of all those, in which the move is sound
    auc: Estimate | None  # on the held-out positions; None if they all have one outcome
    raw_auc: Estimate | None  # of the same learner on squares alone
    auc_gain: Estimate | None  # the first less the second, paired by position
    rules: tuple[SoundRule, ...]  # those for where it works come first; empty if none held up
    seed: int
    # Where the rules apply: one concept of each group must hold. In an atlas the chapter says where.
    scope: tuple[tuple[Concept, ...], ...] = ()

    def __post_init__(self) -> None:
        if str(PlanMove.of(self.move)) != self.move or self.undecided < 0:
            raise ValueError(f"the rules for {clipped(self.move)} contradict their figures")

    def __repr__(self) -> str:
        return f"<PlanConditions: {self.move}, {len(self.rules)} rules, sound in {self.share:.0%}>"

    @property
    def side(self) -> str:
        """Who plays the move: ``"white"`` or ``"black"``."""
        return PlanMove.of(self.move).side

    @property
    def summary(self) -> str:
        """How often the move is sound, in a sentence."""
        return (
            f"{self.move} is sound in {self.share:.0%} of {self.learned + self.held_out:,} positions "
            f"in which it is legal, by {self.engine} at depth {self.depth}."
        )

    @property
    def scope_name(self) -> str:
        """Where the rules apply, in words; empty if that is anywhere."""
        return " and ".join(" or ".join(concept.name for concept in group) for group in self.scope)

    @property
    def undecided(self) -> int:
        """How many of the held-out positions no rule covers."""
        return self.held_out - sum(rule.held_out_count for rule in self.rules)

    def apply(self, positions: PositionsLike) -> np.ndarray:
        """For each position, the index of its rule; -1 if none covers it, or the move is illegal."""
        positions = as_positions(positions)
        codes, found = PlanMove.of(self.move).codes(positions), np.full(len(positions), -1)
        if len(rows := np.flatnonzero((codes > 0) & in_scope(self.scope, positions))):
            before, after = positions[rows], played_in(positions[rows], codes[rows])
            for index, rule in enumerate(self.rules):
                meets = np.ones(len(rows), bool)
                for test in rule.conditions:
                    meets &= (test.concept.evaluate(after if test.after_move else before) > 0) == test.holds
                found[rows[meets]] = index
        return found

    def check(self, position: str | chess.Board, side: str | None = None) -> PlanVerdict:
        """What the rules say of a FEN or a board, in which ``side`` has the plan: by default, ``self.side``.

        For the other colour the rules are mirrored. A side that is not to move is judged as if it were.
        Raises ``InputError`` for an impossible position.
        """
        if side not in (None, "white", "black"):
            raise InputError(f"`side` must be white or black, not '{clipped(str(side))}'.")
        board, move = Positions.from_fens([position]).board(0), PlanMove.of(self.move)
        is_reversed = side not in (None, self.side)
        name = move.mirrored() if is_reversed else move
        board = board.mirror() if is_reversed else board
        if chess.COLOR_NAMES[board.turn] != self.side and not board.is_check():
            board.push(chess.Move.null())
        here = Positions.from_fens([board.fen()])
        if not (code := int(move.codes(here)[0])):
            return PlanVerdict(move=None, works=None, rule=None, sentence=f"{name} cannot be played here.")
        uci = for_black(decode_move(code).uci(), "") if is_reversed else decode_move(code).uci()
        if (index := int(self.apply(here)[0])) < 0:
            return PlanVerdict(move=uci, works=None, rule=None, sentence=f"No rule decides on {name} here.")
        rule = self.rules[index]
        reasons = reasons_for(rule.verdict, rule.conditions)
        link = ", even though" if is_despite(rule.verdict, rule.conditions) else ":"
        because = f"{link} {for_black(reasons, '') if is_reversed else reasons}" if reasons else ""
        works, words = _IN_ONE_POSITION[rule.verdict]
        figure = f"It was sound in {rule.held_out_share.mean:.0%} of such positions."
        return PlanVerdict(move=uci, works=works, rule=rule, sentence=f"{name} {words}{because}. {figure}")

    def to_prolog(self) -> str:
        """A rule file that stands alone, with a concept and a production rule for each rule and colour."""
        from tabiya.rules.condition_files import prolog_text

        return prolog_text(self)

    def save(self, path: PathLike) -> None:
        """Write a page with the diagrams if the name ends in ``.html``, and otherwise ``to_prolog``."""
        from tabiya.rules.condition_files import write_conditions

        write_conditions(self, path)


def in_scope(scope: Sequence[Sequence[Concept]], positions: Positions) -> np.ndarray:
    """Where some concept of every group holds."""
    holds = np.ones(len(positions), bool)
    for group in scope:
        holds &= np.any([values > 0 for values in evaluate_all(group, positions)], axis=0)
    return holds


def is_despite(verdict: Verdict, conditions: Sequence[Condition]) -> bool:
    """Whether every condition speaks against the verdict, as in the best case of a move that seldom works."""
    return verdict != "depends" and all(test.helps == (verdict == "fails") for test in conditions)


def reasons_for(verdict: Verdict, conditions: Sequence[Condition]) -> str:
    """The conditions in words. Those that speak against the verdict come last, after "even though"."""
    helping, harming = (
        _all_of([condition.words for condition in conditions if condition.helps == helps])
        for helps in (True, False)
    )
    if not (helping and harming):
        return helping or harming
    if verdict == "fails":
        return f"{harming}, even though {helping}"
    return f"{helping}, {'even though' if verdict == 'works' else 'but'} {harming}"


def _all_of(clauses: Sequence[str]) -> str:
    """Such as "a, b, and c"."""
    return ", ".join([*clauses[:-1], f"and {clauses[-1]}"]) if len(clauses) > 1 else "".join(clauses)
