import chess
import numpy as np
import pytest

import tabiya
from tabiya.datasets.fen import encode_move
from tabiya.datasets.table import GameTable
from tabiya.datasets.whole_games import board_after, table_of
from tabiya.language.legality import frequency_baselines
from tabiya.language.notations import BoardChanges, notation_named
from tabiya.language.run import count_copies
from tabiya.language.tokens import START, move_tokenizer, tokenize_games

ODD_MOVES = "e4 d5 e5 f5 exf6 Nc6 fxg7 Be6 gxh8=N Qd6 Bb5 O-O-O Nf3 a5 O-O a4 b4 axb3 Nc3 bxa2 Re1 Qxh2+"


def table(*games):
    return table_of([list(map(encode_move, board_after(game).move_stack)) for game in games], "test")


@pytest.fixture(scope="module")
def games():
    sample = tabiya.sample_games().table()
    return GameTable.concat([table(ODD_MOVES), sample.take(range(8))])


def replayed(games, row, plies=60):
    board = chess.Board()
    for move in games.moves(row)[:plies]:
        yield board, move
        board.push(move)


@pytest.mark.parametrize(
    "text", ["pgn", "uci", "moves", "english", ";|{number}.{san}|{san}", "{side}: {piece} {from}-{to},"]
)
def test_a_move_is_read_back_as_itself_and_no_part_of_it_as_another(text, games):
    notation = notation_named(text)
    for row in range(3):
        for board, move in replayed(games, row):
            spelt = notation.spell(board, move) + " "
            prefixes = (notation.read(board, spelt[:end]) for end in range(len(spelt) + 1))
            promotion = chess.QUEEN if text == "english" and move.promotion else move.promotion
            assert next(filter(None, prefixes)).move == chess.Move(
                move.from_square, move.to_square, promotion
            )


@pytest.mark.parametrize(
    ("text", "attempt"),
    [
        ("moves", "-Bf3"),  # the wrong piece
        ("moves", "-pe5"),  # the wrong side
        ("moves", "+Nd4"),
        ("moves", "-Nf3+Nf5"),
        ("moves", "-Nf3+Bd4"),
        ("moves", "-Nf3+nd4"),
        ("moves", "-Nf3-pe5-pe5"),
        ("moves", "-Ke1+Kh1"),  # python-chess takes this for castling
        ("uci", " e1h1 "),
        ("uci", " 0000 "),
        ("pgn", " 4. -- "),
        ("pgn", " 4. O-O-O "),
        ("pgn", " 1-0 and so on for long "),
        ("{piece}{from}{to}", " Bf3d4 "),
        ("english", " White moves bishop from f3 to d4."),
        ("english", " Black moves pawn from a7 to a6."),
    ],
)
def test_a_wrong_attempt_is_illegal(text, attempt):
    assert notation_named(text).read(board_after("e4 e5 Nf3 Nc6 Bc4 Bc5"), attempt).move is None


def test_the_moves_text_lists_every_change_of_the_board(games):
    tokenizer = move_tokenizer()
    for row, tokens in enumerate(tokenize_games(games, 30)):
        text = "".join(BoardChanges().spell(board, move) for board, move in replayed(games, row))
        assert tokens[0] == START
        assert tokens[tokens != START].tolist() == tokenizer.encode(text)
        pieces = chess.Board().piece_map()
        for change in tokenizer.convert_ids_to_tokens(tokens[tokens != START].tolist()):
            piece, square = chess.Piece.from_symbol(change[1]), chess.parse_square(change[2:])
            if change[0] == "-":
                assert pieces.pop(square) == piece
            else:
                assert pieces.setdefault(square, piece) is piece
        board = board_after(" ".join(move.uci() for move in games.moves(row)[:60]))
        assert pieces == board.piece_map()


def test_copies_are_counted_by_their_first_moves():
    training = table("e4 e5 Nf3 Nc6 Bb5 a6", "d4 d5 c4 e6", "e4 c5 Nc3 Nc6")
    found = count_copies(table("e4 e5 Nf3 Nc6 Bc4", "e4 e5 Nc3 Nc6", "c4 d5 d4 e6"), training, 2)
    assert (found.games, found.copies, found.median_new_move) == (3, 1, 2)


def test_only_a_mate_has_a_result():
    games = table("f3 e5 g4 Qh4#", "e4 f6 d4 g5 Qh5#", "e4")
    assert [games.game(row).headers["Result"] for row in range(3)] == ["0-1", "1-0", "*"]


def test_the_frequency_tables_score_as_python_chess_says(games):
    counted = [
        (board.ply(), board.piece_at(move.from_square), move)
        for row in range(1, 9)
        for board, move in replayed(games, row, 20)
    ]
    found = frequency_baselines(games.take(range(1, 9)), games.take([0, 1]), 10)
    for name, period in (("frequency table by side", 2), ("frequency table by move", 20)):
        shares = [
            np.mean(
                [
                    board.piece_at(move.from_square) == piece and move in set(board.legal_moves)
                    for ply, piece, move in counted
                    if ply % period == board.ply() % period
                ]
            )
            for row in (0, 1)
            for board, _ in replayed(games, row, 20)
        ]
        assert found[name].mean == pytest.approx(np.mean(shares))
