"""Tables of games and of positions, with the columns of the sites and sets that people take them from."""

import csv
import gzip
import io
import json
import zipfile
from pathlib import Path

import chess
import numpy as np
import pytest
from support import BENONI_FEN, DATA, needs_data

import tabiya
from tabiya.datasets.readers import tables
from tabiya.jobs import open_runner

FILES = Path(__file__).with_name("files")
SAN = "e4 e5 Nf3 Nc6 Bb5 a6 O-O"
BOARD = chess.Board()
MOVES = [BOARD.push_san(word) for word in SAN.split()]
NUMBERED, UCI = chess.Board().variation_san(MOVES), " ".join(move.uci() for move in MOVES)
PGN = '[Event "Live"]\n[Date "2021.03.04"]\n[White "Ján"]\n[Black "Bo"]\n[ECO "C70"]\n\n'
PGN += NUMBERED + " {[%clk 0:03:00]}"

LICHESS = {
    "id": "abcd1234",
    "variant": "standard",
    "createdAt": 1614859200000,
    "status": "resign",
    "players": {
        "white": {"user": {"name": "Ján", "id": "jan"}, "rating": 1500},
        "black": {"user": {"name": "Bo", "id": "bo"}, "rating": 1600},
    },
    "winner": "black",
    "opening": {"eco": "C70", "name": "Ruy Lopez"},
    "moves": SAN,
    "analysis": [{"eval": 18}],
    "clock": {"initial": 180, "increment": 2},
}
CHESS_COM = {
    "url": "https://example.org/game/1",
    "pgn": PGN,
    "time_control": "180+2",
    "initial_setup": chess.STARTING_FEN,
    "fen": BOARD.fen(),
    "rules": "chess",
    "white": {"rating": 1500, "result": "resigned", "@id": "https://example.org/jan", "username": "Ján"},
    "black": {"rating": 1600, "result": "win", "@id": "https://example.org/bo", "username": "Bo"},
    "eco": "https://example.org/openings/Ruy-Lopez",
}
KAGGLE = {
    "id": "x",
    "created_at": "1.61486E+12",
    "winner": "black",
    "increment_code": "3+2",
    "white_id": "Ján",
    "white_rating": 1500,
    "black_id": "Bo",
    "black_rating": 1600,
    "moves": SAN,
    "opening_eco": "C70",
}
PLAIN = {"White": "Ján", "Black": "Bo", "Result": "0-1", "UTCDate": "2021.03.04", "WhiteElo": 1500}
PLAIN |= {"BlackElo": 1600, "ECO": "C70", "TimeControl": "180+2"}


def as_csv(rows, **options):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], **options)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def zipped(name, text):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr(name, text)
    return data.getvalue()


