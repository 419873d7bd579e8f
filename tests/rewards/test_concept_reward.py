import json
import subprocess
import sys
from dataclasses import replace

import chess
import numpy as np
import pytest

import tabiya
from tabiya.datasets.fen import decode_move
from tabiya.datasets.sample import SAMPLE_PATH
from tabiya.probes.targets import in_view
from tabiya.rewards import comparison
from tabiya.rewards.concepts.choices import ChoiceCounts
from tabiya.rewards.models import RewardModel
from tabiya.rewards.players import policy_player
from tabiya.stored import read_stored, write_weights

PATTERNS = ["[move.checks=yes]", "[move.takes!=-]", "[move.loose=yes]", "[move.piece=wK]"]
QUICK = tabiya.ConceptRewardSettings(most_concepts=30, positions=2_500, minutes=1_000)


@pytest.fixture(scope="module")
def path(teacher, tmp_path_factory):
    path = tmp_path_factory.mktemp("concepts") / "mined.model"
    tabiya.train_concept_reward(teacher[teacher.rows < 100], path, QUICK)
    return path


@pytest.fixture(scope="module")
def model(path):
    return tabiya.load_reward(path)


@pytest.fixture(scope="module")
def halves(teacher, tmp_path_factory):
    """The same four concepts, weighed on two sets of one teacher's games."""
    folder = tmp_path_factory.mktemp("halves")
    return [
        tabiya.train_concept_reward(
            teacher[teacher.rows % 8 == half], folder / name, QUICK, concepts=PATTERNS
        )
        for half, name in enumerate(["even", "odd<i>"])
    ]


def test_it_beats_the_hand_rule_on_other_games_and_random_weights_do_not(model, teacher):
    found = tabiya.score_reward(model, teacher, count=3_000, ranked=200)
    assert len(model.concepts) == 30
    assert found.expert_preferred.interval[0] > found.simple_rule.mean > found.untrained.interval[1]
    assert found.expert_first.interval[0] > 2 * found.chance_first.mean


def test_a_reward_is_the_weighted_sum_of_its_concepts_in_the_real_game(model, teacher):
    looks_far_back = tabiya.Pattern.parse("[prev.same_piece=yes]")
    concepts = tabiya.ConceptSet([*model.concepts, looks_far_back])
    longer = replace(model, concepts=concepts, weights=np.append(model.weights, 1))
    positions = teacher[np.arange(400)].positions().shifted(1)
    expected = longer.intercept + longer.weights @ in_view(list(concepts), positions, "moved")
    assert longer(tabiya.Boards.of(positions)) == pytest.approx(np.clip(expected / 10, -1, 1))
    assert model(tabiya.Boards.of(positions[:0])).shape == (0,)


def test_a_breakdown_adds_up_to_the_reward_and_is_named_in_the_games_colours(halves):
    model, line = halves[0], ["e4", "e5", "f4", "exf4", "d4"]
    moves = tabiya.break_down_moves(model, tabiya.Boards.after(chess.STARTING_FEN, line))
    assert {move.move for move in moves} == set(map((b := chess.Board(moves[0].fen)).san, b.legal_moves))
    for move in moves:
        assert move.reward == pytest.approx(
            model(tabiya.Boards.after(chess.STARTING_FEN, [*line, move.uci]))[0]
        )
        assert move.score == pytest.approx(move.base + sum(term.weight for term in move.terms))
    terms = {move.move: [term.concept for term in move.terms] for move in moves}
    assert (terms["Qh4+"], terms["Ke7"], terms["a6"]) == (["move: gives check"], ["move: black king"], [])
    assert tabiya.break_down_moves(model, tabiya.Boards.after("7k/5Q2/6K1/8/8/8/8/8 b - - 0 1")) == []


def test_it_plays_each_move_with_its_probability(halves):
    board = tabiya.Boards.after(chess.STARTING_FEN, ["e4", "d5", "d4"])
    played = [
        decode_move(code).uci()
        for code in policy_player(halves[0])(board[[0] * 1500], np.random.default_rng(0)).tolist()
    ]
    for move in tabiya.break_down_moves(halves[0], board):
        assert played.count(move.uci) / 1500 == pytest.approx(move.probability, abs=0.035)


def test_it_pays_and_plays_in_the_environment(model, path):
    env = tabiya.LearnedReward(tabiya.ChessEnv(str(path), colour="black"), model)
    env.reset(seed=0)
    _, reward, *_, info = env.step(env.action_masks().argmax())
    assert reward == model(env.unwrapped.last_step.moved)[0] != 0
    assert chess.Board(info["fen"]).ply() == 3


