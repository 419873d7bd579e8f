"""The named ideas in lines that win: the library's tactics and the user's concepts, judged on the moves."""

import re
from collections.abc import Iterator, Sequence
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
from tabiya.rules.named import NamedConcept
from tabiya.rules.tactics import TacticClause, is_back_rank_mate, tactic_clauses, tactic_title
from tabiya.structures.plans import ChessPlan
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
        "given Y pins x, x does not move; 1. X takes x; wins",
        "1. X moves, X pins x; 1... x does not move; 2. Y takes x; wins",
        "1. X moves, X attacks x, Y pins x; 1... x does not move; 2. Z takes x; wins",
        "1. X moves, Y attacks x, x shields y; 1... x takes X; 2. Y takes y, Y crosses x; wins",
        "1. X moves, Y pins x, x shields k, x threatens X; wins",
    ],
    "in_between_move": [
        "given x captures, X attacks x; 1. X attacks x; 1... x does not move, forced; 2. X takes x"
    ],
    "removing_the_defender": [
        "given x guards y, x does not outweigh X; 1. X takes x; 1... z takes X; "
        "2. Y takes y, y does not outweigh Y; wins"
    ],
}
HISTORY = 1  # plies before a line that its tactics see: enough to tell a recapture from a win


class Theme(NamedTuple):
    """A named idea in a line."""

    name: str  # such as "back_rank_mate"
    title: str  # what a person reads, such as "back-rank mate"
    combination: Combination | None = None  # that tells it, if one does
    is_own: bool = False  # whether it is a user's concept, which may have a name of the library's
    ply: int = 1  # of the move with which it begins; 1 is the line's first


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
    matches = _library_matches(after)
    if concepts:
        as_played = Positions.at(with_lines(starts, lines, HISTORY), rows, after.steps)
        matches = [*_own_matches(concepts, after, as_played, plies), *matches]
    for kind, holds in matches:
        for index in np.flatnonzero(holds).tolist():
            row, ply = moments[index]
            theme, known = kind._replace(ply=ply), found[row].get(kind.name)
            is_first = known is None or ply < known.ply
            if is_first and _matters(theme, replayed(row), steps[index], outcomes[row]):
                found[row][kind.name] = theme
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
    is_too_late = theme.ply > 1 and theme.ply >= outcome.payoff  # its threat is not what wins
    return not (is_too_late and theme.name in ("fork", "skewer", "discovered_attack", "trapped_piece"))


def _just_taken(line: Line, ply: int) -> int:
    """The points that the move before this one took."""
    return abs(line.rows.item(ply - 1, LEAD) - line.rows.item(max(ply - 2, 0), LEAD))


_Match = tuple[Theme, np.ndarray]  # with where it holds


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
            holds[holds] = [is_back_rank_mate(after.board(row)) for row in np.flatnonzero(holds).tolist()]
        by_name[name] = by_name.get(name, False) | holds
        if name in NAMES:
            matches.append((Theme(name, tactic_title(name), combination), holds))
    return matches


def arising(concepts: Sequence[Concept], after: Positions) -> list[np.ndarray]:
    """For each concept, whether the move that led to each position brings it about, or begins it."""
    tests, found = [with_defaults(concept).bare() for concept in concepts], []
    for test, values in zip(tests, evaluate_all(tests, after), strict=True):
        holds = values > 0
        if isinstance(test, ChessPlan):
            holds = test.move_plies(after.shifted(-1))[:, 0] == after.ply
        elif holds.any() and not with_defaults(test).needs_moves():
            holds[holds] = test.evaluate(after[holds].shifted(-1)) <= 0
        found.append(holds)
    return found


def _own_matches(
    concepts: Sequence[Concept], as_white: Positions, as_played: Positions, plies: np.ndarray
) -> Iterator[_Match]:
    """A concept of one colour is that side's alone, and in any other White is the winner.

    One about the board alone counts only at a line's first move.
    """
    for owner, after in ((None, as_white), ("white", as_played), ("black", as_played)):
        owned = [each for each in map(with_defaults, concepts) if each.owner() == owner]
        tests = [
            _on_the_line(test) if isinstance(test := each.bare(), Combination) else each.at_once()
            for each in owned
        ]
        has_moved = after.white_to_move == (owner == "black")
        for concept, test, holds in zip(owned, tests, arising(tests, after), strict=True):
            title = re.sub(r" \((White|Black)\)$", "", concept.name)
            name = concept.id.removesuffix(f"({owner})") if isinstance(test, NamedConcept) else title
            theme = Theme(name, title, test if isinstance(test, Combination) else None, is_own=True)
            yield theme, holds & has_moved & ((plies == 1) | concept.needs_moves())


def _ranked(themes: list[Theme]) -> tuple[Theme, ...]:
    """The user's first, the library's in the order of ``NAMES``, and the user's others.

    A named mate replaces ``checkmate``.
    """
    own = [theme for theme in themes if theme.is_own]
    library = sorted(
        (theme for theme in themes if not theme.is_own), key=lambda theme: NAMES.index(theme.name)
    )
    if library and library[0].name in MATES:
        library = [theme for theme in library if theme.name != "checkmate"]
    return *own[:1], *library, *own[1:]
