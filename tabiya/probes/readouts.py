"""What a probe has learned: weights from features to outputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit


@dataclass(frozen=True, eq=False)
class Readout:
    """A linear map, perhaps after one hidden layer of rectified units, perhaps through a sigmoid."""

    weights: np.ndarray  # (features or hidden units, outputs)
    intercepts: np.ndarray  # (outputs,)
    hidden: "Readout | None" = None
    logistic: bool = False

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """(rows, outputs), from (rows, features)."""
        units = x if self.hidden is None else np.maximum(self.hidden(x), 0)
        outputs = units @ self.weights + self.intercepts
        return expit(outputs) if self.logistic else outputs

    @property
    def features(self) -> int:
        return len((self.hidden or self).weights)

    def outputs(self, columns: slice) -> "Readout":
        """The same for some of its outputs."""
        return replace(self, weights=self.weights[:, columns].copy(), intercepts=self.intercepts[columns])


def joined(readouts: Sequence[Readout], order: np.ndarray) -> Readout:
    """One readout with the outputs of all, which take the places ``order``. They share any hidden layer."""
    places = np.argsort(order)
    return replace(
        readouts[0],
        weights=np.hstack([readout.weights for readout in readouts])[:, places],
        intercepts=np.concatenate([readout.intercepts for readout in readouts])[places],
    )


def averaged(readouts: Sequence[Readout]) -> Readout:
    """The readout whose output, before any sigmoid, is the mean of theirs."""
    intercepts = np.mean([readout.intercepts for readout in readouts], axis=0)
    weights = [readout.weights for readout in readouts]
    if not (hidden := [readout.hidden for readout in readouts if readout.hidden]):
        return replace(readouts[0], weights=np.mean(weights, axis=0), intercepts=intercepts)
    all_units = joined(hidden, np.arange(sum(map(len, weights))))
    return Readout(np.vstack(weights) / len(readouts), intercepts, all_units)
