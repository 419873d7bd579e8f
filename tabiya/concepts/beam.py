"""Beam search for the conjunction of items with the highest score. The caller supplies the score."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

Members = tuple[int, ...]  # a conjunction, as the numbers of its items

SHORTLIST = 40  # extensions that are looked at for each place in the beam, since many are duplicates


@dataclass(frozen=True, eq=False)
class ExtensionScores:
    """The scores of each conjunction in the beam with each item added. Arrays are (beam, items)."""

    scores: np.ndarray  # -inf where the item may not be added
    # What decides which extensions go on. Each ranking fills a beam of its own. By default, the scores.
    rankings: Sequence[np.ndarray] = ()
    # The most that an extension could score with further items. It goes on only if that beats the best.
    bounds: np.ndarray | None = None
    # Extensions with equal signatures are duplicates, of which the first is kept. By default, their items.
    signatures: np.ndarray | None = None
    # A sort key for a row and an item, the highest of which wins a tie. By default the first wins.
    tie_break: Callable[[int, int], Any] | None = None


class BestConjunction(NamedTuple):
    members: Members
    score: float


def beam_search(
    score: Callable[[list[Members]], ExtensionScores],
    *,
    max_length: int,
    width: int | Sequence[int],
    seeds: Iterable[Members] = (),
    floor: float = -np.inf,
    ordered: bool = False,
) -> BestConjunction | None:
    """The best conjunction found, of at most ``max_length`` items; None if none scores above ``floor``.

    ``score`` is called once for each length, with the beam: conjunctions that are one item shorter. ``width``
    of their extensions go on; a sequence gives a width for each length but the last. ``seeds`` join the beam
    when it reaches their length. Members are in rising order or, if ``ordered``, in the order of adding. Of
    equal scores the shorter wins.
    """
    widths = [width] * (max_length - 1) if isinstance(width, int) else width
    seeds, beam = list(seeds), list[Members]([()])
    best = BestConjunction((), floor)
    for length in range(max_length):
        beam = list(dict.fromkeys([*beam, *(seed for seed in seeds if len(seed) == length)]))
        if not beam:
            continue
        scored = score(beam)
        allowed = scored.scores > -np.inf
        for row, members in enumerate(beam):
            for item in members:
                allowed[row, item] = False
        scores = np.where(allowed, scored.scores, -np.inf)
        if (highest := float(scores.max(initial=-np.inf))) > best.score:
            best = BestConjunction(_leaders(beam, scored, scores, 1, ordered)[0], highest)
        if length + 1 == max_length:
            break
        if scored.bounds is not None:
            allowed &= scored.bounds > best.score
        beam = [
            members
            for ranking in scored.rankings or [scores]
            for members in _leaders(
                beam, scored, np.where(allowed, ranking, -np.inf), widths[length], ordered
            )
        ]
    return best if best.members else None


def _leaders(
    beam: Sequence[Members], scored: ExtensionScores, ranking: np.ndarray, count: int, ordered: bool
) -> list[Members]:
    """The ``count`` extensions that rank highest, without duplicates."""
    flat = ranking.ravel()
    places = np.flatnonzero(flat > -np.inf)
    if len(places) > SHORTLIST * count:
        places = places[flat[places] >= np.partition(flat, -SHORTLIST * count)[-SHORTLIST * count]]
    places = places[np.argsort(-flat[places], kind="stable")]
    cells: Iterable[tuple[int, int]] = (divmod(place, ranking.shape[1]) for place in places.tolist())
    if tie_break := scored.tie_break:
        cells = sorted(cells, key=lambda cell: (ranking[cell], tie_break(*cell)), reverse=True)
    leaders: dict[object, Members] = {}
    for row, item in cells:
        members = (*beam[row], item) if ordered else tuple(sorted((*beam[row], item)))
        leaders.setdefault(members if scored.signatures is None else scored.signatures[row, item], members)
        if len(leaders) == count:
            break
    return list(leaders.values())
