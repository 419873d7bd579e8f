"""``mine`` and ``nilpatterns``: Heeffer's induction, from positions in memory or from games on disk."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tabiya.ccas.concepts import Concepts, Standings, compared, contrasted
from tabiya.ccas.mining import compact
from tabiya.ccas.mining.contrast import contrast_patterns
from tabiya.ccas.mining.frequent import frequent_patterns, selector_counts
from tabiya.ccas.mining.nilpatterns import Nilpatterns, ValueCounts
from tabiya.ccas.mining.rows import HeldRows, MiningBlock, MiningRows, StreamedRows, count_values, open_rows
from tabiya.ccas.mining.search import Frequent
from tabiya.ccas.mining.settings import DEFAULT_BUDGET, DEFAULT_FDR, MiningSettings
from tabiya.ccas.patterns import PatternSet
from tabiya.ccas.relevance import RelevanceLists
from tabiya.concepts.elsewhere import Elsewhere, chooses, game_sample, input_sample, sampled_as_read
from tabiya.concepts.inputs import PositionsLike, as_positions
from tabiya.concepts.items import DEFAULT_SUPPORT, min_count
from tabiya.concepts.measured import Contrast
from tabiya.concepts.sets import SAMPLE, Details
from tabiya.concepts.tallies import draw_sample, gather_evidence
from tabiya.datasets.attributes import ATTRIBUTES, EXTRAS, SQUARES
from tabiya.datasets.filters import GameFilter, Plies, Span
from tabiya.datasets.games import Games
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.jobs import Runner, open_runner
from tabiya.progress import notice


def nilpatterns(
    source: PositionsLike,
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
    if not isinstance(source, Games):
        positions = as_positions(source, plies, identity, default_move=True)
        return Nilpatterns(ValueCounts.of(positions, names), min_support)
    with open_runner(scheduler) as runner:
        return Nilpatterns(count_values(source, plies, identity, names, runner), min_support)


def mine(
    source: PositionsLike,
    lists: RelevanceLists | PathLike | None = "paper",
    *,
    min_support: float | str = DEFAULT_SUPPORT,
    algorithm: str = "permutation",
    keep: str = "all",
    max_length: int | None = None,
    widen: Collection[str] = (),
    squares: bool = False,
    max_patterns: int = DEFAULT_BUDGET,
    max_concepts: int = compact.DEFAULT_SIZE,
    among: Games | GameTable | None = None,
    against: PositionsLike | None = None,
    fdr: float = DEFAULT_FDR,
    move: Span | None = None,
    ply: Span | None = None,
    turn: str | None = None,
    identity: str = "diagram",
    scheduler: str | Runner | None = None,
    workers: int | None = None,
) -> Concepts:
    """The frequent patterns that relevance lists allow: Heeffer's induction of concepts.

    Args:
        source: Games, which are streamed, or positions, which are used as they are.
        lists: Relevance lists, or a built-in name or a file of ``rel/2`` facts. None mines every attribute.
        min_support: The share of the positions that a pattern must match.
        algorithm: ``"permutation"`` tries each subset of a list, and ``"backtracking"`` each prefix.
        keep: Which patterns to keep: ``"all"``, ``"closed"``, ``"maximal"`` or ``"compact"``.
        max_length: The most selectors in a pattern. Without lists it is 3, unless given.
        widen: ``"or"`` also tries pairs of neighbouring values, and ``"not"`` negates usual ones.
        squares: Without lists, mine the 64 squares in place of the 32 pieces.
        max_patterns: How many frequent patterns may be found before ``LimitError`` is raised.
        max_concepts: The most patterns that ``keep="compact"`` picks.
        among: The games that ``source`` was chosen from. Patterns are ranked by how much commoner they are
            than in the rest of these. By default, games are among all those in their files, and positions
            are compared with other moves and the other colour.
        against: Other games or positions. Only patterns whose share of games differs there are kept.
        fdr: The false discovery rate of that comparison.
        move: The moves of games to mine, such as ``"15-25"``. By default, move 21.
        ply: The half-moves to mine, in place of ``move``.
        turn: Only positions with ``"white"`` or ``"black"`` to move.
        identity: Whether pieces are named from the ``"diagram"``, or ``"tracked"`` from the start.
        scheduler: The address of a Dask scheduler to share the work with. The result is the same.
        workers: How many cores to use. By default, all.

    Returns:
        The patterns with their figures, commonest first. With ``against``, those that are commoner in
        ``source`` come first, and the clearest differences lead each part.

    Example:
        concepts = tabiya.mine(tabiya.sample_games(), "paper", move=21, min_support=0.1)
        print(concepts.top(5).to_frame()[["name", "support", "score"]])
    """
    if isinstance(lists, str | os.PathLike):
        lists = RelevanceLists.read(lists)
    settings = MiningSettings(
        lists=lists or RelevanceLists([]),
        min_support=min_support,
        algorithm=algorithm,
        keep=keep,
        max_length=max_length,
        widen=widen,
        squares=squares,
        max_patterns=max_patterns,
        max_concepts=max_concepts,
        fdr=fdr,
        plies=Plies(move=move, ply=ply, turn=turn),
        identity=identity,
        scheduler=scheduler,
        workers=workers,
    )
    if against is None:
        return _mine_one(source, among, settings)
    if among is not None:
        raise InputError("give `among` or `against`, not both: each says what to compare with.")
    return _mine_against(source, against, settings)


def _mine_one(source: PositionsLike, among: Games | GameTable | None, settings: MiningSettings) -> Concepts:
    drawn = None
    if among is None and isinstance(source, Games):
        source, drawn = sampled_as_read(source)
    with ExitStack() as stack:
        if isinstance(source, Games):
            runner = stack.enter_context(open_runner(settings.scheduler, workers=settings.workers))
            settings = replace(settings, scheduler=runner)
        rows = stack.enter_context(open_rows(source, settings))
        least = min_count(settings.min_support, rows.value_counts.positions)
        found, provenance = frequent_patterns(rows, settings, least), {}
        if settings.keep == "compact":
            promise = found.counts * np.log2(_lifts(found, rows))
            sample = draw_sample(rows, compact.SAMPLE)
            chosen = compact.choose_compact(found.patterns, promise, sample, settings.max_concepts)
            found = found.take(chosen.rows)
            provenance = {"description_bits": {"before": chosen.bits_before, "after": chosen.bits_after}}
        if isinstance(among, Games):
            among = game_sample(settings.reading(among), settings.scheduler)
        elif drawn and isinstance(source, Games):
            among = drawn() or _chosen_from(settings.reading(source), rows, settings.scheduler)
        return _with_figures(found, rows, settings, provenance, partial(_standings, rows, among))


def _chosen_from(
    games: Games, rows: HeldRows | StreamedRows, scheduler: str | Runner | None
) -> GameTable | None:
    """A sample of the games that filters chose from. With a limit, only of those before it was reached."""
    if not chooses(games):
        return None
    if games.limit:
        games = replace(games, limit=rows.fold(_last_game, max) + 1)
    elif games.filter == GameFilter() and rows.games:
        games = rows.games  # a corpus of them all, which is quicker to read
    if (sample := input_sample(games, scheduler)) is None:
        notice(
            "A pipe cannot be read again, so patterns are not ranked against the games that were left out."
        )
    return sample


def _last_game(block: MiningBlock) -> int:
    return int(block.positions.game.max())


def _standings(rows: HeldRows | StreamedRows, among: GameTable | None, concepts: Concepts) -> Standings:
    sample = replace(draw_sample(rows, SAMPLE), origin=rows.origin)
    return compared(concepts, sample, Elsewhere.of(sample, rows, among))


def _mine_against(source: PositionsLike, against: PositionsLike, settings: MiningSettings) -> Concepts:
    if settings.keep == "compact":
        raise InputError('`keep="compact"` describes one selection, so it cannot be used with `against`.')
    if isinstance(source, Games) and isinstance(against, Games):
        against = against.turned_like(source)
    others_plies = Plies() if isinstance(against, Positions) else settings.plies
    if isinstance(against, Games):
        others_plies = against.default_plies(others_plies)  # so that the default move is announced once
    with (
        open_runner(settings.scheduler, workers=settings.workers) as runner,
        open_rows(source, replace(settings, scheduler=runner)) as rows,
        open_rows(against, replace(settings, scheduler=runner, plies=others_plies)) as others,
    ):
        found, contrasts, summary = contrast_patterns(rows, others, settings)
        return _with_figures(
            found, rows, settings, {"against": {**others.origin, **summary}}, contrasted, contrasts
        )


def _lifts(found: Frequent, rows: MiningRows) -> np.ndarray:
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


def _with_figures(
    found: Frequent,
    rows: HeldRows | StreamedRows,
    settings: MiningSettings,
    provenance: Mapping[str, Any],
    standings: Callable[[Concepts], Standings],
    contrasts: Sequence[Contrast] | None = None,
) -> Concepts:
    concepts = Concepts(
        patterns=found.patterns,
        counts=found.counts,
        lifts=_lifts(found, rows),
        found_by=found.found_by,
        positions=rows.value_counts.positions,
        lists=settings.lists,
        identity=rows.identity,
        provenance={**rows.origin, "settings": settings.to_json(), **provenance},
        load_details=partial(_details, found.patterns, rows),
        load_standings=standings,
        contrasts=contrasts,
    )
    return concepts if isinstance(rows, HeldRows) else concepts.worked_out()  # a stream closes on return
