"""Setting one census against another: the figures, and what differs by more than chance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tabiya.belief_maps.structure_maps.census import Census, Plan
from tabiya.belief_maps.structure_maps.measures import (
    FEWEST_GAMES,
    Occurrences,
    correlation,
    q_values,
    ratio,
)
from tabiya.belief_maps.structure_maps.results import PEOPLE, Contrast, Difference
from tabiya.stats import Estimate
from tabiya.structures.structures import FALSE_DISCOVERY_RATE

CORRELATED = 100  # centres, and changes
LARGE_RATIO = 5  # between two shares, for "invents" and "lacks"
USUAL_CHANGE = 0.02  # of a structure's games among people


@dataclass(frozen=True, kw_only=True)
class Yardstick:
    """What people's games fix for every contrast."""

    people: Census
    common: int  # the first so many structures are people's commonest
    plans: Sequence[Sequence[Plan]]  # of each mapped structure
    peoples_plans: Sequence[int]  # the first so many of those are people's


class _Candidate(NamedTuple):
    structure: int
    detail: int | None
    is_usual: bool
    table: tuple[int, int, int, int]  # games, of how many, and the same for the other sample


def contrast(census: Census, against: Census, yardstick: Yardstick) -> Contrast:
    """The figures and the differences of a census, beside people's or another model's."""
    people, common = yardstick.people, yardstick.common
    structures = structure_differences(census, against, common)
    differences = [difference for difference in structures if difference.structure < census.mapped]
    differences += _plan_differences(census, against, yardstick)
    differences += _change_differences(census, against)
    centres, changes = _centres(people).commonest(CORRELATED), _changes(people, common).commonest(CORRELATED)
    return Contrast(
        name=census.name,
        against=against.name,
        games=len(census.games),
        structure_r=correlation(_structures(census), _structures(against), np.arange(common)),
        centre_r=correlation(_centres(census), _centres(against), centres),
        change_r=correlation(_changes(census, common), _changes(against, common), changes),
        plan_ratio=_plan_ratio(census, against, yardstick),
        covered_share=len(np.unique(census.stays.row[census.stays.structure < common])) / len(census.games),
        differing=len(structures),
        invented=sum(difference.verdict == "invents" for difference in structures),
        lacking=sum(difference.verdict == "lacks" for difference in structures),
        differences=tuple(sorted(differences, key=lambda difference: difference.q_value)),
    )


def _structures(census: Census) -> Occurrences:
    return Occurrences(len(census.games), census.stays.row, census.stays.structure)


def _centres(census: Census) -> Occurrences:
    return Occurrences(len(census.games), np.arange(len(census.games)), census.centres)


def _changes(census: Census, common: int) -> Occurrences:
    """Those between people's commonest structures, so that no figure depends on the other models."""
    before, after = (stays[np.array(list(census.changes), np.int64)] for stays in census.pairs)
    kept = (before.structure < common) & (after.structure < common)
    return Occurrences(
        len(census.games), before.row[kept], (common * before.structure + after.structure)[kept]
    )


def _plan_ratio(census: Census, against: Census, yardstick: Yardstick) -> Estimate | None:
    (observed, expected), variance = np.zeros((2, len(census.games))), 0.0
    for place in np.flatnonzero(against.plan_totals[: yardstick.common]).tolist():
        plans = yardstick.plans[place][: yardstick.peoples_plans[place]]
        (rows, ours), (_, theirs) = (sample.plans_a_game(place, plans) for sample in (census, against))
        observed[rows] += ours
        expected[rows] += theirs.mean()
        variance += len(rows) ** 2 * theirs.var() / max(len(theirs) - 1, 1)
    return ratio(observed, expected, variance)


def structure_differences(census: Census, against: Census, common: int) -> list[Difference]:
    """People's commonest are one family of tests, and all the other structures are another."""
    sizes = len(census.games), len(against.games)
    candidates = [
        _Candidate(place, None, place < common, (games, sizes[0], other_games, sizes[1]))
        for place, (games, other_games) in enumerate(zip(census.counts, against.counts, strict=True))
        if place < common or games + other_games >= FEWEST_GAMES
    ]
    families = np.concatenate([census.families, against.families])
    return _significant("structure", candidates[:common], against) + _significant(
        "structure", candidates[common:], against, tests=_count_testable(families)
    )


def _plan_differences(census: Census, against: Census, yardstick: Yardstick) -> list[Difference]:
    """A model's own plans were picked from its games, so they are corrected for every route it might have."""
    peoples: list[_Candidate] = []
    others: list[_Candidate] = []
    routes = 0
    for place, plans in enumerate(yardstick.plans):
        sizes = census.plan_totals[place], against.plan_totals[place]
        if not all(sizes):
            continue
        routes += _count_testable(np.concatenate([census.played[place][:, 1], against.played[place][:, 1]]))
        counts = zip(census.plan_games(place, plans), against.plan_games(place, plans), strict=True)
        for index, (games, other_games) in enumerate(counts):
            is_usual = index < yardstick.peoples_plans[place]
            candidate = _Candidate(place, index, is_usual, (games, sizes[0], other_games, sizes[1]))
            (peoples if is_usual else others).append(candidate)
    return _significant("plan", peoples, against) + _significant("plan", others, against, tests=routes)


def _change_differences(census: Census, against: Census) -> list[Difference]:
    candidates = []
    for (source, target), pooled in sorted((census.change_games + against.change_games).items()):
        games, size, other_size = (
            census.change_games[source, target],
            census.counts[source],
            against.counts[source],
        )
        if pooled >= FEWEST_GAMES and size and other_size:
            is_usual = pooled - games >= USUAL_CHANGE * other_size
            candidates.append(_Candidate(source, target, is_usual, (games, size, pooled - games, other_size)))
    return _significant("change", candidates, against)


def _count_testable(items: np.ndarray) -> int:
    return int((np.unique(items, return_counts=True)[1] >= FEWEST_GAMES).sum())


def _significant(
    kind: str, candidates: Sequence[_Candidate], against: Census, *, tests: int = 0
) -> list[Difference]:
    tables = np.array([candidate.table for candidate in candidates], np.int64).reshape(-1, 4)
    differences = []
    for candidate, table, q_value in zip(candidates, tables.tolist(), q_values(tables, tests), strict=True):
        if q_value <= FALSE_DISCOVERY_RATE:
            games, size, other_games, other_size = table
            share, other_share = games / size, other_games / other_size
            difference = Difference(
                kind=kind,
                structure=candidate.structure,
                detail=candidate.detail,
                games=games,
                share=share,
                against_games=other_games,
                against_share=other_share,
                q_value=float(q_value),
                verdict=_verdict(share, other_share, candidate, against),
            )
            differences.append(difference)
    return differences


def _verdict(share: float, other_share: float, candidate: _Candidate, against: Census) -> str:
    """Only beside people is anything invented or lacked, and what is usual among them is never invented."""
    is_wide = against.name == PEOPLE and max(share, other_share) >= LARGE_RATIO * min(share, other_share)
    if share > other_share:
        return "invents" if is_wide and not candidate.is_usual else "more"
    return "lacks" if is_wide else "less"
