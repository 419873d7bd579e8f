import chess
import numpy as np
import pytest
from support import needs_prolog

import tabiya

pytestmark = needs_prolog

# For White: the pieces of a board that has the concept (Black's in small letters), and the change that makes
# it a near miss. Kings that are not named stand on e1 and e8. The boards are model-written.
CASES = {
    "castled_short": ("Kg1", "-g1 Kf1"),
    "castled_long": ("Kb1", "-b1 Kb2"),
    "castled": ("Kc1", "-c1 Kd1"),
    "opposite_castling": ("Kg1 kc8", "-c8 kg8"),
    "king_in_the_centre": ("Ke1 qa7", "-a7"),
    "kingside_shelter": ("Kg1 Pf2 Pg2 Ph2", "-g2 Pg3"),
    "queenside_shelter": ("Kb1 Pa2 Pb2 Pc2", "-a2 Pa3"),
    "luft": ("Kg1 Pf2 Pg2 Ph3", "-h3 Ph4"),
    "broken_shelter": ("Kg1 Pf2 Ph2", "Pg3"),
    "weak_back_rank": ("Kg1 Pf2 Pg2 Ph2 ra8", "Rd1"),
    "kingside_fianchetto": ("Bg2 Pg3", "-g3 Pg4"),
    "queenside_fianchetto": ("Bb2 Pb3", "Nb2"),
    "fianchetto": ("Bb2 Pb3", "-b2 Ba3"),
    "double_fianchetto": ("Bb2 Pb3 Bg2 Pg3", "-g2 Bh3"),
    "kings_fianchetto": ("Kg1 Bg2 Pf2 Pg3 Ph2", "-h2 Ph3"),
    "lost_fianchetto_bishop": ("Kg1 Pg3 Bc1", "Bd1"),
    "isolated_pawn": ("Pa4 Pc2 Pd2", "Pb2"),
    "isolated_queens_pawn": ("Pd4 Pb2 Pf2 pe6", "Pe3"),
    "doubled_pawns": ("Pc3 Pc4", "-c3 Pb3"),
    "doubled_isolated_pawns": ("Pc3 Pc4", "Pd2"),
    "backward_pawn": ("Pd3 Pe4 pe5", "Pc2"),
    "passed_pawn": ("Pd5 pe5", "pe7"),
    "protected_passed_pawn": ("Pd5 Pe4 pe5", "-e4 Pe3"),
    "connected_passed_pawns": ("Pd5 Pe5", "pf7"),
    "advanced_passed_pawn": ("Pa6", "-a6 Pa5"),
    "hanging_pawns": ("Pc4 Pd4 Pa2 pb6 pe6", "Pb3"),
    "queenside_majority": ("Pa2 Pb2 pa7", "pc7"),
    "kingside_majority": ("Pg2 Ph2 ph7", "pf7"),
    "central_majority": ("Pd5 Pe4 pd6", "pe7"),
    "classical_centre": ("Pd4 Pe4", "-e4 Pe3"),
    "kingside_pawn_duo": ("Pe4 Pf4", "-f4 Pf3"),
    "open_centre": ("Pc4 pf5", "pd7"),
    "closed_centre": ("Pd5 Pe4 pd6 pe5", "-e5 pe6"),
    "carlsbad": ("Pd4 Pe3 pc6 pd5", "pe6"),
    "minority_attack": ("Pd4 Pe3 Pb4 pc6 pd5", "-b4 Pb3"),
    "maroczy_bind": ("Pc4 Pe4 pd6", "pc7"),
    "hedgehog": ("Pa3 Pb3 Pd3 Pe3 pc5", "-b3 Pb4"),
    "stonewall": ("Pc3 Pd4 Pe3 Pf4", "-f4 Pf3"),
    "french_chain": ("Pd4 Pe5 pd5 pe6", "-e5 Pe4"),
    "kings_indian_chain": ("Pd5 Pe4 pd6 pe5", "-d5 Pd4"),
    "benoni_chain": ("Pc4 Pd3 pd4", "-d4 pd5"),
    "modern_benoni": ("Pc4 Pd3 pd4 pe5", "Pe2"),
    "scheveningen": ("Pd3 Pe3 pe5", "Pc2"),
    "boleslavsky": ("Pd3 Pe4 pe5", "pd6"),
    "caro_slav": ("Pc3 Pe3 pd5", "Pd2"),
    "pawn_triangle": ("Pc3 Pd4 Pe3", "-c3 Pc4"),
    "botvinnik_formation": ("Pc4 Pd3 Pe4", "-d3 Pd4"),
    "queenside_clamp": ("Pa4 pa6 pb7", "-b7 pb5"),
    "kingside_pawn_storm": ("Pg4 Ph5 kg8", "-g4 Pg3"),
    "knight_outpost": ("Nd5 Pe4 pd6 pe5", "pc7"),
    "bishop_outpost": ("Bd5 Pe4 pd6 pe5", "-e4"),
    "knight_on_the_rim": ("Na4", "-a4 Nb4"),
    "knight_blockade": ("Nd4 pd5", "-d4 Nd3"),
    "bishop_pair": ("Bc1 Bf1 bc8", "bf8"),
    "opposite_bishops": ("Bc1 bc8", "-c8 bf8"),
    "bad_bishop": ("Bc1 Pd4 Pe5 pd5 pe6", "-c1 Bf1"),
    "rook_on_the_seventh": ("Ra7", "-a7 Ra6"),
    "rook_on_open_file": ("Rd1", "pd6"),
    "rook_on_half_open_file": ("Rd1 pd6", "Pd2"),
    "connected_rooks": ("Ra1 Rd1", "Bc1"),
    "doubled_rooks": ("Rd1 Rd3", "-d3 Ra1"),
    "battery": ("Qd3 Bb1", "Pc2"),
    "check": ("bb4", "Pc3"),
    "pinned_piece": ("bb4 Nc3", "Bd2"),
    "hanging_piece": ("Na4 ra8", "Pb3"),
    "knight_fork": ("Nc6 ra7 qd8", "na7"),
    "material_lead": ("Ra1 nb8 pa7", "pb7"),
    "exchange_up": ("Ra1 nb8", "Nb1"),
    "queens_off": ("Ra1", "qa7"),
    "rook_ending": ("Ra1 rh8", "Nb1"),
}


