"""Workbooks, Parquet and Arrow tables, best moves, folders, and the files of other programs."""

import gzip
import io
import json
import tarfile
import zipfile
from datetime import date, datetime, time
from pathlib import Path

import chess
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import BENONI_FEN

import tabiya

FILES = Path(__file__).with_name("files")
GAME = '[White "Alpha"]\n[Black "Beta"]\n\n1. e4 e5 1-0\n'
BOARD = chess.Board()
MOVES = [BOARD.push_san(word) for word in ("e4", "e5", "Nf3")]
LICHESS = pa.table(
    {
        "Event": pa.array(["Rated Blitz game"] * 2).dictionary_encode(),
        "White": ["Ján", "Bo"],
        "Black": pa.array(["Bo", "Ján"], pa.large_string()),
        "Result": ["1-0", "0-1"],
        "WhiteTitle": [None, "GM"],
        "WhiteElo": pa.array([1500, None], pa.int16()),
        "BlackElo": [1600.0, float("nan")],
        "UTCDate": [date(2013, 1, 2), date(2014, 3, 4)],
        "UTCTime": pa.array([time(23, 4, 12)] * 2, pa.time32("ms")),
        "TimeControl": ["180+2"] * 2,
        "movetext": ["1. e4 { [%clk 0:03:00] } 1... e5 2. Nf3 1-0", "1. e4 e5 2. Nf3 0-1"],
    }
)


def as_bytes(table, kind):
    sink = io.BytesIO()
    if kind == "parquet":
        pq.write_table(table, sink, row_group_size=1)
    else:
        with (pa.ipc.new_file if kind == "feather" else pa.ipc.new_stream)(sink, table.schema) as writer:
            writer.write_table(table, 1)
    return sink.getvalue()


def workbook(sheets, hidden=(), merged=None):
    book, sink = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
        if merged:
            sheet.merge_cells(merged)
    book.save(sink)
    return sink.getvalue()


def zipped(members):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return sink.getvalue()


@pytest.mark.parametrize("packing", ["", ".gz", ".zip"])
@pytest.mark.parametrize("kind", ["parquet", "feather", "arrow"])
def test_a_table_as_lichess_publishes_it_is_read(saved, notices, kind, packing):
    data = as_bytes(LICHESS, kind)
    data = {"": data, ".gz": gzip.compress(data), ".zip": zipped({f"a.{kind}": data})}[packing]
    table = tabiya.read_games(saved(f"a.{kind}{packing}", data), speed="blitz").table()
    assert [table.moves(row) for row in range(len(table))] == [MOVES] * 2
    names = ["white", "black", "result", "year", "white_elo", "black_elo"]
    assert [table.column(name)[0].as_py() for name in names] == ["Ján", "Bo", "1-0", 2013, 1500, 1600]
    assert [table.tags(0)[name] for name in ("UTCDate", "UTCTime")] == ["2013.01.02", "23:04:12"]
    assert (table.column("black_elo")[1].as_py(), notices) == (None, [])


def test_lists_structs_and_timestamps_are_cells_too(saved):
    columns = {"moves": [["e2e4", "e7e5", "g1f3"]], "white": [{"rating": 2210, "username": "Al"}]}
    columns["date"] = pa.array([1_600_000_000_123_456_789], pa.timestamp("ns", "UTC"))
    table = tabiya.read_games(saved("a.parquet", as_bytes(pa.table(columns), "parquet"))).table()
    assert table.moves(0) == MOVES
    assert [table.column(name)[0].as_py() for name in ("white", "white_elo", "year")] == ["Al", 2210, 2020]


def test_a_folder_of_parquet_files_is_no_corpus_and_a_corpus_part_is_no_table(saved, tmp_path):
    for month in (1, 2):
        saved(f"data/year=2013/month={month}/train-00000.parquet", as_bytes(LICHESS, "parquet"))
    assert tabiya.read_games(tmp_path / "data").table().ids.tolist() == [0, 1, 2, 3]
    tabiya.import_games(tabiya.read_games(tmp_path / "data"), tmp_path / "corpus")
    with pytest.raises(tabiya.InputError, match="part of a corpus"):
        tabiya.read_games(tmp_path / "corpus" / "part-000000.parquet").table()


@pytest.mark.parametrize("kind", ["parquet", "feather", "arrow", "xlsx"])
def test_a_table_that_is_cut_short_says_so(saved, kind):
    data = (FILES / "games.xlsx").read_bytes() if kind == "xlsx" else as_bytes(LICHESS, kind)
    with pytest.raises(tabiya.InputError, match="truncated or damaged"):
        tabiya.read_games(saved(f"a.{kind}", data[:-100])).table()


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_each_kind_of_workbook_is_read(suffix):
    table = tabiya.read_games(FILES / f"games.{suffix}").table()
    assert (len(table), table.moves(0), table.column("white").to_pylist()) == (1, MOVES, ["Alpha"])


def test_every_sheet_of_games_is_read_and_the_others_are_named(saved, notices):
    header = ["White", "Date", "White Elo", "Moves"]
    sheets = {
        "Notes": [["Bring", "clocks"]],
        "Round 1": [["Club championship"], [], header, ["Al", datetime(2019, 3, 4), 2210, "e4 e5 Nf3"]],
        "Round 2": [
            header,
            ["Bo", date(2020, 1, 2), 1990.0, "1. e4 e5\n2. Nf3"],
            ["Cy", None, None, "e4 e4"],
        ],
        "Old": [header, ["Di", None, None, "d4 d5"]],
    }
    table = tabiya.read_games(saved("a.xlsx", workbook(sheets, hidden=["Old"]))).table()
    rows = table.to_frame()[["id", "white", "date", "white_elo"]].values.tolist()
    assert rows == [[0, "Al", "2019.03.04", 2210], [1, "Bo", "2020.01.02", 1990]]
    assert [table.moves(0), table.moves(1)] == [MOVES] * 2
    for told in ("did not read Notes", "did not read Old", "a.xlsx/Round 2:3: illegal move"):
        assert any(told in notice for notice in notices)


