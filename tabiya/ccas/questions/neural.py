"""The neural belief at question time, in NumPy alone. ``neural_training`` makes its weights."""

from collections.abc import Mapping

import numpy as np

from tabiya.ccas.questions.beliefs import Belief
from tabiya.ccas.questions.board_rules import ORDER, feature_planes
from tabiya.ccas.questions.rules_kernel import FEATURES, VALUES
from tabiya.datasets.attributes import ABSENT

FIRST_PIECE_STEP = 16
PLY_KNOTS = np.array([0, 6, 12, 20, 28, 35, 42, 50, 60, 75, 100, 140, 200])
PLY_FEATURES = len(PLY_KNOTS) + 1


def ply_features(plies: np.ndarray) -> np.ndarray:
    """(n, PLY_FEATURES): the ply shared between its two nearest knots, and whether Black is to move."""
    place = np.interp(plies, PLY_KNOTS, np.arange(len(PLY_KNOTS)))
    shares = np.maximum(1 - abs(place[:, None] - np.arange(len(PLY_KNOTS))), 0)
    return np.column_stack([shares, plies % 2]).astype(np.float32)


def weight_shapes(width: int, trunk: int, hidden: int) -> dict[str, tuple[int, ...]]:
    return {
        "values": (32, VALUES, width),
        "ply": (PLY_FEATURES, width),
        "start": (32, width),
        "down": (trunk, width),
        "step": (32, trunk),
        "expand": (hidden, trunk),
        "expand_step": (32, hidden),
        "contract": (trunk, hidden),
        "heads": (32, trunk, VALUES + FEATURES),
        "head_bias": (32, VALUES + FEATURES),
    }


class NeuralBelief(Belief):
    """A deep NADE: the attributes so far are summed into one vector, which a small network reads.

    For a piece it also weighs twelve features of each square, such as "an enemy pawn attacks it".
    """

    order = ORDER

    def __init__(self, weights: Mapping[str, np.ndarray], ply_range: tuple[int, int]) -> None:
        trunk, width = weights["down"].shape
        for name, shape in weight_shapes(width, trunk, len(weights["expand"])).items():
            if weights[name].shape != shape or not np.isfinite(weights[name]).all():
                raise ValueError(f"the weights '{name}' do not fit the network")
        self.weights = {name: np.asarray(array, np.float32) for name, array in weights.items()}
        self.ply_range = ply_range  # seen in training; other plies count as the nearest of these

    def logits(self, codes: np.ndarray, step: int, plies: np.ndarray) -> np.ndarray:
        w = self.weights
        embedded = w["values"][np.arange(step), codes[:, ORDER[:step]]].sum(1)  # (n, width)
        ply_embedding = ply_features(np.clip(plies, *self.ply_range)) @ w["ply"]
        hidden = np.maximum(embedded + ply_embedding + w["start"][step], 0)
        x = hidden @ w["down"].T + w["step"][step]  # (n, trunk)
        x = x + np.maximum(_layer_norm(x) @ w["expand"].T + w["expand_step"][step], 0) @ w["contract"].T
        out = _layer_norm(x) @ w["heads"][step] + w["head_bias"][step]  # (n, VALUES + FEATURES)
        if step >= FIRST_PIECE_STEP:
            planes = feature_planes(codes, ORDER, np.array([step]))[:, 0]  # (n, FEATURES, 64)
            out[:, :ABSENT] += (out[:, None, VALUES:] @ planes)[:, 0]
        return out[:, :VALUES]


def _layer_norm(x: np.ndarray) -> np.ndarray:
    centred = x - x.mean(1, keepdims=True)
    return centred / np.sqrt((centred**2).mean(1, keepdims=True) + 1e-5)
