import chess
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ODD_FENS, boards_of, slow_attributes

import tabiya
from tabiya import Positions
from tabiya.datasets.attributes import ALL_ATTRIBUTES, board_from_attributes, mirror_attribute, mirror_value
from tabiya.datasets.snapshots import fens_of, positions_from_json, positions_to_json


@st.composite
def boards(draw):
    """Any mix of promoted pieces and stacked pawns, with the kings out of reach behind pawns."""
    board = chess.Board("6nk/6pp/8/8/8/8/PP6/KN6 w - - 0 1")
    free = [s for s in range(8, 56) if not board.piece_at(s) and not chess.BB_KNIGHT_ATTACKS[s] & board.kings]
    squares = draw(st.permutations(free))
    for letters in ("PPNBRQ", "ppnbrq"):
        for letter in draw(st.lists(st.sampled_from(letters), max_size=6)):
            board.set_piece_at(squares.pop(), chess.Piece.from_symbol(letter))
    return board


@given(boards())
def test_attributes_give_back_the_board(board):
    values = Positions.from_fens([board]).attributes(0)
    assert values.items() <= slow_attributes(board).items()
    assert board_from_attributes(values).board_fen() == board.board_fen()


@given(boards())
def test_mirrored_attributes_describe_the_mirrored_board(board):
    mirrored = {
        mirror_attribute(name): mirror_value(name, value) for name, value in slow_attributes(board).items()
    }
    assert mirrored == slow_attributes(board.mirror())


def test_every_position_of_random_games_is_what_python_chess_plays(random_file, random_games):
    positions = tabiya.read_games(random_file).positions()
    boards = [board for game in random_games for board in boards_of(game)]
    assert [positions.fen(row) for row in range(len(positions))] == [board.fen() for board in boards]
    rows = [slow_attributes(board) for board in boards[::3]]
    assert any(row["wX"] != "-" for row in rows) and any(row["bcp"].count("+") for row in rows)
    for name in ALL_ATTRIBUTES:
        assert positions[::3].values(name).tolist() == [row[name] for row in rows]


def test_tracked_pieces_are_followed_from_their_home_squares(random_file, random_games):
    expected = []
    for game in random_games:
        board, at = (
            chess.Board(),
            {"wqR": 0, "wkR": 7, "wqN": 1, "wkN": 6, "bqR": 56, "bkR": 63, "bqN": 57, "bkN": 62},
        )
        expected.append(at)
        for move in game.mainline_moves():
            origin, target = move.from_square, move.to_square
            if board.is_castling(move):
                origin, target = (origin + 3, origin + 1) if target > origin else (origin - 4, origin - 1)
            at = {name: target if s == origin else None if s == target else s for name, s in at.items()}
            board.push(move)
            expected.append(at)
    positions = tabiya.read_games(random_file).positions(identity="tracked")
    for name in at:
        assert positions.values(name).tolist() == [
            "-" if row[name] is None else chess.square_name(row[name]) for row in expected
        ]
    for row in range(0, len(positions), 41):
        assert (
            board_from_attributes(positions.attributes(row)).board_fen() == positions.board(row).board_fen()
        )


def test_tracked_identity_needs_games(tmp_path):
    (tmp_path / "a.fen").write_text(chess.STARTING_FEN)
    with pytest.raises(tabiya.InputError, match="no moves to follow"):
        tabiya.read_games(tmp_path / "a.fen").positions(identity="tracked")


@pytest.mark.parametrize(
    ("where", "plies"),
    [
        ({"move": 21}, [42]),
        ({"move": "15-17"}, [30, 32, 34]),
        ({"move": 21, "turn": "black"}, [41]),
        ({"move": 2, "turn": "both"}, [3, 4]),
        ({"ply": "5-8", "turn": "white"}, [6, 8]),
    ],
)
def test_moves_plies_and_turns_select_positions(random_file, random_games, where, plies):
    positions = tabiya.read_games(random_file).positions(**where)
    lengths = [len(list(game.mainline_moves())) for game in random_games]
    expected = [(game, ply) for game, length in enumerate(lengths) for ply in plies if ply <= length]
    assert list(zip(positions.game.tolist(), positions.ply.tolist(), strict=True)) == expected


def test_a_position_reaches_its_game(sample, sample_pgn):
    moves = list(sample_pgn[7].mainline_moves())
    assert (sample.earlier_moves(7), sample.later_moves(7), sample.next_move(7)) == (
        moves[:42],
        moves[42:],
        moves[42],
    )
    assert sample.tags(7) == dict(sample_pgn[7].headers)
    assert sample.board(7, history=True).move_stack == moves[:42]


def test_a_game_falls_on_one_side_of_a_split_in_every_file(random_file, random_games, tmp_path):
    learned, held_out = tabiya.read_games(random_file).positions().split(0.3, seed=4)
    assert len(held_out) and not set(learned.game) & set(held_out.game)
    (tmp_path / "reversed.pgn").write_text("\n\n".join(map(str, random_games[::-1])))
    again = tabiya.read_games(tmp_path / "reversed.pgn").positions(move=3).split(0.3, seed=4)[1]
    assert set(59 - again.game) == set(held_out.game)


def test_snapshots_keep_the_positions():
    positions = Positions.from_fens(ODD_FENS)
    assert fens_of(positions) == ODD_FENS
    assert np.array_equal(positions_from_json(positions_to_json(positions), "diagram").codes, positions.codes)


@pytest.mark.parametrize(
    ("fen", "cause"),
    [
        ("", "empty"),
        ("8/8/8/8/8/8/8/8", "king is missing"),
        ("P3k3/8/8/8/8/8/8/4K3", "last rank"),
        ("x/y", "not a FEN"),
    ],
)
def test_impossible_fens_are_refused_with_the_cause(fen, cause):
    with pytest.raises(tabiya.InputError, match=cause):
        Positions.from_fens([fen])