@pytest.mark.parametrize("header", [[], [["game", "position"]]])
def test_a_sheet_of_positions_is_read_with_its_merged_cells(saved, header):
    rows = [*header, [7, BENONI_FEN], [None, chess.STARTING_FEN]]
    path = saved("a.xlsx", workbook({"A": rows}, merged=f"A{len(rows) - 1}:A{len(rows)}"))
    positions = tabiya.read_games(path).positions()
    assert [positions.fen(0), positions.fen(1)] == [BENONI_FEN, chess.STARTING_FEN]
    assert positions.game_count == (1 if header else 2)


def test_a_workbook_without_games_says_what_it_has(saved):
    with pytest.raises(tabiya.InputError, match="first row holds: name, fee"):
        tabiya.read_games(saved("a.xlsx", workbook({"A": [["name", "fee"], ["Al", 5]]}))).table()


def test_the_best_moves_of_an_epd_are_games_as_python_chess_reads_them(saved, notices):
    start = chess.Board(BENONI_FEN).epd()
    lines = [
        f'{start} bm dxc6; id "one; bm a3"; c0 "a4=5";',
        f'{start} am h3; bm Nc4 a4; id "two";',
        f'{start} am h3; id "three";',
        f'{start} bm Qh8; id "four";',
    ]
    path = saved("suite.epd", "\n".join(lines))
    table = tabiya.read_games(path, rows="games").table()
    best = [[move] for line in lines[:2] for move in chess.Board.from_epd(line)[1]["bm"]]
    assert [table.moves(row) for row in range(len(table))] == [*best, []]
    assert (table.ids.tolist(), table.is_diagram.tolist()) == ([0, 1, 1, 2], [False, False, False, True])
    assert (table.start(1).epd(), table.tags(2)["id"]) == (start, "two")
    assert "suite.epd:4: in bm, illegal move" in notices[0]
    assert tabiya.find(tabiya.read_games(path, rows="games"), "[wap=4]").to_frame()["game"].tolist() == [1]
    assert tabiya.read_games(path).table().is_diagram.tolist() == [True] * 4


@pytest.mark.parametrize("packed", [False, True])
def test_all_that_can_be_read_in_a_folder_is_read_and_the_rest_is_named(saved, tmp_path, notices, packed):
    read = {
        "a.pgn": GAME,
        "b.json": json.dumps([{"white": "Json", "moves": "d4 d5"}]),
        "c.parquet": as_bytes(LICHESS, "parquet"),
        "d.xlsx": (FILES / "games.xlsx").read_bytes(),
        "e.txt": GAME.replace("Alpha", "Text"),
    }
    unread = {
        "round2.pgn.7z": b"7z\xbc\xaf'\x1c",
        "deep/club.cbh": b"\0\0,\0",
        "cut.parquet": as_bytes(LICHESS, "parquet")[:-100],
        "notes.txt": "Bring clocks.",
        "settings.json": '{"moves": 40}',
        "fees.xlsx": workbook({"A": [["name", "fee"]]}),
        "found.json": json.dumps({"kind": "concepts", "format_version": 1, "fen": BENONI_FEN}),
    }
    files = read | unread | {".DS_Store": "x", "~$d.xlsx": "x"}
    for name, content in files.items():
        saved(f"in/{name}", content)
    table = tabiya.read_games(saved("in.zip", zipped(files)) if packed else tmp_path / "in").table()
    assert table.column("white").to_pylist() == ["Alpha", "Json", "Ján", "Bo", "Alpha", "Text"]
    told = " ".join(notices)
    assert {name for name in files if name in told} == set(unread)
    assert "7-Zip" in told and "ChessBase" in told and "damaged" in told


def tarred():
    sink = io.BytesIO()
    with tarfile.open(fileobj=sink, mode="w:gz") as archive:
        archive.add(FILES / "names.pgn", "names.pgn")
    return sink.getvalue()


JUNK = bytes(range(256)) * 3 + b"\n1. e4 }"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        *((f"club.{end}", JUNK, "Scid.*export the games as PGN") for end in ("si4", "sg4", "sn4", "si5")),
        *(
            (f"club.{end}", JUNK, "ChessBase.*export the games as PGN")
            for end in ("cbh", "CBG", "cbv", "2cbh")
        ),
        ("renamed.pgn", b"Scid.si\0" + JUNK, "Scid.*export the games as PGN"),
        ("club.zip", zipped({"club.cbh": JUNK}), "ChessBase.*export the games as PGN"),
        ("games.pgn", b"Rar!\x1a\x07" + JUNK, "RAR archive.*Unpack"),
        ("games.gz", tarred(), "tar archive.*Unpack"),
        ("games.docx", zipped({"word/document.xml": GAME}), "word processor"),
        ("book.bin", JUNK, "not a text file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_file_of_another_program_is_refused_by_its_name(saved, name, content, cause):
    with pytest.raises(tabiya.InputError, match=cause):
        tabiya.read_games(saved(name, content)).table()


def test_a_folder_with_only_a_database_names_its_program(saved):
    with pytest.raises(tabiya.InputError, match="Scid"):
        tabiya.read_games(saved("club/club.si4", JUNK).parent)
