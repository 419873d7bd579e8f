"""``run_probes``: every target against every layer, each beside its controls."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tabiya.datasets.positions import Positions
from tabiya.errors import EmptySelectionError, InputError, LimitError, clipped
from tabiya.files import PathLike
from tabiya.probes import metrics
from tabiya.probes.activations import Activations
from tabiya.probes.solvers import FOLDS, SOLVERS
from tabiya.probes.subjects import Subject, chosen_layers
from tabiya.probes.targets import Target, turned
from tabiya.probes.validation import context, cross_validate, folded_rows, raw_board
from tabiya.progress import notice, task

if TYPE_CHECKING:
    import pandas as pd

FEWEST = 8  # positions with, and without, a yes/no target
MOST_TARGETS = 2_000
MOST_MASKS = 20  # different sets of missing rows: each needs factorisations of its own
MOST_SIDE = 12_000  # of the matrix that is factorised
TURNED_GAIN = 0.1


@dataclass(frozen=True, kw_only=True)
class ProbeResult:
    net: str
    target: str
    layer: str
    probe: str
    metric: str
    score: float
    interval: tuple[float, float]
    raw_board: float
    random_net: float
    shuffled: float
    added: float  # the score, less the better of the raw board and the untrained network
    view: str
    share: float | None
    id: str | None  # the concept's
    pattern: str | None
    alpha: float
    by_alpha: dict[str, float]  # scores inside the training folds
    context: float | None = None  # from move number and opening alone
    near_miss: float | None = None  # the area under the ROC curve, matches against near misses
    near_miss_raw_board: float | None = None


@dataclass(frozen=True, eq=False)
class Probed:
    results: list[ProbeResult]
    positions: int
    games: int
    made: dict[str, Any]

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        frame = pd.DataFrame(map(asdict, self.results))
        frame[["low", "high"]] = frame.pop("interval").tolist()
        return frame.drop(columns="by_alpha")

    def best(self) -> list[ProbeResult]:
        """For each network and target its best layer, by what the network adds, most first."""
        rising = sorted(self.results, key=lambda one: one.score)
        return sorted(
            {(one.net, one.target, one.probe): one for one in rising}.values(), key=lambda one: -one.added
        )


@dataclass(frozen=True, eq=False)
class Sample:
    """Distinct positions in the order of their folds, with the targets that can be scored on them."""

    positions: Positions
    games: np.ndarray
    folds: np.ndarray
    targets: list[Target]

    @classmethod
    def of(
        cls,
        positions: Positions,
        targets: Sequence[Target],
        subjects: Sequence[Subject],
        games: np.ndarray | None,
        seed: int,
    ) -> "Sample":
        games = positions.game if games is None else np.asarray(games)
        readable = np.flatnonzero(np.all([subject.readable(positions) for subject in subjects], axis=0))
        rows, folds = folded_rows(positions[readable], games[readable], seed)
        rows = readable[rows]
        own = [target.take(rows) for target in targets]
        usable = [target for target in own if _is_scorable(target, folds)]
        if unfit := [target.name for target in own if target not in usable]:
            cause = (
                f"{len(unfit):,} targets hardly vary in these positions, and are left out: "
                f"{clipped(', '.join(unfit), 200)}"
            )
            if not usable:
                raise EmptySelectionError(f"{cause}. Give more positions, or other games.")
            notice(f"{cause}.")
        return cls(positions[rows], games[rows], folds, usable)


def _is_scorable(target: Target, folds: np.ndarray) -> bool:
    values = target.values[target.known]
    if np.bincount(folds[target.known], minlength=FOLDS).min() < 2:
        return False
    return len(values) - np.unique(values, return_counts=True)[1].max() >= FEWEST


@dataclass(frozen=True, eq=False)
class _Reading:
    """What one probe made of one target, from one set of features."""

    score: float
    near_miss: float | None
    predictions: np.ndarray  # of the rows where it is known
    alpha: float
    by_alpha: dict[str, float]


def _read(
    x: np.ndarray, targets: Sequence[Target], folds: np.ndarray, probe: str, seed: int
) -> list[_Reading]:
    if min(x.shape) > MOST_SIDE:
        raise LimitError(
            f"a layer of {x.shape[1]:,} features is limited to {MOST_SIDE:,} positions. Lower --positions."
        )
    groups: dict[bytes, list[int]] = {}
    for index, target in enumerate(targets):
        groups.setdefault(target.known.tobytes(), []).append(index)
    if len(groups) > MOST_MASKS:
        raise LimitError(
            f"over {MOST_MASKS} targets each have gaps of their own. Fill the gaps, or use --only."
        )
    readings = {}
    for indices in groups.values():
        own, known = [targets[index] for index in indices], targets[indices[0]].known
        solver = SOLVERS[probe](x if known.all() else x[known], folds[known], seed)
        found = cross_validate(
            solver, np.column_stack([one.values[known] for one in own]), [one.metric for one in own]
        )
        for column, (index, target) in enumerate(zip(indices, own, strict=True)):
            truth, guess, near = target.values[known], found.predictions[:, column], None
            if target.near_misses is not None and target.near_misses.sum() >= FEWEST:
                rows = target.near_misses[known] | (truth > 0)
                near = metrics.score("auc", truth[rows], guess[rows])
            curve = {
                f"{a:g}": float(s) for a, s in zip(solver.alphas, found.by_alpha[:, column], strict=True)
            }
            scored = metrics.score(target.metric, truth, guess)
            readings[index] = _Reading(
                scored, near, guess, float(found.alphas[column]), curve if len(curve) > 1 else {}
            )
        del solver
    return [readings[index] for index in range(len(targets))]


def _shuffled(target: Target, seed: int) -> Target:
    values = target.values.copy()
    values[target.known] = np.random.default_rng(seed).permutation(values[target.known])
    return Target(target.name, values)


@contextmanager
def cache_in(folder: PathLike | None) -> Iterator[Path]:
    """The folder for activations: the one given, or a temporary one."""
    if folder is not None:
        yield Path(folder)
        return
    with tempfile.TemporaryDirectory(prefix="tabiya-") as name:
        yield Path(name)


def run_probes(
    positions: Positions,
    subjects: Subject | Sequence[Subject],
    targets: Sequence[Target],
    *,
    layers: Sequence[str] = (),
    probes: Sequence[str] = ("ridge",),
    games: np.ndarray | None = None,
    with_context: bool = False,
    cache: PathLike | None = None,
    seed: int = 0,
) -> Probed:
    """Held-out scores for each subject, layer, probe and target. Folds go by ``games``, if it is given."""
    subjects = list(subjects) if isinstance(subjects, Sequence) else [subjects]
    if unknown := set(probes) - set(SOLVERS):
        raise InputError(f"a probe must be one of {', '.join(SOLVERS)}, not '{clipped(min(unknown))}'.")
    if len({subject.view for subject in subjects}) != 1:
        raise InputError("these networks see the board from different sides. Probe them in separate runs.")
    if len(targets) > MOST_TARGETS:
        raise LimitError(f"a run is limited to {MOST_TARGETS:,} targets. Lower --top.")
    plan = [(subject, chosen_layers(subject, layers)) for subject in subjects]
    sample, results = Sample.of(positions, targets, subjects, games, seed), []
    with (
        cache_in(cache) as folder,
        task("Probing", len(probes) * sum(len(own) for _, own in plan)) as advance,
    ):
        for probe in dict.fromkeys(probes):
            run = _Run(sample, probe, subjects[0].view, with_context, folder, seed)
            for subject, own in plan:
                for found in run.layers(subject, own):
                    results += found
                    advance(1)
    made = {**positions.origin, "seed": seed, "networks": {one.name: one.checksum for one in subjects}}
    return Probed(results, len(sample.positions), len(np.unique(sample.games)), made)


class _Run:
    """One kind of probe, with the controls that all subjects share."""

    def __init__(
        self, sample: Sample, probe: str, view: str, with_context: bool, cache: Path, seed: int
    ) -> None:
        self.sample, self.probe, self.cache, self.seed = sample, probe, cache, seed
        self.targets = [one for one in sample.targets if probe != "logistic" or one.share is not None]
        if not self.targets:
            raise InputError("a logistic probe needs a yes/no target. For numbers, use ridge.")
        self.weights = metrics.resampled_weights(sample.games, seed)
        self.raw = self.read(raw_board(sample.positions, view))
        self.context = self.read(context(sample.positions)) if with_context else None
        self.untrained: dict[tuple[str, str], list[float]] = {}

    def read(self, x: np.ndarray, targets: Sequence[Target] = ()) -> list[_Reading]:
        return _read(x, targets or self.targets, self.sample.folds, self.probe, self.seed)

    def layers(self, subject: Subject, layers: Sequence[str]) -> Iterator[list[ProbeResult]]:
        trained, fresh = (
            Activations(one, self.sample.positions, self.cache)
            for one in (subject, subject.untrained(self.seed))
        )
        trained.compute(layers)
        fresh.compute(layers)
        shuffled = [_shuffled(target, self.seed) for target in self.targets]
        for layer in layers:
            if (key := (fresh.subject.checksum, layer)) not in self.untrained:
                self.untrained[key] = [
                    one.score for one in self.read(_rescaled(fresh[layer], trained[layer]))
                ]
            if self.probe == "mlp":  # its targets share hidden units, so noise must not be among them
                readings = self.read(trained[layer]) + self.read(trained[layer], shuffled)
            else:
                readings = self.read(trained[layer], [*self.targets, *shuffled])
            yield [
                self._result(
                    subject,
                    layer,
                    index,
                    readings[index],
                    self.untrained[key][index],
                    readings[len(shuffled) + index].score,
                )
                for index in range(len(self.targets))
            ]

    def _result(
        self, subject: Subject, layer: str, index: int, own: _Reading, untrained: float, shuffled: float
    ) -> ProbeResult:
        target, raw = self.targets[index], self.raw[index]
        known = slice(None) if target.known.all() else target.known
        return ProbeResult(
            net=subject.name,
            target=target.name,
            layer=layer,
            probe=self.probe,
            metric=target.metric,
            score=own.score,
            interval=metrics.interval(
                target.metric, target.values[known], own.predictions, self.weights[known]
            ),
            raw_board=raw.score,
            random_net=untrained,
            shuffled=shuffled,
            added=own.score - max(raw.score, untrained),
            view=target.view,
            share=target.share,
            id=target.concept.id if target.concept else None,
            pattern=str(target.pattern) if target.pattern else None,
            alpha=own.alpha,
            by_alpha=own.by_alpha,
            context=self.context[index].score if self.context else None,
            near_miss=own.near_miss,
            near_miss_raw_board=raw.near_miss,
        )


def _rescaled(x: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Untrained activations are tiny, and the same alphas would flatten them: give them a fair spread."""
    spreads = [np.median(own[:: len(own) // 500 + 1].std(0, dtype=float) + 1e-12) for own in (x, like)]
    return x * np.float32(1 if min(spreads) < 1e-9 else spreads[1] / spreads[0])


def warn_of_turned_columns(
    positions: Positions, targets: Sequence[Target], games: np.ndarray, view: str = "mover"
) -> list[str]:
    """The targets that the raw board predicts far better when they are turned round for Black's moves."""
    rows, folds = folded_rows(positions, games, 0)
    columns = {one.name: one.values for one in targets}
    pairs = [
        (
            one.take(rows),
            Target(one.name, turned(columns, one.name, positions.white_to_move != (view == "moved"))[rows]),
        )
        for one in targets
    ]
    pairs = [pair for pair in pairs if all(_is_scorable(one, folds) for one in pair)]
    if not pairs:
        return []
    readings = _read(
        raw_board(positions[rows], view), [one for pair in pairs for one in pair], folds, "ridge", 0
    )
    fits = [
        np.nan_to_num(metrics.score("r2", one.values[one.known], own.predictions))
        for one, own in zip((one for pair in pairs for one in pair), readings, strict=True)
    ]
    better = [
        pair[0].name
        for pair, given, other in zip(pairs, fits[::2], fits[1::2], strict=True)
        if other > max(given, 0) + TURNED_GAIN
    ]
    if better:
        notice(
            f"Warning: {len(better)} columns fit far better turned round for Black's moves: "
            f"{clipped(', '.join(better), 200)}. "
            "Are they in the other view? --view white says that a table is in White's view, "
            "--view mover the mover's."
        )
    return better
