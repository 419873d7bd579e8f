import chess
import numpy as np
import pytest
from support import needs_prolog

import tabiya
from tabiya.datasets.snapshots import positions_of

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
    "carlsbad": ("Pd4 Pe3 pc6 pd5", "-e3"),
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
    "caro_formation": ("Pc3 Pe3 pd5 pc7", "pe6"),
    "slav_formation": ("Pc3 Pe3 pd5 pe6", "pc7"),
    "dragon_formation": ("Pd3 Pe2 Pg3 pe5", "-e2 Pe3"),
    "najdorf_formation": ("Pd3 Pe4 pd4", "pe5"),
    "closed_sicilian": ("Pd3 Pe4 pc5 pd6 pg6", "-d6 pd5"),
    "open_kings_indian": ("Pd3 Pc3 pc5 pe5", "Pe2"),
    "rauzer_formation": ("Pe4 Pc3 pc5 pe5", "pd6"),
    "kings_indian_open_c_file": ("Pd5 Pe4 pd6 pe5", "Pc4"),
    "czech_benoni": ("Pc4 Pd3 Pe4 pc5 pd4 pe5", "-e4 Pe3"),
    "symmetrical_benoni": ("Pc4 Pd3 pc5 pd4", "Pe2"),
    "benko_structure": ("Pc4 Pd3 Pe2 pd4", "Pb2"),
    "grunfeld_centre": ("Pd4 Pe4 Pc3", "Pb2"),
    "panov_chain": ("Pc5 Pd4 pd5 pe6", "pc6"),
    "winawer_structure": ("Pc2 Pc3 Pd4 Pe5 pd5 pe6", "-c2 Pb2"),
    "french_outpost": ("Pe5 pd5 pe6", "Pd4"),
    "french_backward_pawn": ("Pd4 Pe3 pd5", "Pf2"),
    "kings_indian_attack": ("Pd3 Pe5 pd5 pe6", "-e5 Pe4"),
    "samisch_structure": ("Pc3 Pc4 Pd4", "Pb2"),
    "spanish_centre": ("Pc3 Pd4 Pe4 pd6 pe5", "-c3 Pc4"),
    "spanish_chain": ("Pc3 Pd5 Pe4 pd6 pe5", "-c3 Pc4"),
    "berlin_structure": ("Pc2 Pc3 pe4", "Pe2"),
    "isolated_pawn_couple": ("Pc3 Pd4", "Pb2"),
    "rival_majorities": ("Pc4 pe6", "Pe3"),
    "exchange_slav": ("Pd4 Pe3 pd5 pe6", "Pc2"),
    "exchange_french": ("Pd4 Pc3 pd5 pc6", "Pe3"),
    "open_c_and_d_files": ("Pe3 pe6", "pd5"),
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
    "battery": ("Qd3 Bb1 kg8", "Pc2"),
    "check": ("bb4", "Pc3"),
    "pinned_piece": ("bb4 Nc3", "Bd2"),
    "hanging_piece": ("Na4 ra8", "Pb3"),
    "knight_fork": ("Nc6 ra7 qd8", "na7"),
    "material_lead": ("Ra1 nb8 pa7", "pb7"),
    "exchange_up": ("Ra1 nb8", "Nb1"),
    "queens_off": ("Ra1", "qa7"),
    "rook_ending": ("Ra1 rh8", "Nb1"),
}

