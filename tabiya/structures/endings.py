"""The endings that a structure's games reach, and what is left of its pawns in them."""

from collections.abc import Iterator

import chess
import numpy as np

from tabiya.structures import piece_kernel
from tabiya.structures.board_arrays import ending_plies
from tabiya.structures.chapter_games import SMALL_SAMPLE, ChapterGames, RouteCounts
from tabiya.structures.chapter_parts import Ending
from tabiya.structures.piece_aims import PLAN, REASON, Aim
from tabiya.structures.usual_aims import tried_games, usual

MOST_ENDINGS = 4
LEAST_SHARE = 0.02
FEWEST_GAMES = 5

# Without rooks, and with them.
_NAMES = {
    piece_kernel.NO_PIECES: ("pawn ending", "rook ending"),
    piece_kernel.KNIGHTS: ("knight ending", "rooks and knights"),
    piece_kernel.LIKE_BISHOPS: ("bishops of the same colour", "rooks and bishops of the same colour"),
    piece_kernel.OPPOSITE_BISHOPS: ("bishops of opposite colours", "rooks and bishops of opposite colours"),
    piece_kernel.WHITES_KNIGHT: (
        "White's knight against a bishop",
        "White's knight against a bishop, with rooks",
    ),
    piece_kernel.BLACKS_KNIGHT: (
        "Black's knight against a bishop",
        "Black's knight against a bishop, with rooks",
    ),
    piece_kernel.WHITES_PAIR: ("White's bishop pair", "White's bishop pair, with rooks"),
    piece_kernel.BLACKS_PAIR: ("Black's bishop pair", "Black's bishop pair, with rooks"),
    piece_kernel.QUEENS: ("queen ending", "queens and rooks"),
}
_WINGS = {"queenside": sum(chess.BB_FILES[:4]), "kingside": sum(chess.BB_FILES[4:])}


def endings(chapter: ChapterGames, background: RouteCounts) -> tuple[Ending, ...]:
    """The commonest, with more weight for those that other games reach less."""
    plies = ending_plies(chapter.games, chapter.first, chapter.reversed)
    games = (plies >= 0).sum(0)
    lifts = games / len(chapter) / np.maximum(background.endings, 1e-3)
    common = np.flatnonzero(games >= max(FEWEST_GAMES, LEAST_SHARE * len(chapter))).tolist()
    found = []
    for kind in sorted(common, key=lambda kind: -games[kind] * lifts[kind] ** 2)[:MOST_ENDINGS]:
        rows = np.flatnonzero(plies[:, kind] >= 0)
        first, tried = plies[rows, kind].astype(np.int64), tried_games(len(rows))
        boards = chapter.boards(chess.WHITE, rows[tried], first[tried])
        is_early = first <= np.median(first)  # those keep more of the structure's pawns
        ending = Ending(
            name=_NAMES[kind // 2][kind % 2],
            games=len(rows),
            share=len(rows) / len(chapter),
            lift=float(lifts[kind]),
            first_move=int(np.median(first)) // 2 + 1,
            features=tuple(feature.words for feature in usual(map(_features, boards), len(rows))),
            fen=chapter.typical_fen(rows[is_early], first[is_early], SMALL_SAMPLE),
            moments=chapter.moments(rows, first),
        )
        found.append(ending)
    return tuple(sorted(found, key=lambda ending: -ending.games))


def _features(board: chess.BaseBoard) -> Iterator[Aim]:
    """Each side's passed, isolated and doubled pawns, and its majorities."""
    for who, turned in (("White", board), ("Black", board.mirror())):
        ours, theirs = (turned.pieces_mask(chess.PAWN, side) for side in chess.COLORS)
        for file, letter in enumerate(chess.FILE_NAMES):
            if not (pawns := ours & chess.BB_FILES[file]):
                continue
            near = sum(chess.BB_FILES[max(file - 1, 0) : file + 2])
            if not (theirs & near) >> (chess.msb(pawns) | 7) + 1:
                yield Aim(PLAN, f"{who} has a passed {letter}-pawn")
            elif pawns.bit_count() > 1:
                yield Aim(PLAN, f"{who} has doubled {letter}-pawns")
            elif ours & near == pawns:
                yield Aim(PLAN, f"{who} has an isolated {letter}-pawn")
        for wing, squares in _WINGS.items():
            if (ours & squares).bit_count() > (theirs & squares).bit_count():
                yield Aim(REASON, f"{who} has more pawns on the {wing}")
