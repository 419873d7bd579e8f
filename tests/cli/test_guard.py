"""The guard on outputs, with real commands."""

import gzip
import os
import subprocess
import sys
from pathlib import Path

import click
import pandas as pd
import pytest
from support import BENONI_FEN, games_in

import tabiya
from tabiya.cli import main
from tabiya.cli.contents import Contents, contents_of
from tabiya.cli.outputs import Output, folder_option
from tabiya.datasets.sample import SAMPLE_PATH
from tabiya.files import check_replaceable, write_text

FIND = ("--pattern", "[bK=g8]")


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def folder(cli):
    """Games in a folder, one file of them through a link; a table of games; and a corpus."""
    games = "\n\n[Event ".join(gzip.decompress(SAMPLE_PATH.read_bytes()).decode().split("\n\n[Event ")[:20])
    for name in ("dir/a.pgn", "b.pgn", "linked.pgn", "notes.txt"):
        write_text(name, games)
    Path("dir/link.pgn").symlink_to("../linked.pgn")
    Path("alias").symlink_to("dir")
    write_text("dir/players.csv", "name,born\nTal,1936\n")
    write_text("table.csv", "id,moves\n1,e4 e5 Nf3\n")
    tabiya.import_games(tabiya.read_games("b.pgn"), "corpus")


@pytest.mark.parametrize(
    "arguments",
    [
        ("find", "dir", *FIND, "-o", "dir/a.pgn"),
        ("find", "dir", *FIND, "-o", "alias/a.pgn"),
        ("find", "dir", *FIND, "-o", "linked.pgn"),
        ("find", "dir", *FIND, "-o", "dir/players.csv"),
        ("find", "dir/*.pgn", *FIND, "-o", "dir/a.pgn"),
        ("find", "~/b.pgn", *FIND, "-o", "dir/../b.pgn"),
        ("find", "b.pgn", *FIND, "-o", "new/../b.pgn"),
        ("find", "b.pgn", *FIND, "-o", "table.csv"),
        ("find", "b.pgn", *FIND, "-o", "x.csv", "-o", "X.CSV"),
        ("trend", "b.pgn", *FIND, "-o", "x.png", "--plot", "./x.png"),
        ("mine", "corpus", "-o", "corpus/_manifest.json"),
        ("mine", "b.pgn", "-o", "corpus/part-000000.parquet"),
        ("mine", "dir/a.pgn", "-o", "b.pgn"),
        ("learn", "dir/a.pgn", "-o", "notes.txt"),
        ("workbench", "--lists", "b.pgn", "--no-browser"),
    ],
    ids=lambda arguments: " ".join(arguments),
)
def test_a_refused_command_changes_nothing(cli, folder, arguments, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(Path.cwd()))
    before = everything()
    cli(*arguments, status=1)
    assert everything() == before


def test_results_may_be_written_beside_the_games_and_written_again(cli, folder):
    for support in (0.9, 0.8):
        cli("mine", "dir", "--no-names", "--min-support", support, "-o", "dir/r.html", "-o", "dir/c.json")
    assert (
        min(concept.support for concept in tabiya.read_concepts("dir/c.json").to_frame().itertuples()) < 0.9
    )
    for limit in (10, 5):
        found = cli("find", "b.pgn", *FIND, "--limit", limit, "-o", "m.pgn", "-o", "m.csv", "--json")
    assert (
        len(games_in(Path("m.pgn").read_text())) == found["games"] == pd.read_csv("m.csv")["game"].nunique()
    )
    for total in (40, 60):
        assert cli("import", "b.pgn", "-o", "corpus", "--json")["total"] == total


def test_a_new_command_is_guarded_with_no_code_of_its_own(cli, monkeypatch):
    @click.command()
    @click.argument("source")
    @click.option("--extra", type=Output())
    @folder_option("")
    def new(source, extra, folder):
        check_replaceable(folder / "model")
        write_text(folder / "fixed.txt", "fixed")
        if extra:
            write_text(extra, "extra")

    monkeypatch.setattr(main, "commands", {"new": new})
    write_text("out/model/weights", "weights")
    assert "is an input" in cli("new", "out/model", "-o", "out", status=1).stderr
    assert "two outputs" in cli("new", "x", "-o", "out", "--extra", "out/fixed.txt", status=1).stderr
    cli("new", "x", "-o", "out", "--extra", "out/other.txt")
    assert [Path("out", name).read_text() for name in ("fixed.txt", "other.txt")] == ["fixed", "extra"]


def test_a_file_on_standard_input_is_an_input(cli, folder):
    before = everything()
    with Path("b.pgn").open("rb") as games:
        command = [sys.executable, "-m", "tabiya", "find", "-", *FIND, "-o", "b.pgn"]
        assert subprocess.run(command, stdin=games, capture_output=True, check=False).returncode == 1
    assert everything() == before


def test_a_closed_pipe_loses_no_file(cli, folder):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "tabiya", "nilpatterns", "b.pgn", "-o", "piped.csv"]
    status = subprocess.run(command, stdout=writer, stderr=writer, check=False).returncode
    os.close(writer)
    cli("nilpatterns", "b.pgn", "-o", "plain.csv")
    assert (status, Path("piped.csv").read_bytes()) == (0, Path("plain.csv").read_bytes())


@pytest.mark.parametrize(
    ("data", "contents"),
    [
        ('[Event "x"]\r\n\r\n1. e4 *'.encode("utf-16"), Contents.GAMES),
        (b"\xef\xbb\xbf1.d4 Nf6", Contents.GAMES),
        (gzip.compress(b"1. e4", mtime=0), Contents.GAMES),
        (b'{"games": [{"url": "u", "pgn": "1. e4"}]}', Contents.GAMES),
        (b'id;"Moves"\n1;e2e4 e7e5', Contents.GAMES),
        (b'[{"white":"A","black":"B","result":"1-0","moves":["e4","e5"]}]', Contents.GAMES),
        (b'{"game": {"PGN": ["e4"]}}\n{"game": {"PGN": ["d4"]}}', Contents.GAMES),
        (b'```json\n[{"uci": ["e2e4"]}]\n```', Contents.GAMES),
        (b"white|AN\nA|e4 e5", Contents.GAMES),
        (b'white,san\n"A,e4 e5\nB,d4 d5\n', Contents.GAMES),
        (b'[{"rule": "lever", "moves": [31, 12]}]', Contents.OTHER),
        (b"game,ply,FEN\n", Contents.POSITIONS),
        (BENONI_FEN.encode(), Contents.POSITIONS),
        (b'{\n "kind": "session",\n "format_version": 1, "moves": "e4"}', Contents.STORED),
        (b"rule,moves\nlever,31\n", Contents.OTHER),
        (b"<!doctype html>\n1. e4 e5", Contents.OTHER),
        (b"% 1. e4\nrel(bK,[bkB]).", Contents.OTHER),
        (b"/* After\n1. d4 Nf6 */\nrel(bK,[bkB]).", Contents.OTHER),
        (b"", Contents.OTHER),
    ],
)
def test_games_are_known_whatever_the_name(tmp_path, data, contents):
    (tmp_path / "file").write_bytes(data)
    assert contents_of(tmp_path / "file") == contents
