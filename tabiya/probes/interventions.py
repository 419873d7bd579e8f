"""Does the network use a concept? Its direction is followed, erased and added, and its pieces are moved.

Directions are learned on three folds, and everything is measured on the fourth.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.datasets.positions import Positions
from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.probes.activations import Activations
from tabiya.probes.counterfactuals import break_selector, nudge_elsewhere
from tabiya.probes.probing import FEWEST, Sample, cache_in
from tabiya.probes.subjects import Outputs, TorchSubject, chosen_layers
from tabiya.probes.targets import Target, upright
from tabiya.progress import notice, task
from tabiya.stats import Estimate, mean_by_game
from tabiya.training import import_torch

RANDOM_DIRECTIONS = 99  # for TCAV: each is learned, as the concept's is, but from shuffled labels
EDITED_CONTROLS = 3
MOST_POSITIONS, MOST_BOARDS = 200, 60
ALPHA = 100.0


@dataclass(frozen=True)
class Change:
    """From the network as it was, over the positions tested."""

    positions: int
    value: Estimate  # signed, for the side whose view it is
    value_size: Estimate
    policy: Estimate | None = None  # the share of probability that moved to other moves
    best_move: Estimate | None = None  # how often it changed


@dataclass(frozen=True)
class Counterfactual:
    selector: str | None  # None for the control, which moves another piece
    change: Change
    reading: Estimate  # the change in what the probe reads, where 1 is the whole concept
    example: tuple[str, str]  # FENs before and after, in the subject's view


@dataclass(frozen=True)
class Use:
    net: str
    target: str
    layer: str
    pattern: str | None
    tcav: float  # the share of positions with the concept whose value rises along its direction
    tcav_random: tuple[float, float]  # the middle 95% of the same for random directions
    tcav_p: float  # of a mean slope this far from zero, among the random directions
    erased: Change
    erased_random: Change
    added: Change | None
    added_random: Change | None
    counterfactuals: list[Counterfactual]
    saliency: (
        list[float] | None
    )  # by square, in the subject's view: input times gradient of the probe's reading


def _run(subject: TorchSubject, positions: Positions, layer: str, hook: Callable[[Any], Any]) -> Outputs:
    assert subject.read_out
    with import_torch("Probing").no_grad(), subject.hooked({layer: hook}):
        return subject.read_out(subject.module(subject.encode(positions)), positions)


def _differences(before: Outputs, after: Outputs) -> np.ndarray:
    """Rows of: the change in value, its size, and if there is a policy, its shift and a new best move."""
    rows = [after.value - before.value, (after.value - before.value).abs()]
    if before.policy is not None:
        barred = before.policy.isinf() | after.policy.isinf()  # only moves that both boards allow
        first, second = (own.policy.masked_fill(barred, -1e9).softmax(1) for own in (before, after))
        rows += [(first - second).abs().sum(1) / 2, first.argmax(1) != second.argmax(1)]
    return np.array([row.numpy() for row in rows], float)


def _change(differences: np.ndarray, games: np.ndarray) -> Change:
    return Change(len(games), *(mean_by_game(row, games) for row in differences))


class _Tester:
    def __init__(self, subject: TorchSubject, layer: str, x: np.ndarray, y: np.ndarray, seed: int) -> None:
        from sklearn.linear_model import Ridge

        self.subject, self.layer, self.seed, self.torch = subject, layer, seed, import_torch("Probing")
        rng = np.random.default_rng(seed)
        labels = np.column_stack([y, *(rng.permutation(y) for _ in range(RANDOM_DIRECTIONS))]).astype(
            np.float32
        )
        self.directions = Ridge(ALPHA).fit(x, labels).coef_  # what the probe reads along
        # How activations really differ with the concept: editing along this stays close to real ones.
        gaps = np.array([x[own > 0].mean(0) - x[own == 0].mean(0) for own in labels.T[: 1 + EDITED_CONTROLS]])
        self.gaps = gaps * (np.linalg.norm(gaps[0]) / (np.linalg.norm(gaps, axis=1, keepdims=True) + 1e-12))
        self.unit = float(self.gaps[0] @ self.directions[0]) or 1.0

    def gradients(self, positions: Positions) -> tuple[np.ndarray, list[float] | None]:
        """The value's slope along each direction, and the saliency of the probe's reading."""
        subject, torch, kept = self.subject, self.torch, list[Any]()
        assert subject.read_out
        inputs = subject.encode(positions)
        drawn = subject.on_squares is not None and inputs.is_floating_point()

        def keep(output: Any) -> Any:
            kept.append(output if output.requires_grad else output.requires_grad_())
            return output

        with torch.enable_grad(), subject.hooked({self.layer: keep}):
            value = subject.read_out(
                subject.module(inputs.requires_grad_() if drawn else inputs), positions
            ).value
            (slopes,) = torch.autograd.grad(
                value.sum(), kept[0], retain_graph=True, allow_unused=True, materialize_grads=True
            )
            saliency = None
            if drawn and subject.on_squares:
                reading = (kept[0].flatten(1) @ torch.from_numpy(self.directions[0])).sum() / self.unit
                saliency = (
                    subject.on_squares(torch.autograd.grad(reading, inputs)[0] * inputs.detach())
                    .mean(0)
                    .tolist()
                )
        units = self.directions / (np.linalg.norm(self.directions, axis=1, keepdims=True) + 1e-12)
        return slopes.flatten(1).numpy() @ units.T, saliency

    def edited(self, positions: Positions, games: np.ndarray, sign: int) -> tuple[Change, Change]:
        """The change from adding the concept's gap to the layer, and from random ones of the same length."""
        before = _run(self.subject, positions, self.layer, lambda output: None)

        def shifted(gap: np.ndarray) -> np.ndarray:
            step = self.torch.from_numpy(sign * gap)
            return _differences(
                before, _run(self.subject, positions, self.layer, lambda out: out + step.view(out.shape[1:]))
            )

        own, *controls = map(shifted, self.gaps)
        return _change(own, games), _change(np.mean(controls, axis=0), games)

    def counterfactuals(
        self, pattern: Pattern, positions: Positions, games: np.ndarray
    ) -> list[Counterfactual]:
        rng, found = random.Random(self.seed), []
        straight = upright(positions, self.subject.view)
        boards = [
            positions.board(row) if straight[row] else positions.board(row).mirror()
            for row in range(len(positions))
        ]
        for selector in (*pattern.selectors, None):
            changed = [
                break_selector(b, pattern, selector, rng) if selector else nudge_elsewhere(b, pattern, rng)
                for b in boards
            ]
            if not (rows := [row for row, board in enumerate(changed) if board]):
                continue
            pairs = [boards[row].fen() for row in rows], [board.fen() for board in changed if board]
            layers: list[Any] = []
            before, after = (
                _run(self.subject, Positions.from_fens(fens), self.layer, layers.append) for fens in pairs
            )
            reading = (layers[1] - layers[0]).flatten(1).numpy() @ self.directions[0] / self.unit
            change = _change(_differences(before, after), games[rows])
            found.append(
                Counterfactual(
                    str(selector) if selector else None,
                    change,
                    mean_by_game(reading, games[rows]),
                    (pairs[0][0], pairs[1][0]),
                )
            )
        return found


