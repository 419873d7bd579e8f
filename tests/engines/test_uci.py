import os
from types import SimpleNamespace

import chess
import numpy as np
import pytest
from engines.scripted_engines import scripted
from support import BENONI_FEN, needs_program

import tabiya
from tabiya.engines import uci
from tabiya.engines.search import EngineBoards, Searcher
from tabiya.engines.terms import TERMS, classical_terms, parse_terms
from tabiya.engines.uci import EngineError, UciEngine

FAKE = """
import pathlib, sys, time
mark = pathlib.Path(__file__).with_suffix(".mark")
for line in sys.stdin:
    word = line.split()[0]
    if word in ("die", "hang") and (not mark.exists() or "always" in line):
        mark.touch()
        sys.exit() if word == "die" else time.sleep(30)
    replies = {"uci": "id name Fake 17\\noption name Hash type spin\\nuciok", "isready": "readyok"}
    print(replies.get(word, "done " + line.strip()), flush=True)
"""


# Like lc0: it has an option that it does not list, and after an error it runs on without answering.
LC0 = """
import pathlib, sys
log, weights = pathlib.Path(__file__).with_suffix(".log"), ""
for line in sys.stdin:
    with log.open("a") as file:
        file.write(line)
    words = line.split()
    if words == ["uci"]:
        print("id name Lc0 v0.31.2", "option name WeightsFile type string", "uciok", sep="\\r\\n")
    elif words == ["isready"]:
        print("readyok")
    elif words[0] == "setoption" and words[2] not in ("WeightsFile", "Temperature"):
        print("error Unknown option:", words[2])
    elif words[:3] == ["setoption", "name", "WeightsFile"]:
        weights = words[4]
    elif words[0] == "go" and weights:
        print("error Cannot read weights from", weights)
    elif words[0] == "go":
        for number, score in ((1, 5), (2, -9), (1, 31), (2, -20), (10, -300)):
            print(f"info depth 1 multipv {number} score cp {score} pv e2e4")
        print("info string the last score cp 7", "bestmove e2e4", sep="\\n")
    sys.stdout.flush()
"""

# It searches in a thread, and plays another move if its tables are cleared meanwhile.
STOCKFISH_8 = """
import sys, threading, time
clearings = 0
def search(before):
    time.sleep(0.05)
    print("bestmove", "e2e4" if clearings == before else "a2a3", flush=True)
thread = None
for line in sys.stdin:
    word = line.split()[0]
    clearings += word == "ucinewgame"
    if word == "go":
        if thread:
            thread.join()
        thread = threading.Thread(target=search, args=(clearings,))
        thread.start()
    elif word in ("uci", "isready"):
        print("id name Stockfish 8 64 POPCNT\\nuciok" if word == "uci" else "readyok", flush=True)
"""


def starts(count):
    return EngineBoards.of(tabiya.Boards.concat([tabiya.Boards.after(chess.STARTING_FEN)] * count))


@pytest.fixture
def fake(tmp_path):
    return scripted(tmp_path / "my engine", FAKE)


@pytest.fixture
def lc0(tmp_path):
    return scripted(tmp_path / "lc0", LC0)


@pytest.mark.parametrize("fault", ["die", "hang"])
def test_an_engine_that_dies_or_hangs_is_started_again(fault, fake):
    with (
        UciEngine(tabiya.EngineSpec(fake, timeout=1.5)) as engine,
        pytest.warns(tabiya.TabiyaWarning, match="again"),
    ):
        assert engine.ask(["a", fault, "b"], "done", ahead=8) == [["done a"], [f"done {fault}"], ["done b"]]
        with pytest.raises(EngineError, match="stopped"):
            engine.ask(["die always"], "done")


def test_a_wrong_option_and_a_new_stockfish_are_explained(fake):
    with pytest.raises(tabiya.InputError, match="Did you mean 'Hash'"):
        UciEngine(tabiya.EngineSpec(fake, {"Hsah": "1"}))
    with pytest.raises(tabiya.InputError, match=r"Fake 17 prints no classical terms.*8 to 16"):
        classical_terms([BENONI_FEN], tabiya.EngineSpec(fake))


