"""``run_probes``: every target against every layer, each beside its controls."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from tabiya.datasets.positions import Positions
from tabiya.errors import InputError, LimitError, clipped
from tabiya.files import PathLike
from tabiya.probes import metrics
from tabiya.probes.activations import Activations, cache_in
from tabiya.probes.fitting import Fit, fit_probes
from tabiya.probes.networks import Probeable, as_subjects
from tabiya.probes.samples import Sample
from tabiya.probes.scores import Probed, ProbeResult
from tabiya.probes.solvers import SOLVERS
from tabiya.probes.subjects import Subject, chosen_layers
from tabiya.probes.targets import Target, pattern_text
from tabiya.probes.validation import context, raw_board
from tabiya.progress import task

MOST_TARGETS = 2_000


def run_probes(
    positions: Positions,
    subjects: Probeable | Sequence[Probeable],
    targets: Sequence[Target],
    *,
    layers: Sequence[str] = (),
    probes: Sequence[str] = ("ridge",),
    games: np.ndarray | None = None,
    with_context: bool = False,
    cache: PathLike | None = None,
    seed: int = 0,
) -> Probed:
    """Held-out scores for each subject, layer, probe and target, beside the controls.

    A subject may also be a ``Network``, a manager or a reward. ``layers`` are names, or ``"all"``; by
    default, each subject's usual ones. The four folds go by game, or by ``games`` if it gives each position
    a group. Activations are kept in the folder ``cache``, if there is one.

    A target that hardly varies is left out with a notice. Raises ``InputError`` if none is left, if there
    are under eight games, or if the subjects see the board from different sides.
    """
    networks = as_subjects(subjects)
    if unknown := set(probes) - set(SOLVERS):
        raise InputError(f"a probe must be one of {', '.join(SOLVERS)}, not '{clipped(min(unknown))}'.")
    if len({subject.view for subject in networks}) != 1:
        raise InputError("these networks see the board from different sides. Probe them in separate runs.")
    if len(targets) > MOST_TARGETS:
        raise LimitError(f"a run is limited to {MOST_TARGETS:,} targets. Lower `top`.")
    layers_of = [chosen_layers(subject, layers) for subject in networks]
    sample = Sample.of(positions, targets, networks, games, seed)
    results: list[ProbeResult] = []
    with cache_in(cache) as folder, task("Probing", len(probes) * sum(map(len, layers_of))) as advance:
        for probe in dict.fromkeys(probes):
            run = _Run(sample, probe, networks[0].view, with_context, folder, seed)
            for subject, names in zip(networks, layers_of, strict=True):
                for layer_results in run.layers(subject, names):
                    results += layer_results
                    advance(1)
    checksums = {subject.name: subject.checksum for subject in networks}
    return Probed(
        results=results,
        positions=len(sample.positions),
        games=len(np.unique(sample.games)),
        provenance={**positions.origin, "seed": seed, "networks": checksums},
        concepts={
            target.concept.id: target.concept for target in sample.targets if target.concept is not None
        },
    )


class _Run:
    """One kind of probe, with the controls that all subjects share."""

    def __init__(
        self, sample: Sample, probe: str, view: str, with_context: bool, cache: Path, seed: int
    ) -> None:
        self.sample, self.probe, self.cache, self.seed = sample, probe, cache, seed
        self.targets = [
            target for target in sample.targets if probe != "logistic" or target.share is not None
        ]
        if not self.targets:
            raise InputError("a logistic probe needs a yes/no target. For numbers, use ridge.")
        self.weights = metrics.resampled_weights(sample.games, seed)
        self.raw = self.fit(raw_board(sample.positions, view), self.targets)
        self.context = self.fit(context(sample.positions), self.targets) if with_context else None
        self.untrained: dict[tuple[str, str], list[float]] = {}  # scores, by checksum and layer

    def fit(self, features: np.ndarray, targets: Sequence[Target]) -> list[Fit]:
        return fit_probes(features, targets, self.sample.folds, self.probe, self.seed)

    def layers(self, subject: Subject, layers: Sequence[str]) -> Iterator[list[ProbeResult]]:
        trained = Activations(subject, self.sample.positions, self.cache)
        untrained = Activations(subject.untrained(self.seed), self.sample.positions, self.cache)
        trained.compute(layers)
        untrained.compute(layers)
        shuffled, count = [_shuffled(target, self.seed) for target in self.targets], len(self.targets)
        for layer in layers:
            if (key := (untrained.subject.checksum, layer)) not in self.untrained:
                fits = self.fit(_rescaled(untrained[layer], like=trained[layer]), self.targets)
                self.untrained[key] = [fit.score for fit in fits]
            if self.probe == "mlp":  # its targets share hidden units, so noise must not be among them
                fits = self.fit(trained[layer], self.targets) + self.fit(trained[layer], shuffled)
            else:
                fits = self.fit(trained[layer], [*self.targets, *shuffled])
            yield [
                self._result(subject, layer, i, fits[i], self.untrained[key][i], fits[count + i].score)
                for i in range(count)
            ]

    def _result(
        self, subject: Subject, layer: str, index: int, fit: Fit, untrained: float, shuffled: float
    ) -> ProbeResult:
        target, raw = self.targets[index], self.raw[index]
        known = slice(None) if target.known.all() else target.known
        return ProbeResult(
            net=subject.name,
            target=target.name,
            layer=layer,
            probe=self.probe,
            metric=target.metric,
            score=fit.score,
            interval=metrics.interval(
                target.metric, target.values[known], fit.predictions, self.weights[known]
            ),
            raw_board=raw.score,
            random_net=untrained,
            shuffled=shuffled,
            added=fit.score - max(raw.score, untrained),
            view=target.view,
            share=target.share,
            id=target.concept.id if target.concept is not None else None,
            pattern=pattern_text(target.concept),
            alpha=fit.alpha,
            by_alpha=fit.by_alpha,
            context=self.context[index].score if self.context else None,
            near_miss=fit.near_miss,
            near_miss_raw_board=raw.near_miss,
        )


def _shuffled(target: Target, seed: int) -> Target:
    values = target.values.copy()
    values[target.known] = np.random.default_rng(seed).permutation(values[target.known])
    return Target(target.name, values)


def _rescaled(features: np.ndarray, *, like: np.ndarray) -> np.ndarray:
    """Untrained activations are tiny, and the same alphas would flatten them: give them a fair spread."""
    spread, wanted = (
        np.median(x[:: len(x) // 500 + 1].std(0, dtype=float) + 1e-12) for x in (features, like)
    )
    return features * np.float32(1 if min(spread, wanted) < 1e-9 else wanted / spread)
