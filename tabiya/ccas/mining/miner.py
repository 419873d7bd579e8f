"""``mine`` and ``nilpatterns``: Heeffer's induction, from positions in memory or from games on disk."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from tabiya.ccas.concepts import Concepts, Held
from tabiya.ccas.mining import compact
from tabiya.ccas.mining.frequent import frequent_patterns, selector_counts
from tabiya.ccas.mining.nilpatterns import Nilpatterns, ValueCounts
from tabiya.ccas.mining.rows import HeldRows, MiningRows, StreamedRows, count_values, open_rows
from tabiya.ccas.mining.search import Frequent
from tabiya.ccas.mining.settings import DEFAULT_BUDGET, MiningSettings
from tabiya.ccas.patterns import PatternSet
from tabiya.ccas.relevance import RelevanceLists
from tabiya.concepts.inputs import warn_of_unused_choice
from tabiya.concepts.items import DEFAULT_SUPPORT, min_count
from tabiya.concepts.measured import Contrast
from tabiya.concepts.sets import SAMPLE, Details
from tabiya.concepts.tallies import draw_sample, gather_evidence
from tabiya.datasets.attributes import ATTRIBUTES, EXTRAS, SQUARES
from tabiya.datasets.filters import Plies, Span
from tabiya.datasets.games import Games
from tabiya.datasets.positions import Positions
from tabiya.jobs import Runner, open_runner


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
    """The frequent values of each attribute, and with ``squares`` of each square.

    The options from ``move`` on apply to ``Games``; given with ``Positions``, they bring a warning.
    """
    min_count(min_support, 1)
    names = (*ATTRIBUTES, *EXTRAS, *(SQUARES if squares else ()))
    plies = Plies(move=move, ply=ply, turn=turn)
    if isinstance(source, Positions):
        warn_of_unused_choice(source, plies, identity)
        return Nilpatterns(ValueCounts.of(source, names), min_support)
    with open_runner(scheduler) as runner:
        return Nilpatterns(count_values(source, plies, identity, names, runner), min_support)


def mine(
    source: Positions | Games,
    lists: RelevanceLists | None,
    *,
    min_support: float | str = DEFAULT_SUPPORT,
    algorithm: str = "permutation",
    keep: str = "all",
    max_length: int | None = None,
    widen: Collection[str] = (),
    squares: bool = False,
    max_patterns: int = DEFAULT_BUDGET,
    max_concepts: int = compact.DEFAULT_SIZE,
    move: Span | None = None,
    ply: Span | None = None,
    turn: str | None = None,
    identity: str = "diagram",
    scheduler: str | Runner | None = None,
    workers: int | None = None,
) -> Concepts:
    """The frequent patterns that the lists allow; with ``lists=None``, over all the attributes.

    ``MiningSettings`` explains the options up to ``max_concepts``. ``Games`` are streamed, at move 21 unless
    ``move`` or ``ply`` says otherwise, and give the same result on any ``scheduler``. ``Positions`` are used
    as they are. Raises ``LimitError`` past ``max_patterns``.
    """
    settings = MiningSettings(
        min_support=min_support,
        algorithm=algorithm,
        keep=keep,
        max_length=max_length,
        widen=widen,
        squares=squares,
        max_patterns=max_patterns,
        max_concepts=max_concepts,
    )
    lists, plies = lists or RelevanceLists([]), Plies(move=move, ply=ply, turn=turn)
    names = settings.attributes(lists)
    with open_rows(
        source, names, plies=plies, identity=identity, scheduler=scheduler, workers=workers
    ) as rows:
        least = min_count(min_support, rows.value_counts.positions)
        found = frequent_patterns(rows, lists, settings, least, budget=max_patterns)
        provenance: dict[str, Any] = {"settings": settings.to_json()}
        if keep == "compact":
            promise = found.counts * np.log2(lifts(found, rows))
            sample = draw_sample(rows, compact.SAMPLE)
            chosen = compact.choose_compact(found.patterns, promise, sample, max_concepts)
            found = found.take(chosen.rows)
            provenance["description_bits"] = {"before": chosen.bits_before, "after": chosen.bits_after}
        return with_figures(found, rows, lists, provenance)


def lifts(found: Frequent, rows: MiningRows) -> np.ndarray:
    """Each pattern's support over the product of its selectors' supports."""
    counts, positions = selector_counts(found.patterns.selectors, rows), rows.value_counts.positions
    shares = np.array([*(counts[selector] / positions for selector in found.patterns.selectors), 1])
    independent = shares[found.patterns.members].prod(1)
    return np.divide(
        found.counts / positions, independent, out=np.zeros(len(independent)), where=independent > 0
    )


def _details(patterns: PatternSet, rows: MiningRows) -> Details:
    _, evidence, baseline = gather_evidence(patterns, rows)
    return Details(evidence, baseline, draw_sample(rows, SAMPLE))


def with_figures(
    found: Frequent,
    rows: HeldRows | StreamedRows,
    lists: RelevanceLists,
    provenance: Mapping[str, Any],
    contrasts: Sequence[Contrast] | None = None,
) -> Concepts:
    details = partial(_details, found.patterns, rows)
    return Concepts(
        patterns=found.patterns,
        counts=found.counts,
        lifts=lifts(found, rows),
        found_by=found.found_by,
        positions=rows.value_counts.positions,
        lists=lists,
        identity=rows.identity,
        provenance={**rows.origin, **provenance},
        load_details=details if isinstance(rows, HeldRows) else Held(details()),  # a stream closes on return
        contrasts=contrasts,
    )
