"""``learn``: from positions to a model, by one of the three strategies."""

from dataclasses import replace
from typing import Any

import numpy as np

from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.mining.miner import mine
from tabiya.ccas.questions.beliefs import value_counts
from tabiya.ccas.questions.models import STRATEGIES, Model, extra_counts, fingerprints_of
from tabiya.ccas.questions.neural import NeuralBelief
from tabiya.ccas.relevance import RelevanceLists
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.errors import EmptySelectionError, InputError
from tabiya.progress import notice

# A weight costs little, so chunks are mined deeper than a report is; past three selectors they add nothing.
CHUNK_SUPPORT, CHUNK_FEWEST, CHUNK_LENGTH = 0.001, 3, 3
CHUNK_BUDGET = 500_000
CHUNK_POSITIONS = 60_000  # weighing more than this many takes long and gains little


def learn(
    positions: Positions,
    strategy: str = "nilpattern",
    *,
    lists: RelevanceLists | None = None,
    holdout: float = 0,
    exclude: Positions | GameTable | None = None,
    start: Model | None = None,
    minutes: float | None = None,
    seed: int = 0,
    **mining: Any,
) -> Model:
    """A model of these positions, without the ``holdout`` share of their games or the games of ``exclude``.

    ``chunks`` takes ``lists`` (the paper's by default; empty ones give the control) and the fields of
    ``MiningSettings``. ``neural`` takes ``minutes``, and a neural model to ``start`` from.
    """
    if strategy not in STRATEGIES:
        raise InputError(f"the strategy must be one of {', '.join(STRATEGIES)}, not '{strategy}'.")
    if strategy != "neural" and (start is not None or minutes is not None):
        raise InputError("--from and --minutes are for --strategy neural.")
    if strategy != "chunks" and (lists is not None or mining):
        notice(f"--strategy {strategy} uses no lists and mines nothing, so those options have no effect.")
    learned = positions.split(holdout, seed=seed)[0]
    if exclude is not None:
        unwanted = fingerprints_of(exclude) if isinstance(exclude, Positions) else exclude.fingerprints
        learned = learned[~np.isin(learned.games.fingerprints, unwanted)[learned.row]]
    if not len(learned):
        raise EmptySelectionError(
            "no position is left to learn from. Lower --holdout, or exclude fewer games."
        )
    model = counted(learned, made={**positions.origin, "holdout": holdout, "seed": seed})
    if strategy == "chunks":
        return _with_chunks(model, learned, RelevanceLists.read("paper") if lists is None else lists, mining)
    return _with_network(model, learned, start, minutes, seed) if strategy == "neural" else model


def counted(positions: Positions, made: dict[str, Any]) -> Model:
    """The nilpattern model, on which the other two build."""
    return Model(
        strategy="nilpattern",
        identity=positions.identity,
        ply=int(np.quantile(positions.ply, 0.5, method="lower")),
        counts=value_counts(positions.codes),
        with_extras=extra_counts(positions),
        seen=fingerprints_of(positions),
        made=made,
    )


def at_most(positions: Positions, count: int) -> Positions:
    """Whole games, picked by their hash, with about ``count`` positions between them."""
    if len(positions) <= count:
        return positions
    keys = positions.split_keys(len(positions))
    return positions[keys <= np.quantile(keys, count / len(positions))]


def chunk_settings(positions: Positions, mining: dict[str, Any]) -> dict[str, Any]:
    if mining.get("widen"):
        raise InputError("chunks are exact values, so they cannot be widened.")
    support = round(min(max(CHUNK_SUPPORT, (CHUNK_FEWEST - 0.5) / positions.game_count), 1), 6)
    return {"min_support": support, "max_length": CHUNK_LENGTH, "max_patterns": CHUNK_BUDGET} | mining


def chunk_patterns(positions: Positions, lists: RelevanceLists, settings: dict[str, Any]) -> PatternSet:
    """The mined patterns that relate two attributes or more."""
    if not lists:
        return PatternSet.of([])
    patterns = mine(positions, lists, **settings).patterns
    return patterns.take(patterns.lengths > 1)


def _with_chunks(model: Model, positions: Positions, lists: RelevanceLists, mining: dict[str, Any]) -> Model:
    from tabiya.ccas.questions.chunk_fitting import fit_in_best_order

    positions = at_most(positions, CHUNK_POSITIONS)
    settings = chunk_settings(positions, mining)
    patterns = chunk_patterns(positions, lists, settings)
    fitter, fits = fit_in_best_order(positions, patterns, lists)
    made = {**model.made, "lists": list(map(str, lists)), "settings": settings, "concepts": len(patterns)}
    return replace(model, strategy="chunks", belief=fitter.belief(patterns, fits), made=made)


def _with_network(
    model: Model, positions: Positions, start: Model | None, minutes: float | None, seed: int
) -> Model:
    from tabiya.ccas.questions.neural_training import train_belief

    earlier, seen = None, model.seen
    if start is not None:
        if not isinstance(start.belief, NeuralBelief) or start.identity != model.identity:
            raise InputError(f"--from needs a neural model with {model.identity} identity.")
        earlier, seen = start.belief, np.union1d(start.seen, seen)
    belief, history = train_belief(positions, start=earlier, minutes=minutes, seed=seed)
    record = {
        "steps": history.steps,
        "bits": [round(loss, 3) for loss in history.losses],
        "seconds": round(history.seconds),
    }
    made = {**model.made, "training": record} | ({"from": start.made} if start else {})
    return replace(model, strategy="neural", belief=belief, seen=seen, made=made)