def test_a_hung_engine_times_out_though_its_pipe_is_full(fake, monkeypatch):
    monkeypatch.setattr("tabiya.engines.uci.RESTARTS", 0)
    with (
        UciEngine(tabiya.EngineSpec(fake, timeout=1.5)) as engine,
        pytest.raises(EngineError, match=r"did not say 'done' within 1\.5 s"),
    ):
        engine.ask(["hang always", "x" * 2_000_000], "done", ahead=2)


def test_the_score_is_that_of_the_best_line(lc0):
    with Searcher(tabiya.EngineSpec(lc0), 1) as engine:
        assert engine.centipawns(starts(1)).tolist() == [31]


def test_lc0_gets_a_node_limit_and_its_hidden_options(lc0, tmp_path):
    with Searcher(tabiya.EngineSpec(lc0, {"Temperature": "0.5", "nodes": "1"}), 5) as engine:
        engine.moves(starts(1))
    assert (tmp_path / "lc0.log").read_text().splitlines() == [
        *("uci", "setoption name Temperature value 0.5", "isready"),
        *("ucinewgame", f"position fen {chess.STARTING_FEN}", "go nodes 1"),
    ]


@pytest.mark.parametrize(
    ("options", "said"),
    [({"Tempo": "1"}, "Unknown option: Tempo"), ({"WeightsFile": "x.pb"}, "Cannot read weights from x.pb")],
)
def test_lc0s_error_is_passed_on_without_a_restart(options, said, lc0, tmp_path):
    with pytest.raises(EngineError) as caught, Searcher(tabiya.EngineSpec(lc0, options), 1) as engine:
        engine.moves(starts(1))
    assert str(caught.value) == f"Lc0 v0.31.2 says: {said}"
    assert (tmp_path / "lc0.log").read_text().splitlines().count("uci") == 1


@pytest.mark.parametrize("options", [{"nodes": "0"}, {"nodes": "many"}, {"Temperature": "1\nquit"}])
def test_a_bad_value_never_reaches_the_engine(options, lc0, tmp_path):
    with pytest.raises(tabiya.InputError, match="engine option"):
        UciEngine(tabiya.EngineSpec(lc0, options))
    assert (tmp_path / "lc0.log").read_text() == "uci\n"


def test_an_engines_last_words_are_passed_on(tmp_path):
    path = scripted(tmp_path / "engine", "\nprint('info string ERROR: The network file was not loaded.')")
    with pytest.raises(EngineError, match=r"before it said 'uciok'\. The network file was not loaded\.$"):
        UciEngine(tabiya.EngineSpec(path))


def test_stockfish_8_is_not_cleared_during_a_search(tmp_path):
    with Searcher(tabiya.EngineSpec(scripted(tmp_path / "old", STOCKFISH_8)), 1) as engine:
        assert engine.moves(starts(4)).tolist() == [chess.E2 | chess.E4 << 6] * 4


def test_an_engine_is_found_where_people_keep_it(tmp_path, monkeypatch):
    (tmp_path / "brew").mkdir()
    brewed, exe, here = (scripted(tmp_path / name, FAKE) for name in ("brew/fish", "shark.exe", "eel"))
    monkeypatch.setattr(uci, "USUAL_FOLDERS", [str(tmp_path / "brew")])
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for command, expected in (("fish", brewed), ("~/shark", exe), ("eel", here), ("./eel", here)):
        assert os.path.samefile(tabiya.EngineSpec(command).path(), expected)  # noqa: PTH121


def test_what_cannot_be_run_gets_its_cause(tmp_path):
    (tmp_path / "downloaded").write_text("x")
    (tmp_path / "foreign").write_bytes(b"MZ\0\0")
    (tmp_path / "foreign").chmod(0o755)
    for name, cause in (("downloaded", "chmod"), ("foreign", "built for this system"), ("", "is a folder")):
        with pytest.raises(tabiya.InputError, match=cause) as caught:
            UciEngine(tabiya.EngineSpec(str(tmp_path / name)))
        assert caught.value.path == str(tmp_path / name)


