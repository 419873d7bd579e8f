import json
import shutil
from pathlib import Path

import chess
import numpy as np
import pandas as pd
import pytest
import scipy.stats

import tabiya
from tabiya import InputError
from tabiya.datasets.sample import SAMPLE_PATH
from tabiya.questions.experiment_report import ExperimentResults
from tabiya.questions.experiments import JongmanExperiment


def lines_that_find(quiz, size):
    """True statements about every square, ``size`` at a time."""
    board, said = chess.Board(quiz.fen), []
    for square in chess.SQUARES:
        piece = board.piece_at(square)
        said.append(f"{chess.square_name(square)}={'bw'[piece.color] + piece.symbol() if piece else '-'}")
    return [" ".join(said[at : at + size]) for at in range(0, 64, size)]


def take_part(experiment, name, rating, size, positions=None):
    experiment.enrol(name, rating)
    for number in experiment.remaining(name)[:positions]:
        for line in lines_that_find(experiment.new_quiz(number), size):
            if not experiment.quiz(name, number).finished:
                experiment.ask(name, number, line, seconds=2)
    return experiment


def fens(experiment):
    return [experiment.new_quiz(number).fen for number in experiment.numbers]


def test_the_seed_fixes_positions_that_no_model_has_learned(sample, models):
    model = models["chunks"]
    drawn = [JongmanExperiment.draw(sample, 5, seed=seed, unseen_by=[model]) for seed in (1, 1, 2)]
    assert fens(drawn[0]) == fens(drawn[1]) != fens(drawn[2])
    unseen = model.unseen(sample)
    assert set(fens(drawn[0])) <= set(map(unseen.fen, range(len(unseen))))
    assert drawn[0].remaining("a") != drawn[0].remaining("b") and sorted(drawn[0].remaining("a")) == [
        1,
        2,
        3,
        4,
        5,
    ]
    with pytest.raises(tabiya.EmptySelectionError):
        JongmanExperiment.draw(sample, len(unseen) + 1, unseen_by=[model])


def test_differences_are_paired_by_position(sample, models):
    experiment = take_part(
        take_part(JongmanExperiment.draw(sample, 4), "a", 2000, 8), "b", 1500, 1, positions=3
    )
    experiment.give_up("b", experiment.remaining("b")[0])
    results = ExperimentResults.of(experiment, {"chunks": models["chunks"]}, seen=True)
    counts = results.log().groupby(["participant", "position"]).counted.sum().unstack(0).dropna()
    expected = scipy.stats.ttest_rel(counts["b"], counts["a"]).confidence_interval()
    assert len(counts) == 3 and results.difference("b", "a").interval == pytest.approx(tuple(expected))
    table = results.to_frame().set_index("player")
    machine = [len(tabiya.reconstruct(models["chunks"], fen, ply=42)) for fen in fens(experiment)]
    assert table.loc["b", "vs other people"] == pytest.approx((counts["b"] - counts["a"]).mean())
    assert table.loc["b", "vs chunks"] == pytest.approx(
        (counts["b"] - np.array(machine)[counts.index - 1]).mean()
    )
    assert table.loc["b", ["rating", "found", "gave_up"]].tolist() == [1500, 3, 1]


def test_copies_merge_unless_they_disagree(sample, tmp_path):
    def copy(name, *who, seed=0, **settings):
        take_part(JongmanExperiment.draw(sample, 2, seed=seed), *who, **settings).save(tmp_path / name)
        return tmp_path / name

    early, late, other = (
        copy("1", "a", None, 8, positions=1),
        copy("2", "a", 1900, 8),
        copy("3", "b", 1500, 8),
    )
    stored = json.loads(late.read_text())
    early.write_text(json.dumps(stored | {"trials": stored["trials"][:1]}))
    merged = JongmanExperiment.load(early, other, late, late)
    assert merged.ratings == {"a": 1900, "b": 1500} and len(merged.trials) == 4
    clashes = [copy("4", "a", 1900, 4), copy("5", "b", 1600, 8), copy("6", "c", None, 8, seed=1)]
    for clash, cause in zip(clashes, ["differently", "rated both", "another experiment"], strict=True):
        before = clash.read_bytes()
        with pytest.raises(InputError, match=cause):
            merged.save(clash)
        assert clash.read_bytes() == before


def test_two_people_may_share_one_file(sample, tmp_path):
    JongmanExperiment.draw(sample, 1).save(tmp_path / "e")
    first, second = JongmanExperiment.load(tmp_path / "e"), JongmanExperiment.load(tmp_path / "e")
    take_part(first, "a", 1, 8).save(tmp_path / "e")
    take_part(second, "b", 2, 8).save(tmp_path / "e")
    assert set(JongmanExperiment.load(tmp_path / "e").trials) == {("a", 1), ("b", 1)}


@pytest.mark.parametrize(("key", "value"), [("counted", "no"), ("seconds", -1), ("fact", 3), ("typed", None)])
def test_a_damaged_record_is_refused(sample, tmp_path, key, value):
    take_part(JongmanExperiment.draw(sample, 1), "a", 1, 8).save(tmp_path / "e")
    data = json.loads((tmp_path / "e").read_text())
    data["trials"][0]["entries"][0][key] = value
    (tmp_path / "e").write_text(json.dumps(data))
    with pytest.raises(InputError, match="damaged"):
        JongmanExperiment.load(tmp_path / "e")


def test_the_commands_from_drawing_to_the_report(cli, models):
    models["chunks"].save("chunks.model")
    cli("experiment", "new", SAMPLE_PATH, "--positions", 2, "--model", "chunks.model", "-o", "a.json")
    shutil.copy("a.json", "b.json")
    experiment = JongmanExperiment.load("a.json")
    lines = lines_that_find(experiment.new_quiz(experiment.remaining("p1")[0]), 8)
    cli(
        "experiment",
        "run",
        "a.json",
        "--participant",
        "p1",
        "--rating",
        1800,
        input="\n".join(["=zz", *lines[:3]]),
    )
    cli("experiment", "run", "a.json", "--participant", "p1", input="\n".join([*lines[2:], "quit"]))
    cli("experiment", "run", "b.json", "--participant", "p2", input="Kg1\ngive up\ngive up")
    assert cli("experiment", "merge", "a.json", "b.json", "-o", "all.json", "--json")["participants"] == 2
    outputs = ["-o", "t.csv", "-o", "t.png", "--log", "log.csv"]
    report = cli("experiment", "report", "all.json", "--model", "chunks.model", *outputs, "--json")
    rows = [(row["player"], row["rating"], row["found"], row["gave_up"]) for row in report["players"]]
    assert rows == [("p1", 1800, 1, 0), ("p2", None, 0, 2), ("chunks", None, 2, 0)]
    assert report["players"][0]["questions"] == pd.read_csv("t.csv").questions[0] == 8
    log = pd.read_csv("log.csv").query("participant == 'p1'")
    assert log.counted.tolist() == [False, True, True, True, False, *[True] * 5] and (log.seconds >= 0).all()
    assert Path("t.png").read_bytes().startswith(b"\x89PNG")
