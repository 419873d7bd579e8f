"""What ``find``, ``mine``, ``report`` and ``belief run`` keep, refuse and warn of."""

import json
import math
from pathlib import Path

import pytest
from support import games_in

import tabiya
from tabiya.datasets.sample import SAMPLE_PATH


def test_find_keeps_comments_and_variations(cli):
    Path("g.pgn").write_text("1. d4 *\n\n1. e4 $1 {best by test} e5 (1... c5 2. Nf3) 2. Ke2 1-0\n")
    cli("find", "g.pgn", "--pattern", "[wK=e2]", "-o", "found.pgn")
    (game,) = games_in(Path("found.pgn").read_text())
    first = game.next()
    assert first.nags == {1} and "{ best by test }" in str(game)
    assert [reply.san() for reply in first.variations] == ["e5", "c5"]


def test_options_that_choose_positions_bring_a_warning_with_positions(sample, paper, concepts):
    with pytest.warns(tabiya.TabiyaWarning, match="`move` had no effect"):
        found = tabiya.mine(sample, paper, min_support=0.15, move=5)
    assert found.counts.tolist() == concepts.counts.tolist()


def test_a_negative_count_is_refused(cli, concepts):
    data = concepts[:3].to_json()
    data["concepts"][0]["count"] = -5
    Path("c.json").write_text(json.dumps(data))
    assert "count" in cli("report", "c.json", "-o", "c.html", status=1).stderr
    assert not Path("c.html").exists()


@pytest.mark.parametrize("white_wins", [500, 640, 430])
def test_the_first_move_is_worth_what_the_games_say(cli, white_wins):
    """Between equals, 400 log10 of the odds, after adding 100 games that score 55%."""
    game = '[WhiteElo "2000"]\n[BlackElo "2000"]\n\n1. e4 e5 {}\n\n'
    Path("g.pgn").write_text(game.format("1-0") * white_wins + game.format("0-1") * (1000 - white_wins))
    baseline = cli("mine", "g.pgn", "--ply", 2, "--json")["baseline"]
    score = (white_wins + 55) / 1100
    assert baseline["first_move_elo"] == round(400 * math.log10(score / (1 - score)))
    assert baseline["expected_score"] == pytest.approx(score, abs=0.001)


def test_a_file_that_left_out_the_first_move_says_so(cli):
    Path("g.pgn").write_text('[WhiteElo "2000"]\n[BlackElo "2000"]\n\n1. e4 e5 1/2-1/2\n')
    cli("mine", "g.pgn", "--ply", 2, "--no-names", "-o", "c.json", "-o", "new.html")
    assert "predict 55.0%, with the 35 points that moving first" in Path("new.html").read_text(
        encoding="utf-8"
    )
    data = json.loads(Path("c.json").read_text())
    for entry in (data["baseline"], *data["concepts"]):
        del entry["first_move_elo"]
        entry["expected_score"] = 0.5
    Path("c.json").write_text(json.dumps(data))
    cli("report", "c.json", "--no-names", "-o", "old.html")
    assert "predict 50.0%, without White" in Path("old.html").read_text(encoding="utf-8")


def test_a_run_does_not_replace_the_model_that_it_starts_from(cli):
    Path("run/model").mkdir(parents=True)
    Path("run/model/config.json").write_text("{}")
    result = cli("belief", "run", SAMPLE_PATH, "--limit", 5, "--model", "run/model", "-o", "run", status=1)
    assert "is an input" in result.stderr and Path("run/model/config.json").read_text() == "{}"
