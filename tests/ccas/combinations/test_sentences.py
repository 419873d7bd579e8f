"""The words for combinations. What they say of a board is checked with python-chess."""

import re

import chess
import pytest
from support import boards_of, random_game

import tabiya
from tabiya.ccas.combinations import notation
from tabiya.ccas.combinations.combination import Combination, match
from tabiya.ccas.combinations.lines import Line
from tabiya.ccas.combinations.played import mate_sentence
from tabiya.ccas.combinations.sentences import label
from tabiya.datasets.filters import Plies

FORK = "given x is no pawn; 1. X moves, X is safe, X threatens k, X threatens x; 1... any move; wins"
DEFLECTION = "1. x guards y; 1... x moves, x does not guard y, forced; 2. X takes y; wins"
BACK_RANK = "1. R checks, k is mated, R confines k, R does not touch k, R shares a rank with k; wins"
EXCHANGE = "Black: 1. R takes n, R is not safe, R is on c3; 1... p takes R"
SHAPES = [
    FORK,
    DEFLECTION,
    "1. X moves; 1... any move; 2. Y takes x, Y crosses X",
    "1. any move; 1... x moves, forced; 2. X takes y, X crosses x",
    "given x guards y; 1. X takes x; 1... y does not move; 2. Y takes y",
    "given x captures, X attacks x; 1. any move; 1... x does not move, forced; 2. X takes x",
    "1. X moves; 1... x moves; 2. X attacks x; 2... y moves, y guards x",
    "1. X pins x, x shields y",
    "1. X uncovers Y",
]
PIECE = re.compile(r"the (\w+) on ([a-h][1-8])", re.IGNORECASE)


def played(text, fen, moves):
    board = chess.Board(fen)
    return Combination.parse(text).played_on(board, [*map(chess.Move.from_uci, moves.split())])


def stands(board, noun, square):
    return board.piece_type_at(chess.parse_square(square)) == chess.PIECE_NAMES.index(noun)


@pytest.mark.parametrize(
    ("text", "sentence", "short"),
    [
        (
            DEFLECTION,
            "A defender is drawn away from the piece that it guards. That piece is then taken. "
            "The line wins material or mates.",
            "guard drawn away",
        ),
        (
            BACK_RANK,
            "A rook mates along the rank from a distance, and the king's own pieces hem it in.",
            "rook mate along the rank, king hemmed in",
        ),
        (
            EXCHANGE,
            "A rook is given up for a knight on c3. An enemy pawn takes it.",
            "rook given up for a knight on c3, taken by a pawn",
        ),
        ("1. X moves; 1... x does not move", "A piece moves. An enemy piece stays where it is.", ""),
    ],
)
def test_a_combination_has_a_sentence_and_a_label(text, sentence, short):
    combination = Combination.parse(text)
    assert combination.describe() == sentence
    assert label(combination.facts, combination.side) == short


def test_a_special_case_is_labelled_by_what_it_adds():
    general, special = Combination.parse(FORK), Combination.parse(FORK.replace("X", "N"))
    assert label(special.facts, "either", general.facts) == "by a knight"
    assert label(general.facts, "either", general.facts) == ""


def test_each_fact_and_its_denial_have_words_of_their_own():
    said = []
    for verb, pair in notation.PHRASES.items():
        other = "Y" if verb in notation._OF_OWN_SIDE else "y"
        subject = "x" if "is mated" in pair else "X"
        texts = (f"1. {subject} {words.format(other)}; 1... q moves" for words in pair)
        said += [Combination.parse(text).describe() for text in texts]
    assert len(set(said)) == len(said)
    assert all(re.fullmatch(r"[A-Z][a-zA-Z ,.']+\.", sentence) for sentence in said)


def test_a_sentence_names_the_real_pieces_where_they_stand_at_that_moment():
    drawn = played(DEFLECTION, "3r2k1/5ppp/8/8/8/3b1Q2/5PPP/4R1K1 w - - 0 30", "e1e8 d8e8 f3d3")
    assert drawn is None  # the rook is worth more than the bishop
    skewer = played(SHAPES[3], "8/8/8/3k3q/8/8/8/R3K3 w - - 0 40", "a1a5 d5d4 a5h5")
    assert skewer.sentence() == (
        "40. Ra5+ Kd4 The king is forced aside. 41. Rxh5 The rook takes the queen on h5, which stood behind "
        "the king. White gains 9 points of material."
    )
    drawn = played(DEFLECTION, "3r2k1/5ppp/8/8/8/3q1Q2/5PPP/4R1K1 w - - 0 30", "e1e8 d8e8 f3d3")
    assert "The rook is drawn away from the queen on d3 that it guards." in drawn.sentence()
    mate = played(BACK_RANK, "r5k1/8/8/8/8/8/5PPP/6K1 b - - 0 30", "a8a1")
    assert mate.sentence() == (
        "30... Ra1# The rook mates along the back rank. The king's own pawns block f2, g2 and h2."
    )


def test_a_threat_to_the_king_is_called_a_check():
    check = played("1. X moves, X threatens x; 1... x moves", "8/8/8/3k4/8/8/8/R3K3 w - - 0 40", "a1a5 d5d4")
    assert check.sentence() == "40. Ra5+ The rook gives check. 40... Kd4"


