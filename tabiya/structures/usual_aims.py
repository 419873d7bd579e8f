"""What a route achieves in most of its games, from the board in each."""

from collections import Counter
from collections.abc import Iterable, Iterator

import chess
import numpy as np

from tabiya.structures.aims import MoveView, opened_files
from tabiya.structures.chapter_games import ChapterGames, PlayedRoutes, evenly
from tabiya.structures.piece_aims import Aim

MOST_AIMS = 3
OPENING_PLIES = 10  # a break opens a file if it is open so many half-moves later

# After so many games: the fewest that make an aim usual, and the most that make it unusual.
_ROUNDS = {8: (8, 2), 16: (13, 7), 32: (21, 20)}
_ORDER = np.concatenate([np.arange(0, 32, 4), np.arange(2, 32, 4), np.arange(1, 32, 2)])


def tried_games(count: int) -> np.ndarray:
    """Which of so many games to give to ``usual``, in an order of which each beginning is a fair sample."""
    return evenly(count, len(_ORDER))[_ORDER[count > _ORDER]]


def usual(found: Iterable[Iterable[Aim]], count: int) -> list[Aim]:
    """The aims of most of ``count`` games, the most telling first. ``found`` has those of ``tried_games``.

    It looks at no more games than it needs, and an aim that a sample leaves in doubt is left out.
    """
    counts, least = Counter[Aim](), count // 2 + 1
    for seen, aims in enumerate(found, 1):
        counts.update(dict.fromkeys(aims, 1))
        if seen in _ROUNDS and count > len(_ORDER):
            least, most = _ROUNDS[seen]
            if not any(most < games < least for games in counts.values()):
                break
    return sorted((aim for aim in counts if counts[aim] >= least), key=lambda aim: -aim.weight)[:MOST_AIMS]


def route_aims(chapter: ChapterGames, side: chess.Color, played: PlayedRoutes) -> list[Aim]:
    """Those of a route's last move, and of a pawn's first too. ``played`` has it once for each game."""
    return usual(_in_each(chapter, side, played[tried_games(len(played))]), len(played))


def _in_each(chapter: ChapterGames, side: chess.Color, played: PlayedRoutes) -> Iterator[list[Aim]]:
    trace, rows = chapter.trace, played.row
    flip = np.where(chapter.reversed[rows] == side, 56 | 56 << 6, 0)
    firsts, lasts = ((trace.moves[played.indices[:, leg]] ^ flip).tolist() for leg in (0, -1))
    earlier, before, later = (
        chapter.boards(side, rows, plies)
        for plies in (played.ply, played.last_ply, played.last_ply + OPENING_PLIES)
    )
    for board, first, last in zip(before, firsts, lasts, strict=True):
        move = MoveView(board, last & 63, last >> 6 & 63, side)
        aims = move.aims(first & 63)
        if move.piece == chess.PAWN:
            opened = opened_files(board, next(later), [move.file])
            aims += opened if move.attacks & move.theirs else ()
            if first != last:
                aims += MoveView(next(earlier), first & 63, first >> 6 & 63, side).aims(first & 63)
        yield aims