def test_two_halves_of_a_teacher_do_not_differ_and_the_chosen_move_is_broken_down(halves, teacher, tmp_path):
    found = tabiya.explain_rewards(halves, teacher, tmp_path, count=800, at="12...")
    assert [row.distinct for row in found.contrasts] == [False] * len(PATTERNS)
    position = teacher[np.array([23])].positions()
    assert found.breakdowns[0][0].move == position.board(0).san(position.next_move(0))
    assert set(map(str, tabiya.read_concepts(tmp_path / "concepts.json"))) == set(PATTERNS)


@pytest.mark.parametrize("at", ["0", "999", "e4", "1..", ""])
def test_a_move_that_the_game_lacks_is_refused(model, teacher, tmp_path, at):
    with pytest.raises(tabiya.InputError, match="`at`"):
        tabiya.explain_rewards([model], teacher, tmp_path, at=at)


@pytest.mark.parametrize(
    ("description", "arrays"),
    [
        ({"patterns": ["[bK=g8]"]}, {}),
        ({"patterns": [1] * 30}, {}),
        ({"patterns": ["[move.dances=yes]"] * 30}, {}),
        ({"intercept": None}, {}),
        ({"concepts": {"concepts": 3}}, {}),
        ({}, {"weights": np.full(30, np.nan)}),
        ({}, {"covariance": -np.eye(30)}),
        ({}, {"frequency_rule": np.zeros(3)}),
        ({}, {"taken": np.full((30, 128), 10**6, np.int32)}),
        ({}, {"seen": np.zeros(3, np.int64)}),
    ],
)
def test_a_damaged_file_is_named(path, tmp_path, description, arrays):
    stored = read_stored(path, what="a reward", versions={"concept-reward": 3})
    write_weights(tmp_path / "bad.model", stored[0] | description, stored[1] | arrays)
    with pytest.raises(tabiya.InputError, match=r"bad\.model"):
        tabiya.load_reward(tmp_path / "bad.model")


def test_too_many_concepts_are_refused(teacher, tmp_path):
    many = [f"[move.from={a}] & [move.on={b}]" for a in chess.SQUARE_NAMES[:8] for b in chess.SQUARE_NAMES]
    with pytest.raises(tabiya.InputError, match="over the limit"):
        tabiya.train_concept_reward(teacher, tmp_path / "r", concepts=many)


def test_forced_moves_teach_nothing(tmp_path):
    starts = ["k7/8/1K6/8/8/8/8/7R b - - 0 1", "k7/8/1K6/8/8/8/8/6R1 b - - 0 1"]
    (tmp_path / "forced.pgn").write_text("".join(f'[FEN "{fen}"]\n\n1... Kb8 *\n\n' for fen in starts))
    teacher = tabiya.Teacher.of(tabiya.read_games(tmp_path / "forced.pgn"))
    with pytest.raises(tabiya.InputError, match="choice"):
        tabiya.train_concept_reward(teacher, tmp_path / "r")


def test_a_position_with_many_moves_is_broken_down_and_counted(halves, tmp_path):
    fen = "R6R/3Q4/1Q4Q1/4Q3/2Q4Q/Q4Q2/pp1Q4/kBNN1KB1 w - - 0 1"
    assert len(tabiya.break_down_moves(halves[0], fen)) == chess.Board(fen).legal_moves.count()
    (tmp_path / "many.pgn").write_text(f'[FEN "{fen}"]\n\n1. Qd2xb2# 1-0')
    teacher = tabiya.Teacher.of(tabiya.read_games(tmp_path / "many.pgn"))
    counts = ChoiceCounts.of(teacher, list(map(tabiya.Pattern.parse, PATTERNS)))
    assert (counts.chances.sum(1).tolist(), counts.taken.sum(1).tolist()) == ([1, 1, 0, 1], [1, 1, 0, 0])


def test_it_needs_no_torch(path):
    script = "import sys, tabiya; tabiya.load_reward(sys.argv[1]); tabiya.train_concept_reward"
    script += "; tabiya.explain_rewards; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, path], check=True)


