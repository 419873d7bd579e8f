"""The guard on outputs, with real commands."""

import gzip
import os
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pandas as pd
import pytest
from support import everything, games_in

import tabiya
from tabiya.cli import main
from tabiya.cli.options import Output, folder_option
from tabiya.datasets.sample import SAMPLE_PATH
from tabiya.files import write_text

FIND = ("--pattern", "[bK=g8]")
ATLAS = ("atlas", SAMPLE_PATH, "--limit", 150)
MINE = ("mine", "b.pgn", "--no-names", "--min-support", 0.8)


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
        ("trend", "b.pgn", *FIND, "-o", "x.png", "-o", "./x.png"),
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
        assert cli("import", "b.pgn", "-o", "corpus", "--keep-repeats", "--json")["total"] == total


def test_a_new_command_is_guarded_with_no_code_of_its_own(cli, monkeypatch):
    @click.command()
    @click.argument("source")
    @click.option("--extra", type=Output())
    @folder_option("")
    def new(source, extra, folder):
        write_text(folder / "fixed.txt", "fixed")
        if extra:
            write_text(extra, "extra")

    monkeypatch.setattr(main, "commands", {"new": new})
    Path("mine.txt").write_text("mine")
    cli("new", "x", "-o", "out", "--extra", "out/other.txt")
    assert "is an input" in cli("new", "out/fixed.txt", "-o", "out", status=1).stderr
    assert "--force" in cli("new", "x", "-o", "out", "--extra", "mine.txt", status=1).stderr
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
    "line",
    [
        "mine b.pgn --where h.pl:wedge -o h.pl",
        "mine b.pgn --against-where h.pl:wedge -o h.pl",
        "lists suggest b.pgn --where h.pl:wedge -o h.pl",
        "mine b.pgn --where c.json:king -o c.json",
        "find b.pgn --pattern [bK=g8] -o b.pgn",
    ],
)
def test_force_does_not_reach_an_input(cli, folder, line):
    Path("h.pl").write_text("concept(wedge, P) :- at(P, wdp, d5).")
    cli(*MINE, "-o", "c.json")
    before = everything()
    assert "is an input" in cli(*line.split(), "--force", status=1).stderr
    assert everything() == before


def test_one_command_leaves_the_results_of_another(cli, folder):
    cli("experiment", "new", "b.pgn", "--positions", 1, "-o", "club.json")
    cli(*MINE, "-o", "out/concepts.json", "-o", "page.html")
    cli(*ATLAS, "-o", "book")
    before = everything()
    cli("learn", "b.pgn", "-o", "club.json", status=1)
    cli("find", "b.pgn", *FIND, "-o", "book/games.pgn", status=1)
    assert "(tabiya mine)" in cli("learn", "b.pgn", "-o", "out/concepts.json", status=1).stderr
    assert everything() == before
    cli("report", "out/concepts.json", "-o", "page.html")  # a page may be drawn again by any command


def test_an_annotated_atlas_is_kept_and_force_spares_the_notes_beside_it(cli):
    cli(*ATLAS, "-o", "book")
    fresh = Path("book/games.pgn").read_text()
    Path("book/games.pgn").write_text(fresh.replace(" 2. ", " { Mine } 2. ", 1))
    Path("book/notes.txt").write_text("notes")
    Path("book").rename("moved")
    before = everything()
    assert "games.pgn: has been changed" in cli(*ATLAS, "-o", "moved", status=1).stderr
    assert everything() == before
    cli(*ATLAS, "-o", "moved", "--force")
    assert [Path("moved", name).read_text() for name in ("games.pgn", "notes.txt")] == [fresh, "notes"]


def test_an_atlas_that_does_not_fit_on_the_disk_leaves_the_old_one_whole(cli):
    resource = pytest.importorskip("resource")
    cli("atlas", SAMPLE_PATH, "--limit", 200, "-o", "book")
    before = everything()
    room = (len(before[Path("book/atlas.html")]) + len(before[Path("book/atlas.json")])) // 2
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        refused = cli("atlas", SAMPLE_PATH, "--limit", 220, "-o", "book", status=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "atlas.html: cannot be written" in refused.stderr
    assert everything() == before


def test_a_run_in_a_folder_of_yours_keeps_your_games_and_notes(cli, folder):
    Path("study/model").mkdir(parents=True)
    Path("study/model/notes.txt").write_text("notes")
    Path("study/games.pgn").write_bytes(Path("b.pgn").read_bytes())
    line = shlex.split(
        "belief run b.pgn --text moves --layers 1 --width 32 --game-moves 3 --own-games 2 -o study"
    )
    before = everything()
    assert "games.pgn" in cli(*line, "--steps", 2, status=1).stderr
    assert everything() == before
    Path("study/games.pgn").rename("study/mine.pgn")
    for more in (["--steps", 2], ["--steps", 3], ["--steps", 4, "--force"]):
        cli(*line, "--continued", 10, *more)
        assert Path("study/model/notes.txt").read_text() == "notes"
    before = everything()
    assert "another --text" in cli("belief", "run", "b.pgn", "-o", "study", status=1).stderr
    assert everything() == before


def test_participants_who_share_a_file_lose_no_answer(cli, folder):
    cli("experiment", "new", "b.pgn", "--positions", 1, "-o", "club.json")
    squares = [f"{file}{rank}" for file in "abcdefgh" for rank in "12345"]
    runs = [
        subprocess.Popen(
            [sys.executable, "-m", "tabiya", "experiment", "run", "club.json", "--participant", name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        for name in "AB"
    ]
    for run in runs:  # all have started before any asks
        run.stdout.readline()
    for run in runs:
        run.stdin.write("".join(f"Q{square}\n" for square in squares).encode())
        run.stdin.close()
    for run in runs:
        run.stdout.read()
        run.wait()
    trials = tabiya.JongmanExperiment.load("club.json").trials
    assert [len(trials[name, 1].entries) for name in "AB"] == [len(squares)] * 2
    cli("experiment", "new", "b.pgn", "--positions", 2, "-o", "club.json", status=1)
    cli("experiment", "new", "b.pgn", "--positions", 2, "-o", "club.json", "--force")
    cli("experiment", "new", "b.pgn", "--positions", 3, "-o", "club.json")  # nobody has taken part in it
    assert len(tabiya.JongmanExperiment.load("club.json").numbers) == 3