@pytest.mark.parametrize(("platform", "remedy"), [("linux", "apt"), ("darwin", "brew"), ("win32", r"\.exe")])
def test_a_missing_engine_gets_this_systems_remedy(platform, remedy, monkeypatch):
    monkeypatch.setattr(uci, "sys", SimpleNamespace(platform=platform))
    with pytest.raises(tabiya.MissingDependencyError, match=remedy):
        tabiya.EngineSpec("no-such-engine").path()


def scripted_terms(path, rows, *, winnable):
    """An engine that prints one of ``rows`` for each ``eval``, after a full table for the trial position."""
    tables = [
        "\n".join(
            f"| {term} | ---- ---- | ---- ---- | {row.get(term, 0)} {row.get(term, 0)} |" for term in TERMS
        )
        + ("\n| Winnable | ---- ---- | ---- ---- | 0.00 0.10 |" if winnable else "")
        for row in (dict.fromkeys(TERMS, 0.1), *rows)
    ]
    script = f"""
        import sys
        tables, replies = iter({tables!r}), dict(uci="uciok", isready="readyok")
        for word in map(str.strip, sys.stdin):
            print(next(tables) if word == "eval" else replies.get(word, ""), flush=True)
    """
    return tabiya.EngineSpec(scripted(path, script))


def test_terms_that_stockfish_skipped_are_missing_and_counted(tmp_path):
    rows = [{"material": 9}, {"material": -4, "mobility": 0.5}, {"material": 1, "mobility": 0.5}]
    with pytest.warns(tabiya.TabiyaWarning, match="In 2 of 3 positions"):
        terms, _ = classical_terms([BENONI_FEN] * 3, scripted_terms(tmp_path / "new", rows, winnable=True))
    np.testing.assert_array_equal(
        [terms[f"{term}_total_mg"] for term in ("material", "mobility", "threats")],
        [[9, -4, 1], [np.nan, 0.5, 0.5], [np.nan, np.nan, 0]],
    )
    terms, _ = classical_terms([BENONI_FEN] * 2, scripted_terms(tmp_path / "old", rows[1:], winnable=False))
    assert terms["threats_total_mg"].tolist() == [0, 0]


@needs_program("stockfish")
def test_the_real_stockfish_has_no_mobility_for_a_side_a_queen_and_rook_ahead():
    ahead = BENONI_FEN.replace("r1bqr1k1", "2b1r1k1")
    with pytest.warns(tabiya.TabiyaWarning, match="In 1 of 2 positions"):
        terms, _ = classical_terms([BENONI_FEN, ahead])
    assert np.isnan(terms["mobility_total_mg"]).tolist() == [False, True]
    assert terms["material_total_mg"][1] > 5


def test_the_table_of_stockfish_8_is_read():
    lines = [
        "       Material |   ---   --- |   ---   --- |  0.39 -0.33 ",
        "         Bishop | -0.19 -0.39 | -0.13 -0.39 | -0.06  0.00 ",
    ]
    found = parse_terms(lines)
    assert (found["material_total_eg"], found["bishops_black_mg"], len(found)) == (-0.33, -0.13, 8)


@needs_program("stockfish")
def test_terms_in_the_movers_view_do_not_change_when_the_board_is_turned():
    board = chess.Board(BENONI_FEN)
    positions = tabiya.Positions.from_fens([board, board.mirror(), "4k3/pppp4/8/8/8/8/PP2r3/R3K3 w - - 0 1"])
    targets = {target.name: target.values for target in tabiya.stockfish_targets(positions)[0]}
    assert {f"{term}_total_mg" for term in TERMS} <= set(targets)
    assert all(row[0] == row[1] and np.isnan(row[2]) for row in targets.values())
    assert targets["threats_own_mg"][1] - targets["threats_opponent_mg"][1] == pytest.approx(
        targets["threats_total_mg"][1], abs=0.011
    )
    assert targets["threats_total_mg"][1] != 0
