"""``run_probes``: every target against every layer, each beside its controls."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tabiya.datasets.positions import Positions
from tabiya.errors import InputError, LimitError, clipped
from tabiya.files import PathLike
from tabiya.probes.activations import Activations, cache_in
from tabiya.probes.controls import Control, board_controls, inputs_of, move_controls, reads_board
from tabiya.probes.fitted import Probe, probe_of
from tabiya.probes.fitting import Fit, fit_probes
from tabiya.probes.gains import Scored, Scorer, gain
from tabiya.probes.networks import Probeable, as_subjects
from tabiya.probes.samples import Sample
from tabiya.probes.scores import Probed, ProbeResult
from tabiya.probes.subjects import Subject, chosen_layers
from tabiya.probes.targets import Target, pattern_text
from tabiya.probes.twins import checked_twin
from tabiya.probes.validation import context, raw_board
from tabiya.progress import notice, task

MOST_TARGETS = 2_000
ENOUGH_GAMES = 30  # with a yes/no target, and without it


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
    """Held-out scores for each subject, layer, probe and target, beside the controls, and the fitted probes.

    A subject may also be a ``Network``, a manager or a reward. ``layers`` are names, or ``"all"``; by
    default, each subject's usual ones. The four folds go by game, or by ``games`` if it gives each position
    a group. Activations are kept in the folder ``cache``, if there is one.

    Targets are turned into the subjects' view. One that hardly varies is left out with a notice. Raises
    ``InputError`` if none is left, if there are under eight games, if the subjects see the board from
    different sides, or if an untrained twin keeps the trained weights.
    """
    networks = comparable(subjects, targets)
    sample = Sample.of(positions, targets, networks, games, seed)
    return probe_sample(
        sample, Features(sample, with_context), networks, layers=layers, probes=probes, cache=cache, seed=seed
    )


def probe_checkpoints(
    positions: Positions,
    checkpoints: Mapping[int, Probeable],
    targets: Sequence[Target],
    *,
    layers: Sequence[str] = (),
    probes: Sequence[str] = ("ridge",),
    games: np.ndarray | None = None,
    cache: PathLike | None = None,
    seed: int = 0,
) -> Probed:
    """``run_probes`` for one network at several steps of its training, as ``load_checkpoints`` gives them.

    The result has ``steps``, and its report plots each target by layer and step.
    """
    steps = sorted(checkpoints)
    subjects = as_subjects([checkpoints[step] for step in steps])
    probed = run_probes(
        positions, subjects, targets, layers=layers, probes=probes, games=games, cache=cache, seed=seed
    )
    return replace(probed, steps={subject.name: step for subject, step in zip(subjects, steps, strict=True)})


def comparable(subjects: Probeable | Sequence[Probeable], targets: Sequence[object]) -> list[Subject]:
    """The subjects of one run. Raises ``InputError`` if they, or so many targets, cannot share one."""
    networks = as_subjects(subjects)
    if len({subject.view for subject in networks}) != 1:
        raise InputError("these networks see the board from different sides. Probe them in separate runs.")
    if len({subject.name for subject in networks}) < len(networks):
        raise InputError("two networks have the same name. Give each its own.")
    if not targets:
        raise InputError("`targets` is empty. Give something to probe for.")
    if len(targets) > MOST_TARGETS:
        raise LimitError(f"a run is limited to {MOST_TARGETS:,} targets. Lower `top`.")
    return networks


class Features:
    """What a run's probes read, with one row a position: a whole layer, or a control's features."""

    enough_positions = 2_000

    def __init__(self, sample: Sample, with_context: bool = False) -> None:
        self.positions, self.with_context = sample.positions, with_context

    def layers(self, subject: Subject, wanted: Sequence[str]) -> list[str]:
        return chosen_layers(subject, wanted)

    def channels(self, subject: Subject, layer: str) -> np.ndarray | None:
        """Which of a layer's features each square has, if probes read it by square."""
        return None

    def layer(self, subject: Subject, layer: str, activations: np.ndarray) -> np.ndarray:
        return activations

    def raw_board(self, view: str) -> np.ndarray:
        return raw_board(self.positions, view)

    def controls(self, view: str, inputs: np.ndarray | None, sees_board: bool) -> Iterator[Control]:
        yield from (board_controls if sees_board else move_controls)(self.positions, view, inputs)
        if self.with_context:
            yield "context", context(self.positions)


