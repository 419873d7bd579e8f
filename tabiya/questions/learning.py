"""``learn``: from positions to a model, by any strategy in the table."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from tabiya.ccas.relevance import RelevanceLists
from tabiya.datasets.learned_games import fingerprints_of, is_learned
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.errors import EmptySelectionError, InputError
from tabiya.progress import notice
from tabiya.questions.chunk_mining import ChunkSettings
from tabiya.questions.models import Model
from tabiya.questions.strategies.protocol import FitOptions
from tabiya.questions.strategies.table import STRATEGIES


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
    min_support: float | str | None = None,
    algorithm: str = ChunkSettings.algorithm,
    keep: str = ChunkSettings.keep,
    max_length: int | None = ChunkSettings.max_length,
    widen: Collection[str] = (),
    squares: bool = False,
    max_patterns: int = ChunkSettings.max_patterns,
    max_concepts: int = ChunkSettings.max_concepts,
) -> Model:
    """A model of these positions, without the ``holdout`` share of their games or the games of ``exclude``.

    ``strategy`` is a name in ``STRATEGIES``. ``"chunks"`` takes ``lists`` (Heeffer's by default; empty ones
    give the control) and, from ``min_support`` on, the options of ``mine``. Its default support is 0.001 or
    three games, and it refuses ``widen``. ``"neural"`` takes ``minutes``, and a model to ``start`` from.

    Raises ``EmptySelectionError`` if no position is left, and ``InputError`` for ``start`` or ``minutes``
    with a strategy that does not read them. Lists and mining options that go unread get a notice.
    """
    kind = STRATEGIES.named(strategy)
    mining = ChunkSettings(
        min_support=min_support,
        algorithm=algorithm,
        keep=keep,
        max_length=max_length,
        widen=widen,
        squares=squares,
        max_patterns=max_patterns,
        max_concepts=max_concepts,
    )
    _refuse_unread(strategy, {"start": start, "minutes": minutes})
    if start is not None and (start.strategy, start.identity) != (strategy, positions.identity):
        raise InputError(f"`start` needs a {strategy} model with {positions.identity} identity.")
    earlier = None if start is None else start.belief
    options = FitOptions(lists=lists, mining=mining, start=earlier, minutes=minutes, seed=seed)
    _notice_unread(strategy, options)

    training = _training_positions(positions, holdout, exclude, seed)
    fitted = kind.fit(training, options)
    provenance = {**positions.origin, "holdout": holdout, "seed": seed, **fitted.provenance}
    model = Model.of(training, strategy, fitted.belief, provenance)
    if start is None:
        return model
    seen = np.union1d(start.seen, model.seen)
    return replace(model, seen=seen, provenance=provenance | {"from": start.provenance})


def _refuse_unread(strategy: str, given: dict[str, object]) -> None:
    unread = [name for name in given if name not in STRATEGIES[strategy].options]
    if any(given[name] is not None for name in unread):
        names = " and ".join(f"`{name}`" for name in unread)
        readers = [other for other, kind in STRATEGIES.items() if set(unread) <= set(kind.options)]
        choices = " or ".join(f'`strategy="{other}"`' for other in readers)
        raise InputError(f"{names} {'is' if len(unread) == 1 else 'are'} for {choices}.")


def _notice_unread(strategy: str, options: FitOptions) -> None:
    given = {"lists": options.lists is not None, "mining": options.mining != ChunkSettings()}
    phrases = {"lists": "uses no lists", "mining": "mines nothing"}
    unread = [name for name in given if name not in STRATEGIES[strategy].options]
    if any(given[name] for name in unread):
        reason = " and ".join(phrases[name] for name in unread)
        notice(f'`strategy="{strategy}"` {reason}, so those options have no effect.')


def _training_positions(
    positions: Positions, holdout: float, exclude: Positions | GameTable | None, seed: int
) -> Positions:
    training = positions.split(holdout, seed=seed)[0]
    if exclude is not None:
        unwanted = exclude.trimmed().games if isinstance(exclude, Positions) else exclude
        training = training[~is_learned(training.games, fingerprints_of(unwanted))[training.row]]
    if not len(training):
        raise EmptySelectionError(
            "no position is left to learn from. Lower `holdout`, or exclude fewer games."
        )
    return training
