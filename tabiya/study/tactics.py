"""``tactics_in``: the tactics that an engine's line bears out, with their names, words and arrows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import chess
import numpy as np

from tabiya.ccas.combinations.combination import Combination, match
from tabiya.ccas.combinations.line_kernel import LEAD, LONGEST, MATE, stake
from tabiya.ccas.combinations.lines import Line
from tabiya.ccas.combinations.notation import WINS
from tabiya.ccas.combinations.played import Played, mate_sentence
from tabiya.concepts.protocol import Concept, evaluate_all, with_defaults
from tabiya.datasets.positions import Positions
from tabiya.datasets.variations import with_lines
from tabiya.rules.tactics import TacticClause, is_back_rank_mate, tactic_clauses, tactic_title
from tabiya.study.material import Outcome, material_words, outcome_of
from tabiya.views.boards import Arrow

MOST_NAMES = 2
PLAIN_WIN = "win_of_material"  # the name of a gain that no tactic explains
# The names that a cause may have, the most telling first.
MATES = (
    "smothered_mate",
    "arabian_mate",
    "anastasia_mate",
    "hook_mate",
    "boden_mate",
    "double_bishop_mate",
    "back_rank_mate",
    "dovetail_mate",
)
DEVICES = (
    "double_check",
    "fork",
    "skewer",
    "discovered_attack",
    "pin",
    "trapped_piece",
    "attraction",
    "deflection",
    "removing_the_defender",
    "interference",
    "x_ray",
    "hanging_piece_taken",
    "in_between_move",
    "clearance",
    "promotion",
)
GENERAL = ("checkmate", "sacrifice")
NAMES = (*MATES, *DEVICES, *GENERAL)
_HISTORY = 1  # plies before a line that its tactics see: enough to tell a recapture from a win


class Theme(NamedTuple):
    """A named idea in a line."""

    name: str  # the library's, such as "back_rank_mate", or that of a user's concept
    ply: int  # of the move with which it begins; 1 is the line's first
    combination: Combination | None = None  # that tells it, if one does

    @property
    def title(self) -> str:
        """What a person reads, such as "back-rank mate"."""
        return tactic_title(self.name)


@dataclass(frozen=True, eq=False)
class Tactic:
    """A line that mates or wins material for good, with the themes that it shows."""

    line: Line  # from a little before the first move
    first: int  # the ply of `line` that the first move leads to
    counted: int  # the ply of `line` from which material is counted
    outcome: Outcome
    regains: bool  # whether it wins no more than was lost in the last few moves, as a recapture does
    themes: tuple[Theme, ...]  # all of them, the most telling first

    @property
    def names(self) -> list[str]:
        """One or two, the most telling first. A gain with no theme is a ``win_of_material``."""
        return [theme.name for theme in self.themes[:MOST_NAMES]] or [PLAIN_WIN]

    @property
    def mates(self) -> bool:
        return self.outcome.gain == MATE

    @property
    def gain(self) -> int:
        """The points that it wins. A mate counts 1,000."""
        return self.outcome.gain

    @property
    def piece(self) -> chess.PieceType:
        """The kind of piece that carries out its first theme, or else makes its first move."""
        ply = self.first + (self.themes[0].ply - 1 if self.themes else 0)
        return self.line.kind(ply - 1, self.line.mover(ply))

    def result(self) -> str:
        """Such as "wins a knight for a pawn", "wins back a rook" or "mates in 3"."""
        if self.mates:
            return f"mates in {self.outcome.end // 2 + 1}" if self.outcome.end > 1 else "mates"
        moves = [self.line.move(ply) for ply in range(self.counted + 1, self.first + self.outcome.end)]
        words = material_words(self.line.board(self.counted), moves, not self.line.side(self.first))
        return words.replace("wins", "wins back") if self.regains else words

    def board(self) -> chess.Board:
        """The position before its first move."""
        return self.line.board(self.first - 1)

    def moves(self) -> list[chess.Move]:
        """From its first move until the mate is given, or the material is won."""
        return [self.line.move(self.first + step) for step in range(self.outcome.end)]

    @cached_property
    def played(self) -> Played | None:
        """The real pieces of the most telling theme that is a combination."""
        for theme in self.themes[:MOST_NAMES]:
            if theme.combination:
                either = replace(theme.combination, side="either")
                return either.played_in(self.line, self.first + theme.ply - 1)
        return None

    def sentence(self) -> str:
        """What happens, move by move, in words that name the pieces."""
        if self.played:
            return self.played.sentence()
        board, moves = self.board(), self.moves()
        if self.mates:
            ending = mate_sentence(self.line.board(self.line.length), moves[-1])
        else:
            ending = f"{chess.COLOR_NAMES[board.turn].title()} {self.result()}."
        return f"{board.variation_san(moves)} {ending}"

    def arrows(self) -> list[Arrow]:
        """For the position before its first move."""
        if self.played and self.played.first == self.first:
            return self.played.diagram().arrows
        return [Arrow(move.from_square, move.to_square, "blue") for move in self.moves()[:1]]


def outcomes_of(
    positions: Positions, lines: Sequence[Sequence[int]], *, with_last_move: bool = False
) -> list[Outcome]:
    """What each line of 16-bit moves wins or loses for the side to move in its position."""
    games, earlier = with_lines(positions, lines, with_last_move), np.minimum(positions.steps, with_last_move)
    return [outcome_of(Line.of_game(games, row), count + 1) for row, count in enumerate(earlier.tolist())]


def tactics_in(
    positions: Positions,
    lines: Sequence[Sequence[int]],
    concepts: Sequence[Concept] = (),
    *,
    with_last_move: bool = False,
) -> list[Tactic | None]:
    """The tactic in each line; None where the line neither mates nor wins material for good.

    A line is legal 16-bit moves from its position, such as ``EngineLine.codes``, and may be empty. A theme
    may begin with any move of the winner up to the payoff, and is judged on the line's own moves. The user's
    ``concepts`` come before the library's, and White in them is the winner. SWI-Prolog is not needed.
    ``with_last_move`` counts material from before the move that led to the position, as for a refutation.
    """
    outcomes = outcomes_of(positions, lines, with_last_move=with_last_move)
    rows = [row for row, outcome in enumerate(outcomes) if outcome.gain]
    tactics: list[Tactic | None] = [None] * len(lines)
    if not rows:
        return tactics
    starts, winning = positions[rows], [lines[row] for row in rows]
    themes = _themes(starts, winning, [outcomes[row] for row in rows], concepts)
    games, recent = (
        with_lines(starts, winning, _HISTORY),
        with_lines(starts, [line[:1] for line in winning], LONGEST),
    )
    for index, (row, steps) in enumerate(zip(rows, starts.steps.tolist(), strict=True)):
        tactics[row] = Tactic(
            line=Line.of_game(games, index),
            first=min(steps, _HISTORY) + 1,
            counted=0 if with_last_move else min(steps, _HISTORY),
            outcome=outcomes[row],
            regains=not with_last_move and outcomes[row].gain <= _just_lost(Line.of_game(recent, index)),
            themes=themes[index],
        )
    return tactics


def _just_lost(line: Line) -> int:
    """The points that the side which makes a line's last move has lost in the few moves before it."""
    lead = line.rows.item(line.length - 1, LEAD) * (1 - 2 * line.side(line.length))
    return stake(line.rows, line.length) - lead