def probe_sample(
    sample: Sample,
    features: Features,
    subjects: Sequence[Subject],
    *,
    layers: Sequence[str],
    probes: Sequence[str],
    cache: PathLike | None,
    seed: int,
) -> Probed:
    """``run_probes``, once the rows and their folds are settled."""
    layers_of = [features.layers(subject, layers) for subject in subjects]
    targets_of = {kind: sample.targets_for(kind) for kind in probes}
    layer_count = sum(map(len, layers_of))
    tests = layer_count * sum(map(len, targets_of.values()))
    found: list[tuple[ProbeResult, Probe, Scored]] = []
    with cache_in(cache) as folder, task("Probing", len(targets_of) * layer_count) as advance:
        twins = [checked_twin(subject, sample.positions, folder, seed) for subject in subjects]
        for kind, targets in targets_of.items():
            run = _Run(replace(sample, targets=targets), features, kind, folder, tests, seed)
            if not found:
                _warn_if_few(len(sample.positions), features.enough_positions, targets, run.scorer.games)
            for subject, twin, names in zip(subjects, twins, layers_of, strict=True):
                for of_layer in run.layers(subject, twin, names):
                    found += of_layer
                    advance(1)
    results, fitted, scored = map(list, zip(*found, strict=True))
    return Probed(
        results=results,
        positions=len(sample.positions),
        games=len(np.unique(sample.games)),
        provenance={
            **sample.positions.origin,
            "seed": seed,
            "enough_positions": features.enough_positions,
            "networks": {probe.net: probe.checksum for probe in fitted},
        },
        concepts={
            target.concept.id: target.concept for target in sample.targets if target.concept is not None
        },
        probes=fitted,
        resampled=scored,
    )


def _warn_if_few(positions: int, enough: int, targets: Sequence[Target], games: Sequence[int]) -> None:
    if positions < enough:
        notice(
            f"Warning: {positions:,} positions are too few to show what the controls can do, so a "
            "network may seem to add what more data would not bear out. "
            f"Raise `positions` to {enough:,} or more."
        )
    elif rare := [target.name for target, count in zip(targets, games, strict=True) if count < ENOUGH_GAMES]:
        notice(
            f"Warning: {len(rare):,} targets rest on under {ENOUGH_GAMES} games, which is too few for a firm "
            f"score: {clipped(', '.join(rare), 200)}. Raise `positions`."
        )


