import json
import random
import shutil

import numpy as np
import pandas as pd
import pytest
from support import DATA, ROOT, games_in, needs_data

import tabiya
from tabiya.datasets.export import games_as_pgn
from tabiya.datasets.readers import movetext
from tabiya.jobs import SERIAL

GAMES = """[White "Al"]
[Black "Bo"]

{ [%eval 0.2] } 1. f3 { [%eval -0.61,20] [%clk 1:30:00] } (1. e4 { [%eval 9] [%clk 0:00:09] } e5)
1... e5 (1... d5 { [%eval 8] }) { Good. } { [%clk 0:02:59.9] } { [%eval +.5] } 2. g4 { [%eval 1] }
{ [%eval #-1,3][%clk 100:00:01.025] } Qh4# { [%eval #0] [%emt 0:00:03] } 0-1

[White "Bo"]
[Black "Al"]

1. e4 e5 *

[White "Bo"]
[Black "Al"]
[FEN "6k1/5ppp/8/8/8/8/8/R3K3 b - - 0 7"]

7... Kh8 { [%eval #1] [%clk 0:00:00] } ; [%eval 3]
8. Ra8# { [%eval #0] } 1-0
"""


def by_python_chess(games):
    """White's score and the clock at each node of each main line."""
    nodes = [node for game in games for node in (game, *game.mainline())]
    scores = [node.eval() and node.eval().white().score(mate_score=100_000) for node in nodes]
    return np.array([scores, [node.clock() for node in nodes]], float)


def stored(games):
    positions = games.positions()
    return np.array([positions.evals, positions.clocks(-1)])


def assert_same(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=0.00051)


@pytest.mark.parametrize("is_compiled", [True, False])
def test_both_readers_agree_with_python_chess(is_compiled, saved, monkeypatch):
    if is_compiled:
        monkeypatch.delattr(movetext, "read_movetext")
    text = GAMES if is_compiled else GAMES.replace("Qh4", "♛h4").replace("Ra8", "♖a8")
    expected = by_python_chess(games_in(GAMES))
    assert expected[0, :5].tolist() == [20, -61, 50, -99_999, -100_000]
    assert_same(stored(tabiya.read_games(saved("a.pgn", text))), expected)


@pytest.mark.parametrize("last_move", ["Nf3", "♘f3"])
def test_odd_commands_are_read_or_passed_over_as_python_chess_does(last_move, saved):
    rng = random.Random(0)
    forms = ["[%eval -1.25]", "[%eval #+3,12]", "[%eval 7.]", "[%clk 0:1:02.5]", "[%clk 2:00:00.12345]"]

    def comment():
        letters = list("".join(rng.choices(forms, k=rng.randrange(3))))
        for _ in range(rng.randrange(3) if letters else 0):
            at = rng.randrange(len(letters))
            letters[at : at + rng.randrange(2)] = rng.choices(".,:#-0 ][\t", k=rng.randrange(2))
        return "{" + "".join(letters) + "}"

    text = "".join(
        f'[Round "{n}"]\n\n1. e4 {comment()} e5 {comment()} {comment()} 2. Nf3 *\n\n' for n in range(300)
    )
    expected = by_python_chess(games_in(text))
    expected[0, abs(expected[0]) < 99_000] = np.clip(expected[0, abs(expected[0]) < 99_000], -98_999, 98_999)
    games = tabiya.read_games(saved("a.pgn", text.replace("Nf3", last_move)), keep_repeats=True)
    assert_same(stored(games), expected)


def test_absurd_numbers_are_clipped_or_unknown(saved):
    text = (
        f"1. e4 {{[%eval 5000] [%clk 999:00:00]}} e5 {{[%eval #-{'9' * 30}] [%clk {'9' * 400}:0:0]}} 2. Nf3 *"
    )
    for written in (text, text.replace("N", "♘")):
        scores, clocks = stored(tabiya.read_games(saved("a.pgn", written)))
        assert scores[1] == 98_999 and np.isnan(clocks).all()


