"""Showing a set of concepts: what is said of their selection, and their table."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from tabiya.concepts.evidence import WHITE, Evidence
from tabiya.concepts.measured import figures_of
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.concepts.shortlist import PLACES
from tabiya.datasets.tags import parse_result

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = (
    *("id", "pattern", "name", "length", "count", "games", "support", "lift"),
    *("score", "score_low", "score_high", "selection_score", "expected_score"),
    *("lists", "next_moves", "examples", "score_for"),
    *("elsewhere", "times_as_common", "compared_with", "merit"),
)
_GAMES_BY_RESULT = {
    "win": "wins",
    "loss": "losses",
    "1-0": "White's wins",
    "0-1": "Black's wins",
    "1/2-1/2": "draws",
}


def _filters(provenance: object) -> Mapping[str, Any]:
    filters = provenance.get("filters") if isinstance(provenance, Mapping) else None
    return filters if isinstance(filters, Mapping) else {}


def has_scores(provenance: Mapping[str, Any]) -> bool:
    """False for games that were chosen by their result: a score would only repeat that choice."""
    return "result" not in _filters(provenance)


def _games_by_result(provenance: object) -> str | None:
    result = str(_filters(provenance).get("result"))
    return _GAMES_BY_RESULT.get(parse_result(result) or result)


def side_names(provenance: Mapping[str, Any]) -> tuple[str, str]:
    """What to call the two selections of a contrast, such as "losses" and "wins"."""
    first, second = _games_by_result(provenance), _games_by_result(provenance.get("against"))
    if first and second and first != second:
        return first, second
    return "these games", "the other games"


def side_of(concept: Concept) -> int | None:
    """0 for a concept that is commoner in the first selection, 1 in the second; None without a contrast."""
    figures = figures_of(concept)
    if not (figures and figures.contrast):
        return None
    return int(figures.contrast.share < figures.contrast.other_share)


def rows_by_side(concepts: Sequence[Concept]) -> list[np.ndarray]:
    """The rows that mark the first selection, then those that mark the second."""
    sides = np.array([side_of(concept) == 1 for concept in concepts], bool)
    return [np.flatnonzero(~sides), np.flatnonzero(sides)]


def turning_note(provenance: Mapping[str, Any]) -> str | None:
    """A sentence that says how games were turned, if any were."""
    filters = _filters(provenance)
    if colour := filters.get("player_as"):
        return f"Games were turned so that {filters.get('player')} is always {str(colour).capitalize()}."
    if filters.get("pool_colours"):
        return f"Games were turned, with their players and results, so that all show {filters.get('where')}."
    if filters.get("player") and not filters.get("player_colour"):
        return (
            f"Both sides' positions are pooled: {filters['player']} is sometimes White and sometimes Black."
        )
    return None


def ranking_note(concepts: Sequence[Concept]) -> str:
    """A sentence that says what the concepts were compared with, to rank them; empty if with nothing."""
    figures = figures_of(concepts[0]) if len(concepts) else None
    if not (figures and figures.peculiarity):
        return ""
    return f"First come the ideas that are commoner here than elsewhere: {PLACES[figures.peculiarity.place]}."


def _row(concept: Concept, selection_score: float | None) -> dict[str, Any]:
    full = with_defaults(concept)
    row = {"id": full.id, "pattern": full.notation(), "name": full.name, "length": full.size()}
    measured = figures_of(concept)
    if measured is None:
        return row
    low, high = measured.interval or (None, None)
    if peculiarity := measured.peculiarity:
        row |= {"elsewhere": peculiarity.elsewhere, "times_as_common": peculiarity.ratio}
        row |= {"compared_with": peculiarity.place}
    return row | {
        "merit": measured.merit,
        "count": measured.count,
        "games": measured.games,
        "support": measured.support,
        "lift": measured.lift,
        "score": measured.score,
        "score_low": low,
        "score_high": high,
        "score_for": measured.score_for,
        "selection_score": selection_score if measured.score_for == WHITE else 0.5,
        "expected_score": measured.evidence.expected_score,
        "lists": " ".join(str(number + 1) for number in measured.lists),
        "next_moves": ", ".join(f"{move.move} ({move.results.total})" for move in measured.next_moves),
        "examples": "; ".join(map(str, measured.examples)),
    }


def concept_frame(
    concepts: Sequence[Concept],
    baseline: Evidence,
    *,
    named: bool,
    provenance: Mapping[str, Any] | None = None,
) -> "pd.DataFrame":
    """One row a concept. ``lists`` counts from 1.

    Scores are empty if the games were chosen by result. In a contrast, ``marks`` names the selection in
    which a concept is commoner.
    """
    import pandas as pd

    frame = pd.DataFrame([_row(concept, baseline.results.score) for concept in concepts], columns=COLUMNS)
    figures = list(map(figures_of, concepts))
    if named:
        frame.insert(
            3, "known_as", ["; ".join(measured.known_as if measured else ()) for measured in figures]
        )
    contrasts = [asdict(measured.contrast) if measured and measured.contrast else {} for measured in figures]
    if not has_scores(provenance or {}):
        frame[["score", "score_low", "score_high", "selection_score", "expected_score"]] = float("nan")
    if not any(contrasts):
        return frame
    names = dict(enumerate(side_names(provenance or {})))
    frame = frame.join(pd.DataFrame(contrasts).add_prefix("against_"))
    return frame.assign(marks=[None if side is None else names[side] for side in map(side_of, concepts)])