@cache
def _clauses() -> list[TacticClause]:
    """The library's, judged on the moves of a line in place of a search."""
    clauses = [clause for clause in tactic_clauses() if clause.name in (*NAMES, "discovered_check")]
    return [
        clause._replace(combination=_on_the_line(clause.combination)) if clause.combination else clause
        for clause in clauses
    ]


def _on_the_line(combination: Combination) -> Combination:
    return replace(combination, outcome=combination.outcome and WINS)


def _themes(
    starts: Positions,
    lines: Sequence[Sequence[int]],
    outcomes: Sequence[Outcome],
    concepts: Sequence[Concept],
) -> list[tuple[Theme, ...]]:
    """Those of each winning line, the most telling first."""
    games = with_lines(starts, lines, _HISTORY, flipped=~starts.white_to_move)
    moments = [(row, ply) for row, outcome in enumerate(outcomes) for ply in range(1, outcome.payoff + 1, 2)]
    rows, plies = np.array(moments).T
    after = Positions.at(games, rows, np.minimum(starts.steps, _HISTORY)[rows] + plies)

    found: list[dict[str, Theme]] = [{} for _ in lines]
    for name, combination, holds in [*_own_matches(concepts, after), *_library_matches(after)]:
        for index in np.flatnonzero(holds).tolist():
            row, ply = moments[index]
            if name not in found[row] or ply < found[row][name].ply:
                found[row][name] = Theme(name, ply, combination)
    return [_ranked(list(themes.values())) for themes in found]


_Match = tuple[str, Combination | None, np.ndarray]  # a name, what tells it, and where it holds


def _library_matches(after: Positions) -> list[_Match]:
    combinations = [clause.combination for clause in _clauses() if clause.combination]
    matched = iter(match(combinations, after.games, after.row, after.steps).T)
    matches, by_name = [], dict[str, np.ndarray]()
    for name, needs, patterns, combination in _clauses():
        holds = next(matched).copy() if combination else np.ones(len(after), bool)
        for other in needs:
            holds &= by_name[other]
        for pattern in patterns:
            if holds.any():
                holds[holds] = pattern.evaluate(after[holds])
        if name == "back_rank_mate":
            holds[holds] = [is_back_rank_mate(after.board(index)) for index in np.flatnonzero(holds)]
        by_name[name] = by_name.get(name, False) | holds
        if name in NAMES:
            matches.append((name, combination, holds))
    return matches


def _own_matches(concepts: Sequence[Concept], after: Positions) -> list[_Match]:
    """Where the user's concepts hold. One about the board alone must be brought about by the move."""
    whites = [concept for concept in concepts if with_defaults(concept).owner() != "black"]
    bare = [with_defaults(concept).bare() for concept in whites]
    tests = [
        _on_the_line(test) if isinstance(test, Combination) else with_defaults(test).at_once()
        for test in bare
    ]
    matches = []
    for concept, test, values in zip(whites, tests, evaluate_all(tests, after), strict=True):
        holds = values > 0
        if holds.any() and not with_defaults(test).needs_moves():
            holds[holds] = test.evaluate(after[holds].shifted(-1)) <= 0
        name = concept.name.removesuffix(" (White)")
        matches.append((name, test if isinstance(test, Combination) else None, holds))
    return matches


def _ranked(themes: list[Theme]) -> tuple[Theme, ...]:
    """The user's, a named mate, the devices in the order in which they are played, and then the rest."""

    def rank(theme: Theme) -> tuple[int, int, int]:
        if theme.name not in NAMES:
            return 0, theme.ply, 0
        group = 1 if theme.name in MATES else 2 if theme.name in DEVICES else 3
        return group, theme.ply if theme.name in DEVICES else 0, NAMES.index(theme.name)

    is_named_mate = any(theme.name in MATES for theme in themes)
    return tuple(sorted((t for t in themes if not (is_named_mate and t.name == "checkmate")), key=rank))
