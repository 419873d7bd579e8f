import chess
import pytest
from support import boards_of

import tabiya
from tabiya.study import similar
from tabiya.study.similar import COUNT_COSTS, SQUARE_COSTS, differences


@pytest.fixture(scope="module")
def games(random_file):
    return tabiya.read_games(random_file)


@pytest.fixture(scope="module")
def boards(random_games):
    return [[board.copy(stack=False) for board in boards_of(game)] for game in random_games]


def slow_distance(board, other):
    other, distance = other if other.turn == board.turn else other.mirror(), 0
    for colour in chess.COLORS:
        for kind in chess.PIECE_TYPES:
            ours, theirs = board.pieces(kind, colour), other.pieces(kind, colour)
            distance += SQUARE_COSTS[kind - 1] * len(ours ^ theirs)
            distance += COUNT_COSTS[kind - 1] * abs(len(ours) - len(theirs))
    return distance


@pytest.mark.parametrize(("game", "ply"), [(3, 7), (30, 44), (59, 150)])
def test_the_search_passes_over_no_nearer_game(games, boards, monkeypatch, game, ply):
    monkeypatch.setattr(similar, "CANDIDATES", 0)
    monkeypatch.setattr(similar, "_finer_distances", lambda sought, found: 0)
    board = boards[game][ply]
    nearest = [min(slow_distance(board, other) for other in line) for line in boards]
    found = tabiya.similar_positions(board, games, count=6)
    assert [one.distance for one in found] == sorted(nearest)[:6]
    assert all(nearest[one.game] == slow_distance(board, boards[one.game][one.ply]) for one in found)


def test_a_position_finds_its_own_game_first_in_either_colours(games, boards, random_games):
    board, later = boards[20][31], list(random_games[20].mainline_moves())[31:41]
    found, turned = (tabiya.similar_positions(view, games) for view in (board, board.mirror()))
    assert (found[0].game, found[0].ply, found[0].fen, found[0].differences) == (20, 31, board.fen(), ())
    assert not found[0].reversed and turned[0].reversed and found[0].continuation() == later
    assert [(one.game, one.ply, one.fen) for one in found] == [(one.game, one.ply, one.fen) for one in turned]
    assert len({one.game for one in found}) == 10
    for one in turned:
        assert one.fen == boards[one.game][one.ply].fen() and one.board().turn != board.turn
        one.board().variation_san(one.continuation())  # raises for an illegal move


def test_a_game_that_ends_in_the_position_comes_before_any_that_differs(games, boards):
    assert tabiya.similar_positions(boards[0][-1], games)[0].game == 0


def test_of_two_games_that_differ_alike_the_one_whose_play_carries_over_is_first(tmp_path):
    (tmp_path / "two.pgn").write_text(
        '[Result "0-1"]\n\n1. e4 a6 2. Nf3 a5 3. d4 a4 4. c4 0-1\n\n'
        '[Result "1-0"]\n\n1. e4 a6 2. Nf3 d5 3. d4 c5 4. c4 1-0\n'
    )
    board = chess.Board()
    board.push_san("e4"), board.push_san("h6")
    found = tabiya.similar_positions(board.mirror(), tabiya.read_games(tmp_path / "two.pgn"), ply=2)
    assert [(one.game, one.result) for one in found] == [(1, "0-1"), (0, "1-0")]
    assert found[0].differences == ("White has a3 for a2, h2 for h3",)


def test_only_the_chosen_positions_are_searched(games, boards):
    board, knight = boards[20][31], tabiya.Pattern.parse("[f3=wN]")
    assert {one.ply for one in tabiya.similar_positions(board, games, move=9)} == {18}
    assert {one.ply for one in tabiya.similar_positions(board, games.positions(ply=11))} == {11}
    for one in tabiya.similar_positions(board, games.where(knight)):
        assert chess.Board(one.fen).piece_at(chess.F3) == chess.Piece.from_symbol("N")
    with pytest.raises(tabiya.EmptySelectionError):
        tabiya.similar_positions(board, games, move=900)


def test_the_rows_of_one_game_in_a_table_give_one_position(tmp_path, boards):
    rows = [f"g{game},{boards[game][ply].fen()}" for game in range(3) for ply in (4, 9, 12)]
    (tmp_path / "rows.csv").write_text("\n".join(["game_id,fen", *rows]))
    found = tabiya.similar_positions(boards[1][9], tabiya.read_games(tmp_path / "rows.csv"))
    assert len(found) == 3 and found[0].fen == boards[1][9].fen()


def test_the_differences_name_each_piece_once():
    board = chess.BaseBoard("6k1/5pp1/8/8/8/5N2/1B3PPP/6K1")
    other = chess.BaseBoard("6k1/p4p2/8/8/8/7P/2BN1PP1/6K1")
    assert differences(board, other) == (
        "White has Nd2 for Nf3, h3 for h2, an extra bishop on c2, no bishop on b2",
        "Black has an extra pawn on a7, no pawn on g7",
    )


@pytest.mark.parametrize(
    "given", [{"count": 0}, {"games": "games.pgn"}, {"position": [chess.STARTING_FEN] * 2}]
)
def test_a_wrong_argument_is_named(games, given):
    with pytest.raises(tabiya.InputError):
        tabiya.similar_positions(**{"position": chess.STARTING_FEN, "games": games} | given)
