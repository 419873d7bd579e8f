"""Where each piece belongs in a structure, and the set-ups that those placements make together."""

from collections import Counter
from itertools import combinations

import chess
import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.structures.board_arrays import piece_posts
from tabiya.structures.chapter_games import SMALL_SAMPLE, ChapterGames, RouteCounts
from tabiya.structures.chapter_parts import PieceSetup, Placement
from tabiya.structures.piece_aims import PieceView, worded
from tabiya.structures.usual_aims import tried_games, usual

LEAST_PLIES = 4  # positions in a row, for which a piece must keep its square
LEAST_SHARE, LEAST_SETUP_SHARE = 0.08, 0.04
LEAST_TIME = 0.02  # the share of the structure's positions that must have the piece there
LEAST_LIFT = 1.15
FEWEST_GAMES = 5
MOST_SQUARES = {chess.QUEEN: 1, chess.ROOK: 2, chess.BISHOP: 1, chess.KNIGHT: 3}  # a bishop's: on each shade
MOST_SETUPS = 2  # for each side
SETUP_SIZES = (3, 4, 5)

# As White's: where a piece starts, and where castling leaves a rook.
_IDLE = {
    chess.QUEEN: chess.BB_D1,
    chess.ROOK: chess.BB_A1 | chess.BB_F1 | chess.BB_H1,
    chess.BISHOP: chess.BB_C1 | chess.BB_F1,
    chess.KNIGHT: chess.BB_B1 | chess.BB_G1,
}


def placements(
    chapter: ChapterGames, choosers: ChapterGames, background: RouteCounts
) -> tuple[tuple[Placement, ...], tuple[PieceSetup, ...]]:
    """The squares that pieces hold more than in all games at the same plies, and the set-ups."""
    counts = piece_posts(choosers.games, choosers.first, choosers.last, choosers.reversed)[0]
    positions = counts[64 * chess.KING :][:64].sum(0)
    shares, expected = counts.sum(1) / positions.sum(), background.posts @ positions / positions.sum()
    lifts = shares / np.maximum(expected, 1e-4)
    posts = [
        post
        for side in chess.COLORS
        for kind in MOST_SQUARES
        for post in _best_posts(kind, side, shares, lifts)
    ]
    held = piece_posts(chapter.games, chapter.first, chapter.last, chapter.reversed, posts)[1]
    found, taken = [], Counter[tuple[int, int]]()
    kept: dict[chess.Color, dict[int, np.ndarray]] = {chess.WHITE: {}, chess.BLACK: {}}
    for post, plies in zip(posts, held.T, strict=True):
        piece, square = _piece_of(post), post & 63
        which = post >> 6, (square ^ square >> 3) & 1 if piece.piece_type == chess.BISHOP else 0
        if taken[which] == MOST_SQUARES[piece.piece_type]:
            continue
        rows, first, last = _runs(plies, LEAST_PLIES)
        if len(rows) >= max(FEWEST_GAMES, LEAST_SHARE * len(chapter)):
            taken[which] += 1
            kept[piece.color][post] = plies
            found.append(_placement(chapter, post, rows, first, last, float(lifts[post])))
    return tuple(found), tuple(
        setup for side in chess.COLORS for setup in _setups(chapter, side, kept[side], lifts)
    )


def _best_posts(kind: chess.PieceType, side: chess.Color, shares: np.ndarray, lifts: np.ndarray) -> list[int]:
    first = 64 * (kind if side else kind + 6)
    idle = _IDLE[kind] if side else chess.flip_vertical(_IDLE[kind])
    posts = first + np.array(list(chess.SquareSet(~idle & chess.BB_ALL)))
    posts = posts[(lifts[posts] >= LEAST_LIFT) & (shares[posts] >= LEAST_TIME)]
    # A knight gets to its best square late and seldom, so a rare square is not to lose to a usual one.
    values = shares[posts] ** (0.5 if kind == chess.KNIGHT else 1) * np.log(lifts[posts])
    return posts[np.argsort(-values, kind="stable")[: 2 * MOST_SQUARES[kind] + 2]].tolist()


def _piece_of(post: int) -> chess.Piece:
    return chess.Piece(((post >> 6) - 1) % 6 + 1, post >> 6 <= 6)


def _runs(plies: np.ndarray, least: int) -> tuple[np.ndarray, ...]:
    """From a bit for each ply: the games with so many in a row, and where the first run begins and ends."""
    starts = np.bitwise_and.reduce([plies >> shift for shift in range(least)])
    rows = np.flatnonzero(starts)
    first = starts[rows] & -starts[rows]
    after = plies[rows] + first & ~plies[rows]  # adding the run's first bit carries to the bit after it
    return rows, np.log2(first).astype(int), np.log2(after).astype(int) - 1


def _placement(
    chapter: ChapterGames, post: int, rows: np.ndarray, first: np.ndarray, last: np.ndarray, lift: float
) -> Placement:
    piece, square, middle, tried = _piece_of(post), post & 63, (first + last) // 2, tried_games(len(rows))
    views = (
        PieceView(board, square if piece.color else square ^ 56, piece.color)
        for board in chapter.boards(piece.color, rows[tried], middle[tried])
    )
    return Placement(
        side=chess.COLOR_NAMES[piece.color],
        piece=piece.symbol().upper(),
        square=chess.SQUARE_NAMES[square],
        games=len(rows),
        share=len(rows) / len(chapter),
        lift=lift,
        aims=worded(usual((view.duties() for view in views), len(rows))),
        fen=chapter.typical_fen(rows, middle, SMALL_SAMPLE),
        moments=chapter.moments(rows, first, last),
    )


def _setups(
    chapter: ChapterGames, side: chess.Color, held: dict[int, np.ndarray], lifts: np.ndarray
) -> list[PieceSetup]:
    """The larger and the more peculiar the better. A second one differs from the first in two pieces."""
    least = max(FEWEST_GAMES, LEAST_SETUP_SHARE * len(chapter))
    together: dict[tuple[int, ...], int] = {}
    for size in SETUP_SIZES:
        for posts in combinations(held, size):
            if size == SETUP_SIZES[0] or together.get(posts[:-1], 0) >= least:
                plies = np.bitwise_and.reduce([held[post] for post in posts])
                together[posts] = int(np.count_nonzero(plies))
    common = [posts for posts, games in together.items() if games >= least]
    common.sort(key=lambda posts: -together[posts] * np.minimum(lifts[list(posts)], 3).prod())
    chosen: list[tuple[int, ...]] = []
    for posts in common:
        if len(chosen) < MOST_SETUPS and all(len(set(posts) - set(other)) >= 2 for other in chosen):
            chosen.append(posts)
    found = []
    for posts in chosen:
        rows, first, last = _runs(np.bitwise_and.reduce([held[post] for post in posts]), 1)
        selectors = (
            f"[{chess.SQUARE_NAMES[post & 63]}={'bw'[side]}{_piece_of(post).symbol().upper()}]"
            for post in posts
        )
        pattern, moments = Pattern.parse(" & ".join(selectors)), chapter.moments(rows, first, last)
        found.append(
            PieceSetup(chess.COLOR_NAMES[side], pattern, len(rows) / len(chapter), len(rows), moments)
        )
    return found
