"""Small diagrams inside a matplotlib picture, with the chess figures of its own font."""

from functools import cache

import chess
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Circle, FancyArrow, Patch, PathPatch, Rectangle
from matplotlib.path import Path
from matplotlib.textpath import TextPath

from tabiya.views.boards import ALERT, ARROW_COLOURS, DARK, LIGHT, Diagram

PALE, POSSIBLE = 0.3, 0.55  # opacities


def draw_board(axes: Axes, diagram: Diagram, centre: np.ndarray, side: float, *, zorder: float) -> None:
    """The diagram without its tray and its numbers, which could not be read at this size."""
    unit, corner = side / 8, centre - side / 2

    def middle(square: int) -> np.ndarray:
        return corner + unit * (np.array([chess.square_file(square), chess.square_rank(square)]) + 0.5)

    def tile(square: int, colour: str, alpha: float = 1) -> Patch:
        x, y = middle(square) - unit / 2
        return Rectangle((x, y), unit, unit, facecolor=colour, alpha=alpha, linewidth=0)

    def figure(square: int, piece: chess.Piece, alpha: float = 1) -> Patch:
        outline = _outline(piece.piece_type)
        path = Path(np.asarray(outline.vertices) * unit + middle(square), outline.codes)
        fill = "white" if piece.color else "black"
        is_crowned = piece.piece_type >= chess.QUEEN  # so finely drawn that a thick line would blacken it
        width = (0.015 if is_crowned else 0.035) * unit
        return PathPatch(path, facecolor=fill, edgecolor="black", linewidth=width, alpha=alpha)

    patches: list[Patch] = [Rectangle((corner[0], corner[1]), side, side, facecolor=LIGHT, linewidth=0)]
    patches += [tile(square, DARK) for square in chess.SquareSet(chess.BB_DARK_SQUARES)]
    patches += [tile(file + 8 * rank, ALERT, 0.2) for file in diagram.files for rank in range(8)]
    patches += [tile(square, "#f5e642", 0.6) for square in diagram.marked]
    patches += [figure(square, piece, PALE) for square, piece in diagram.context.items()]
    patches += [figure(square, piece, POSSIBLE) for square, piece in diagram.possible + diagram.ruled_out]
    for square in {*diagram.squares, *(square for square, _ in diagram.ruled_out)}:
        x, y = middle(square)
        fill = "#444444" if diagram.squares.get(square) == "filled" else "none"
        patches.append(Circle((x, y), 0.33 * unit, facecolor=fill, edgecolor=ALERT, linewidth=0.08 * unit))
    patches += [figure(square, piece) for square, piece in diagram.pieces.items()]
    for tail, head, colour in diagram.arrows:
        if tail != head:
            patches.append(_arrow(middle(tail), middle(head), unit, ARROW_COLOURS[colour]))
    axes.add_collection(PatchCollection(patches, match_original=True, zorder=zorder))


def _arrow(tail: np.ndarray, head: np.ndarray, unit: float, colour: str) -> Patch:
    start = tail + 0.25 * unit * (head - tail) / np.hypot(*(head - tail))
    (x, y), (right, up) = start, head - start
    return FancyArrow(
        x,
        y,
        right,
        up,
        width=0.22 * unit,
        head_width=0.62 * unit,
        head_length=0.45 * unit,
        length_includes_head=True,
        facecolor=colour,
        linewidth=0,
        alpha=0.85,
    )


@cache
def _outline(piece_type: chess.PieceType) -> Path:
    """A piece's shape, centred on the origin, for a square of side 1."""
    symbol = chess.Piece(piece_type, chess.BLACK).unicode_symbol()
    glyph = TextPath((0, 0), symbol, size=1.15, prop=FontProperties(family="DejaVu Sans"))
    return Path(np.asarray(glyph.vertices) - glyph.get_extents().get_points().mean(0), glyph.codes)
