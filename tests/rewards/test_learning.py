import json

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from support import needs_prolog

import tabiya
from tabiya.datasets.boards import PIECE_WORTH
from tabiya.datasets.sample import SAMPLE_PATH
from tabiya.rewards import learning
from tabiya.rewards.explaining import concept_effects
from tabiya.rewards.models import RewardModel
from tabiya.rewards.scoring import Trial, simple_rule


@pytest.fixture(scope="module")
def teacher():
    return tabiya.Teacher.of(tabiya.sample_games())


@pytest.fixture(scope="module")
def path(teacher, tmp_path_factory):
    """Broken off after its first iteration, and resumed."""
    path, real, calls = tmp_path_factory.mktemp("reward") / "r.model", learning._Loop.improve_policy, []

    def failing(loop):
        calls.append(1)
        if len(calls) == 2:
            raise KeyboardInterrupt
        real(loop)

    settings = learning.Settings(minutes=30, imitation=0.001, blocks=1, filters=8, patience=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(learning._Loop, "improve_policy", failing)
        patch.setattr(learning, "_merit", lambda row: -len(calls) if len(calls) > 3 else -1)
        with pytest.raises(KeyboardInterrupt):
            tabiya.train_reward(teacher[teacher.rows < 300], path, settings)
        with pytest.warns(tabiya.TabiyaWarning, match="Resuming"):
            tabiya.train_reward(teacher[teacher.rows < 300], path, settings)
    return path


def test_a_reward_resumes_learns_and_is_scored_on_other_games(path, teacher):
    model = tabiya.load_reward(path)
    found = tabiya.score_reward(model, teacher, count=3000)
    assert len(model.made["curve"]) == 2
    assert found.games == 100
    assert found.expert_preferred.interval[0] > 0.55 > found.untrained.mean
    assert found.saturated < 0.1
    assert not list(path.parent.glob("*.checkpoint"))


def test_a_players_own_moves_are_the_only_ones(random_file):
    own = tabiya.Teacher.of(tabiya.read_games(random_file, player="Black7"))
    assert (len(own), own.positions().white_to_move.any()) == (20, False)


def test_the_measure_counts_a_tie_as_half(teacher):
    trial = Trial(teacher, 2000, 0)
    assert trial.run(lambda boards: np.ones(len(boards)))[0].mean == 0.5
    assert trial.run(lambda boards: np.ones(len(boards)))[1] == 1
    assert trial.run(simple_rule)[0].mean == pytest.approx(
        1 - trial.run(lambda boards: -simple_rule(boards))[0].mean
    )
    assert trial.run(simple_rule)[0].mean > 0.65


def test_saturation_and_learning_by_heart_get_warnings():
    sound = {
        "saturated": 0.01,
        "preferred": 0.8,
        "train_preferred": 0.82,
        "expert_reward": 0.3,
        "train_expert_reward": 0.3,
    }
    assert not learning.warnings_about(sound)
    assert "beyond" in learning.warnings_about(sound | {"saturated": 0.6})[0]
    assert "by heart" in learning.warnings_about(sound | {"train_expert_reward": 0.9})[0]


def test_the_pool_takes_a_policy_only_past_the_gate_and_keeps_five(teacher, monkeypatch):
    model = RewardModel.fresh(1, 8)
    loop, first = learning._Loop(model, teacher, learning.Settings(), [model.imitation], 0), model.imitation
    for score, size in ((0.55, 1), (0.6, 2), (0.6, 3), (0.6, 4), (0.6, 5), (0.6, 5)):
        monkeypatch.setattr(learning, "play_games", lambda *_, score=score: np.array([score]))
        loop.try_the_gate()
        assert len(loop.pool) == size
    assert first not in loop.pool


def test_an_effect_is_the_coefficient_beside_move_number_and_material(sample):
    rng = np.random.default_rng(0)
    lead = np.clip(-PIECE_WORTH[sample.squares].sum(1), -5, 5)
    holds = np.array([rng.random(len(sample)) < 0.3, lead + rng.normal(size=len(sample)) > 0])
    rewards = 0.5 * holds[0] + 0.3 * lead + rng.normal(0, 0.1, len(sample))
    real, confounded = concept_effects(rewards, holds, sample)
    table = np.column_stack(
        [holds[0], lead[:, None] == np.unique(lead), abs(PIECE_WORTH[sample.squares]).sum(1)]
    )
    assert real["mean"] == pytest.approx(LinearRegression().fit(table, rewards / rewards.std()).coef_[0])
    assert real["q"] < 0.001 < confounded["q"]


@needs_prolog
def test_the_commands(cli, path, tmp_path, page):
    assert (
        0.5 < cli("reward", "score", path, SAMPLE_PATH, "--positions", 500, "--json")["expert_preferred"] < 1
    )
    line = [
        "--steps",
        1,
        "--seeds",
        2,
        "--games",
        4,
        "--checks",
        1,
        "--arm",
        "sparse",
        "--arm",
        "potential",
        "--opponent",
        "random",
    ]
    found = cli("reward", "compare", path, *line, "-o", "out", "--json")
    start, sparse, dense = found["results"]
    job = json.loads((tmp_path / "out/agents.jsonl").read_text().splitlines()[0])
    assert set(job) == {"steps", "games", "checks", "opponents", "depth", "model"}  # so stored runs resume
    assert (found["steps"], start["arm"]) == (1024, "start")
    assert dense["over_sparse"]["mean"] == pytest.approx(dense["score"]["mean"] - sparse["score"]["mean"])
    assert cli(
        "reward", "explain", path, SAMPLE_PATH, "--with", path, "--positions", 400, "-o", "out", "--json"
    )["agreement"][0][1] == pytest.approx(1)
    page.goto((tmp_path / "out/explanation.html").as_uri())
    assert page.locator("figure").count() == 6
    probed = cli("probe", "run", SAMPLE_PATH, "--net", path, "--positions", 300, "-o", "out", "--json")[
        "results"
    ]
    assert {(row["layer"], row["view"]) for row in probed} == {
        (name, "moved") for name in ("stem", "block1", "hidden")
    }
