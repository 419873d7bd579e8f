"""The rule on what may be replaced, as a Python program meets it."""

import gzip
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import everything

import tabiya
from tabiya import InputError, files, stored
from tabiya.datasets.sample import SAMPLE_PATH
from tabiya.files import renames

NAMES = ("a.txt", "b.txt", "inner/c.txt")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("forced", [False, True])
@pytest.mark.parametrize("write", [Path.write_text, tabiya.write_text], ids=["a person's", "Tabiya's"])
def test_games_are_not_replaced_by_what_was_mined_from_them(write, forced, paper):
    write(Path("a.pgn"), gzip.decompress(SAMPLE_PATH.read_bytes()).decode())
    before = everything()
    concepts = tabiya.mine(tabiya.read_games("a.pgn").positions(move=21), paper, min_support=0.9)
    with pytest.raises(InputError, match="is an input"), tabiya.force(forced):
        concepts.save("a.pgn")
    assert everything() == before


def test_a_list_file_that_was_read_is_written_back_only_on_purpose():
    Path("l.pl").write_text(text := "rel(bK,[bkB]).")
    lists = tabiya.read_lists("l.pl")
    with pytest.raises(InputError, match="is an input"), tabiya.force():
        lists.save("l.pl")
    with tabiya.updating("l.pl"):
        lists.save("l.pl")
    assert Path("l.pl").read_text() == lists.to_prolog() != text
    with pytest.raises(InputError, match="force"):  # it is still a person's work
        tabiya.write_text("l.pl", "")


def test_a_notebook_may_save_a_result_look_at_it_and_save_it_again(sample, paper):
    for support in (0.9, 0.8):
        mined = tabiya.mine(sample, paper, min_support=support)
        mined.save("c.json")
        assert len(tabiya.read_concepts("c.json")) == len(mined)
    with pytest.raises(InputError, match="is an input"):
        tabiya.learn(sample).save("c.json")
    with files.job("Python"), pytest.raises(InputError, match="is an input"):  # a later program
        tabiya.read_concepts("c.json").save("c.json")


def test_an_atlas_that_a_program_has_read_is_not_replaced_by_it(cli):
    cli("atlas", SAMPLE_PATH, "--limit", 120, "-o", "book")
    book = tabiya.read_atlas("book")
    with pytest.raises(InputError, match="is an input"):
        tabiya.write_atlas(book, "book")


def test_a_run_may_do_again_a_stage_whose_files_it_has_read(cli):
    cli("belief", "narrate", SAMPLE_PATH, "--limit", 5, "-o", "run")
    run = tabiya.BeliefRun("run")
    few = len(run.moves(human=True))
    run.narrate(tabiya.read_games(SAMPLE_PATH, limit=10))
    assert len(run.moves(human=True)) > few


def test_a_read_only_file_takes_force_and_stays_read_only():
    files.write_text("a.txt", "old")
    Path("a.txt").chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        files.write_text("a.txt", "new")
    with pytest.raises(InputError, match="read-only"), files.updating("a.txt"):
        pass
    with files.force():
        files.write_text("a.txt", "new")
    assert (Path("a.txt").read_text(), Path("a.txt").stat().st_mode & 0o222) == ("new", 0)


def test_an_empty_file_has_nothing_to_lose():
    Path("a.txt").touch()
    files.write_text("a.txt", "new")
    assert Path("a.txt").read_text() == "new"


def write_folder(text, names=NAMES):
    with files.together("out", "test", [*NAMES, "extra-*"]):
        for name in names:
            files.write_text(Path("out", name), text)


def texts():
    return [path.read_text() if path.exists() else None for path in (Path("out", name) for name in NAMES)]


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
@pytest.mark.parametrize("step", range(2 * len(NAMES)))
def test_a_failure_at_any_rename_leaves_the_folder_as_it_was(step, error, monkeypatch):
    write_folder("old")
    before, replace, calls = everything(), renames.replace_file, []

    def fail_once(new, target):
        calls.append(target)
        if len(calls) == step + 1:
            raise error
        replace(new, target)

    monkeypatch.setattr(renames, "replace_file", fail_once)
    with pytest.raises((InputError, KeyboardInterrupt)):
        write_folder("new")
    assert everything() == before
    write_folder("newer")


