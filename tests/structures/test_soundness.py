"""When a plan works, with Stockfish at a low depth: the labels, the command, and the atlas."""

from dataclasses import replace

import chess
import chess.engine
import numpy as np
import pytest
from support import find_program, needs_program, needs_prolog

import tabiya
from tabiya.datasets.filters import Plies
from tabiya.datasets.sample import SAMPLE_PATH
from tabiya.engines.analysis import winning_chances
from tabiya.errors import EmptySelectionError, MissingDependencyError, TabiyaWarning
from tabiya.rules.plan_moves import PlanMove
from tabiya.schema import from_plain, to_plain
from tabiya.structures.atlas_conditions import main_moves, with_conditions
from tabiya.structures.chapters import Plans, parse_printed
from tabiya.structures.soundness import induce_conditions, joined_samples, legal_sample, legal_samples

needs_stockfish = needs_program("stockfish")
QUICK = {"depth": 1, "sample": 80, "workers": 1}


def fens(positions):
    return [positions.board(row).board_fen() for row in range(len(positions))]


def test_a_sample_has_each_diagram_once_however_the_games_are_cut():
    move, positions = PlanMove.of("...b5"), tabiya.sample_games().positions(ply="15-25")
    whole = legal_sample(move, tabiya.sample_games(), Plies(ply="15-25"), 200, 0)
    parts = (legal_samples([move], 60, 0, part) for part in positions.batches(1000))
    assert len(set(fens(whole))) == 200
    assert fens(joined_samples(parts, 60, 0)[0]) == fens(whole)[:60]
    played = whole.move_codes() == move.codes(whole)
    assert 0 < played.sum() < 100


def test_a_missing_engine_is_reported_before_any_game_is_read():
    with pytest.raises(MissingDependencyError):
        induce_conditions(object(), "e5", engine="no-such-engine")


@needs_stockfish
def test_too_few_positions_or_too_little_time_is_an_error_with_a_remedy():
    with pytest.raises(EmptySelectionError, match=r"White can play a7-a8 in 0 different.*three dots"):
        induce_conditions(tabiya.sample_games(), "a7-a8", move="5-8", **QUICK)
    with pytest.raises(EmptySelectionError, match=r"after 0 of 80 positions.*again"):
        induce_conditions(tabiya.sample_games(), "h4", move="12-14", minutes=0, **QUICK)


@needs_stockfish
def test_the_share_of_sound_moves_is_what_stockfish_says():
    move = PlanMove.of("...b7-b5")
    boards = legal_sample(move, tabiya.sample_games(), Plies(ply="25-40"), 80, 0)
    boards = [chess.Board(boards.fen(row)) for row in range(len(boards))]
    found = induce_conditions(boards, "...b7-b5", **QUICK)
    sound, b5 = [], chess.Move.from_uci("b7b5")
    with chess.engine.SimpleEngine.popen_uci(find_program("stockfish")) as engine:
        engine.configure({"Hash": 1})
        for board in boards:
            best = engine.analyse(board, chess.engine.Limit(depth=1), game=object())
            board.push(b5)
            after = engine.analyse(board, chess.engine.Limit(depth=1), game=object())
            chances = [
                winning_chances(each["score"].black().score(mate_score=9999)) for each in (best, after)
            ]
            sound.append(best["pv"][0] == b5 or chances[0] - chances[1] < 5)
    assert 0 < found.share == np.mean(sound) < 1


@needs_stockfish
@needs_prolog
def test_the_command_writes_rules_that_are_checked_and_keep_to_their_structure(cli):
    words = ["rules", "induce", SAMPLE_PATH, "--where", "modern_benoni(black)", "--plan", "e4-e5"]
    words += ["--target", "sound", "--move", "12-20", "--depth", 1, "--sample", 150, "--workers", 1]
    data = cli(*words, "--json", "-o", "e5.pl", "-o", "e5.html")
    assert data["learned"] + data["held_out"] == 150
    assert data["auc_gain"] == pytest.approx(data["auc"] - data["raw_auc"])
    assert [concept["id"] for (concept,) in data["scope"]] == ["modern_benoni(black)"]
    assert "no mistakes" in cli("rules", "check", "e5.pl").stdout
    rule, printed = data["rules"][0], cli(*words).stdout
    assert rule["sentence"] in printed
    assert printed.count("a  b  c") == 2 * len(data["rules"])
    fen = rule["fails" if rule["verdict"] == "fails" else "works"]["fen"]
    assert rule["sentence"] in cli("rules", "explain", "--fen", fen, "--rules", "e5.pl").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--target sound", "needs --plan"),
        ("--target sound --plan e5 --within 3", "--within does not go with"),
        ("--plan e5 --engine stockfish", "--engine goes with --target sound"),
        ("--plan e5 -o rules.html", "only --target sound writes a page"),
    ],
)
def test_options_of_the_wrong_target_are_refused(cli, words, message):
    assert message in cli("rules", "induce", SAMPLE_PATH, *words.split(), status=2).stderr


@needs_stockfish
def test_an_atlas_gets_rules_for_its_main_plans_and_finds_them_again_in_the_cache():
    games = tabiya.sample_games()
    book, settings = tabiya.atlas(games, structures=1), QUICK | {"sample": 60, "seed": 1}
    book = replace(book, structures=(replace(book[0], plans=Plans(book[0].plans[:2])),))
    with pytest.warns(TabiyaWarning, match="ran out in chapter 1, after 0 of"):
        assert with_conditions(book, games, minutes=0, **settings) == book
    judged = with_conditions(book, games, **settings)
    found = [plan.conditions for plan in judged[0].plans if plan.conditions]
    assert found
    assert {each.move for each in found} <= set(map(str, main_moves(book[0])))
    examples = [example for each in found for rule in each.rules for _, example in rule.examples]
    assert book[0].at_once().evaluate(tabiya.Positions.from_fens(each.fen for each in examples)).all()
    assert with_conditions(book, games, minutes=0, **settings) == judged
    stored = to_plain(judged[0].plans, encode=str)
    assert from_plain(stored, Plans, decode=parse_printed) == judged[0].plans