def test_they_survive_the_corpus_a_selection_turning_and_export(saved, tmp_path):
    tabiya.import_games(tabiya.read_games(saved("a.pgn", GAMES)), tmp_path / "corpus")
    games, corpus = games_in(GAMES), tabiya.read_games(tmp_path / "corpus")
    expected = by_python_chess(games)
    assert_same(stored(corpus), expected)
    assert_same(stored(tabiya.read_games(tmp_path / "corpus", result="1-0")), by_python_chess(games[2:]))
    turned = tabiya.read_games(tmp_path / "corpus", player="Al")
    assert_same(stored(turned), expected * [[1] * 5 + [-1] * 6, [1] * 11])
    table = corpus.table()
    for texts in (games_as_pgn(table, range(3)), map(table.pgn, range(3))):
        assert_same(by_python_chess(games_in("".join(texts))), expected)
    exported = games_in("".join(games_as_pgn(turned.positions().games, range(3))))
    assert_same(by_python_chess(exported), stored(turned))
    assert list(map(len, pd.read_parquet(tmp_path / "corpus")["evals"])) == [5, 0, 3]


def test_a_job_without_tags_does_not_read_them(saved):
    (names,) = tabiya.read_games(saved("a.pgn", GAMES)).map(
        lambda t: t.arrow.column_names, SERIAL, tags=False
    )
    assert not {"evals", "clocks"} & set(names)


def test_a_corpus_of_the_first_format_can_be_added_to(saved, tmp_path):
    manifests = (ROOT / "tests" / "released").rglob("_manifest.json")
    old = next(path for path in sorted(manifests) if json.loads(path.read_text())["format_version"] == 1)
    folder = shutil.copytree(old.parent, tmp_path / "corpus")
    before = stored(tabiya.read_games(folder))
    tabiya.import_games(tabiya.read_games(saved("a.pgn", GAMES)), folder)
    assert np.isnan(before).all()
    assert_same(stored(tabiya.read_games(folder)), np.hstack([before, by_python_chess(games_in(GAMES))]))


def test_pgn_in_a_cell_and_the_lists_of_lichess_are_read(saved):
    pgn = (
        "1. f3 {[%eval 0.08][%clk 0:05:00.03]} e5 {[%clk 0:04:59]} 2. g4 {[%eval #-1][%clk 0:00:01]} Qh4# 0-1"
    )
    lichess = {
        "createdAt": 1674191740792,
        "moves": "f3 e5 g4 Qh4#",
        "clocks": [30003, 29900, 100],
        "analysis": [{"eval": 8}, {}, {"mate": -1, "judgment": {"name": "Blunder"}}],
    }
    files = {
        "chesscom.json": json.dumps({"games": [{"pgn": f'[Event "a"]\n\n{pgn}'}]}),
        "cells.csv": f"white,moves\nAl,{pgn}\n",
        "lichess.ndjson": json.dumps(lichess),
    }
    for name, text in files.items():
        games = tabiya.read_games(saved(name, text))
        assert_same(stored(games), by_python_chess(games_in(pgn)))
        assert not any("eval" in tag for tag in games.table().tags(0))


@needs_data
@pytest.mark.parametrize("name", ["notnil-chess/0005", "chesscom/sample", "chesslib/3_games"])
def test_real_games_agree_with_python_chess(name):
    path = DATA / "formats" / f"{name}.pgn"
    expected = by_python_chess(games_in(path.read_text("utf-8-sig")))
    assert not np.isnan(expected).all()
    assert_same(stored(tabiya.read_games(path, keep_repeats=True)), expected)


def test_a_move_that_was_not_played_does_not_take_the_games_eval(saved):
    decisions = tabiya.Decisions.of(tabiya.read_games(saved("a.pgn", GAMES)))
    assert not np.isnan(decisions.positions.evals[:4]).any()
    assert np.isnan(decisions.after().evals[~decisions.is_played]).all()
