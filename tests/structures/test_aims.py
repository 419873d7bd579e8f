"""What moves achieve, in positions from the textbooks."""

import random
from itertools import pairwise

import chess
import pytest

from tabiya.structures.aims import aims
from tabiya.structures.piece_aims import PLAN, Aim, mirrored_words
from tabiya.structures.usual_aims import tried_games, usual

KINGS_INDIAN = "d4 Nf6 c4 g6 Nc3 Bg7 e4 d6 Nf3 O-O Be2 e5 O-O Nc6 d5 Ne7 Ne1 Nd7 Be3"
CARLSBAD = "d4 d5 c4 e6 Nc3 Nf6 cxd5 exd5 Bg5 c6 e3 Be7 Bd3 O-O Nf3 Nbd7 O-O Re8 Qc2 Nf8 Rab1 Ng6"
ISOLANI = "e4 c6 d4 d5 exd5 cxd5 c4 Nf6 Nc3 e6 Nf3 Be7 Bd3 dxc4 Bxc4 O-O O-O Nc6 Re1"
FRENCH = "e4 e6 d4 d5 e5"
SVESHNIKOV = "e4 c5 Nf3 Nc6 d4 cxd4 Nxd4 Nf6 Nc3 e5 Ndb5 d6 Bg5 a6 Na3 b5"
DRAGON = "e4 c5 Nf3 d6 d4 cxd4 Nxd4 Nf6 Nc3 g6 Be3 Bg7 f3 O-O Qd2 Nc6 O-O-O Bd7 h4 Rc8 Kb1 Ne5"


def board_after(moves):
    board = chess.Board()
    for san in moves.split():
        board.push_san(san)
    return board


def route(text):
    squares = list(map(chess.parse_square, text.split("-")))
    return [chess.Move(*pair) for pair in pairwise(squares)]


@pytest.mark.parametrize(
    ("moves", "squares", "aim"),
    [
        (KINGS_INDIAN, "f7-f5", "attacks the base of the chain on e4"),
        (KINGS_INDIAN, "c7-c6", "attacks the head of the chain on d5"),
        (KINGS_INDIAN, "b2-b4", "prepares c4-c5"),
        (KINGS_INDIAN + " f5 Bd3", "f5-e4", "opens the f-file"),
        (CARLSBAD, "b2-b4-b5", "carries out the minority attack"),
        (CARLSBAD, "a7-a5", "restrains b4"),
        (CARLSBAD, "f1-c1", "takes the half-open c-file"),
        (ISOLANI, "c6-b4-d5", "blockades the isolated pawn on d4"),
        (ISOLANI, "d4-d5", "advances the isolated pawn"),
        (FRENCH, "c7-c5", "attacks the base of the chain on d4"),
        (FRENCH, "f7-f6", "attacks the head of the chain on e5"),
        (SVESHNIKOV, "c3-d5", "occupies the outpost on d5"),
        (SVESHNIKOV, "g5-f6", "removes a guard of the outpost on d5"),
        (DRAGON, "h4-h5", "attacks the king's shelter on g6"),
        (DRAGON, "e3-h6", "offers to exchange the fianchettoed bishop"),
        (DRAGON, "c8-c3", "sacrifices the exchange"),
        (DRAGON.partition(" Bg7")[0], "f8-g7", "takes the long diagonal"),
    ],
)
def test_a_textbook_move_has_its_textbook_aim(moves, squares, aim):
    assert aim in aims(board_after(moves), route(squares))


@pytest.mark.parametrize(
    ("moves", "squares", "words"),
    [
        (KINGS_INDIAN, "b2-b4", "minority"),
        (DRAGON, "c3-d5", "outpost"),
        (CARLSBAD, "e8-e6", "file"),
        (CARLSBAD, "a7-a5", "majority"),
        ("d4 Nf6 c4 g6 Nc3 d6 e4 e5 d5", "f8-g7", "long diagonal"),
        ("d4 Nf6 c4 c5 d5 e6 Nc3 exd5 cxd5 d6 e4", "b7-b5", "gains space"),
        (FRENCH + " c5 Nf3", "b8-c6", "blockades"),
    ],
)
def test_an_aim_is_not_claimed_where_the_board_lacks_it(moves, squares, words):
    assert not any(words in aim for aim in aims(board_after(moves), route(squares)))


def test_any_legal_move_has_the_same_aims_for_either_colour():
    rng, board, flip = random.Random(0), chess.Board(), str.maketrans("12345678", "87654321")
    for _ in range(120):
        before, moves = board.fen(), list(board.legal_moves)
        for move in moves[::4]:
            mirrored = aims(board.mirror(), chess.Move.from_uci(move.uci().translate(flip)))
            assert set(aims(board, move)) == set(map(mirrored_words, mirrored))
        assert board.fen() == before
        board.push(rng.choice(moves))


def test_a_piece_that_is_not_there_achieves_nothing():
    assert aims(chess.Board(), route("e4-e5")) == aims(chess.Board(), route("g1-e2")) == []


@pytest.mark.parametrize("games", [5, 31, 400])
def test_only_an_aim_of_most_games_is_usual(games):
    most, few = Aim(PLAN, "most"), Aim(PLAN, "few")
    each = [[most] * (game % 7 != 3) + [few] * (game < 0.4 * games) for game in range(games)]
    assert usual((each[game] for game in tried_games(games)), games) == [most]
