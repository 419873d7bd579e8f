"""How to show a set, by its provenance: whether scores mean anything, and the sides of a contrast."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tabiya.concepts.measured import figures_of
from tabiya.concepts.protocol import Concept
from tabiya.datasets.tags import parse_result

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
