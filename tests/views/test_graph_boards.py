"""The small diagrams of a picture."""

import chess
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from tabiya.views.boards import Diagram
from tabiya.views.graph_boards import draw_board


@pytest.mark.parametrize("letter", "KQRq")
def test_a_small_piece_shows_its_colour(letter):
    figure = Figure(figsize=(1, 1), dpi=130)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-36, 36), ylim=(-36, 36))
    axes.set_axis_off()
    draw_board(axes, Diagram({chess.D4: chess.Piece.from_symbol(letter)}), np.zeros(2), 72, zorder=1)
    (canvas := FigureCanvasAgg(figure)).draw()
    pixels = np.asarray(canvas.buffer_rgba())[5:-5, 5:-5, :3]
    assert ((pixels.min(2) > 200).sum() > (pixels.max(2) < 90).sum()) == letter.isupper()