def test_a_pin_is_told_along_its_own_line_and_with_its_point():
    pin = played("1. B pins x, x shields k", "6k1/5p2/6n1/8/2B5/8/8/1Q4K1 w - - 0 20", "b1g6")
    assert pin.sentence().startswith(
        "20. Qxg6+ The bishop on c4 pins the pawn on f7 to the king, so it cannot take the queen."
    )
    crossed = played("1. R pins x, x shields r", "3r1k2/8/5n2/6B1/8/8/8/R5K1 w - - 0 20", "a1f1")
    assert crossed.sentence() == "20. Rf1 The rook pins the knight on f6."


@pytest.mark.parametrize(("last", "words"), [("d1d4", "takes over"), ("d1d7", "passes through")])
def test_a_piece_comes_to_a_cleared_square_or_passes_through_it(last, words):
    text = "1. X moves; 1... any move; 2. Y takes nothing, Y crosses X"
    cleared = played(text, "7k/8/8/8/3N4/8/8/3R2K1 w - - 0 20", f"d4f5 h8g8 {last}")
    assert f"The rook {words} the square that the knight has left." in cleared.sentence()


def test_a_sacrifice_that_wins_nothing_claims_no_gain():
    given = played(EXCHANGE, "2r3k1/8/8/8/8/2N5/1P6/1K5R b - - 0 20", "c8c3 b2c3 g8g7")
    assert given.gain == 0
    assert (
        given.sentence()
        == "20... Rxc3 The rook is given up for the knight on c3. 21. bxc3 The pawn takes it."
    )


def test_every_named_piece_stands_on_its_square(sample_pgn):
    games = tabiya.sample_games().whole_games()
    rows, steps = Plies().rows_and_steps(games)
    combinations = list(map(Combination.parse, SHAPES))
    for combination, holds in zip(combinations, match(combinations, games, rows, steps).T, strict=True):
        checked = 0
        for row, step in list(zip(rows[holds].tolist(), steps[holds].tolist(), strict=True))[:15]:
            boards, moves = list(boards_of(sample_pgn[row])), [None, *sample_pgn[row].mainline_moves()]
            for ply, note in combination.played_in(Line.of_game(games, row), step).notes().items():
                for noun, square in PIECE.findall(note):
                    is_victim = ply >= step and square == chess.square_name(moves[ply].to_square)
                    assert stands(boards[ply - is_victim], noun, square), (combination, note)
                    checked += 1
        assert checked >= 10, combination


def test_a_mate_accounts_for_each_square_round_the_king():
    mates = []
    for board in (board for seed in range(25) for board in boards_of(random_game(seed, 120))):
        for move in filter(board.gives_check, list(board.legal_moves)):
            after = board.copy(stack=False)
            after.push(move)
            mates += [(after, move)] * after.is_checkmate()
    assert len(mates) >= 20
    for board, move in mates:
        sentence, king = mate_sentence(board, move), board.king(board.turn)
        check, _, cage = sentence.partition(". ")
        opened = board.copy()
        opened.remove_piece_at(king)
        told = {square for checker in board.checkers() for square in opened.attacks(checker)}
        assert all(stands(board, noun, square) for noun, square in PIECE.findall(sentence))
        assert ("double check" in check) == (len(board.checkers()) == 2)
        for clause in re.split(r"(?i)(?=the \w+ on |the king's own)", cage)[1:]:
            squares = list(map(chess.parse_square, re.findall("[a-h][1-8]", clause)))
            if "own" in clause:
                assert all(board.color_at(square) == board.turn for square in squares)
            else:
                piece, *squares = squares
                squares += [
                    at for at in board.checkers() if "guards" in clause and at in opened.attacks(piece)
                ]
                assert squares and opened.attacks(piece).issuperset(squares)
            told |= set(squares)
        assert told >= set(board.attacks(king)), sentence


def test_of_several_pieces_that_fit_a_role_the_one_that_is_won_is_named():
    board = chess.Board("r4rk1/p4pb1/2q4p/2PN1bp1/8/3pP3/P2B1PPP/2RQ1RK1 w - - 0 21")
    fork = Combination.parse("1. N moves, N threatens k, N threatens x; 1... any move; wins")
    assert "queen on c6" in fork.played_on(board, ["Ne7+", "Kh7", "Nxc6"]).sentence()
    assert "bishop on f5" in fork.played_on(board, ["d5e7", "g8h7", "e7f5"]).sentence()


def test_a_piece_that_has_left_a_line_is_not_named_by_its_new_square():
    board = chess.Board("8/8/8/3k3r/8/8/8/R3K3 w - - 0 1")
    skewer = Combination.parse("1. any move; 1... x moves, forced; 2. X takes y, X crosses x; wins")
    assert "stood behind the king." in skewer.played_on(board, ["Ra5+", "Ke4", "Rxh5"]).sentence()
    board = chess.Board("7k/8/8/3q3r/1P6/8/7P/RR4K1 w - - 0 1")
    assert "stood behind the queen." in skewer.played_on(board, ["Ra5", "Qd2", "Rxh5+"]).sentence()
