import math
import os
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import chess
import chess.engine
import numpy as np
import pandas as pd
import pytest
from engines.scripted_engines import scripted
from support import DATA, find_program, games_in, needs_data, needs_program

import tabiya
from tabiya.datasets.decisions import Decisions
from tabiya.datasets.fen import encode_move
from tabiya.engines.analysis import EnginePolicy, analyse, winning_chances
from tabiya.engines.cache import AnalysisCache
from tabiya.engines.uci import EngineError, EngineSpec

SCHOLAR = "1. e4 e5 2. Bc4 Nc6 3. Qh5 Nf6 4. Qxf7# 1-0"
SHUFFLE = "1. Nf3 Nf6 2. Ng1 Ng8 3. Nf3 Nf6 4. Ng1 Ng8 5. e4 *"
MATE_OR_STALEMATE = "7k/8/6K1/8/8/8/8/5Q2 w - - 0 1"

# It plays the first legal move, scores a position by the length of its text, and logs what it is asked.
TOY = """
import os, pathlib, sys, time
import chess
here = pathlib.Path(__file__)
(here.parent / f"pid-{os.getpid()}").touch()
for line in sys.stdin:
    word = line.split()[0]
    if word == "uci":
        print("id name Toy\\noption name Fault type string\\noption name Net type string\\nuciok")
    elif word == "isready":
        print("readyok")
    elif word == "setoption":
        os.environ[line.split()[2]] = line.split()[4]
    elif word == "position":
        position = line.strip()
    elif word == "go":
        with here.with_suffix(".log").open("a") as log:
            print(position, file=log)
        fault, count = os.environ.get("Fault", ""), len(here.with_suffix(".log").read_text().splitlines())
        if fault == "die" or (fault == "die-once" and count == 2):
            sys.exit(1)
        time.sleep(60 if fault == "hang" or (fault == "hang-late" and count > 20) else 0)
        start, _, moves = position.removeprefix("position ").removeprefix("fen ").partition(" moves ")
        board = chess.Board() if start == "startpos" else chess.Board(start)
        for move in moves.split():
            board.push_uci(move)
        move = "a1a5" if fault == "illegal" else next(iter(board.legal_moves))
        print("info" if fault == "mute" else f"info score cp {len(position)} pv {move}")
        print("bestmove", move)
    sys.stdout.flush()
"""


class Toy:
    def __init__(self, folder):
        self.folder, self.path = folder, scripted(folder / "toy", TOY)

    def spec(self, timeout=20, **options):
        return EngineSpec(self.path, options, timeout)

    def asked(self):
        """The positions that it has searched since the last call."""
        log = self.folder / "toy.log"
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return lines

    def running(self):
        alive = []
        for file in self.folder.glob("pid-*"):
            with suppress(ProcessLookupError):
                os.kill(pid := int(file.name.removeprefix("pid-")), 0)
                alive.append(pid)
        return alive


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TABIYA_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def toy(tmp_path):
    return Toy(tmp_path)


@pytest.fixture
def read(tmp_path):
    def games(text, **options):
        (tmp_path / "games.pgn").write_text(text)
        return tabiya.read_games(tmp_path / "games.pgn", **options)

    return games


def test_winning_chances_are_lichesss():
    for centipawns in (-1000, -37, 0, 100, 999):
        expected = 50 + 50 * (2 / (1 + math.exp(-0.00368208 * centipawns)) - 1)
        assert winning_chances(centipawns) == pytest.approx(expected)
    assert winning_chances(np.array([1001, 99_997, -100_000])) == pytest.approx(
        [97.54, 97.54, 2.46], abs=0.01
    )


@needs_program("stockfish")
def test_lines_are_those_of_a_fresh_stockfish_that_is_given_the_whole_game(sample):
    positions = sample[:6]
    analysis = analyse(positions, depth=6, lines=3, workers=2)
    with chess.engine.SimpleEngine.popen_uci(find_program("stockfish")) as engine:
        engine.configure({"Hash": 1})
        for row in range(len(positions)):
            board = positions.board(row, history=True)
            expected = engine.analyse(board, chess.engine.Limit(depth=6), multipv=3, game=object())
            assert [(line.moves, line.score) for line in analysis.lines[row]] == [
                (info["pv"], info["score"].relative.score()) for info in expected
            ]
            board.push(positions.next_move(row))
            reply = engine.analyse(board, chess.engine.Limit(depth=6), multipv=3, game=object())[0]
            assert analysis.replies[row].moves == reply["pv"]
            assert analysis.move_scores[row] == reply["score"].pov(not board.turn).score()
    backwards = analyse(positions[::-1], depth=6, lines=3, workers=1, cache=False)
    assert backwards.lines[::-1] == analysis.lines