def written(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return tmp_path / name


TWO_GAMES = {
    "lichess.ndjson": f"{json.dumps(LICHESS)}\n\n" * 2,
    "lichess.ndjson.gz": gzip.compress(f"{json.dumps(LICHESS, ensure_ascii=False)}\r\n".encode() * 2),
    "array.json": json.dumps([LICHESS] * 2, indent=2).encode("utf-16"),
    "chess-com.json": json.dumps({"games": [CHESS_COM] * 2}),
    "months.json": json.dumps({"games": []}) + json.dumps({"games": [CHESS_COM]}, indent=1) * 2,
    "pasted.txt": f"```json\n{json.dumps([LICHESS] * 2, indent=1)}\n```\n",
    "match.csv": as_csv([PLAIN | {"game": 1, "moves": SAN}] * 2),
    "month.zip": zipped("03.json", json.dumps({"games": [CHESS_COM] * 2})),
    "kaggle.csv": as_csv([KAGGLE] * 2),
    "kaggle.zip": zipped("games.csv", as_csv([KAGGLE] * 2)),
    "no suffix": as_csv([KAGGLE] * 2),
    "excel.csv": ("My games;;\r\n\r\n" + as_csv([KAGGLE] * 2, delimiter=";")).encode("cp1252"),
    "an.csv": as_csv([PLAIN | {"AN": f"{NUMBERED} 0-1", "moves": 4}] * 2),
    "uci.tsv": as_csv([PLAIN | {"Moves": UCI}] * 2, delimiter="\t"),
    "list.csv": as_csv([PLAIN | {"moves": SAN.split()}] * 2),
    "pgn.csv": as_csv([PLAIN | {"pgn": PGN}] * 2),
    "escaped.csv": as_csv([PLAIN | {"pgn": PGN.replace("\n", "\\n")}] * 2),
    "long cell.csv": as_csv([PLAIN | {"pgn": PGN + " {" + "word " * 40_000 + "}"}] * 2),
}


@pytest.mark.parametrize("name", TWO_GAMES)
def test_a_table_gives_its_games_with_their_tags(tmp_path, name):
    table = tabiya.read_games(written(tmp_path, name, TWO_GAMES[name]), strict=True, speed="blitz").table()
    assert [table.moves(row) for row in range(len(table))] == [MOVES] * 2
    names = ["id", "white", "black", "result", "year", "eco", "white_elo", "black_elo"]
    assert table.to_frame()[names].values[1].tolist() == [1, "Ján", "Bo", "0-1", 2021, "C70", 1500, 1600]


def test_bad_rows_are_skipped_by_line_and_the_rest_are_read(tmp_path):
    drawn = {name: value for name, value in LICHESS.items() if name != "winner"} | {"status": "stalemate"}
    set_up = LICHESS | {"variant": "fromPosition", "initialFen": BENONI_FEN, "moves": "dxc6"}
    rows = [
        drawn,
        LICHESS | {"variant": "atomic"},
        LICHESS | {"moves": "e4 e4"},
        set_up,
        LICHESS | {"moves": ""},
    ]
    games = tabiya.read_games(
        written(tmp_path, "a.ndjson", "\n".join(map(json.dumps, rows)) + '\n{"id": "cut')
    )
    with pytest.warns(tabiya.TabiyaWarning):
        table = games.table()
    assert [skipped.line for skipped in games.report.skips] == [2, 3, 5, 6]
    assert (table.column("result").to_pylist(), table.start(1).fen()) == (["1/2-1/2", "0-1"], BENONI_FEN)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", '{"games": [\n{"pgn": "1. e4"},\n{"pgn', r"a\.json:3: is not valid JSON"),
        ("a.json", '{"name": "x", "size": 3}', "no FEN, pgn or moves column. Its columns are: name, size"),
        ("a.csv", 'white,moves\nAl,"e4 e5\nBo,d4 d5\n', "quote is never closed"),
        ("a.csv", 'white,note,moves\nAl,"open,e4 e5\nBo,x,d4 d5\n', "quote is never closed"),
        ("a.csv", 'white,moves\n"A,e4 e5\nC,d4 d5\n"E",c4 c5\nG,e4\n', r"a\.csv:2: .*quote is never closed"),
        ("a.csv", 'white,moves\nG,e4\n"A,e4 e5\n"E",c4 c5\n', r"a\.csv:3: .*quote is never closed"),
        ("a.csv", 'moves,note\ne4,"open\nd4,x\nc4,y\n', r"a\.csv:2: .*quote is never closed"),
        ("a.csv", "white,moves\nCarlsen, M,e4 e5\n", r"a\.csv:2: the row has 3 cells, and the header 2"),
    ],
)
def test_a_broken_table_names_its_cause(tmp_path, name, content, cause):
    with pytest.raises(tabiya.InputError, match=cause):
        tabiya.read_games(written(tmp_path, name, content)).table()


@pytest.mark.parametrize(("column", "cell"), [("moves", "e4 e5"), ("fen", BENONI_FEN)])
def test_a_row_with_too_many_cells_is_skipped_and_named(tmp_path, column, cell):
    path = written(tmp_path, "a.csv", f"white,black,{column}\nCarlsen, M,B,{cell}\nC,D,{cell},,\n")
    with pytest.warns(tabiya.TabiyaWarning, match=r"a\.csv:2: .*the row has 4 cells, and the header 3"):
        assert tabiya.read_games(path).table().column("white").to_pylist() == ["C"]


def test_a_cell_of_several_lines_may_hold_commas(tmp_path):
    path = written(tmp_path, "a.csv", "moves,note\n" + 'e4,"a, b\n""c"", d\ne, f\ng, h\ni, j\nk" \n' * 40)
    assert len(tabiya.read_games(path, tag="note=k", strict=True).table()) == 40


