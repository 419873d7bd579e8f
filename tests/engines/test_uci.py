import sys

import chess
import numpy as np
import pytest
from support import BENONI_FEN, needs_program

import tabiya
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


@pytest.fixture
def fake(tmp_path):
    path = tmp_path / "my engine"
    path.write_text(f"#!{sys.executable}{FAKE}")
    path.chmod(0o755)
    return str(path)


@pytest.mark.parametrize("fault", ["die", "hang"])
def test_an_engine_that_dies_or_hangs_is_started_again(fault, fake):
    with (
        UciEngine(tabiya.EngineSpec(fake, timeout=1.5)) as engine,
        pytest.warns(tabiya.TabiyaWarning, match="again"),
    ):
        assert engine.ask(["a", fault, "b"], "done", ahead=8) == [["done a"], [f"done {fault}"], ["done b"]]
        with pytest.raises(EngineError, match="stopped"):
            engine.ask(["die always"], "done")


def test_a_wrong_option_a_missing_engine_and_a_new_stockfish_are_explained(fake):
    with pytest.raises(tabiya.InputError, match="Did you mean 'Hash'"):
        UciEngine(tabiya.EngineSpec(fake, {"Hsah": "1"}))
    with pytest.raises(tabiya.MissingDependencyError, match="apt install stockfish"):
        UciEngine(tabiya.EngineSpec("no-such-engine"))
    with pytest.raises(tabiya.InputError, match=r"Fake 17 prints no classical terms.*8 to 15\.1"):
        classical_terms([BENONI_FEN], tabiya.EngineSpec(fake))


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
    targets = {one.name: one.values for one in tabiya.stockfish_targets(positions)[0]}
    assert {f"{term}_total_mg" for term in TERMS} <= set(targets)
    assert all(own[0] == own[1] and np.isnan(own[2]) for own in targets.values())
    assert targets["threats_own_mg"][1] - targets["threats_opponent_mg"][1] == pytest.approx(
        targets["threats_total_mg"][1], abs=0.011
    )
    assert targets["threats_total_mg"][1] != 0
