"""Does the network use a concept? Its direction is followed, erased and added, and its pieces are moved.

Directions are learned on three folds, and everything is measured on the fourth.
"""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np

from tabiya.datasets.positions import Positions
from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.probes.activations import Activations, cache_in
from tabiya.probes.causes.counterfactuals import Edit, board_edits
from tabiya.probes.networks import Probeable, as_subject
from tabiya.probes.samples import FEWEST, Sample
from tabiya.probes.subjects import Outputs, TorchSubject, chosen_layers
from tabiya.probes.targets import Target, pattern_text, upright
from tabiya.progress import notice, task
from tabiya.stats import Estimate, mean_by_game
from tabiya.training import import_torch

if TYPE_CHECKING:
    from torch import Tensor

RANDOM_DIRECTIONS = 99  # for TCAV: each is learned, as the concept's is, but from shuffled labels
EDITED_CONTROLS = 3
MOST_POSITIONS, MOST_BOARDS = 200, 60
ALPHA = 100.0


@dataclass(frozen=True)
class Change:
    """How the network's outputs changed, as means over the positions tested."""

    positions: int
    value: Estimate  # signed, for the side whose view it is
    value_size: Estimate
    policy: Estimate | None = None  # the share of probability that moved to other moves
    best_move: Estimate | None = None  # how often it changed


@dataclass(frozen=True)
class Counterfactual:
    """What follows from editing real boards so that one part of the concept fails."""

    selector: str | None  # or a piece of the diagram; None for the control, which moves another piece
    change: Change
    reading: Estimate  # the change in what the probe reads, where 1 is the whole concept
    example: tuple[str, str]  # FENs before and after, in the subject's view


@dataclass(frozen=True)
class Use:
    """The evidence that one layer uses one target. Each test stands beside its random control."""

    net: str
    target: str
    layer: str
    pattern: str | None
    tcav: float  # the share of positions with the concept whose value rises along its direction
    tcav_random: tuple[float, float]  # the middle 95% of the same for random directions
    tcav_p: float  # of a mean slope this far from zero, among the random directions
    erased: Change  # from subtracting the concept's mean difference, where it holds
    erased_random: Change
    added: Change | None  # from adding it, where the concept does not hold
    added_random: Change | None
    counterfactuals: list[Counterfactual]
    saliency: list[float] | None  # by square, in the subject's view: input times the probe's gradient


def _run(
    subject: TorchSubject, positions: Positions, layer: str, hook: "Callable[[Tensor], Tensor | None]"
) -> Outputs:
    assert subject.read_out
    with import_torch("Probing").no_grad(), subject.hooked({layer: hook}):
        return subject.read_out(subject.module(subject.encode(positions)), positions)


def _differences(before: Outputs, after: Outputs) -> np.ndarray:
    """Rows of: the change in value, its size, and if there is a policy, its shift and a new best move."""
    rows = [after.value - before.value, (after.value - before.value).abs()]
    if before.policy is not None and after.policy is not None:
        barred = before.policy.isinf() | after.policy.isinf()  # only moves that both boards allow
        first, second = (
            logits.masked_fill(barred, -1e9).softmax(1) for logits in (before.policy, after.policy)
        )
        rows += [(first - second).abs().sum(1) / 2, first.argmax(1) != second.argmax(1)]
    return np.array([row.numpy() for row in rows], float)


def _change(differences: np.ndarray, games: np.ndarray) -> Change:
    value, value_size, *of_policy = (mean_by_game(row, games) for row in differences)
    policy, best_move = of_policy or (None, None)
    return Change(
        positions=len(games), value=value, value_size=value_size, policy=policy, best_move=best_move
    )