@needs_program("stockfish")
def test_a_blunder_into_mate_is_found_for_either_colour_and_however_it_is_turned(read):
    games = read(f'[White "Al"]\n[Black "Bo"]\n\n{SCHOLAR}')
    analysis = analyse(games, depth=6)
    assert np.flatnonzero(analysis.judgements == "blunder").tolist() == [5]
    assert (analysis.replies[5].moves, analysis.replies[5].mate) == ([chess.Move.from_uci("h5f7")], 1)
    last = analysis.to_frame().iloc[-1]
    assert (last.mate, last.best, last.loss, analysis.move_scores[-1]) == (
        1,
        "h5f7",
        0,
        analysis.scores[-1],
    )
    turned = analyse(tabiya.read_games(games.sources, player="Bo").positions()[:-1], depth=6)
    assert turned.losses.tolist() == analysis.losses.tolist()
    assert turned.replies[5].moves == [chess.Move.from_uci("h4f2")]


@needs_program("stockfish")
def test_finished_games_have_the_rules_score_and_any_move_can_be_judged():
    fens = ["5Q1k/8/6K1/8/8/8/8/8 b - - 0 1", "7k/5Q2/6K1/8/8/8/8/8 b - - 0 1", *[MATE_OR_STALEMATE] * 2]
    moves = [0, 0, *(encode_move(chess.Move.from_uci(uci)) for uci in ("f1f8", "f1f7"))]
    analysis = analyse(fens, depth=4, moves=moves)
    assert analysis.scores.tolist() == [-100_000, 0, 99_999, 99_999] and analysis.done.all()
    np.testing.assert_allclose(analysis.losses, [np.nan, np.nan, 0, 47.54], atol=0.01)
    assert list(map(len, analysis.lines)) == [0, 0, 1, 1]
    with pytest.raises(tabiya.InputError, match="no legal move"):
        analyse(fens, moves=moves[::-1])


def test_losses_of_5_10_and_15_points_are_judged_from_stored_evals_with_no_engine(read):
    scores = [0, -0.54, -0.54, 0.0, 0.0, -0.55, -0.55, 0, 0, -1.11, -1.11, 0, 0, -1.69]
    moves = ["Nf3", "Nf6", "Nc3", "Nc6", "e4", "e5", "d4", "d5", "a3", "a6", "h3", "h6", "b3"]
    text = " ".join(f"{move} {{[%eval {score}]}}" for move, score in zip(["", *moves], scores, strict=True))
    analysis = analyse(read(f'[Event "a"]\n\n{text} *'), "no-such-engine", evals="only")
    assert analysis.judgements[::4].tolist() == ["", "inaccuracy", "mistake", "blunder"]
    assert analysis.losses[0] == pytest.approx(4.95, abs=0.01)
    assert not analysis.losses[np.arange(13) % 4 > 0].any() and analysis.engine is None


def test_stored_evals_are_used_only_when_asked_and_never_mixed_with_the_engines(read, toy):
    games = read("1. e4 {[%eval 0.3]} e5 {[%eval 0.4]} 2. d4 {[%eval -2]} d5 *")
    analysis = analyse(games, toy.path, evals="prefer")
    assert (analysis.scores[1:3].tolist(), analysis.move_scores[1:3].tolist()) == ([-30, 40], [-40, -200])
    assert [bool(lines) for lines in analysis.lines] == [True, False, False, True]
    assert len(toy.asked()) == 4 and analysis.scores[3] > 0
    assert all(analyse(games, toy.path).lines)
    with pytest.warns(tabiya.TabiyaWarning, match="2 of 4 positions lack"):
        assert analyse(games, evals="only").done.tolist() == [False, True, True, False]