@pytest.mark.parametrize(
    ("row", "start", "moves"),
    [
        (
            {"FEN": BENONI_FEN, "Moves": "d5c6 b7c6"},
            BENONI_FEN,
            list(map(chess.Move.from_uci, ["d5c6", "b7c6"])),
        ),
        ({"fen": BOARD.fen(), "moves": SAN}, chess.STARTING_FEN, MOVES),
        ({"pgn": PGN, "fen": BOARD.fen()}, chess.STARTING_FEN, MOVES),
    ],
)
def test_with_a_fen_and_moves_rows_are_positions_unless_games_are_asked_for(tmp_path, row, start, moves):
    path = written(tmp_path, "a.csv", as_csv([row | {"Themes": "fork short"}]))
    with pytest.warns(tabiya.TabiyaWarning, match='rows="games"'):
        assert tabiya.read_games(path).positions().fen(0) == row.get("fen", BENONI_FEN)
    table = tabiya.read_games(path, rows="games", tag="Themes=fork").table()
    assert (table.start(0).fen(), table.moves(0)) == (start, moves)


@needs_data
def test_real_puzzles_are_what_their_table_says():
    import pandas as pd
    import pyarrow as pa

    path = DATA / "puzzles" / "lichess-puzzles.csv.zst"
    frame = pd.read_csv(pa.input_stream(path))
    frame = frame[frame["Themes"].str.split().map(lambda themes: "skewer" in themes)]
    table = tabiya.read_games(path, rows="games", tag="Themes=skewer").table()
    assert table.column("fen").to_pylist() == frame["FEN"].tolist()
    assert [" ".join(map(str, table.moves(row))) for row in range(len(table))] == frame["Moves"].tolist()


@pytest.mark.parametrize("name", ["rows-game.csv", "rows-game_id.csv"])
def test_rows_that_share_a_game_are_one_game(name):
    games = tabiya.read_games(FILES / name, player="alpha")
    assert (games.positions().game_count, games.report.distinct_games) == (2, 2)
    first = tabiya.read_games(FILES / name, limit=1).positions()
    assert (len(first), first.tags(0)["White"]) == (10, "alpha")


def test_games_that_start_alike_still_split(tmp_path):
    positions = tabiya.read_games(FILES / "forty-games-from-start.csv").positions()
    learned, held_out = positions.split(0.2)
    assert 4 <= held_out.game_count <= 12 and learned.game_count + held_out.game_count == 40
    games = tabiya.read_games(FILES / "forty-games-from-start.csv")
    tabiya.import_games(games, tmp_path / "c", dedupe=True)
    assert tabiya.read_games(tmp_path / "c").table().is_diagram.sum() == 240


@pytest.mark.parametrize("shuffled", [False, True])
def test_no_game_lies_in_two_shards(tmp_path, monkeypatch, shuffled):
    monkeypatch.setattr(tables, "ROWS_PER_RUN", 20)
    header, *lines = (FILES / "forty-games-from-start.csv").read_text().splitlines(keepends=True)
    path = written(
        tmp_path,
        "a.csv",
        header + "".join(np.random.default_rng(0).permutation(lines) if shuffled else lines),
    )
    games = tabiya.read_games(path, limit=1000)  # a limit makes shards small
    games.reader = type(games.reader)(shard_bytes=1000)
    with open_runner() as runner:
        counts = list(games.map(lambda table: len(set(table.ids)), runner))
    assert counts == ([40] if shuffled else [4] * 10)


@pytest.mark.parametrize("name", ["elo-thousands.csv", "date-serial.csv"])
def test_a_spreadsheets_numbers_and_dates_are_read(name):
    table = tabiya.read_games(FILES / name).table()
    assert table.numbers("year").tolist() == [2019, 2020, 2021, 2022]
    assert table.numbers("white_elo").tolist() == [2210, 1990, 2301, 2105]


def test_what_is_assumed_or_cannot_be_read_is_told(tmp_path):
    with pytest.warns(tabiya.TabiyaWarning, match="4 FENs give no side to move"):
        assert tabiya.read_games(FILES / "placement-only.csv").positions().white_to_move.all()
    with pytest.warns(tabiya.TabiyaWarning, match="Date, such as '3/4/19'"):
        table = tabiya.read_games(
            written(tmp_path, "a.csv", f"date,moves\n3/4/19,{SAN}\n3/4/2019,{SAN}")
        ).table()
    assert table.column("year").to_pylist() == [None, 2019]
