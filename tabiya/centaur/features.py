"""The features of a board and of a move that Shoresh and Loewenstein use in *Modeling the Centaur*."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import chess
import numpy as np

from tabiya.ccas.moves.rates import RateTable, groups_of, paired_difference
from tabiya.ccas.patterns import Pattern
from tabiya.concepts.items import packed
from tabiya.datasets.decisions import Decisions
from tabiya.stats import Estimate, effect_size, false_discovery_rates

_POINTS = {chess.PAWN: 1, chess.KNIGHT: 3, chess.BISHOP: 3, chess.ROOK: 5, chess.QUEEN: 9}
_MOVE_KINDS = {
    "backward": "[move.direction=back]",
    **{
        chess.piece_name(kind): f"[move.piece=w{chess.piece_symbol(kind).upper()}]"
        for kind in chess.PIECE_TYPES
    },
    "check": "[move.checks=yes]",
    "capture": "[move.takes!=-]",
    "castling": "[move.castles=short|long]",
}


@dataclass(frozen=True)
class BoardFeature:
    """A feature's mean over the boards given to each member. ``a_w`` runs from 0.5, for no effect, to 1."""

    feature: str
    first: float
    second: float
    a_w: float


@dataclass(frozen=True)
class MoveFeature:
    """Each member's rate for a kind of move, over the same chances, and the second's less the first's."""

    feature: str
    first: Estimate
    second: Estimate
    difference: Estimate
    chances: int  # the disputes in which some legal moves are of this kind, and not all
    random_rate: float
    q: float  # of the difference, corrected over the features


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


def move_features(decisions: Decisions) -> dict[str, np.ndarray]:
    """Which moves are of each kind. A flank move stays on the three outer files of one side."""
    files = np.array([decisions.moves & 7, decisions.moves >> 6 & 7])
    features = {name: decisions.evaluate(Pattern(text)) for name, text in _MOVE_KINDS.items()}
    return {"backward": features["backward"], "flank": (files.max(0) <= 2) | (files.min(0) >= 5), **features}


def _columns(rows: Sequence[Mapping[str, float]]) -> dict[str, np.ndarray]:
    return {name: np.array([row[name] for row in rows], float) for name in rows[0]}


def move_table(decisions: Decisions, proposals: np.ndarray, games: np.ndarray) -> list[MoveFeature]:
    """The members' habits, from their two proposals in each decision. A kind with no chance is left out."""
    features = move_features(decisions)
    members = [(decisions.moves == moves[decisions.rows]).astype(float) for moves in proposals.T]
    table = RateTable.count(decisions, packed(np.array(list(features.values()))), members, groups_of(games))
    rows, p_values = [], []
    for number, name in enumerate(features):
        first, second = table.rate(number, 0), table.rate(number, 1)
        if not first.groups:
            continue
        if first.is_known:
            difference, p = paired_difference(second, first)
            estimates = first.estimate(), second.estimate(), difference
        else:
            means, p = (first.mean, second.mean, second.mean - first.mean), 1.0
            estimates = Estimate(means[0], None), Estimate(means[1], None), Estimate(means[2], None)
        chances, at_random = round(first.chances.sum()), table.random_rate(number).mean
        rows.append(MoveFeature(name, *estimates, chances=chances, random_rate=at_random, q=1.0))
        p_values.append(p)
    return [replace(row, q=q) for row, q in zip(rows, false_discovery_rates(p_values).tolist(), strict=True)]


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
