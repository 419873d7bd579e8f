"""A subject's untrained twin, checked to be one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tabiya.datasets.positions import Positions
from tabiya.errors import InputError
from tabiya.probes.activations import Activations
from tabiya.probes.subjects import Subject, TorchSubject

CHECKED_POSITIONS = 16
MOST_KEPT = 0.5  # of the weights: fixed tables, such as sinusoidal positions, are the same in any twin


def checked_twin(subject: Subject, positions: Positions, cache: Path, seed: int) -> Subject:
    """``subject.untrained``. Raises ``InputError`` if that keeps the subject's weights or its activations."""
    if isinstance(subject, TorchSubject) and not subject.module.state_dict():
        return subject.untrained(seed)  # it has learned nothing
    for attempt in (seed, seed + 1):  # a network that was never trained may have been drawn from this seed
        twin = subject.untrained(attempt)
        if _share_kept(subject, twin) <= MOST_KEPT and not _act_alike([subject, twin], positions, cache):
            return twin
    raise InputError(
        f"the untrained twin of {subject.name} is no control, since it keeps the trained weights. "
        "Hold the weights as parameters, or give the subject an untrained method that draws them again."
    )


def _share_kept(subject: Subject, twin: Subject) -> float:
    if not (isinstance(subject, TorchSubject) and isinstance(twin, TorchSubject)):
        return 0.0
    drawn = dict(twin.module.named_parameters())
    learned = {
        name: weights
        for name, weights in subject.module.named_parameters()
        if weights.numel() and weights.min() < weights.max()
    }
    kept = sum(
        weights.numel() for name, weights in learned.items() if name in drawn and weights.equal(drawn[name])
    )
    return kept / max(sum(weights.numel() for weights in learned.values()), 1)


def _act_alike(pair: Sequence[Subject], positions: Positions, cache: Path) -> bool:
    """Whether the last layer is the same in both, and varies: one that is constant has nothing to keep."""
    first, second = (
        Activations(subject, positions[:CHECKED_POSITIONS], cache)[subject.layers[-1]] for subject in pair
    )
    return np.array_equal(first, second) and bool((first != first[0]).any())
