"""Targets with a value for each square, such as "this piece is attacked"."""

from collections.abc import Sequence

import chess
import numpy as np

from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.patterns import Pattern
from tabiya.ccas.relations.attributes import SOME_PIECES
from tabiya.ccas.selectors import Selector
from tabiya.concepts.kinds import as_concept
from tabiya.concepts.protocol import Concept
from tabiya.datasets.boards import movers_view
from tabiya.datasets.positions import Positions
from tabiya.errors import InputError, clipped
from tabiya.probes.targets import PIECE_CLASSES, Target, pattern_of, upright

BASIC_RELATIONS = {
    "own piece is attacked": "[wAny.attacked_by!=-]",
    "own piece is guarded": "[wAny.guarded_by!=-]",
    "own piece hangs": "[wAny.hanging=yes]",
    "own piece is pinned": "[wAny.pinned=yes]",
    "own pawn is passed": "[wP.passed=yes]",
    "own pawn is isolated": "[wP.isolated=yes]",
    "enemy piece is attacked": "[bAny.attacked_by!=-]",
    "enemy piece is guarded": "[bAny.guarded_by!=-]",
    "enemy piece hangs": "[bAny.hanging=yes]",
    "enemy piece is pinned": "[bAny.pinned=yes]",
}


def square_targets(
    positions: Positions, patterns: Sequence[Concept | str] | None = None, view: str = "mover"
) -> list[Target]:
    """Targets for ``run_square_probes``, with values (positions, 64), by square of the board in ``view``.

    Each pattern speaks of *some* piece, as ``[wB.attacks=bN]`` does. Its target says of each such piece
    whether it is one of which the pattern holds, and is NaN on other squares. By default there are ten:
    attacked, guarded, hanging and so on. Raises ``InputError`` for any other kind of pattern.
    """
    if patterns is None:
        return [_target(name, Pattern.parse(text), positions, view) for name, text in BASIC_RELATIONS.items()]
    concepts = list(map(as_concept, patterns))
    concepts = list({concept.id: concept for concept in concepts}.values())
    return [_target(concept.name, concept, positions, view) for concept in concepts]


def piece_target(positions: Positions, view: str = "mover") -> Target:
    """What stands on the square, as one of 13 classes."""
    squares = movers_view(positions.squares, upright(positions, view))
    return Target("what stands on the square", squares.astype(np.float32), view, classes=PIECE_CLASSES)


def subject_of(concept: Concept) -> str | None:
    """The one piece, such as ``wN``, that a pattern speaks of without naming its square; else None."""
    selectors = pattern.selectors if (pattern := pattern_of(concept)) else ()
    subjects = {selector.variable for selector in selectors if selector.variable in SOME_PIECES}
    if len(subjects) != 1 or any(
        f"{subject}.on" == part.attribute for subject in subjects for part in selectors
    ):
        return None
    return subjects.pop()


def _target(name: str, concept: Concept, positions: Positions, view: str) -> Target:
    subject, pattern = subject_of(concept), pattern_of(concept)
    if subject is None or pattern is None:
        raise InputError(
            f"'{clipped(name)}' cannot be probed by square. Give a pattern about one piece that may stand "
            "anywhere, such as [wB.attacks=bN] or [bAny.hanging=yes]."
        )
    places = [Selector(f"{subject}.on", (square,)) for square in chess.SQUARE_NAMES]
    patterns = [Pattern([*others, place]) for others in ((), pattern.selectors) for place in places]
    values, straight = np.full((len(positions), 64), np.nan, np.float32), upright(positions, view)
    for rows, sided in ((straight, patterns), (~straight, [found.mirrored() for found in patterns])):
        if rows.any():
            is_there, holds = np.split(PatternSet.of(sided).matches(positions[rows]), 2)
            values[rows] = np.where(is_there, holds, np.nan).T
    return Target(name, values, view, concept)
