"""A reward is tested on games that it has not learned."""

import numpy as np
import pytest

import tabiya
from tabiya.datasets.sample import SAMPLE_PATH

PATTERNS = ["[move.checks=yes]", "[move.takes!=-]"]
FEW = ["--ranked", 20, "--json"]


def first_games(count):
    return tabiya.Teacher.of(tabiya.read_games(SAMPLE_PATH, limit=count))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("unseen") / "r.model"
    tabiya.train_concept_reward(first_games(8), path, concepts=PATTERNS)
    return path


def test_a_score_leaves_out_learned_games_and_refuses_if_none_is_left(cli, path):
    assert cli("reward", "score", path, SAMPLE_PATH, "--limit", 11, *FEW)["games"] == 3
    assert cli("reward", "score", path, SAMPLE_PATH, "--limit", 11, "--seen", *FEW)["games"] == 11
    refused = cli("reward", "score", path, SAMPLE_PATH, "--limit", 8, status=1)
    assert "learned from all of these games (8)" in refused.stderr and "--seen" in refused.stderr


def test_effects_are_measured_on_other_games(path, tmp_path):
    models, concepts = [tabiya.load_reward(path)], [tabiya.Pattern.parse("[wK=g1]")]
    with pytest.warns(tabiya.TabiyaWarning, match="Left out 8 of the 11 games"):
        found = tabiya.explain_rewards(models, first_games(11), tmp_path, concepts=concepts)
    assert found.positions == len(first_games(11)) - len(first_games(8))
    with pytest.raises(tabiya.EmptySelectionError):
        tabiya.explain_rewards(models, first_games(8), tmp_path, concepts=concepts)
    found = tabiya.explain_rewards(models, first_games(8), tmp_path, concepts=concepts, seen=True)
    assert found.positions == len(first_games(8))


def test_the_games_that_another_rewards_concepts_came_from_are_learned_too(path, tmp_path):
    teacher = first_games(14)
    later = teacher[np.isin(teacher.rows, (8, 9, 10, 11))]
    model = tabiya.train_concept_reward(later, tmp_path / "r", concepts=tabiya.load_reward(path))
    with pytest.warns(tabiya.TabiyaWarning, match="Left out 12 of the 14 games"):
        assert tabiya.score_reward(model, teacher, ranked=20).games == 2
