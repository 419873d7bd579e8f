"""A model is tested, and competes with people, on games that it has not learned."""

import json
from pathlib import Path

import chess.pgn
import numpy as np
import pytest

import tabiya
from tabiya.questions.experiment_report import ExperimentResults
from tabiya.questions.experiments import JongmanExperiment


@pytest.fixture
def games(cli, sample_pgn):
    """Six games, of which `m` has learned four. The test file has them with no tags, last first."""
    games = sample_pgn[:6]
    bare = [chess.pgn.Game.from_board(game.end().board()) for game in games]
    for name, chosen in {"learned": games[:4], "copies": bare[:4], "all": bare[::-1]}.items():
        Path(f"{name}.pgn").write_text("\n\n".join(map(str, chosen)))
    cli("learn", "learned.pgn", "-o", "m")
    return [list(game.mainline())[41].board().fen() for game in games]


def questions_for(fens):
    return [len(tabiya.reconstruct(tabiya.load_model("m"), fen)) for fen in fens]


def test_a_test_counts_only_unseen_games(cli, games):
    for flags in ([], ["--unseen"]):
        found = cli("reconstruct", "m", "--test", "all.pgn", *flags, "--json")
        assert (found["positions"], found["left_out"], found["seen"]) == (2, 4, 0)
        assert found["mean_questions"] == np.mean(questions_for(games[4:]))
    found = cli("reconstruct", "m", "--test", "all.pgn", "--seen", "--json")
    assert (found["mean_questions"], found["seen"]) == (np.mean(questions_for(games)), 4)
    assert (
        "learned from all of these games (4)"
        in cli("reconstruct", "m", "--test", "copies.pgn", status=1).stderr
    )


def test_so_does_evaluate(games):
    model, positions = tabiya.load_model("m"), tabiya.read_games("all.pgn").positions(move=21)
    with pytest.warns(tabiya.TabiyaWarning, match="Left out 4 of the 6 games"):
        assert tabiya.evaluate(model, positions).questions.tolist() == questions_for(games[:3:-1])
    assert len(tabiya.evaluate(model, positions, unseen=False).questions) == 6


def test_a_machine_plays_only_the_positions_of_an_experiment_that_it_has_not_learned(cli, games):
    cli("experiment", "new", "all.pgn", "--positions", 6, "-o", "all.json")
    (row,) = cli("experiment", "report", "all.json", "--model", "m", "--json")["players"]
    assert (row["found"], row["left_out"], row["questions"]) == (2, 4, np.mean(questions_for(games[4:])))
    (row,) = cli("experiment", "report", "all.json", "--model", "m", "--seen", "--json")["players"]
    assert (row["found"], row["left_out"]) == (6, 0)
    cli("experiment", "new", "copies.pgn", "--positions", 2, "-o", "copies.json")
    assert "--seen" in cli("experiment", "report", "copies.json", "--model", "m", status=1).stderr


def test_the_machine_does_not_compete_in_a_quiz_on_a_learned_game(cli, games):
    def machine(*arguments):
        return cli("quiz", "m", *arguments, "--json", input="give up")["machine_questions"]

    assert {machine("all.pgn", "--seed", seed) for seed in range(5)} <= set(questions_for(games[4:]))
    assert machine("copies.pgn", "--session", "q.json") is None
    assert machine("--session", "q.json") is None
    assert machine("--session", "q.json", "--seen") in questions_for(games[:4])


def test_a_quiz_whose_file_names_no_game_says_so(games):
    quiz = tabiya.Quiz.of(tabiya.read_games("copies.pgn").positions(move=21), 0)
    stored, model = quiz.to_json(), tabiya.load_model("m")
    assert tabiya.Quiz.from_json(stored).is_learned_by(model) is True
    del stored["game"]
    assert tabiya.Quiz.from_json(stored).is_learned_by(model) is None


@pytest.mark.parametrize("damage", [{"status": "found"}, {"status": "found", "entries": []}])
def test_a_board_that_the_answers_did_not_find_is_not_reported_as_found(sample, tmp_path, damage):
    experiment = JongmanExperiment.draw(sample, 1)
    experiment.enrol("a")
    experiment.ask("a", 1, "Kg1", seconds=1)
    experiment.save(path := tmp_path / "e.json")
    data = json.loads(path.read_text())
    data["trials"][0] |= damage
    path.write_text(json.dumps(data))
    with pytest.raises(tabiya.InputError, match="damaged"):
        ExperimentResults.of(JongmanExperiment.load(path))