@needs_data
def test_lichesss_own_judgements_follow_from_its_evals():
    path = DATA / "formats" / "notnil-chess" / "0005.pgn"
    analysis = analyse(tabiya.read_games(path), evals="only")
    nodes = [node for game in games_in(path.read_text("utf-8")) for node in game.mainline()]
    marks = {6: "inaccuracy", 2: "mistake", 4: "blunder"}
    expected = [next((marks[nag] for nag in node.nags if nag in marks), "") for node in nodes]
    no_mate = np.maximum(abs(analysis.scores), abs(analysis.move_scores)) < 1000
    assert analysis.judgements[no_mate].tolist() == np.array(expected)[no_mate].tolist()
    assert len(set(analysis.judgements)) == 4


def test_the_engine_sees_the_moves_that_could_repeat_and_a_third_repetition_is_a_draw(read, toy):
    analysis = analyse(read(SHUFFLE), toy.path, workers=1)
    asked = toy.asked()
    assert asked[4] == "position startpos moves g1f3 g8f6 f3g1 f6g8"
    assert asked[-1] == "position fen rnbqkbnr/pppppppp/8/8/4P3/8/PPPP1PPP/RNBQKBNR b KQkq - 0 1"
    assert analysis.move_scores[7] == 0 and analysis.scores[8] > 0


def test_only_what_the_cache_lacks_is_searched(read, toy, tmp_path):
    positions = read(SCHOLAR).positions()
    first = analyse(positions[:3], toy.path)
    assert len(toy.asked()) == 4
    assert analyse(positions, toy.path).lines[:3] == first.lines and len(toy.asked()) == 3
    analyse(positions.fen(2).replace(" 0 2", " 0 40"), toy.path)
    assert not toy.asked() and not toy.running()
    net = tmp_path / "net"
    for contents, options in (("a", {}), ("b", {}), ("b", {"depth": 2}), ("b", {"nodes": 2})):
        net.write_text(contents)
        analyse(chess.Board(), toy.spec(Net=str(net)), **options)
        assert len(toy.asked()) == 1
    scripted(tmp_path / "toy", TOY + "# another build")
    analyse(chess.Board(), toy.path)
    assert len(toy.asked()) == 1


def test_a_damaged_entry_is_searched_again_and_a_damaged_file_is_named(toy, tmp_path):
    cache = tmp_path / "own.sqlite"
    expected = analyse(chess.Board(), toy.path, cache=cache).lines
    cache.write_bytes(cache.read_bytes().replace(b"[[17,", b"[[71,"))
    assert analyse(chess.Board(), toy.path, cache=cache).lines == expected and len(toy.asked()) == 2
    with closing(sqlite3.connect(cache)) as database, database:
        database.execute(
            """UPDATE about SET description = '{"kind": "analysis-cache", "format_version": 9}'"""
        )
    newer = cache.read_bytes()
    for contents, cause in (
        (newer, "newer than this Tabiya"),
        (newer[:5000], "damaged"),
        (b"1. e4" * 50, "not a"),
    ):
        cache.write_bytes(contents)
        with pytest.raises(tabiya.InputError, match=cause) as caught:
            analyse(chess.Board(), toy.path, cache=cache)
        assert caught.value.path == str(cache) and cache.read_bytes() == contents
    assert not toy.running()


def test_with_no_time_left_the_cache_still_answers_and_a_notice_counts_the_rest(read, toy):
    positions = read(SCHOLAR).positions()
    analyse(positions[:2], toy.path)
    with pytest.warns(tabiya.TabiyaWarning, match="after 3 of 8 positions. Run this again"):
        analysis = analyse(positions, toy.path, minutes=0)
    assert np.flatnonzero(analysis.done).tolist() == [0, 1, 7] and len(toy.asked()) == 3
    assert np.isnan(analysis.losses[2:]).all() and not any(analysis.judgements[2:])


def test_a_killed_run_keeps_its_work_and_other_processes_give_the_same(sample, toy):
    positions = sample[:20]
    script = (
        "import sys, tabiya; from tabiya.engines.analysis import analyse\n"
        "positions = tabiya.sample_games().positions(move=21)[:20]\n"
        "analyse(positions, tabiya.EngineSpec(sys.argv[1], {'Fault': 'hang-late'}), workers=1)"
    )
    log = toy.folder / "toy.log"
    with subprocess.Popen([sys.executable, "-c", script, toy.path]) as run:
        while run.poll() is None and not (log.exists() and log.read_text().count("\n") > 20):
            time.sleep(0.05)
        run.kill()
    for pid in toy.running():  # asleep, so it cannot see that its input has ended
        os.kill(pid, 9)
    assert len(toy.asked()) == 21
    with pytest.warns(tabiya.TabiyaWarning, match="after 8 of 20"):
        analyse(positions, toy.spec(Fault="hang-late"), minutes=0)
    elsewhere = analyse(positions, toy.path, scheduler="processes", workers=2)
    assert elsewhere.lines == analyse(positions, toy.path, cache=False, workers=1).lines


