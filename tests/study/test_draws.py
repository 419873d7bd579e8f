import chess
import pytest
from support import needs_program

import tabiya
from tabiya.datasets.fen import encode_move
from tabiya.engines.analyst import EngineLine
from tabiya.study.draws import draw_in

CHECKS = "1k6/1pp5/p7/4n1P1/4q2P/6K1/P4Q2/8 w - - 0 44"


@pytest.mark.parametrize(
    ("fen", "moves", "score", "name"),
    [
        (CHECKS, "Qf8+ Ka7 Qc5+ Ka8 Qf8+ Ka7", 0, "perpetual_check"),
        (CHECKS, "Qf8+ Ka7 Qc5+ Ka8 Qf8+ Ka7", -200, None),  # the engine does not believe it
        (CHECKS, "Qf8+ Ka7 Qc5+ Ka8", 0, None),  # nothing has repeated
        (CHECKS, "Qf1 Qd4 Qf2 Qe4", 0, None),  # nothing is forced
        ("6k1/8/8/8/8/1q6/7R/K7 w - - 0 1", "Rh8+ Kxh8", 0, "stalemate"),
    ],
)
def test_a_draw_needs_a_level_score_and_moves_that_show_it(fen, moves, score, name):
    board = chess.Board(fen)
    line = EngineLine(score, tuple(encode_move(board.push_san(word)) for word in moves.split()))
    draw = draw_in(chess.Board(fen), line)
    assert (draw and draw.name) == name


@needs_program("stockfish")
def test_a_perpetual_check_that_was_missed_is_the_cause(tmp_path):
    (tmp_path / "game.pgn").write_text('[FEN "6k1/6p1/8/7Q/8/8/qr4PP/7K w - - 0 40"]\n\n40. h3 *')
    (mistake,) = tabiya.annotate(tabiya.read_games(tmp_path / "game.pgn"), depth=8, workers=1)[0].mistakes
    assert mistake.missed == ["perpetual_check"]
    assert "misses a perpetual check: 40.Qe8+ Kh7 41.Qh5+ Kg8 repeats the position" in mistake.comment
