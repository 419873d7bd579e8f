"""The neural belief at question time, in NumPy alone. ``neural_training`` makes its weights."""

from collections.abc import Mapping

import numpy as np

from tabiya.datasets.attributes import ABSENT
from tabiya.datasets.kernels.board_kernel import STATE_SIZE
from tabiya.questions.beliefs import Belief
from tabiya.questions.board_rules import ORDER, attribute_codes
from tabiya.questions.neural_cue_kernel import COUNT_CUES, SQUARE_CUES, cues_in_order
from tabiya.questions.rules_kernel import FEATURES, VALUES, features_in_order

FIRST_PIECE_STEP = 16
CUES = FEATURES + SQUARE_CUES
PLY_KNOTS = np.array([0, 6, 12, 20, 28, 35, 42, 50, 60, 75, 100, 140, 200])
PLY_FEATURES = len(PLY_KNOTS) + 1


def ply_features(plies: np.ndarray) -> np.ndarray:
    """(n, PLY_FEATURES): the ply shared between its two nearest knots, and whether Black is to move."""
    place = np.interp(plies, PLY_KNOTS, np.arange(len(PLY_KNOTS)))
    shares = np.maximum(1 - abs(place[:, None] - np.arange(len(PLY_KNOTS))), 0)
    return np.column_stack([shares, plies % 2]).astype(np.float32)


def cues_at(codes: np.ndarray, steps: range) -> tuple[np.ndarray, np.ndarray]:
    """What the board known before each step shows: bitboards (steps, n, CUES), and (steps, n, COUNT_CUES).

    A bitboard marks where the next piece would be in some relation. A pawn's are empty.
    """
    codes = attribute_codes(codes)
    relations = np.zeros((len(steps), len(codes), SQUARE_CUES), np.int64)
    counts = np.zeros((len(steps), len(codes), COUNT_CUES), np.float32)
    cues_in_order(codes, ORDER, steps.start, np.empty(STATE_SIZE, np.int64), relations, counts)
    piece_steps = np.arange(max(steps.start, FIRST_PIECE_STEP), steps.stop)
    attacks = np.empty((len(codes), len(piece_steps), FEATURES), np.int64)
    features_in_order(codes, ORDER, piece_steps, attacks)
    bitboards = np.zeros((len(steps), len(codes), CUES), np.int64)
    bitboards[piece_steps - steps.start, :, :FEATURES] = attacks.swapaxes(0, 1)
    bitboards[..., FEATURES:] = relations
    return bitboards, counts


def with_all_cues(weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Weights of format 1, which had no counts and fewer cues, with zeros for what they lack."""
    padded = {
        name: np.pad(weights[name], [(0, 0)] * (weights[name].ndim - 1) + [(0, SQUARE_CUES)])
        for name in ("heads", "head_bias")
    }
    return {**weights, **padded, "counts": np.zeros((COUNT_CUES, len(weights["down"])), np.float32)}


def weight_shapes(width: int, trunk: int, hidden: int) -> dict[str, tuple[int, ...]]:
    return {
        "values": (32, VALUES, width),
        "ply": (PLY_FEATURES, width),
        "start": (32, width),
        "down": (trunk, width),
        "counts": (COUNT_CUES, trunk),
        "step": (32, trunk),
        "expand": (hidden, trunk),
        "expand_step": (32, hidden),
        "contract": (trunk, hidden),
        "heads": (32, trunk, VALUES + CUES),
        "head_bias": (32, VALUES + CUES),
    }


class NeuralBelief(Belief):
    """A deep NADE: the attributes so far are summed into one vector, which a small network reads.

    It is also told the balance of material. For a piece it weighs 40 cues of each square, such as "an enemy
    pawn attacks it" and "its file is open".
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
        (bitboards,), (counts,) = cues_at(codes, range(step, step + 1))
        x = hidden @ w["down"].T + counts @ w["counts"] + w["step"][step]  # (n, trunk)
        x = x + np.maximum(_layer_norm(x) @ w["expand"].T + w["expand_step"][step], 0) @ w["contract"].T
        out = _layer_norm(x) @ w["heads"][step] + w["head_bias"][step]  # (n, VALUES + CUES)
        if step >= FIRST_PIECE_STEP:
            planes = np.unpackbits(bitboards[..., None].view(np.uint8), axis=-1, bitorder="little")
            out[:, :ABSENT] += (out[:, None, VALUES:] @ planes)[:, 0]
        return out[:, :VALUES]


def _layer_norm(x: np.ndarray) -> np.ndarray:
    centred = x - x.mean(1, keepdims=True)
    return centred / np.sqrt((centred**2).mean(1, keepdims=True) + 1e-5)