class _Run:
    """One kind of probe. Subjects that read the same inputs, or have the same twin, share those controls."""

    def __init__(
        self, sample: Sample, features: Features, kind: str, cache: Path, tests: int, seed: int
    ) -> None:
        self.sample, self.features, self.kind = sample, features, kind
        self.cache, self.tests, self.seed = cache, tests, seed
        self.targets = sample.targets
        self.scorer = Scorer(self.targets, sample.games, sample.folds, seed)
        self.raw: list[Fit] = []
        self.controls: dict[tuple[bool, bytes], dict[str, list[Scored]]] = {}  # by what a subject reads
        self.untrained: dict[tuple[Path, str], list[Scored]] = {}  # by the twin's activations and the layer

    def fit(self, features: np.ndarray, targets: Sequence[Target] = ()) -> list[Fit]:
        return fit_probes(features, targets or self.targets, self.sample.folds, self.kind, self.seed)

    def scored(self, fits: Sequence[Fit]) -> list[Scored]:
        return [self.scorer(index, fit.predictions) for index, fit in enumerate(fits)]

    def controls_of(self, subject: Subject) -> dict[str, list[Scored]]:
        """Every control but the twin, each with a score for each target."""
        inputs, sees_board = inputs_of(subject, self.sample.positions), reads_board(subject)
        key = (
            sees_board,
            b"" if inputs is None else hashlib.sha256(np.ascontiguousarray(inputs).data).digest(),
        )
        if key not in self.controls:
            with task("Fitting the controls"):
                self.raw = self.raw or self.fit(self.features.raw_board(subject.view))
                controls = {"chance": list(map(self.scorer.chance, range(len(self.targets))))}
                if sees_board:
                    controls["raw board"] = self.scored(self.raw)
                for name, features in self.features.controls(subject.view, inputs, sees_board):
                    controls[name] = self.scored(self.fit(features))
            self.controls[key] = controls
        return self.controls[key]

    def twin_scores(self, twin: Subject, layers: Sequence[str]) -> dict[str, list[Scored]]:
        activations = Activations(twin, self.sample.positions, self.cache)
        if missing := [layer for layer in layers if (activations.folder, layer) not in self.untrained]:
            activations.compute(missing)
            with task("Probing the untrained twin", len(missing)) as advance:
                for layer in missing:
                    fits = self.fit(self.features.layer(twin, layer, activations[layer]))
                    self.untrained[activations.folder, layer] = self.scored(fits)
                    advance(1)
        return {layer: self.untrained[activations.folder, layer] for layer in layers}

    def layers(
        self, subject: Subject, twin: Subject, layers: Sequence[str]
    ) -> Iterator[list[tuple[ProbeResult, Probe, Scored]]]:
        """For each layer, each target's result, probe and resampled scores."""
        controls, untrained = self.controls_of(subject), self.twin_scores(twin, layers)
        best_untrained = [
            max(by_layer, key=lambda scored: scored.score)
            for by_layer in zip(*untrained.values(), strict=True)
        ]
        controls = controls | {"untrained": best_untrained}
        activations, checksum = Activations(subject, self.sample.positions, self.cache), subject.checksum
        activations.compute(layers)
        shuffled, count = [_shuffled(target, self.seed) for target in self.targets], len(self.targets)
        for layer in layers:
            features = self.features.layer(subject, layer, activations[layer])
            channels = self.features.channels(subject, layer)
            if self.kind == "mlp":  # its targets share hidden units, so noise must not be among them
                fits = self.fit(features) + self.fit(features, shuffled)
            else:
                fits = self.fit(features, [*self.targets, *shuffled])
            found = []
            for index, scored in enumerate(self.scored(fits[:count])):
                target, fit = self.targets[index], fits[index]
                rivals = {name: scores[index] for name, scores in controls.items()}
                best = gain(scored, rivals, self.tests)
                result = ProbeResult(
                    net=subject.name,
                    target=target.name,
                    layer=layer,
                    probe=self.kind,
                    metric=target.metric,
                    score=scored.score,
                    interval=scored.interval,
                    baseline=best.baseline,
                    best_control=best.control,
                    added=best.added,
                    added_interval=best.interval,
                    controls={name: rival.score for name, rival in rivals.items()},
                    raw_board=self.raw[index].score,
                    random_net=untrained[layer][index].score,
                    shuffled=fits[count + index].score,
                    view=target.view,
                    share=target.share,
                    family=target.family,
                    id=target.concept.id if target.concept is not None else None,
                    pattern=pattern_text(target.concept),
                    alpha=fit.alpha,
                    by_alpha=fit.by_alpha,
                    context=rivals["context"].score if "context" in rivals else None,
                    near_miss=fit.near_miss,
                    near_miss_raw_board=self.raw[index].near_miss,
                )
                probe = probe_of(
                    fit, target, self.sample, subject=subject, checksum=checksum, layer=layer, kind=self.kind
                )
                found.append((result, replace(probe, channels=channels), scored))
            yield found


def _shuffled(target: Target, seed: int) -> Target:
    values = target.values.copy()
    values[target.known] = np.random.default_rng(seed).permutation(values[target.known])
    return Target(target.name, values, classes=target.classes)
