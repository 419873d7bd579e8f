from functools import partial

import chess
import chess.pgn
import pytest
from support import BENONI_FEN, DATA, games_in, needs_data, write_games

import tabiya
from tabiya.datasets.export import games_as_pgn
from tabiya.jobs import open_runner


def whole(table):
    return games_as_pgn(table, range(len(table)))


def annotated(path):
    with open_runner() as runner:
        return [
            text for part in tabiya.read_games(path).map(whole, runner, annotations=True) for text in part
        ]


def by_python_chess(game):
    return game.accept(chess.pgn.StringExporter()) + "\n\n"


def test_games_are_written_as_python_chess_writes_them(random_file, random_games):
    table = tabiya.read_games(random_file).table()
    assert whole(table) == list(map(by_python_chess, random_games))
    assert games_as_pgn(table, [7, 2]) == [by_python_chess(random_games[row]) for row in (7, 2)]
    assert games_as_pgn(table, []) == []


@pytest.mark.parametrize(
    "fen",
    [
        "8/7k/8/8/Q2Q4/8/8/Q3K3 w - - 0 1",  # three queens need a file, a rank, or both
        "4r1k1/8/8/8/8/1N6/4N3/4K3 w - - 0 1",  # a pinned knight is no rival
        "r3k2r/8/8/8/3pP3/8/1p6/R4K1R b kq e3 0 99",
        "6k1/5ppp/8/8/8/8/8/R3K2R w KQ - 0 1",
    ],
)
def test_every_legal_move_of_an_awkward_position_has_its_san(tmp_path, fen):
    games = []
    for move in chess.Board(fen).legal_moves:
        games.append(chess.pgn.Game.from_board(chess.Board(fen)))
        games[-1].add_variation(move)
    table = tabiya.read_games(write_games(tmp_path / "a.pgn", games)).table()
    assert whole(table) == list(map(by_python_chess, games))


def test_a_table_leaves_with_standard_tags_and_its_text_stays_text(tmp_path):
    (tmp_path / "a.csv").write_text(
        f'white,white_elo,date,my note,fen\nAl,"2,210",43528,"a ""b""]\n1. e4",{BENONI_FEN}\n'
    )
    (game,) = games_in(*whole(tabiya.read_games(tmp_path / "a.csv").table()))
    names = ("White", "WhiteElo", "Date", "FEN")
    assert [game.headers[name] for name in names] == ["Al", "2210", "2019.03.04", BENONI_FEN]
    assert "my_note" in game.headers and not game.variations


CLEAN = "{Start} 1. e4! $14 {Très bon; 1-0} (1. d4 {b} d5 (1... f5)) 1... e5 2. Nf3 Nc6 3. Bc4 d6 4. O-O"


@pytest.mark.parametrize(
    "text",
    [
        f"{CLEAN} 1-0",
        f"{CLEAN} ; the end",
        CLEAN.replace("Nf3", "Sf3").replace("Nc6", "Sc6").replace("Bc4", "Lc4").replace("O-O", "0-0"),
        CLEAN.replace("Nf3", "g1f3").replace("$", "\\$") + " 1:0",
    ],
)
def test_comments_variations_and_glyphs_are_kept_from_the_source(tmp_path, text):
    (tmp_path / "a.pgn").write_bytes(f'[Result "1-0"]\r\n\r\n{text}\r\n'.encode("cp1252"))
    (game,), (expected,) = games_in(*annotated(tmp_path / "a.pgn")), games_in(f"{CLEAN} 1-0")
    assert not game.errors and str(game) == str(expected)


def test_a_corpus_says_that_it_has_no_comments(tmp_path):
    (tmp_path / "a.pgn").write_text(f'[Result "1-0"]\n\n{CLEAN} 1-0')
    tabiya.import_games(tabiya.read_games(tmp_path / "a.pgn"), tmp_path / "corpus")
    with pytest.warns(tabiya.TabiyaWarning, match="only main lines"):
        (text,) = annotated(tmp_path / "corpus")
    assert text.endswith("\n\n1. e4 e5 2. Nf3 Nc6 3. Bc4 d6 4. O-O 1-0\n\n")


@needs_data
@pytest.mark.parametrize("name", ["chesslib/rav_alternative", "scid/res_gameUTF8", "chesscom/sample"])
def test_real_annotated_games_leave_as_they_came(name):
    path = DATA / "formats" / f"{name}.pgn"
    movetext = partial(chess.pgn.StringExporter, headers=False)
    written, source = games_in("".join(annotated(path))), games_in(path.read_text("utf-8-sig"))
    assert [game.accept(movetext()) for game in written] == [game.accept(movetext()) for game in source]