def test_the_commands(cli, path, model, tmp_path):
    games = [SAMPLE_PATH, "--limit", 12]
    trained = cli(
        "reward", "train", *games, "--kind", "concepts", "--concepts", path, "-o", "r.model", "--json"
    )
    assert set(tabiya.load_reward(tmp_path / "r.model").concepts) == set(model.concepts)
    assert {"expert_first", "frequency_rule", "frequency_rule_first"} <= set(trained)
    assert 0.6 < trained["expert_preferred"] < 1
    explained = cli("reward", "explain", path, *games, "--with", "r.model", "-o", "out", "--json")
    assert [row["by_model"][0]["weight"]["mean"] for row in explained["weights"]] == model.weights.tolist()
    assert explained["contrasts"][0]["models"] == ["mined", "r"]
    printed = cli("reward", "explain", path, *games, "--with", "r.model", "-o", "out", status=0).stdout
    assert all(row["concept"] in printed for row in explained["weights"][:12])
    assert f"{explained['breakdowns'][0][0]['move']}, which was played" in printed
    refused = cli("reward", "train", *games, "--kind", "concepts", "--blocks", 2, "-o", "r.model", status=2)
    assert "--blocks is for --kind network" in refused.stderr


def test_a_files_concepts_of_any_kind_are_weighed_but_for_those_that_look_ahead(cli, tmp_path):
    motif, plan = (
        tabiya.Motif("check", (tabiya.Pattern.parse(PATTERNS[0]),), "white"),
        tabiya.ChessPlan.parse("b2-b4"),
    )
    tabiya.ConceptSet([plan, motif]).save(tmp_path / "both.json")
    tabiya.ConceptSet([plan]).save(tmp_path / "plan.json")
    line = ["reward", "train", SAMPLE_PATH, "--limit", 6, "--kind", "concepts", "-o", "r.model", "--concepts"]
    assert "looks at moves still to come" in cli(*line, "plan.json", status=1).stderr
    assert "Left out 1 of the 2 concepts" in cli(*line, "both.json", status=0).stderr
    assert list(tabiya.load_reward(tmp_path / "r.model").concepts) == [motif]


def test_agents_start_from_a_clone_of_a_concept_reward_which_is_made_once(
    path, tmp_path, monkeypatch, short_games
):
    for name, value in {"CLONE_GAMES": 20, "CLONE_PLIES": 10, "CLONE_STEPS": 6}.items():
        monkeypatch.setattr(comparison, name, value)
    settings = tabiya.ComparisonSettings(steps=1, games=2, checks=1, opponents=("random",))
    first = tabiya.compare_rewards(path, tmp_path, settings, arms=["concepts"], seeds=[0])
    assert [row.arm for row in first.results] == ["start", "concepts"]
    start = tabiya.load_reward(tmp_path / "start.model")
    assert not start.imitation.policy_head.weight.equal(RewardModel.fresh(0, 1).imitation.policy_head.weight)
    monkeypatch.setattr(comparison, "clone_policy", None)
    assert tabiya.compare_rewards(path, tmp_path, settings, arms=["concepts"], seeds=[0]) == first
    assert len([json.loads(line) for line in (tmp_path / "agents.jsonl").read_text().splitlines()]) == 3
    with pytest.raises(tabiya.InputError, match="concept reward"):
        tabiya.compare_rewards(tmp_path / "start.model", tmp_path, settings, arms=["concepts"])


def test_a_game_or_a_move_past_the_last_is_told_with_the_last(model, tmp_path):
    (tmp_path / "one.pgn").write_text("1. e4 e5 2. Nf3 *")
    teacher = tabiya.Teacher.of(tabiya.read_games(tmp_path / "one.pgn"))
    with (
        pytest.warns(tabiya.errors.TabiyaWarning, match="the last is number 0"),
        pytest.raises(tabiya.InputError, match="ends in move 2"),
    ):
        tabiya.explain_rewards([model], teacher, tmp_path, game=1, at="9")


def test_games_that_were_all_held_out_before_get_a_warning(teacher):
    _, held_out = teacher.split(0.1, 0)
    with pytest.warns(tabiya.errors.TabiyaWarning, match="another `seed`"):
        held_out.split(0.1, 0)


def test_an_unknown_opponent_is_refused_before_the_cloning(path, tmp_path, monkeypatch):
    monkeypatch.setattr(comparison, "clone_policy", None)
    with pytest.raises(tabiya.TabiyaError, match="no-such-engine"):
        tabiya.compare_rewards(path, tmp_path, tabiya.ComparisonSettings(opponents=("no-such-engine",)))
