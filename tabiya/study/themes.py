"""The named ideas in lines that win: the library's tactics and the user's concepts, judged on the moves."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np

from tabiya.ccas.combinations.combination import Combination, match
from tabiya.ccas.combinations.line_kernel import LEAD, MATE
from tabiya.ccas.combinations.lines import Line
from tabiya.ccas.combinations.notation import WINS
from tabiya.concepts.protocol import Concept, evaluate_all, with_defaults
from tabiya.datasets.positions import Positions
from tabiya.datasets.variations import with_lines
from tabiya.rules.tactics import TacticClause, is_back_rank_mate, tactic_clauses, tactic_title
from tabiya.study.material import Outcome

MATES = (
    *("smothered_mate", "arabian_mate", "anastasia_mate", "hook_mate", "boden_mate", "double_bishop_mate"),
    *("back_rank_mate", "dovetail_mate"),
)
# The names that a cause may have, the most telling first.
NAMES = (
    *MATES,
    *("double_check", "fork", "skewer", "pin", "discovered_attack", "trapped_piece", "hanging_piece_taken"),
    *("attraction", "deflection", "removing_the_defender", "interference", "x_ray", "in_between_move"),
    *("clearance", "promotion", "checkmate", "sacrifice"),
)
_AT_ONCE = ("fork", "skewer", "pin", "discovered_attack", "trapped_piece")  # the first move shows them
# Further forms. The library leaves them out, since only a line that is known to win tells them from a trade.
_FORMS = {
    "hanging_piece_taken": ["given x is unguarded, x is no pawn; 1. X takes x"],
    "discovered_attack": [
        "given Y does not attack y; 1. X moves, Y attacks y; 1... y does not move; "
        "2. Y takes y, Y crosses X; wins"
    ],
    "pin": [
        "given Y pins x; 1. X takes x; wins",
        "1. X moves, X pins x; 1... x does not move; 2. Y takes x; wins",
        "1. X moves, X attacks x, Y pins x; 1... x does not move; 2. Z takes x; wins",
        "1. X moves, Y attacks x, x shields y; 1... x takes X; 2. Y takes y, Y crosses x; wins",
    ],
    "in_between_move": [
        "given x captures, X attacks x; 1. X attacks x; 1... x does not move, forced; 2. X takes x"
    ],
    "removing_the_defender": ["given x guards y; 1. X takes x; 1... z takes X; 2. Y takes y; wins"],
}
HISTORY = 1  # plies before a line that its tactics see: enough to tell a recapture from a win


class Theme(NamedTuple):
    """A named idea in a line."""

    name: str  # the library's, such as "back_rank_mate", or that of a user's concept
    ply: int  # of the move with which it begins; 1 is the line's first
    combination: Combination | None = None  # that tells it, if one does
    is_own: bool = False  # whether it is a user's concept, which may have a name of the library's

    @property
    def title(self) -> str:
        """What a person reads, such as "back-rank mate"."""
        return tactic_title(self.name)


@cache
def _clauses() -> list[TacticClause]:
    """The library's, judged on the moves of the line. Some are then judged as written, by a small search.

    The search finds a tactic that the engine's defence avoids, at the price of other material.
    """
    clauses = []
    for clause in tactic_clauses():
        if clause.name in (*NAMES, "discovered_check"):
            if clause.combination and clause.combination.outcome:
                clauses.append(clause._replace(combination=_on_the_line(clause.combination)))
            if clause.name in _AT_ONCE or not (clause.combination and clause.combination.outcome):
                clauses.append(clause)
    for name, texts in _FORMS.items():
        clauses += [TacticClause(name, (), (), Combination.parse(text)) for text in texts]
    return clauses


def _on_the_line(combination: Combination) -> Combination:
    return replace(combination, outcome=combination.outcome and WINS)


def themes_in(
    starts: Positions,
    lines: Sequence[Sequence[int]],
    outcomes: Sequence[Outcome],
    concepts: Sequence[Concept],
) -> list[tuple[Theme, ...]]:
    """Those of each winning line, the most telling first."""
    games = with_lines(starts, lines, HISTORY, flipped=~starts.white_to_move)
    moments = [(row, ply) for row, outcome in enumerate(outcomes) for ply in range(1, outcome.payoff + 1, 2)]
    rows, plies = np.array(moments).T
    after = Positions.at(games, rows, np.minimum(starts.steps, HISTORY)[rows] + plies)

    replayed, steps = lru_cache(1)(partial(Line.of_game, games)), after.steps.tolist()
    found: list[dict[str, Theme]] = [{} for _ in lines]
    own = _own_matches(concepts, after)
    for number, (name, combination, holds) in enumerate([*own, *_library_matches(after)]):
        for index in np.flatnonzero(holds).tolist():
            row, ply = moments[index]
            theme, known = Theme(name, ply, combination, number < len(own)), found[row].get(name)
            if (known is None or ply < known.ply) and _matters(
                theme, replayed(row), steps[index], outcomes[row]
            ):
                found[row][name] = theme
    return [_ranked(list(themes.values())) for themes in found]


def _matters(theme: Theme, line: Line, ply: int, outcome: Outcome) -> bool:
    """Whether a theme that holds at a ply of the line is part of the reason that the line wins."""
    if theme.is_own:
        return True
    if outcome.gain == MATE and theme.name in ("fork", "skewer", "trapped_piece", "in_between_move"):
        return False
    if theme.name == "hanging_piece_taken":
        return theme.ply == 1 and outcome.gain > _just_taken(line, ply)
    if theme.name == "sacrifice":
        is_taken = ply < line.length and line.victim(ply + 1) == line.mover(ply)
        return is_taken and (theme.ply == 1 or outcome.gain == MATE)
    if theme.name == "promotion":
        return theme.ply == outcome.payoff or outcome.gain == MATE
    return theme.ply == 1 or theme.ply < outcome.payoff or theme.name != "discovered_attack"


def _just_taken(line: Line, ply: int) -> int:
    """The points that the move before this one took."""
    return abs(line.rows.item(ply - 1, LEAD) - line.rows.item(max(ply - 2, 0), LEAD))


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
    """The user's, and then the library's in the order of ``NAMES``. A named mate replaces ``checkmate``."""
    if any(theme.name in MATES for theme in themes):
        themes = [theme for theme in themes if theme.name != "checkmate"]
    return tuple(sorted(themes, key=lambda theme: -1 if theme.is_own else NAMES.index(theme.name)))