class _Tester:
    """A concept's direction in one layer, learned from activations ``x`` and labels ``y``."""

    def __init__(self, subject: TorchSubject, layer: str, x: np.ndarray, y: np.ndarray, seed: int) -> None:
        from sklearn.linear_model import Ridge

        self.subject, self.layer, self.seed = subject, layer, seed
        rng = np.random.default_rng(seed)
        labels = np.column_stack([y, *(rng.permutation(y) for _ in range(RANDOM_DIRECTIONS))]).astype(
            np.float32
        )
        self.directions = Ridge(ALPHA).fit(x, labels).coef_  # what the probe reads along
        # How activations really differ with the concept: editing along this stays close to real ones.
        gaps = np.array(
            [x[held > 0].mean(0) - x[held == 0].mean(0) for held in labels.T[: 1 + EDITED_CONTROLS]]
        )
        self.gaps = gaps * (np.linalg.norm(gaps[0]) / (np.linalg.norm(gaps, axis=1, keepdims=True) + 1e-12))
        self.unit = float(self.gaps[0] @ self.directions[0]) or 1.0

    def gradients(self, positions: Positions) -> tuple[np.ndarray, list[float] | None]:
        """The value's slope along each direction, and the saliency of the probe's reading."""
        import torch

        subject = self.subject
        kept: list[Tensor] = []
        assert subject.read_out
        inputs = subject.encode(positions)
        drawn = subject.on_squares is not None and inputs.is_floating_point()

        def keep(output: "Tensor") -> "Tensor":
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
        import torch

        before = _run(self.subject, positions, self.layer, lambda output: None)

        def shifted(gap: np.ndarray) -> np.ndarray:
            step = torch.from_numpy(sign * gap)
            return _differences(
                before, _run(self.subject, positions, self.layer, lambda out: out + step.view(out.shape[1:]))
            )

        real, *controls = map(shifted, self.gaps)
        return _change(real, games), _change(np.mean(controls, axis=0), games)

    def counterfactuals(
        self, edits: Mapping[str | None, Edit], positions: Positions, games: np.ndarray
    ) -> list[Counterfactual]:
        rng, found = random.Random(self.seed), []
        straight = upright(positions, self.subject.view)
        boards = [
            positions.board(row) if straight[row] else positions.board(row).mirror()
            for row in range(len(positions))
        ]
        for selector, edit in edits.items():
            changed = [edit(board, rng) for board in boards]
            if not (rows := [row for row, board in enumerate(changed) if board]):
                continue
            pairs = [boards[row].fen() for row in rows], [board.fen() for board in changed if board]
            layers: list[Tensor] = []
            before, after = (
                _run(self.subject, Positions.from_fens(fens), self.layer, layers.append) for fens in pairs
            )
            reading = (layers[1] - layers[0]).flatten(1).numpy() @ self.directions[0] / self.unit
            change = _change(_differences(before, after), games[rows])
            found.append(
                Counterfactual(
                    selector,
                    change,
                    mean_by_game(reading, games[rows]),
                    (pairs[0][0], pairs[1][0]),
                )
            )
        return found


def check_use(
    positions: Positions,
    subject: Probeable,
    targets: Sequence[Target],
    *,
    layer: str | None = None,
    games: np.ndarray | None = None,
    cache: PathLike | None = None,
    seed: int = 0,
) -> list[Use]:
    """Test each target at one layer, by default the middle one. A number counts as "above its median".

    The subject must be a ``TorchSubject`` with a ``read_out``, as a network, a manager and a reward are;
    otherwise this raises ``InputError``. Boards are edited for a concept that has selectors, or pieces in
    its diagram. A target that holds in under eight held-out positions is left out with a notice.
    """
    subject = cast(TorchSubject, as_subject(subject))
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
        rng.permutation(np.flatnonzero(target.known & ~train & rows))[:MOST_POSITIONS]
        for rows in (holds, ~holds)
    )
    if len(having) < FEWEST or not 0 < holds[train].mean() < 1:
        notice(f"{target.name} holds in too few held-out positions to test. Raise `positions`.")
        return None
    tester = _Tester(subject, layer, x[train].astype(np.float32), holds[train], seed)
    positions, games = sample.positions[having], sample.games[having]
    slopes, saliency = tester.gradients(positions)
    shares, sizes = (slopes > 0).mean(0), abs(slopes.mean(0))
    low, high = np.quantile(shares[1:], [0.025, 0.975]).tolist()
    erased, erased_random = tester.edited(positions, games, -1)
    added = added_random = None
    if len(lacking):
        added, added_random = tester.edited(sample.positions[lacking], sample.games[lacking], 1)
    edits = board_edits(target) if positions.identity == "diagram" else {}
    return Use(
        net=subject.name,
        target=target.name,
        layer=layer,
        pattern=pattern_text(target.concept),
        tcav=float(shares[0]),
        tcav_random=(low, high),
        tcav_p=float((sizes >= sizes[0]).mean()),
        erased=erased,
        erased_random=erased_random,
        added=added,
        added_random=added_random,
        counterfactuals=tester.counterfactuals(edits, positions[:MOST_BOARDS], games[:MOST_BOARDS]),
        saliency=saliency,
    )
