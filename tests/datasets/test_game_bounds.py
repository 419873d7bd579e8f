"""Where one game ends and the next begins, and how long its players had."""

import io
from pathlib import Path

import chess.pgn
import pytest
from support import BENONI_FEN

import tabiya
from tabiya.datasets.readers.sources import ShardReader

FILES = Path(__file__).with_name("files")


def lines_of(path, **options):
    table = tabiya.read_games(path, **options).table()
    return [table.moves(row) for row in range(len(table))]


def played(*texts):
    return [list(chess.pgn.read_game(io.StringIO(text)).mainline_moves()) for text in texts]


def test_the_transcripts_of_chess_gpt_are_games(cli):
    path = FILES / "semicolon-transcript.csv"
    assert lines_of(path) == played("e4 e5 Nf3 Nc6", "e4 c5 Nc3 d6")
    assert cli("find", path, "--plan", "e4", "--json")["games"] == 2


@pytest.mark.parametrize(
    "cell",
    ["e4;e5;Nf3", "; 1. e4 e5 2. Nf3", "1. e4 e5; 2. Nf3;", "e4 e5 Nf3 ; the usual", ";e2e4 e7e5 g1f3"],
)
def test_a_semicolon_in_a_cell_hides_no_move(saved, cell):
    assert lines_of(saved("a.csv", f"white,moves\nAl,{cell}\n")) == played("e4 e5 Nf3")


@pytest.mark.parametrize("text", [(FILES / "two-lists.pgn").read_text(), "e2e4 e7e5\r\nd2d4 d7d5 1-0"])
def test_lines_that_may_be_one_game_or_two_are_refused(saved, text):
    with pytest.raises(tabiya.InputError, match=r"a\.pgn:1: these lines are ambiguous"):
        lines_of(saved("a.pgn", text))


@pytest.mark.parametrize(
    ("text", "games"),
    [
        ("e4 e5 Nf3\nd4 d5 c4\n", ["e4 e5 Nf3", "d4 d5 c4"]),
        ("e4 e5\nd4 d5\nd4 Ke7\nc4 c5\ne4 c6", ["e4 e5", "d4 d5", "c4 c5", "e4 c6"]),
        ("e4 e5 Nf3 Nc6\nBb5 a6 Ba4 Nf6\n", ["e4 e5 Nf3 Nc6 Bb5 a6 Ba4 Nf6"]),
        ("e4 e5\nNf3 Nc6\nd4 d6\nBb5 a6", ["e4 e5 Nf3 Nc6 d4 d6 Bb5 a6"]),
        ('[Event "e"]\n\ne4 e5\nd4 d5', ["e4 e5 d4 d5"]),
        ("1. e4 e5\n2. d4 d5", ["e4 e5 d4 d5"]),
    ],
)
def test_lines_are_games_where_only_that_reading_is_legal(saved, text, games):
    assert lines_of(saved("a.pgn", text)) == played(*games)


def test_a_long_list_of_games_is_read_in_shards(saved):
    games = tabiya.read_games(saved("a.txt", "e2e4 e7e5 g1f3 b8c6\nd2d4 d7d5 c2c4 g8f6\n" * 5000))
    games.reader = ShardReader(shard_bytes=1000)
    table = games.table()
    assert (set(table.lengths), table.numbers("line").tolist()) == ({4}, list(range(1, 10_001)))


def test_two_games_on_one_line_are_not_joined(saved):
    with pytest.raises(tabiya.InputError, match="start again from move 1"):
        lines_of(saved("a.pgn", "1. e4 e5 2. Nf3 Nc6 1. d4 d5 2. c4 Nf6"), strict=True)


def test_a_game_is_read_up_to_the_king_move_that_a_board_added(notices):
    assert lines_of(FILES / "illegal-last.pgn") == played(*["e4 e5 Nf3 Nc6"] * 2)
    (told,) = notices
    assert "illegal-last.pgn:8: the game ends with an illegal king move" in told


