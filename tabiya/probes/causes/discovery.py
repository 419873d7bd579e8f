"""The other way round: find factors in a layer without any target, and explain each by a rule."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.concepts.protocol import Concept
from tabiya.datasets import attributes as attrs
from tabiya.datasets.positions import Positions
from tabiya.errors import InputError, LimitError, clipped
from tabiya.files import PathLike
from tabiya.probes.activations import Activations, cache_in
from tabiya.probes.causes import vocabularies
from tabiya.probes.causes.dictionaries import METHODS, Dictionary, fit_autoencoder, fit_nmf
from tabiya.probes.causes.explaining import Explainer, Explanation, Rows, Rule, Units, estimate
from tabiya.probes.causes.factors import RELATIONS_ADD, WELL_EXPLAINED, Discovery, Example, Explained, Factor
from tabiya.probes.networks import Probeable, as_subject
from tabiya.probes.samples import Sample
from tabiya.probes.subjects import Subject, chosen_layers, square_channels
from tabiya.probes.targets import pattern_text
from tabiya.progress import notice, task
from tabiya.training import check_integer

NMF_FACTORS, SAE_FEATURES, ACTIVE, MOST_FACTORS = 12, 256, 4, 8_192
MOST_CELLS = 1_000_000_000  # rows times factors
ROWS_PER_FEATURE = 50  # with fewer, an autoencoder gets a warning
MOST_NEURONS = 256  # that get a rule of their own; all compete for the factors' rules
TOP_POSITIONS, TYPICAL_POSITIONS = 4, 2


class _Scored(NamedTuple):
    explanation: Explanation
    f1: np.ndarray  # held out, and then resampled
    plain_f1: float | None


def _columns(strengths: sparse.csc_array) -> Iterator[np.ndarray]:
    return (strengths[:, [number]].toarray().ravel() for number in range(strengths.shape[1]))


@dataclass(frozen=True, eq=False)
class _Judge:
    """Explains units, and scores the explanations."""

    vocabulary: vocabularies.Vocabulary
    explainer: Explainer

    def scored(self, units: Units, name: str, numbers: Sequence[int] | None = None) -> dict[int, _Scored]:
        """By unit, for those that are ever on."""
        explainer, is_plain, found = self.explainer, self.vocabulary.is_plain, {}
        numbers = range(len(units)) if numbers is None else numbers
        with task(f"Explaining {name}", len(numbers)) as advance:
            for unit in numbers:
                if explanation := explainer.explain(units, unit):
                    plain = explainer.explain(units, unit, is_plain) if is_plain.any() else None
                    plain_f1 = float(explainer.f1(units, unit, plain)[0]) if plain else None
                    found[unit] = _Scored(explanation, explainer.f1(units, unit, explanation), plain_f1)
                advance(1)
        return found

    def best_f1(self, units: Units, rule: Rule) -> float:
        """The held-out F1 of the unit and threshold that suit a given rule best in training."""
        unit, step = units.best_for(self.explainer.training_matches(rule))
        return float(self.explainer.f1(units, unit, Explanation(rule, step))[0])


def _summary(name: str, units: Units, scored: dict[int, _Scored], variance: float | None) -> Explained:
    shares = np.array([(units.test[unit] > score.explanation.step).mean() for unit, score in scored.items()])
    good = [score for score in scored.values() if score.f1[0] >= WELL_EXPLAINED]
    return Explained(
        units=name,
        count=len(scored),
        f1=estimate(np.mean([score.f1 for score in scored.values()], axis=0)),
        always_f1=float(np.mean(2 * shares / (1 + shares))),
        well_explained=len(good),
        relational=sum(bool(score.f1[0] - (score.plain_f1 or 0) >= RELATIONS_ADD) for score in good),
        variance=variance,
    )


class _Describer:
    """Puts a factor into words and examples."""

    def __init__(self, judge: _Judge, seen: Positions, dictionary: Dictionary, seed: int) -> None:
        self.judge, self.seen, self.dictionary = judge, seen, dictionary
        self.rows, self.rng = judge.explainer.rows, np.random.default_rng(seed)
        self.per_position = 64 if dictionary.per_square else 1

    def _square(self, row: int) -> str | None:
        return attrs.SQUARES[row % 64] if self.dictionary.per_square else None

    def examples(self, rule: Rule, values: np.ndarray, on: np.ndarray) -> list[Example]:
        """The strongest held-out rows, from different games; then some drawn from all where it is on."""
        order = np.argsort(-values, kind="stable")[: max(on.sum(), 10 * TOP_POSITIONS)]
        top = order[np.sort(np.unique(self.rows.game[order], return_index=True)[1])[:TOP_POSITIONS]]
        typical = self.rng.permutation(np.setdiff1d(np.flatnonzero(on), top))[:TYPICAL_POSITIONS]
        holds, examples = self.judge.explainer.test_matches(rule), []
        for index in (*top, *typical):
            row = int(self.rows.test[index])
            concept = self.judge.vocabulary.wording(rule, self._square(row)).concept if holds[index] else None
            square = row % 64 if self.dictionary.per_square else None
            examples.append(
                Example(self.seen[row // self.per_position], square, float(values[index]), concept)
            )
        return examples

    def factor(
        self, units: Units, unit: int, score: _Scored, values: np.ndarray
    ) -> tuple[Factor, list[Example]]:
        explainer, (rule, step) = self.judge.explainer, score.explanation
        predicted, on, values = explainer.test_matches(rule), units.test[unit] > step, values[self.rows.test]
        fit = estimate(self.rows.correlation(predicted, values))
        assert fit.interval
        lucky = explainer.test_matches(explainer.search(self.rng.permutation(units.train[unit] > step)))
        matched = self.rows.train[explainer.training_matches(rule)]
        wording = self.judge.vocabulary.wording(
            rule, self._square(int(np.bincount(matched % 64, minlength=1).argmax()))
        )
        examples = self.examples(rule, values, on)
        top = examples[:TOP_POSITIONS]
        factor = Factor(
            net=self.dictionary.net,
            layer=self.dictionary.layer,
            number=unit + 1,
            pattern=pattern_text(wording.concept),
            name=wording.name,
            fit=fit.mean,
            interval=fit.interval,
            shuffled=float(self.rows.correlation(lucky, self.rng.permutation(values))[0]),
            top=[example.position.board(0).board_fen() for example in top],
            rule=wording.notation,
            threshold=float(units.thresholds[unit, step]),
            share=float(on.mean()),
            f1=estimate(score.f1),
            precision=float((predicted & on).sum() / max(predicted.sum(), 1)),
            recall=float((predicted & on).sum() / max(on.sum(), 1)),
            plain_f1=score.plain_f1,
            squares=[attrs.SQUARES[example.square] for example in top if example.square is not None],
        )
        return factor, examples


def _channels(
    subject: Subject, layer: str, example: Positions, per_square: bool | None, by_default: bool
) -> np.ndarray | None:
    channels = (
        square_channels(subject, layer, example)
        if per_square or (per_square is None and by_default)
        else None
    )
    if per_square and channels is None:
        raise InputError(f"{layer} of {subject.name} has no squares, so leave out `per_square`.")
    return channels


def _fitter(
    method: str, factors: int | None, active: int, shape: tuple[int, ...], seed: int
) -> Callable[..., Dictionary]:
    rows, width = shape
    if factors is None:
        factors = NMF_FACTORS if method == "nmf" else min(4 * width, SAE_FEATURES)
    check_integer("factors", factors, 1, MOST_FACTORS)
    if rows * factors > MOST_CELLS:
        raise LimitError(
            f"{factors:,} factors in {rows:,} rows are over the limit of {MOST_CELLS:,} in all. Lower `factors` or `positions`."
        )
    if method == "nmf":
        return partial(fit_nmf, factors=factors, seed=seed)
    check_integer("active", active, 1, factors)
    if rows < ROWS_PER_FEATURE * factors:
        notice(f"{rows:,} rows are few for {factors:,} features. Raise `positions`, or lower `factors`.")
    return partial(fit_autoencoder, factors=factors, active=active, seed=seed)


def discover(
    positions: Positions,
    subject: Probeable,
    *,
    layer: str | None = None,
    method: str = "nmf",
    factors: int | None = None,
    active: int = ACTIVE,
    per_square: bool | None = None,
    patterns: PatternSet | None = None,
    concepts: Sequence[Concept] | None = None,
    cache: PathLike | None = None,
    seed: int = 0,
) -> Discovery:
    """The factors of a layer, by default the last usual one, best explained first, with their vectors.

    ``method`` is ``"nmf"`` (12 ``factors`` by default) or ``"sae"``, a sparse autoencoder (up to 256, with
    ``active`` on at a time). With ``per_square``, the autoencoder's default, a row is one square's channels,
    and is explained by relations of that square. Otherwise a factor is explained by one of ``concepts``, of
    any kind, or of ``patterns``, which by default are mined under the built-in lists.

    Single neurons and the untrained network go through the same search. A factor that is never on is left
    out. Raises ``InputError`` if NMF is asked for more factors than there are units or rows.
    """
    if method not in METHODS:
        raise InputError(f"`method` must be {' or '.join(METHODS)}, not '{clipped(method)}'.")
    is_listed = patterns is not None or concepts is not None
    if per_square and is_listed:
        raise InputError("`concepts` speak of whole positions, so they cannot go with `per_square`.")
    subject = as_subject(subject)
    layer = chosen_layers(subject, [layer])[0] if layer else subject.default_layers[-1]
    sample = Sample.of(positions, [], [subject], None, seed)
    channels = _channels(subject, layer, sample.positions[:1], per_square, method == "sae" and not is_listed)
    seen, is_train = vocabularies.seen_positions(sample.positions, subject.view), sample.folds > 0

    def rows_in(network: Subject) -> np.ndarray:
        with cache_in(cache) as folder:
            x = Activations(network, sample.positions, folder)[layer]
        return x if channels is None else x[:, channels].reshape(64 * len(x), -1)

    x = rows_in(subject)
    fit = partial(
        _fitter(method, factors, active, x.shape, seed), layer=layer, per_square=channels is not None
    )
    if channels is not None:
        likeness = (64 * seen.squares.astype(int) + np.arange(64)).ravel()
        rows = Rows.of(is_train.repeat(64), sample.games.repeat(64), likeness, seed)
        vocabulary = vocabularies.of_squares(seen)
    else:
        rows = Rows.of(is_train, sample.games, seen.ply, seed)
        if concepts is None:
            vocabulary = vocabularies.of_patterns(seen, is_train, patterns)
        else:
            vocabulary = vocabularies.of_concepts(sample.positions, subject.view, concepts)
    judge = _Judge(vocabulary, Explainer(vocabulary.truths, vocabulary.costs, vocabulary.longest, rows))
    dictionary = replace(fit(x[rows.train], net=subject.name), provenance={**positions.origin, "seed": seed})
    strengths = dictionary.encode(x).tocsc()
    units = Units.of(_columns(strengths), rows)
    if not (scored := judge.scored(units, "factors")):
        raise InputError(f"no factor of {layer} is on often enough to be explained. Raise `positions`.")
    baselines = [_summary("factors", units, scored, dictionary.explained_variance(x[rows.test]))]

    neurons = Units.of((sign * column for sign in ((1, -1) if x.min() < 0 else (1,)) for column in x.T), rows)
    some = np.random.default_rng(seed).permutation(len(neurons))[:MOST_NEURONS].tolist()
    if scored_neurons := judge.scored(neurons, "neurons", some):
        baselines.append(_summary("neurons", neurons, scored_neurons, None))
    untrained = None
    try:
        twin_x = rows_in(subject.untrained(seed))
        twin = fit(twin_x[rows.train], net="untrained")
    except InputError as error:
        notice(f"There is no untrained network to compare with: {error}")
    else:
        untrained = Units.of(_columns(twin.encode(twin_x).tocsc()), rows)
        if scored_twin := judge.scored(untrained, "the untrained network"):
            baselines.append(
                _summary("untrained", untrained, scored_twin, twin.explained_variance(twin_x[rows.test]))
            )

    describer, found, examples = _Describer(judge, seen, dictionary, seed), [], {}
    for unit, values in enumerate(_columns(strengths)):
        if unit in scored:
            factor, examples[unit + 1] = describer.factor(units, unit, scored[unit], values)
            rule = scored[unit].explanation.rule
            untrained_f1 = judge.best_f1(untrained, rule) if untrained else None
            found.append(replace(factor, neuron_f1=judge.best_f1(neurons, rule), untrained_f1=untrained_f1))
    found.sort(key=lambda factor: (-scored[factor.number - 1].f1[0], -factor.fit))
    return Discovery(found, dictionary, baselines, examples)