def check_use(
    positions: Positions,
    subject: TorchSubject,
    targets: Sequence[Target],
    *,
    layer: str | None = None,
    games: np.ndarray | None = None,
    cache: PathLike | None = None,
    seed: int = 0,
) -> list[Use]:
    """Test each target at one layer, by default the middle one. A number counts as "above its median"."""
    if getattr(subject, "read_out", None) is None:
        raise InputError(f"{subject.name} has no value or policy whose change could be measured.")
    layer = (
        chosen_layers(subject, [layer])[0]
        if layer
        else subject.default_layers[len(subject.default_layers) // 2]
    )
    sample, found = Sample.of(positions, targets, [subject], games, seed), []
    with cache_in(cache) as folder, task("Testing use", len(sample.targets)) as advance:
        x = Activations(subject, sample.positions, folder)[layer]
        for target in sample.targets:
            if use := _use(subject, layer, sample, target, x, seed):
                found.append(use)
            advance(1)
    return found


def _use(
    subject: TorchSubject, layer: str, sample: Sample, target: Target, x: np.ndarray, seed: int
) -> Use | None:
    holds = target.values > (0 if target.share is not None else np.nanmedian(target.values))
    train, rng = target.known & (sample.folds > 0), np.random.default_rng(seed)
    having, lacking = (
        rng.permutation(np.flatnonzero(target.known & ~train & own))[:MOST_POSITIONS]
        for own in (holds, ~holds)
    )
    if len(having) < FEWEST or not 0 < holds[train].mean() < 1:
        notice(f"{target.name} holds in too few held-out positions to test. Raise --positions.")
        return None
    tester = _Tester(subject, layer, x[train].astype(np.float32), holds[train], seed)
    positions, games = sample.positions[having], sample.games[having]
    slopes, saliency = tester.gradients(positions)
    shares, sizes = (slopes > 0).mean(0), abs(slopes.mean(0))
    low, high = np.quantile(shares[1:], [0.025, 0.975]).tolist()
    added = (
        tester.edited(sample.positions[lacking], sample.games[lacking], 1) if len(lacking) else (None, None)
    )
    pattern = target.pattern if positions.identity == "diagram" else None
    return Use(
        subject.name,
        target.name,
        layer,
        str(target.pattern) if target.pattern else None,
        float(shares[0]),
        (low, high),
        float((sizes >= sizes[0]).mean()),
        *tester.edited(positions, games, -1),
        added[0],
        added[1],
        tester.counterfactuals(pattern, positions[:MOST_BOARDS], games[:MOST_BOARDS]) if pattern else [],
        saliency,
    )
