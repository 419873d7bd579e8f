"""lc0's view of a position: 112 input planes, and 1,858 move indices. Both are from the mover's side."""

import chess
import numpy as np

from tabiya.datasets.boards import Boards, movers_castling
from tabiya.datasets.kernels.play_kernel import REPEATS, TRAIL
from tabiya.errors import InputError, clipped

PLANES, MOVES, CLOCK_PLANE = 112, 1858, 109
FILLS = ("fen_only", "always", "no")

_DIRECTIONS = [(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)]
_JUMPS = [(1, 2), (2, 1), (2, -1), (1, -2), (-1, -2), (-2, -1), (-2, 1), (-1, 2)]
STEPS = [(x * far, y * far) for x, y in _DIRECTIONS for far in range(1, 8)] + _JUMPS  # by policy plane


def _move_tables() -> tuple[np.ndarray, np.ndarray]:
    """The index of each 16-bit move of White's, and each index's place in the convolutional policy head."""
    moves = [
        (a | b << 6, 64 * STEPS.index(step) + a)
        for a in range(64)
        for b in range(64)
        if (step := (b % 8 - a % 8, b // 8 - a // 8)) in STEPS
    ]
    moves += [
        (48 + a | 56 + b << 6 | piece << 12, 64 * (64 + 3 * (b - a + 1) + plane) + 48 + a)
        for a in range(8)
        for b in range(max(a - 1, 0), min(a + 2, 8))
        for piece, plane in ((chess.QUEEN, 2), (chess.ROOK, 0), (chess.BISHOP, 1))
    ]
    codes, places = np.array(moves).T
    indices = np.zeros(1 << 15, np.int64)
    indices[codes] = np.arange(MOVES)
    indices[chess.KNIGHT << 12 : chess.KNIGHT + 1 << 12] = indices[: 1 << 12]
    return indices, places


_INDEX_OF, POLICY_PLACES = _move_tables()


def move_indices(boards: Boards, moves: np.ndarray) -> np.ndarray:
    """The policy index of each of ``moves``, an array (boards, any number)."""
    is_king = np.take_along_axis(boards.squares, moves & 63, 1) % 6 == 0
    turned = np.where(boards.white_to_move[:, None], moves, moves ^ (56 | 56 << 6))
    for step, corner in ((chess.G1, chess.H1), (chess.C1, chess.A1)):  # castling is king-takes-rook
        turned[is_king & (turned == chess.E1 | step << 6)] = chess.E1 | corner << 6
    return _INDEX_OF[turned]


def history_masks(boards: Boards, length: int, fill: str = "fen_only") -> np.ndarray:
    """(n, length, 13) bitboards, newest first: the mover's pieces, the opponent's, and a repetition flag."""
    if fill not in FILLS:
        raise InputError(f"`fill` must be one of {', '.join(FILLS)}, not '{clipped(fill)}'.")
    history = boards.history(length)[..., : REPEATS + 1]
    missing = np.arange(length) - boards.played[:, None]  # 1 for the first board before the earliest known
    behind = boards.first_en_passant
    for row in np.flatnonzero((behind >= 0) & (missing[:, -1] > 0)).tolist():
        pawns = 0 if behind[row] < 32 else 6  # the double step is taken back
        history[row, missing[row] > 0, pawns] ^= 1 << int(behind[row] + 8) | 1 << int(behind[row] - 8)
    copies = {
        "always": np.full(len(boards), length),
        "fen_only": np.where(boards.from_start, 0, length),
        "no": (behind >= 0).astype(int),
    }[fill]
    history[missing > copies[:, None]] = 0
    history[..., REPEATS] = -(history[..., REPEATS] > 0).astype(np.int64)
    black = ~boards.white_to_move
    history[black] = history[black][..., [*range(6, 12), *range(6), REPEATS]].byteswap()
    return history


def input_masks(boards: Boards, fill: str = "fen_only") -> np.ndarray:
    """(n, 112) bitboards. The clock's plane is all ones here, and takes its value in ``input_planes``."""
    masks = np.zeros((len(boards), PLANES), np.int64)
    masks[:, :104] = history_masks(boards, TRAIL, fill).reshape(-1, 104)
    masks[:, [105, 104, 107, 106]] = -movers_castling(boards.castling, boards.white_to_move)
    masks[:, 108] = boards.white_to_move.astype(np.int64) - 1
    masks[:, [CLOCK_PLANE, 111]] = -1
    return masks


def unpacked(masks: np.ndarray) -> np.ndarray:
    """Bitboards (n, planes) as bytes (n, planes, 8, 8), indexed by rank and then file."""
    bits = np.unpackbits(np.ascontiguousarray(masks, "<i8").view(np.uint8), axis=-1, bitorder="little")
    return bits.reshape(*masks.shape, 8, 8)


def input_planes(boards: Boards, fill: str = "fen_only") -> np.ndarray:
    """(n, 112, 8, 8) float32."""
    planes = unpacked(input_masks(boards, fill)).astype(np.float32)
    planes[:, CLOCK_PLANE] = boards.halfmove_clock[:, None, None]
    return planes
