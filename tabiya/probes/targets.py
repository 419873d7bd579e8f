"""What a probe is asked to read: concepts, engine terms and simple facts, each in a stated view."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.concepts.finding import as_concept
from tabiya.concepts.protocol import Concept, evaluate_all
from tabiya.datasets.boards import PIECE_WORTH, Boards, movers_view
from tabiya.datasets.positions import Positions
from tabiya.datasets.snapshots import fens_of
from tabiya.engines.terms import classical_terms
from tabiya.engines.uci import EngineSpec

VIEWS = {
    "mover": "the mover's: White stands for the side to move",
    "white": "White's: the board as it stands",
    "moved": "that of the side that has just moved, for which White stands",
}
RARE = 0.1  # below this share, average precision says more than the area under the ROC curve

_SIDE_WORD = re.compile(r"(?<![a-z])(white|black)(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    values: np.ndarray  # one a position; NaN where it has none
    view: str = "mover"
    concept: Concept | None = None
    near_misses: np.ndarray | None = None  # where all selectors of a pattern hold but one

    @property
    def known(self) -> np.ndarray:
        return np.isfinite(self.values)

    @property
    def share(self) -> float | None:
        """How often a yes/no target holds; None for a number."""
        own = self.values[self.known]
        return float(own.mean()) if len(own) and np.isin(own, (0, 1)).all() else None

    @property
    def metric(self) -> str:
        return "r2" if self.share is None else "average_precision" if self.share < RARE else "auc"

    @property
    def pattern(self) -> Pattern | None:
        plain = self.concept and as_concept(self.concept)
        return plain if isinstance(plain, Pattern) else None

    def take(self, rows: np.ndarray) -> "Target":
        near = None if self.near_misses is None else self.near_misses[rows]
        return Target(self.name, self.values[rows], self.view, self.concept, near)


def upright(positions: Positions, view: str) -> np.ndarray:
    """Which positions that view leaves as they are; it swaps the colours of the rest."""
    return (positions.white_to_move == (view == "mover")) | (view == "white")


def in_view(concepts: Sequence[Concept], positions: Positions, view: str) -> np.ndarray:
    """Values as an array (concepts, positions)."""
    values, straight = np.zeros((len(concepts), len(positions)), np.float32), upright(positions, view)
    plain = list(map(as_concept, concepts))
    for rows, own in ((straight, plain), (~straight, [one.mirrored() for one in plain])):
        if rows.any() and own:
            values[:, rows] = evaluate_all(own, positions[rows])
    return values


def concept_targets(concepts: Sequence[Concept], positions: Positions, view: str = "mover") -> list[Target]:
    patterns = [
        one if isinstance(one, Pattern) and len(one) > 1 else None for one in map(as_concept, concepts)
    ]
    selectors = list(dict.fromkeys(s for one in patterns if one for s in one.selectors))
    holds = dict(zip(selectors, in_view([Pattern([s]) for s in selectors], positions, view), strict=True))
    uses = Counter(one.name for one in concepts)
    return [
        Target(
            one.name if uses[one.name] == 1 else f"{one.name} [{one.id}]",
            values,
            view,
            one,
            pattern and np.sum([holds[s] for s in pattern.selectors], axis=0) == len(pattern) - 1,  # type: ignore[arg-type]
        )
        for one, pattern, values in zip(concepts, patterns, in_view(concepts, positions, view), strict=True)
    ]


def basic_targets(positions: Positions, view: str = "mover") -> list[Target]:
    """Facts that need no engine. "Own" is the mover's, or White's in that view."""
    boards, straight = Boards.of(positions), upright(positions, view)
    squares, survey, attacks = (
        movers_view(positions.squares, straight),
        boards.legal_moves(),
        boards.attacks(),
    )
    attacks[~straight] = attacks[~straight][:, ::-1][..., np.arange(64) ^ 56]
    lead = PIECE_WORTH[squares].sum(1)
    own_pieces, their_pieces = (squares >= 2) & (squares <= 5), (squares >= 8) & (squares <= 11)
    rights = np.where(straight, positions.castling & 3, positions.castling >> 2)
    facts = {
        "material": lead,
        "material_lead_of_3": lead >= 3,
        "material_deficit_of_3": lead <= -3,
        "mobility": survey.counts,
        "in_check": survey.in_check,
        "pieces": (squares > 0).sum(1),
        "can_castle": rights > 0,
        "bishop_pair": (squares == 3).sum(1) >= 2,
        "has_queen": (squares == 5).any(1),
        "attacks_queen": ((squares == 11) & attacks[:, 0]).any(1),
        "own_piece_hangs": (own_pieces & attacks[:, 1] & ~attacks[:, 0]).any(1),
        "enemy_piece_hangs": (their_pieces & attacks[:, 0] & ~attacks[:, 1]).any(1),
        "squares_attacked": attacks[:, 0].sum(1),
        "centre_control": attacks[:, 0, [27, 28, 35, 36]].sum(1) - attacks[:, 1, [27, 28, 35, 36]].sum(1),
    }
    return [Target(name, values.astype(np.float32), view) for name, values in facts.items()]


def counterpart(name: str) -> str:
    """The name with white and black exchanged."""

    def other(word: re.Match[str]) -> str:
        text = "black" if word[0].lower() == "white" else "white"
        return text.upper() if word[0].isupper() else text.title() if word[0].istitle() else text

    return _SIDE_WORD.sub(other, name)


def turned(columns: Mapping[str, np.ndarray], name: str, straight: np.ndarray) -> np.ndarray:
    """A column in the other side's view, where ``straight`` is false.

    It takes its counterpart's value if it has one. Otherwise a share from 0 to 1 becomes its complement,
    and any other number its negative.
    """
    values, other = columns[name], counterpart(name)
    if other != name and other in columns:
        return np.where(straight, values, columns[other])
    known = values[np.isfinite(values)]
    return np.where(
        straight, values, 1 - values if len(known) and 0 <= known.min() <= known.max() <= 1 else -values
    )


def stockfish_targets(
    positions: Positions, view: str = "mover", *, phase: str = "mg", engine: EngineSpec | None = None
) -> tuple[list[Target], str]:
    """The twelve terms, for each side and in total, and the engine's name. ``phase`` is mg, eg or both."""
    quiet = ~Boards.of(positions).legal_moves().in_check  # older versions cannot evaluate a check
    found, engine_name = classical_terms(fens_of(positions[quiet]), engine)
    columns = {name: np.full(len(positions), np.nan) for name in found}
    for name, values in found.items():
        columns[name][quiet] = values
    straight, targets = upright(positions, view), []
    for name in (name for name in columns if phase in ("both", name[-2:])):
        values = np.where(
            straight, columns[name], -columns[name] if "_total_" in name else columns[counterpart(name)]
        )
        shown = name.replace("_white_", "_own_").replace("_black_", "_opponent_") if view != "white" else name
        targets.append(Target(shown, values.astype(np.float32), view))
    return targets, engine_name
