"""The other way round: find factors in a layer without any target, and explain each by a mined pattern."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.mining.miner import mine
from tabiya.ccas.relevance import RelevanceLists
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.datasets import attributes as attrs
from tabiya.datasets.boards import movers_view
from tabiya.datasets.positions import Positions
from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.probes import metrics
from tabiya.probes.activations import Activations, cache_in
from tabiya.probes.networks import Probeable, as_subject
from tabiya.probes.samples import Sample
from tabiya.probes.subjects import chosen_layers
from tabiya.probes.targets import in_view, pattern_text, upright
from tabiya.progress import task

TOP_POSITIONS = 4
MIN_SUPPORT = 0.02


@dataclass(frozen=True)
class Factor:
    """One non-negative factor of a layer, with the concept that correlates best with it in training folds."""

    net: str
    layer: str
    number: int
    pattern: str | None  # the concept's, if it has one
    name: str  # the concept's
    fit: float  # their correlation in held-out games
    interval: tuple[float, float]
    shuffled: float  # the same search and measure, for the factor's values shuffled
    top: list[str]  # FENs, in the subject's view, from different games


def _in_view(positions: Positions, view: str) -> Positions:
    """Only the attributes are turned, which is all that patterns read."""
    straight, codes = upright(positions, view), positions.codes.copy()
    for column, name in enumerate(attrs.ATTRIBUTES):
        other = attrs.mirror_attribute(name)
        table = np.array(
            [attrs.code_of(other, attrs.mirror_value(name, value)) for value in attrs.domain(name)]
        )
        codes[~straight, attrs.COLUMN[other]] = table[positions.codes[~straight, column]]
    codes[:, attrs.FIRST_SQUARE :] = movers_view(positions.squares, straight)
    return replace(positions, codes=codes)


def _correlations(matches: np.ndarray, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Between each row of ``matches`` and ``values``; or of one row, under each column of ``weights``."""
    shares = np.full(len(values), 1 / len(values)) if weights is None else weights / weights.sum(0)
    support, mean = matches @ shares, values @ shares
    spread = np.sqrt(support * (1 - support) * (values**2 @ shares - mean**2))
    return ((matches * values) @ shares - support * mean) / np.maximum(spread, 1e-12)


def _loadings(x: np.ndarray, train: np.ndarray, factors: int, seed: int) -> np.ndarray:
    """(positions, factors): NMF of the activity above each feature's median, fitted to the ``train`` rows."""
    from sklearn.decomposition import NMF
    from sklearn.exceptions import ConvergenceWarning

    if x.min() < 0:  # each sign gets features of its own
        x = np.hstack([np.maximum(x, 0), np.maximum(-x, 0)])
    x = np.maximum(x - np.median(x[train], axis=0), 0)  # or a factor would say what all positions share
    if not 1 <= factors <= min(x[train].shape):
        raise InputError(f"`factors` must be from 1 to {min(x[train].shape)} here, not {factors}.")
    with task("Finding factors"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model = NMF(factors, init="nndsvda", max_iter=150, random_state=seed)
        return model.fit(x[train]).transform(x).astype(float)


def discover(
    positions: Positions,
    subject: Probeable,
    *,
    layer: str | None = None,
    factors: int = 12,
    patterns: PatternSet | None = None,
    concepts: Sequence[Concept] | None = None,
    cache: PathLike | None = None,
    seed: int = 0,
) -> list[Factor]:
    """The non-negative factors of a layer, by default the last usual one, best explained first.

    Each is explained by one of ``concepts``, of any kind, or else of ``patterns``. By default, patterns are
    mined under the general lists. Raises ``InputError`` if there are more factors than features or positions.
    """
    subject = as_subject(subject)
    layer = chosen_layers(subject, [layer])[0] if layer else subject.default_layers[-1]
    sample = Sample.of(positions, [], [subject], None, seed)
    train, seen = sample.folds > 0, _in_view(sample.positions, subject.view)
    with cache_in(cache) as folder:
        x = Activations(subject, sample.positions, folder)[layer].astype(np.float32)
    loadings = _loadings(x, train, factors, seed)
    concept_at: Callable[[int], Concept]
    if concepts is None:
        if patterns is None:
            patterns = mine(seen[train], RelevanceLists.read("general"), min_support=MIN_SUPPORT).patterns
        matches, lengths, concept_at = patterns.matches(seen), patterns.lengths, patterns.pattern
    else:
        listed = list(concepts)
        matches, concept_at = in_view(listed, sample.positions, subject.view) > 0, listed.__getitem__
        lengths = np.array([len(with_defaults(concept).parts()) or 1 for concept in listed])
    if not len(matches):
        raise InputError("there is no pattern to explain the factors with. Give more positions, or concepts.")
    learned = matches[:, train].astype(np.float32)
    weights, rng = metrics.resampled_weights(sample.games[~train], seed), np.random.default_rng(seed)

    def explained(values: np.ndarray) -> tuple[int, float]:
        best = int((_correlations(learned, values[train].astype(np.float32)) - 1e-4 * lengths).argmax())
        return best, float(_correlations(matches[best, ~train], values[~train]))

    found = []
    for number, values in enumerate(loadings.T, 1):
        best, fit = explained(values)
        low, high = np.quantile(
            _correlations(matches[best, ~train], values[~train], weights), [0.025, 0.975]
        ).tolist()
        order = np.argsort(-values, kind="stable")
        rows = order[np.sort(np.unique(sample.games[order], return_index=True)[1])[:TOP_POSITIONS]]
        concept = concept_at(best)
        found.append(
            Factor(
                net=subject.name,
                layer=layer,
                number=number,
                pattern=pattern_text(concept),
                name=concept.name,
                fit=fit,
                interval=(low, high),
                shuffled=explained(rng.permutation(values))[1],
                top=[seen.board(row).board_fen() for row in rows],
            )
        )
    return sorted(found, key=lambda factor: -factor.fit)
