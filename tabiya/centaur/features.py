"""The features of a board and of a move that Shoresh and Loewenstein use in *Modeling the Centaur*."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import chess
import numpy as np

from tabiya.datasets.fen import decode_move
from tabiya.stats import Estimate, effect_size, mean_by_game

_POINTS = {chess.PAWN: 1, chess.KNIGHT: 3, chess.BISHOP: 3, chess.ROOK: 5, chess.QUEEN: 9}


@dataclass(frozen=True)
class BoardFeature:
    """A feature's mean over the boards given to each member. ``a_w`` runs from 0.5, for no effect, to 1."""

    feature: str
    first: float
    second: float
    a_w: float


@dataclass(frozen=True)
class MoveFeature:
    """The share of each member's proposals that have a feature, and the second's less the first's."""

    feature: str
    first: Estimate
    second: Estimate
    difference: Estimate


def _of_side(board: chess.Board, side: chess.Color) -> dict[str, float]:
    squares = list(chess.SquareSet(board.occupied_co[side]))
    turned = board.copy(stack=False)
    turned.turn = side
    if side != board.turn:
        turned.ep_square = None
    moves = list(turned.legal_moves)
    files = {chess.square_file(square) for square in board.pieces(chess.PAWN, side)}
    distances = [chess.square_distance(a, b) for a, b in combinations(squares, 2)] or [0]
    return {
        "material points": sum(points * len(board.pieces(kind, side)) for kind, points in _POINTS.items()),
        "pawn islands": sum(file - 1 not in files for file in files),
        "defended pieces": sum(board.is_attacked_by(side, square) for square in squares) / len(squares),
        "concentration": sum(distances) / len(distances),
        "legal moves": len(moves),
        "attacks": sum(map(turned.is_capture, moves)),
        "king freedom": sum(
            move.from_square == board.king(side) and not turned.is_castling(move) for move in moves
        ),
    }


def board_features(board: chess.Board) -> dict[str, float]:
    """For the side to move, and for its adversary. An attack is a capture that could be made."""
    mover, adversary = _of_side(board, board.turn), _of_side(board, not board.turn)
    features: dict[str, float] = {"ply": board.ply()}
    for name in mover:
        features[name] = mover[name]
        features[f"adversary {name}"] = adversary[name]
    return features


def move_features(board: chess.Board, move: chess.Move) -> dict[str, bool]:
    """What kind of move it is. A flank move stays on the three outer files of one side."""
    files = chess.square_file(move.from_square), chess.square_file(move.to_square)
    ranks_up = chess.square_rank(move.to_square) - chess.square_rank(move.from_square)
    return {
        "backward": ranks_up < 0 if board.turn else ranks_up > 0,
        "flank": max(files) <= 2 or min(files) >= 5,
        **{
            chess.piece_name(kind): board.piece_type_at(move.from_square) == kind
            for kind in chess.PIECE_TYPES
        },
        "check": board.gives_check(move),
        "capture": board.is_capture(move),
        "castling": board.is_castling(move),
    }


def _columns(rows: Sequence[Mapping[str, float]]) -> dict[str, np.ndarray]:
    return {name: np.array([row[name] for row in rows], float) for name in rows[0]}


def move_table(boards: list[chess.Board], proposals: np.ndarray, games: np.ndarray) -> list[MoveFeature]:
    """How often each member's proposals have each feature."""

    def features_of(member: int) -> dict[str, np.ndarray]:
        moves = map(decode_move, proposals[:, member].tolist())
        return _columns([move_features(board, move) for board, move in zip(boards, moves, strict=True)])

    first, second = features_of(0), features_of(1)
    return [
        MoveFeature(
            feature=name,
            first=mean_by_game(first[name], games),
            second=mean_by_game(second[name], games),
            difference=mean_by_game(second[name] - first[name], games),
        )
        for name in first
    ]


def board_table(boards: list[chess.Board], chose_second: np.ndarray) -> list[BoardFeature]:
    """Each feature on the boards given to either member; empty if the manager always chose the same."""
    if chose_second.all() or not chose_second.any():
        return []
    table = []
    for name, values in _columns([board_features(board) for board in boards]).items():
        first, second = values[~chose_second], values[chose_second]
        a_w = effect_size(second, first)
        table.append(BoardFeature(name, float(first.mean()), float(second.mean()), max(a_w, 1 - a_w)))
    return table
