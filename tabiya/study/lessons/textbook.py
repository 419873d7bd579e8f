"""A composed position for each tactic, for a lesson whose games hold no model. All are model-written."""

import chess

from tabiya.datasets.fen import encode_move
from tabiya.datasets.positions import Positions
from tabiya.study.lessons.exercises import Candidate, Exercise
from tabiya.study.tactics import tactics_in

# By the tactic's name, a FEN and the moves that carry it out.
TEXTBOOK = {
    "fork": ("r3k3/pp3ppp/8/3N4/8/8/PP3PPP/4K3 w - - 0 1", "Nc7+ Kd7 Nxa8"),
    "pin": ("4k3/pp3ppp/3p4/4n3/8/8/PP3PPP/4R1K1 w - - 0 1", "f4 Kd7 fxe5 dxe5"),
    "skewer": ("r3k3/p7/1p6/8/8/8/PP6/1K5R w - - 0 1", "Rh8+ Kd7 Rxa8"),
    "discovered_attack": ("6k1/pp3ppp/8/3q4/8/3B4/PP3PPP/3R2K1 w - - 0 1", "Bxh7+ Kxh7 Rxd5"),
    "double_check": ("2q1kb2/pp3ppp/8/8/4N3/8/PP3PPP/4R1K1 w - - 0 1", "Nd6+ Kd8 Nxc8 Kxc8"),
    "deflection": ("3qkb2/pp2pp1p/2p5/8/2B5/8/PP3PPP/3Q2K1 w - - 0 1", "Bxf7+ Kxf7 Qxd8"),
    "attraction": ("3rk3/pp2pp2/4p2q/4N3/8/7P/PP3PP1/3R2K1 w - - 0 1", "Rxd8+ Kxd8 Nxf7+ Kd7 Nxh6"),
    "removing_the_defender": ("2r3k1/pp3ppp/5n2/3b2B1/8/7P/PP3PP1/3R1BK1 w - - 0 1", "Bxf6 gxf6 Rxd5"),
    "interference": ("8/ppk5/8/r6b/4P3/4N1P1/5PK1/7R w - - 0 1", "Nd5+ Kd6 Rxh5"),
    "x_ray": ("R2r2k1/5ppp/5q2/8/8/4Q3/5PPP/6K1 w - - 0 1", "Qe8+ Rxe8 Rxe8#"),
    "trapped_piece": ("6k1/p4ppp/1p6/b7/8/P1P5/1P3PPP/2B3K1 w - - 0 1", "b4 Kf8 bxa5 bxa5"),
    "hanging_piece_taken": ("3r2k1/1p3ppp/8/n7/8/6P1/1P3PBP/R5K1 w - - 0 1", "Rxa5"),
    "promotion": ("8/4P1k1/8/8/8/6K1/r7/8 w - - 0 1", "e8=Q"),
    "sacrifice": ("2r3k1/5ppp/8/q7/8/8/4QPPP/4R1K1 w - - 0 1", "Qe8+ Rxe8 Rxe8#"),
    "checkmate": ("r4rk1/pp3pp1/8/6NQ/8/8/PP3PPP/6K1 w - - 0 1", "Qh7#"),
    "back_rank_mate": ("6k1/5ppp/8/7n/8/7P/5PP1/R5K1 w - - 0 1", "Ra8#"),
    "smothered_mate": ("6rk/6pp/8/6N1/8/8/5PPP/6K1 w - - 0 1", "Nf7#"),
    "arabian_mate": ("2r4k/R7/5N2/8/8/7P/5PP1/6K1 w - - 0 1", "Rh7#"),
    "anastasia_mate": ("5r2/4Nppk/8/8/8/R7/5PP1/6K1 w - - 0 1", "Rh3#"),
    "hook_mate": ("R7/3pkp2/2p1nN1n/4P3/8/8/8/6K1 w - - 0 1", "Re8#"),
    "boden_mate": ("2kr4/p2n4/2p5/8/5B2/8/5PPP/5BK1 w - - 0 1", "Ba6#"),
    "double_bishop_mate": ("r6k/7p/8/8/2B5/8/3B1PPP/6K1 w - - 0 1", "Bc3#"),
    "dovetail_mate": ("8/8/5p2/5kp1/8/3K4/8/7Q w - - 0 1", "Qe4#"),
}


def textbook_model(name: str | None) -> Exercise | None:
    """The composed example of a tactic; None if there is none."""
    if name not in TEXTBOOK:
        return None
    fen, text = TEXTBOOK[name]
    board, position = chess.Board(fen), Positions.from_fens(fen)
    moves = tuple(map(board.push_san, text.split()))
    (tactic,) = tactics_in(position, [list(map(encode_move, moves))])
    return Exercise(Candidate(position, moves[0], "textbook"), moves, moves, tactic)