KILLED = """
import os, sys
from tabiya import files
from tabiya.files import renames
replace, left = renames.replace_file, iter(range(int(sys.argv[1])))
renames.replace_file = lambda new, target: os._exit(9) if next(left, None) is None else replace(new, target)
with files.together("out", "test"):
    for name in sys.argv[2:]:
        files.write_text("out/" + name, "new")
"""


@pytest.mark.parametrize("step", range(2 * len(NAMES)))
def test_a_kill_at_any_rename_mixes_nothing_and_the_next_reader_finishes_the_change(step):
    write_folder("old")
    assert subprocess.run([sys.executable, "-c", KILLED, str(step), *NAMES], check=False).returncode == 9
    assert not {"old", "new"} <= set(texts())
    with files.job("a reader"):
        for name in NAMES:
            files.note_read(Path("out", name), files.TEXT)
    assert everything("out") == {Path("out", name): b"new" for name in NAMES}
    write_folder("newer")


def test_the_next_run_clears_what_a_killed_one_had_begun():
    killed = KILLED.replace('"new")', '"new")\n    os._exit(9)')
    subprocess.run([sys.executable, "-c", killed, "0", *NAMES], check=False)
    assert len(everything("out")) == len(NAMES) and texts() == [None] * len(NAMES)
    write_folder("newer")
    assert everything("out") == {Path("out", name): b"newer" for name in NAMES}


def test_what_was_edited_after_a_kill_is_kept():
    write_folder("old")
    subprocess.run([sys.executable, "-c", KILLED, "0", *NAMES], check=False)
    Path("out/a.txt").write_text("edited")
    with pytest.raises(InputError, match="has been changed"):
        write_folder("newer")
    assert Path("out/a.txt").read_text() == "edited"


def test_a_file_that_is_edited_during_the_work_is_kept():
    write_folder("old")
    with pytest.raises(InputError, match="has been changed"), files.together("out", "test"):
        write_folder("new")
        Path("out/b.txt").write_text("edited")
    assert texts() == ["old", "edited", "old"]


def test_a_folder_sheds_its_own_stale_files_and_no_others():
    write_folder("old", [*NAMES, "extra-1", "extra-2"])
    Path("out/extra-2").write_text("edited")
    Path("out/extra-3").write_text("theirs")
    with files.force():
        write_folder("new", NAMES[:2])
    assert sorted(path.name for path in everything("out")) == ["a.txt", "b.txt", "extra-2", "extra-3"]


def test_an_update_keeps_what_an_editor_wrote_meanwhile():
    with files.updating("a.txt"):
        files.write_text("a.txt", "first")
        files.write_text("a.txt", "second")
        Path("a.txt").write_text("an editor's")
        with pytest.raises(InputError, match="another program"):
            files.write_text("a.txt", "third")
    assert Path("a.txt").read_text() == "an editor's"


def test_updates_take_turns():
    Path("count").write_text("0")
    start = threading.Barrier(4)

    def count(_):
        start.wait()
        for _ in range(10):
            with files.updating("count"):
                files.write_text("count", str(int(Path("count").read_text()) + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(4)))
        with files.updating("count"), pytest.raises(InputError, match="in use"):
            pool.submit(files.updating("count", wait=False).__enter__).result()
    assert Path("count").read_text() == "40"


def test_zeroed_bytes_anywhere_in_a_weights_file_are_refused():
    arrays = {"a": np.arange(1, 9) / 7, "b": np.full(3, -1, np.int32)}
    stored.write_weights("w", stored.envelope("k", 1, {"seed": 3}), arrays)
    whole = Path("w").read_bytes()
    for start in range(len(whole) - 7):
        Path("w").write_bytes(whole[:start] + bytes(8) + whole[start + 8 :])
        with pytest.raises(InputError):
            stored.read_stored("w", what="a thing", versions={"k": 1})
    Path("w").write_bytes(whole.replace(b'seed\\": 3', b'seed\\": 4'))
    with pytest.raises(InputError, match="checksum"):
        stored.read_stored("w", what="a thing", versions={"k": 1})


def test_a_journal_replaces_an_earlier_jobs_but_not_a_strangers():
    first, second = (stored.Journal(Path("j.jsonl"), {"seed": seed}) for seed in (1, 2))
    assert first.entries() == []
    first.add([1])
    assert (first.entries(), second.entries(), first.entries()) == ([[1]], [], [])
    Path("j.jsonl").write_text('{"white": "Tal"}\n')
    with pytest.raises(InputError, match="force"):
        first.entries()