@pytest.mark.parametrize(
    ("ending", "kept"),
    [
        ("3. Ke4 Kd5 1-0", "e4 e5 Nf3 Nc6"),
        ("3. Bb5 Kxe5 {[%clk 0:01:00]} *", "e4 e5 Nf3 Nc6 Bb5"),
        ("3. Kf4 1/2-1/2", "e4 e5 Nf3 Nc6"),
        ("3. Ke4 a6 1-0", None),
        ("3. Qh8 1-0", None),
    ],
)
def test_only_kings_at_the_very_end_are_left_out(saved, ending, kept):
    path = saved("a.pgn", f"1. d4 *\n\n1. e4 e5 2. Nf3 Nc6 {ending}")
    assert lines_of(path)[1:] == (played(kept) if kept else [])


def test_rows_with_one_id_and_other_moves_are_other_games():
    games = tabiya.read_games(FILES / "one-id-two-games.csv")
    assert (games.table().ids.tolist(), games.report.distinct_games) == ([0, 1, 2], 3)


@pytest.mark.parametrize(
    ("rows", "ids"),
    [
        (["game_id,moves", "1,e4", "1,e4 e5", "1,1. e4 e5 2. Nf3", "1,e4 c5", "1,e4 c5 c3"], [0, 0, 0, 3, 3]),
        (["game,white,black,fen", "1,exd5,Qxd5,{}", "1,Nxe5,dxe5,{}", "1,3,4,{}"], [0, 0, 0]),
        (["game,fen", "1,{}", "1.0,{}", "１,{}", "NaN,{}", "NaN,{}"], [0, 0, 0, 3, 4]),
        (["game,white,black,fen", "1,Al,Bo,{}", "1,,,{}", "1,Cy,Di,{}", "1,Al,Bo,{}"], [0, 0, 2, 0]),
    ],
)
def test_rows_are_one_game_while_their_moves_and_players_agree(saved, rows, ids):
    path = saved("a.csv", "\n".join(row.format(BENONI_FEN) for row in rows))
    assert tabiya.read_games(path).table().ids.tolist() == ids


def test_clocks_show_that_a_time_control_is_in_minutes(tmp_path):
    path = FILES / "timecontrol-minutes.pgn"
    tabiya.import_games(tabiya.read_games(path, keep_repeats=True), tmp_path / "corpus")
    for source in (path, tmp_path / "corpus"):
        assert len(tabiya.read_games(source, speed="classical").table()) == 3


@pytest.mark.parametrize(
    ("control", "clock", "in_seconds", "speed"),
    [
        ("90+30", "0:01:30", "90+30", "rapid"),
        ("15+60", "0:01:15", "15+60", "classical"),
        ("180+2", "0:03:00", "180+2", "blitz"),
        ("3+2", "0:03:01.5", "180+2", "blitz"),
        ("1+0", "0:01:00", "60+0", "bullet"),
        ("25d5", "24:58", "1500d5", "classical"),
        ("40/90+30:30+30", "1:30:57", "40/5400+30:1800+30", "classical"),
    ],
)
def test_the_unit_of_a_time_control_is_the_one_that_fits_the_clock(saved, control, clock, in_seconds, speed):
    path = saved("a.pgn", f'[TimeControl "{control}"]\n\n1. e4 {{[%clk {clock}]}} *')
    assert tabiya.read_games(path, speed=speed).table().tags(0)["TimeControl"] == in_seconds


def test_a_control_that_may_be_in_minutes_and_has_no_clocks_is_told_of(saved, notices):
    text = '[TimeControl "90+30"]\n\n1. e4 *\n\n[Site "Chess.com"]\n[TimeControl "90+30"]\n\n1. d4 *'
    assert len(lines_of(saved("a.pgn", text), speed="rapid")) == 2
    (told,) = notices
    assert "a.pgn:1: the TimeControl tag is read as seconds" in told and "such games" not in told


@pytest.mark.parametrize("header", ["white,black", "WHITE,BLACK"])
def test_the_players_of_a_table_are_in_its_atlas(saved, cli, tmp_path, header):
    table = tabiya.sample_games().table()
    rows = (f"Alpha,Beta,{' '.join(map(str, table.moves(row)))}\n" for row in range(150))
    path = saved("a.csv", f"{header},moves\n{''.join(rows)}")
    cli("atlas", path, "-o", tmp_path / "book")
    page = "".join(file.read_text("utf-8") for file in (tmp_path / "book").glob("*.html"))
    assert "Alpha – Beta" in page and "? – ?" not in page
