import chess
import chess.pgn
import pytest

import tabiya
from tabiya.belief_maps.figures import compare_moves
from tabiya.belief_maps.moves import could_move, move_table, regex_table
from tabiya.language.narratives import PIECE_NAMES


def test_the_geometric_test_allows_just_what_python_chess_can_reach():
    for colour in chess.COLORS:
        for kind, name in enumerate(PIECE_NAMES, 1):
            for origin in chess.SQUARES:
                board = chess.Board.empty()
                board.turn = colour
                board.set_piece_at(origin, chess.Piece(kind, colour))
                reached = {move.to_square for move in board.pseudo_legal_moves} | set(board.attacks(origin))
                if kind == chess.PAWN and chess.BB_SQUARES[origin] & chess.BB_BACKRANKS:
                    reached = set()
                if kind == chess.KING and origin == (chess.E1 if colour else chess.E8):
                    reached |= {origin - 2, origin + 2}
                names = chess.COLOR_NAMES[colour], name, chess.square_name(origin)
                assert {s for s in chess.SQUARES if could_move(*names, chess.square_name(s))} == reached


def test_the_comparison_counts_impossible_moves_and_people_make_none(random_file):
    narratives = tabiya.narrate(tabiya.read_games(random_file))
    human, _ = move_table(("", str(narrative)) for narrative in narratives)
    changed = human.copy()
    changed.loc[changed.index[changed["piece"] == "knight"][:7], "piece"] = "rook"
    found = compare_moves(changed, human)
    assert (found.human_illegal, [row.illegal for row in found.pieces]) == (0, [0, 0, 0, 7, 0, 0])
    assert 0.999 < found.piece_correlation < 1


def test_a_users_pattern_needs_two_groups():
    assert regex_table(["Fly Oslo > Rome, then Rome > Bern"], r"(\w+) > (\w+)")["to"].tolist() == [
        "Rome",
        "Bern",
    ]
    with pytest.raises(tabiya.InputError, match="two groups"):
        regex_table([], r"\w+")
