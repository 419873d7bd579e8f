"""A table of moves beside the people's: piece shares, impossible moves, and the files reached."""

import chess
import numpy as np
import pandas as pd
import scipy

from tabiya.belief_maps.geometry import PIECES, could_move
from tabiya.belief_maps.results import Comparison, FileShare, PieceShare
from tabiya.stats import score_interval


def _impossible(moves: pd.DataFrame) -> pd.DataFrame:
    columns = (moves[name].tolist() for name in ("colour", "piece", "from", "to"))
    return moves[~np.fromiter(map(could_move, *columns), bool, len(moves))]


def _by_piece(moves: pd.DataFrame) -> list[int]:
    return moves["piece"].value_counts().reindex(PIECES, fill_value=0).tolist()


def _by_file(moves: pd.DataFrame) -> list[int]:
    return moves["to"].str[0].value_counts().reindex(chess.FILE_NAMES, fill_value=0).tolist()


def compare(moves: pd.DataFrame, human: pd.DataFrame) -> Comparison:
    """Feldman's tables. With so many moves, chi-square finds any difference: Cramér's V gives its size."""
    counts = np.array([_by_piece(moves), _by_piece(human)])
    observed, impossible = counts[:, counts.sum(0) > 0], _impossible(moves)
    test = scipy.stats.chi2_contingency(observed, correction=False) if len(moves) and len(human) else None
    correlation = scipy.stats.pearsonr(counts[0], counts[1]) if np.ptp(counts, axis=1).all() else None
    share, low, high = map(float, score_interval(len(impossible), 0, len(moves) - len(impossible)))
    total, human_total = max(len(moves), 1), max(len(human), 1)
    by_piece = zip(PIECES, _by_piece(moves), _by_piece(human), _by_piece(impossible), strict=True)
    by_file = zip(chess.FILE_NAMES, _by_file(moves), _by_file(human), strict=True)
    return Comparison(
        moves=len(moves),
        human_moves=len(human),
        illegal_share=share if len(moves) else None,
        illegal_share_interval=[low, high] if len(moves) else None,
        human_illegal=len(_impossible(human)),
        piece_correlation=float(correlation.statistic) if correlation else None,
        piece_correlation_p=float(correlation.pvalue) if correlation else None,
        chi_square=float(test.statistic) if test else None,
        chi_square_p=float(test.pvalue) if test else None,
        cramers_v=float(np.sqrt(test.statistic / observed.sum())) if test else None,
        pieces=[
            PieceShare(piece, count, count / total, human_count / human_total, illegal)
            for piece, count, human_count, illegal in by_piece
        ],
        columns=[
            FileShare(file, count / total, human_count / human_total) for file, count, human_count in by_file
        ],
    )