def board_with(words):
    board = chess.Board.empty()
    for word in words.split():
        board.set_piece_at(
            chess.parse_square(word[1:]), None if word[0] == "-" else chess.Piece.from_symbol(word[0])
        )
    for colour, home in ((chess.WHITE, chess.E1), (chess.BLACK, chess.E8)):
        if board.king(colour) is None:
            board.set_piece_at(home, chess.Piece(chess.KING, colour))
    return board


def test_every_concept_has_a_case_and_a_meaning():
    concepts = tabiya.Rules.read().concepts
    assert {one.id.split("(")[0] for one in concepts} == set(CASES)
    assert len(CASES) >= 40
    assert all(one.description for one in concepts)


@pytest.mark.parametrize("stem", CASES)
def test_a_concept_holds_on_its_board_and_not_on_a_near_miss_for_both_colours(stem):
    rules, (pieces, change) = tabiya.Rules.read(), CASES[stem]
    boards = [board_with(pieces), board_with(f"{pieces} {change}")]
    concept = next(one for one in rules.concepts if one.id in (stem, f"{stem}(white)"))
    assert concept.evaluate(tabiya.Positions.from_fens(boards)).tolist() == [True, False]
    turned = tabiya.Positions.from_fens(board.mirror() for board in boards)
    assert concept.mirrored().evaluate(turned).tolist() == [True, False]


def test_the_library_treats_both_colours_alike_and_obeys_its_hierarchy(sample):
    rules, some = tabiya.Rules.read(), sample[::3]
    turned = tabiya.Positions.from_fens(some.board(row).mirror() for row in range(len(some)))
    values = rules.evaluate_many(rules.concepts, some)
    assert np.array_equal(values, rules.evaluate_many([one.mirrored() for one in rules.concepts], turned))
    by_id = dict(zip((one.id for one in rules.concepts), values, strict=True))
    assert rules.implications["kings_fianchetto(black)"] == {
        "kingside_fianchetto(black)",
        "fianchetto(black)",
    }
    assert all((by_id[id_] <= by_id[other]).all() for id_ in by_id for other in rules.implications[id_])