def test_an_engine_that_dies_once_is_started_again(read, toy):
    analysis = analyse(read(SCHOLAR), toy.spec(Fault="die-once"), workers=1)
    assert analysis.done.all() and len(toy.asked()) == 8 and not toy.running()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("die", "Toy failed in rnbqkbnr"),
        ("hang", "did not answer within 2 s"),
        ("illegal", "Toy failed in .*a1a5"),
        ("mute", "no line with a score"),
    ],
)
def test_an_engine_that_keeps_failing_is_named_and_ended(fault, cause, toy, monkeypatch):
    monkeypatch.setattr("tabiya.engines.analyst.RESTARTS", 0)
    with pytest.raises(EngineError, match=cause):
        analyse(chess.Board(), toy.spec(2 if fault == "hang" else 20, Fault=fault))
    assert not toy.running()


def test_bad_engines_and_settings_are_explained(toy, tmp_path):
    for engine, options, error, cause in (
        ("no-such-engine", {}, tabiya.MissingDependencyError, "was not found"),
        (scripted(tmp_path / "quitter", "\n"), {}, EngineError, "stopped before it said .uciok."),
        (
            EngineSpec(scripted(tmp_path / "mute", "\ninput(), input()"), timeout=0.2),
            {},
            EngineError,
            "0.2 s",
        ),
        (toy.spec(Fualt="1"), {}, tabiya.InputError, "Did you mean 'Fault'"),
        (toy.path, {"lines": 2}, tabiya.InputError, "only one line"),
        (toy.path, {"depth": 0}, tabiya.InputError, "`depth` must be"),
        (toy.path, {"nodes": 2.5}, tabiya.InputError, "`nodes` must be"),
        (toy.path, {"evals": True}, tabiya.InputError, "`evals` must be"),
        (toy.path, {"moves": ["e2e4"]}, tabiya.InputError, "16-bit"),
        (toy.path, {"cache": tmp_path}, tabiya.InputError, "cannot be used as a cache"),
    ):
        with pytest.raises(error, match=cause):
            analyse(chess.Board(), engine, **options)
    assert not toy.running()


@needs_program("stockfish")
def test_the_engine_as_a_policy_mates_or_takes_the_best_move_that_is_listed():
    decisions = Decisions.of(MATE_OR_STALEMATE)
    mate, stalemate, waiting = (encode_move(chess.Move.from_uci(uci)) for uci in ("f1f8", "f1f7", "f1f2"))
    policy, narrowed = EnginePolicy(depth=4), decisions.narrowed([[stalemate, waiting]])
    assert policy.probabilities(decisions).tolist() == (decisions.moves == mate).tolist()
    assert policy.probabilities(narrowed).tolist() == [0, 1]
    warm = EnginePolicy(depth=4, temperature=20).probabilities(decisions.narrowed([[stalemate, mate]]))
    assert warm[1] / warm[0] == pytest.approx(math.exp(47.54 / 20), rel=0.001)


@needs_program("stockfish")
def test_the_command_lists_and_writes_the_mistakes(read, cli):
    (path,) = read(f'[White "Al"]\n[Black "Bo"]\n\n{SCHOLAR}').sources
    found = cli("analyse", path, "--depth", 6, "--player", "Bo", "-o", "moves.csv", "--json")
    assert (found["judged"], found["judgements"]["blunder"], found["worst"][0]["move"]) == (3, 1, "g8f6")
    assert pd.read_csv("moves.csv")["ply"].tolist() == [1, 3, 5]
    assert "3... Nf6" in cli("analyse", path, "--depth", 6, "--ply", 5).stdout


def test_writers_that_start_together_lose_nothing(tmp_path):
    def write(writer):
        cache = AnalysisCache(tmp_path / "shared.sqlite", {})
        for number in range(5):
            cache.put({f"{writer} {number}": [number]})

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(6)))
    expected = {f"{writer} {number}": [number] for writer in range(6) for number in range(5)}
    assert AnalysisCache(tmp_path / "shared.sqlite", {}).get(expected) == expected