# A board, moves from it after which White has the motif, and others after which White has not.
MOTIFS = {
    "mid_exchange": ("Pc4 pd5 pe6 Pa4 pb5", "cxd5", "axb5"),
    "pawn_exchange": ("Pc4 pd5 pe6 Pa4 pb5", "cxd5", "axb5"),
    "bishop_en_prise": ("Bg5 nf6 pg7 nd2", "Bxf6", "Bxd2"),
    "fork": ("Nd5 ra8", "Nc7+", "Nf6+"),
    "pin": ("Re2 ne5 pd6 Pf2 Pg2 Ph2 Kg1", "f4", "f3"),
    "skewer": ("Rh1 qa8", "Rh8+", "Rh7"),
    "discovered_attack": ("Rd1 Bd3 qd5 kg8 ph7 pg7", "Bxh7+", "Be2"),
    "deflection": ("Kg1 Qd1 Bc4 Pf2 Pg2 Ph2 qd8 pf7 pe7 bf8", "Bxf7+", "Bb5+"),
    "attraction": ("Kg1 Rd1 Ne5 Pf2 Pg2 Ph3 rd8 qh6 pf7 pe6 pe7", "Rxd8+", "Nxf7"),
    "removing_the_defender": ("Kg1 Bg5 Rd1 nf6 bd5 pg7 Pg2", "Bxf6", "Rxd5"),
    "interference": ("Kg2 Rh1 Ne3 Pe4 Pf2 Pg3 qa5 bh5 kc7", "Nd5+", "Rxh5"),
    "clearance": ("Kg1 Ng6 Qg3 Ph5 kh7 ph6 bh8 ra8", "Nf8+", "Nxh8"),
    "x_ray": ("Kg1 Qe3 Ra8 rd8 kg8 pf7 pg7 ph7", "Qe8+", "Qe7"),
    "in_between_move": ("Kg1 Qd1 Nc3 Pb2 Ph2 bb4 pe7 ph5", "h3 Bxc3 Qxh5+", "h3 Bxc3 bxc3"),
    "trapped_piece": ("Kg1 Pa3 Pb2 Pc3 ba5 pb6", "b4", "b3"),
    "discovered_check": ("Re2 Ne4", "Nc3+", "Re3"),
    "double_check": ("Re2 Ne4", "Nf6+", "Nc3+"),
    "hanging_piece_taken": ("Ra1 nc6 Pb2 Ph2", "h3 Na5 Rxa5", "b4 Nxb4 Ra4"),
    "sacrifice": ("Nf3 pe5 pd6 ph4", "Nxe5", "Nxh4"),
    "exchange_sacrifice": ("Rf1 nf6 pg7", "Rxf6", "Rf5"),
    "greek_gift": ("Bd3 kg8 ph7 pa6", "Bxh7+", "Bxa6"),
    "promotion": ("Pa7 Pb6", "a8=N", "b7"),
    "checkmate": ("Ra1 Rb7", "Ra8#", "Rb8+"),
    "back_rank_mate": ("Ra1 kg8 pf7 pg7 ph7", "Ra8#", "Ra7"),
    "smothered_mate": ("Ng5 kh8 rg8 pg7 ph7", "Nf7#", "Ne6"),
    "arabian_mate": ("Nf6 Ra7 kh8", "Rh7#", "Ra8+"),
    "anastasia_mate": ("Ne7 Ra3 kh7 pg7", "Rh3#", "Rg3"),
    "hook_mate": ("Ra8 Nf6 Pe5 ke7 pf7 ne6 pd7", "Re8#", "Rb8"),
    "boden_mate": ("Bf4 Bf1 kc8 rd8 nd7", "Ba6#", "Bb5"),
    "double_bishop_mate": ("Bc4 Bd2 kh8 ph7", "Bc3#", "Bh6"),
    "dovetail_mate": ("Qh1 Kd3 kf5 pf6 pg5", "Qe4#", "Qf3+"),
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
    assert {concept.id.split("(")[0] for concept in concepts} == {*CASES, *MOTIFS}
    assert len(CASES) >= 40
    assert all(concept.description for concept in concepts)


@pytest.mark.parametrize("stem", CASES)
def test_a_concept_holds_on_its_board_and_not_on_a_near_miss_for_both_colours(stem):
    rules, (pieces, change) = tabiya.Rules.read(), CASES[stem]
    boards = [board_with(pieces), board_with(f"{pieces} {change}")]
    concept = next(concept for concept in rules.concepts if concept.id in (stem, f"{stem}(white)"))
    assert concept.evaluate(tabiya.Positions.from_fens(boards)).tolist() == [True, False]
    turned = tabiya.Positions.from_fens(board.mirror() for board in boards)
    assert concept.mirrored().evaluate(turned).tolist() == [True, False]
    assert rules.evaluate_many([concept.mirrored()], turned, compiled=True).tolist() == [[True, False]]


def test_the_library_treats_both_colours_alike_and_obeys_its_hierarchy(sample):
    rules, some = tabiya.Rules.read(), sample[::3]
    turned = tabiya.Positions.from_fens(some.board(row).mirror() for row in range(len(some)))
    mirrors = [concept.mirrored() for concept in rules.concepts]
    bare = tabiya.Positions.from_fens(some.board(row) for row in range(len(some)))
    assert np.array_equal(rules.evaluate_many(rules.concepts, bare), rules.evaluate_many(mirrors, turned))
    values = rules.evaluate_many(rules.concepts, some)
    by_id = dict(zip((concept.id for concept in rules.concepts), values, strict=True))
    assert rules.implications["kings_fianchetto(black)"] == {
        "kingside_fianchetto(black)",
        "fianchetto(black)",
    }
    assert all((by_id[id_] <= by_id[other]).all() for id_ in by_id for other in rules.implications[id_])


def after(board, moves, *, mirrored=False):
    """The position after some moves in SAN, with its game."""
    played = board.copy()
    line = [played.push_san(move) for move in moves.split()]
    flip, start = (56, board.mirror()) if mirrored else (0, board)
    codes = [
        move.from_square ^ flip | (move.to_square ^ flip) << 6 | (move.promotion or 0) << 12 for move in line
    ]
    return positions_of([start.fen()], moves=[codes], plies=[start.ply() + len(codes)])


@pytest.mark.parametrize("stem", MOTIFS)
def test_a_motif_holds_after_its_move_and_not_after_another_for_both_colours(stem):
    rules, (pieces, *lines) = tabiya.Rules.read(), MOTIFS[stem]
    for side in ("white", "black"):
        positions = tabiya.Positions.concat(
            [after(board_with(pieces), line, mirrored=side == "black") for line in lines]
        )
        assert rules[f"{stem}({side})"].evaluate(positions).tolist() == [True, False]
        assert rules.evaluate_many([rules[f"{stem}({side})"]], positions, compiled=True).tolist() == [
            [True, False]
        ]


@pytest.mark.parametrize(
    ("moves", "name", "holds"),
    [
        ("e4 c5 Nf3 d6 d4 cxd4 Nxd4 Nf6 Nc3 g6", "central_majority(black)", False),  # the Dragon
        ("e4 c5 Nf3 d6 d4 cxd4", "central_majority(black)", False),
        ("d4 Nf6 c4 c5 d5 e6 Nc3 exd5 cxd5 d6 e4", "central_majority(white)", True),
        ("e4 e5 Nf3 Nc6 Bb5 a6 Bxc6 dxc6 d4 exd4 Qxd4", "queenside_majority(black)", False),  # it is crippled
        ("e4 e5 Nf3 Nc6 Bb5 a6 Bxc6 dxc6 d4 exd4 Qxd4", "kingside_majority(white)", False),
        ("e4 e5 Nf3 Nc6 Be2 Nf6", "battery(white)", False),
        ("e4 g6 d4 Bg7 Be3 Nf6 Qd2 O-O", "battery(white)", True),
        ("d4 d5 c4 e6 Nc3 Nf6 cxd5", "material_lead(white)", False),
        ("d4 d5 c4 e6 Nc3 Nf6 cxd5 Be7", "material_lead(white)", True),
        ("d4 e6 c4 Bb4+ Bd2 Bxd2+", "bishop_pair(black)", False),
        (
            "e4 e6 d4 d5 e5 c5 c3 Nc6 Nf3 Qb6 Bd3 cxd4 cxd4 Nxd4 Nxd4 Qxd4 Bb5+",
            "discovered_attack(white)",
            True,
        ),
        ("e4 e5 Nf3 d6 d4 Bg4 dxe5 Bxf3", "discovered_attack(black)", False),
        ("e4 e5 Nf3 d6 d4 Nf6 dxe5 dxe5 Qxd8+", "discovered_attack(white)", False),  # plain exchanges
        ("e4 e5 Nf3 Nc6 d4 d6 Bb5", "pin(white)", False),
        ("d4 e6 c4 Bb4+ Nc3 Bxc3+", "pin(black)", False),
        ("e4 e5 Nf3 Nc6 Bc4 Nf6 Nc3 Nxe4 Nxe4 d5", "fork(black)", False),  # it only gets the piece back
        ("f4 e6 g4 Be7 a3 Bh4#", "boden_mate(black)", False),
        ("f4 e6 g4 Be7 a3 Bh4#", "double_bishop_mate(black)", False),
    ],
)
def test_the_library_reads_openings_as_a_coach_does(moves, name, holds):
    assert tabiya.Rules.read()[name].evaluate(after(chess.Board(), moves)).tolist() == [holds]


@pytest.mark.parametrize(
    ("fen", "moves", "stem", "holds"),
    [
        ("4q1k1/8/8/8/5b2/2r5/8/4K1N1 w - -", "Ne2", "fork", False),  # the knight is pinned
        ("4q1k1/8/8/8/3r1r2/8/4N3/4K3 w - -", "", "knight_fork", False),
        ("7k/8/8/5r2/8/3n1K2/8/8 w - -", "Ke4", "fork", True),
        ("r3r1k1/5ppp/8/3N4/8/8/4PPPP/5RK1 w - -", "Nc7", "fork", True),  # of two pieces of one kind
        ("7k/6p1/7p/8/8/8/1B1Q4/6K1 w - -", "Qxh6+", "sacrifice", False),  # the pawn is pinned
        ("7k/6p1/7p/8/8/8/3Q4/6K1 w - -", "Qxh6+", "sacrifice", True),
        ("4k3/p7/1p6/8/8/4B3/8/4RK2 w - -", "Bxb6+", "sacrifice", False),  # there is a check to answer
        ("r6k/6pp/7N/3Q4/8/8/8/6K1 w - -", "Qg8+", "sacrifice", True),
        ("r6k/6pp/7N/3Q4/8/8/8/6K1 w - -", "Qa5", "sacrifice", False),  # a blunder
        ("2k5/1pp4q/8/5r2/8/8/4BPPP/5QK1 w - -", "Bd3", "pin", True),  # to the queen
        ("8/6p1/7k/7P/8/8/8/2B3KR b - -", "g5 hxg6+", "double_check", True),
        ("7k/6p1/7p/8/8/3B4/8/R5K1 w - -", "Ra8#", "back_rank_mate", False),
        ("7k/6pp/8/8/8/8/8/4R1K1 w - -", "Re8#", "back_rank_mate", True),
        ("6k1/8/8/8/1p6/8/P7/6K1 w - -", "a4", "passed_pawn", False),
        ("6k1/8/8/8/Pp6/8/8/6K1 b - a3", "", "passed_pawn", False),
        ("6k1/8/8/8/1p6/8/P7/6K1 w - -", "a4 Kf7", "passed_pawn", True),
        ("5R2/8/5k2/5N2/8/8/8/6K1 b - -", "", "hanging_piece", False),  # guarded through the king
        ("k7/8/8/8/8/R2r3N/8/6K1 b - -", "", "hanging_piece", True),  # but the rook hangs
        ("k7/8/8/8/8/R2r3N/1P6/6K1 b - -", "", "hanging_piece", False),
        ("8/4b3/p3p3/1p1k1p1p/1P1P1P1P/P2K4/3B4/8 b - -", "", "bad_bishop", True),
        ("8/4b3/p3p3/1p1k1p1p/1P1P1P1P/P2K4/4B3/8 b - -", "", "bad_bishop", False),
        ("8/4b3/p3p3/1p1k1p1p/1P3P1P/P2K4/3B4/8 b - -", "", "bad_bishop", True),  # only one is central
    ],
)
def test_a_concept_means_what_a_player_means(fen, moves, stem, holds):
    rules = tabiya.Rules.read()
    for side in ("white", "black"):
        position = after(chess.Board(fen), moves, mirrored=side == "black")
        for compiled in (False, True):
            assert rules.evaluate_many([rules[f"{stem}({side})"]], position, compiled=compiled) == holds
