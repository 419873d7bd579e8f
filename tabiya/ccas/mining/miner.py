"""``mine`` and ``nilpatterns``: the paper's induction, from positions in memory or from games on disk."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from tabiya.ccas.census import DEFAULT_SUPPORT, Census, Nilpatterns, min_count
from tabiya.ccas.concepts import Concepts, Contrast, Details, Held
from tabiya.ccas.mining import compact
from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.mining.condensing import Frequent, gather
from tabiya.ccas.mining.rows import HeldRows, Rows, StreamedRows, census_of, open_rows
from tabiya.ccas.mining.search import grow
from tabiya.ccas.mining.settings import MiningSettings
from tabiya.ccas.mining.tallies import draw_sample, gather_evidence
from tabiya.ccas.relevance import RelevanceLists
from tabiya.datasets.attributes import ATTRIBUTES, EXTRAS, SQUARES
from tabiya.datasets.filters import Plies, Span
from tabiya.datasets.games import Games
from tabiya.datasets.positions import Positions
from tabiya.jobs import Runner, open_runner

SAMPLE = 5_000


def nilpatterns(
    source: Positions | Games,
    *,
    min_support: float | str = DEFAULT_SUPPORT,
    squares: bool = False,
    move: Span | None = None,
    ply: Span | None = None,
    turn: str | None = None,
    identity: str = "diagram",
    scheduler: str | Runner | None = None,
) -> Nilpatterns:
    """The frequent values of each attribute. The options from ``move`` on apply to ``Games``."""
    min_count(min_support, 1)
    names = (*ATTRIBUTES, *EXTRAS, *(SQUARES if squares else ()))
    if isinstance(source, Positions):
        return Nilpatterns(Census.of(source, names), min_support)
    with open_runner(scheduler) as runner:
        census = census_of(source, Plies(move=move, ply=ply, turn=turn), identity, names, runner)
    return Nilpatterns(census, min_support)


def mine(
    source: Positions | Games,
    lists: RelevanceLists | None,
    *,
    move: Span | None = None,
    ply: Span | None = None,
    turn: str | None = None,
    identity: str = "diagram",
    scheduler: str | Runner | None = None,
    workers: int | None = None,
    **options: Any,
) -> Concepts:
    """The frequent patterns that the lists allow; with ``lists=None``, over all the attributes.

    ``options`` are the fields of ``MiningSettings``, such as ``min_support``. ``Games`` are streamed, at
    move 21 unless ``move`` or ``ply`` says otherwise, and give the same result on any ``scheduler``.
    """
    settings, lists = MiningSettings(**options), lists or RelevanceLists([])
    plies = Plies(move=move, ply=ply, turn=turn)
    with open_rows(
        source,
        settings.attributes(lists),
        plies=plies,
        identity=identity,
        scheduler=scheduler,
        workers=workers,
    ) as rows:
        found = frequent_patterns(
            rows, lists, settings, min_count(settings.min_support, rows.census.positions)
        )
        made: dict[str, Any] = {"settings": settings.to_json()}
        if settings.keep == "compact":
            promise = found.counts * np.log2(lifts(found, rows.census))
            sample = draw_sample(rows, compact.SAMPLE)
            chosen = compact.choose_compact(found.patterns, promise, sample, settings.max_concepts)
            found = found.take(chosen.rows)
            made["description_bits"] = {"before": chosen.bits_before, "after": chosen.bits_after}
        return as_concepts(found, rows, lists, made)


def frequent_patterns(rows: Rows, lists: RelevanceLists, settings: MiningSettings, least: int) -> Frequent:
    trees = settings.trees(lists, rows.census, least)
    grow(trees, rows, least, max_length=settings.length_limit(lists), budget=settings.max_patterns)
    return gather(trees, "all" if settings.keep == "compact" else settings.keep)


def lifts(found: Frequent, census: Census) -> np.ndarray:
    """Each pattern's support over the product of its selectors' supports."""
    shares = np.array(
        [*(census.count(selector) / census.positions for selector in found.patterns.selectors), 1]
    )
    independent = shares[found.patterns.members].prod(1)
    return np.divide(
        found.counts / census.positions, independent, out=np.zeros(len(independent)), where=independent > 0
    )


def _details(patterns: PatternSet, rows: Rows) -> Details:
    return Details(*gather_evidence(patterns, rows), draw_sample(rows, SAMPLE))


def as_concepts(
    found: Frequent,
    rows: HeldRows | StreamedRows,
    lists: RelevanceLists,
    made: Mapping[str, Any],
    contrasts: Sequence[Contrast] | None = None,
) -> Concepts:
    details = partial(_details, found.patterns, rows)
    return Concepts(
        found.patterns,
        found.counts,
        lifts(found, rows.census),
        found.found_by,
        rows.census.positions,
        lists,
        rows.identity,
        {**rows.origin, **made},
        details if isinstance(rows, HeldRows) else Held(details()),  # a stream is closed on return
        contrasts,
    )
