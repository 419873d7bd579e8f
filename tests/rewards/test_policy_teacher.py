"""A policy teaches a reward in the players' place. Its weights are planted, so the right ones are known."""

import numpy as np
import pytest

import tabiya
from tabiya.datasets.sample import SAMPLE_PATH

pytestmark = pytest.mark.filterwarnings("ignore::tabiya.TabiyaWarning")
PLANTED = {"[move.piece=wK]": 2.0, "[move.piece=wP]": -0.5}


class Planted:
    """It has no answer for Black."""

    name = "planted"

    def probabilities(self, decisions):
        logits = sum(weight * decisions.evaluate(tabiya.Pattern(text)) for text, weight in PLANTED.items())
        return np.where(decisions.positions.white_to_move[decisions.rows], decisions.softmax(logits), np.nan)


@pytest.fixture(scope="module")
def asked(teacher):
    return teacher.asking(Planted(), count=1_500)


def test_the_weights_come_from_the_probabilities_and_not_from_drawn_moves(asked, tmp_path):
    """On so few positions, drawn moves would give each weight an error of about 0.1 or more."""
    reward = tabiya.train_concept_reward(asked, tmp_path / "r.model", concepts=list(PLANTED))
    weights = dict(zip(reward.to_frame()["pattern"], reward.weights, strict=True))
    assert weights == pytest.approx(PLANTED, abs=0.03)
    assert tabiya.load_reward(tmp_path / "r.model").provenance["teacher"] == "planted"


def test_a_policys_taste_is_mined(asked, tmp_path):
    reward = tabiya.train_concept_reward(
        asked, tmp_path / "r.model", tabiya.ConceptRewardSettings(most_concepts=1)
    )
    assert list(reward.to_frame()["pattern"]) == ["[move.piece=wK]"]


def test_single_moves_are_drawn_from_the_policy_where_it_answers(asked):
    decisions = asked.decisions()
    assert decisions.positions.white_to_move.all() and 600 < len(asked) < 900
    expected = (
        Planted().probabilities(decisions)
        @ decisions.evaluate(tabiya.Pattern("[move.piece=wK]"))
        / len(asked)
    )
    for boards, moves in (asked.boards_and_moves(), asked.draw(600, np.random.default_rng(0))):
        is_king = boards.squares[np.arange(len(moves)), moves & 63] == 6
        assert is_king.mean() == pytest.approx(expected, abs=0.06)
    assert (decisions.moves[decisions.played] == asked.boards_and_moves()[1]).all()


def test_the_command_takes_a_teacher(cli):
    """The people capture far more than a random mover does."""
    tabiya.ConceptSet([tabiya.Pattern("[move.takes!=-]")]).save("c.json")
    line = ["--kind", "concepts", "--concepts", "c.json", "--positions", 300, "--limit", 20]
    cli("reward", "train", SAMPLE_PATH, *line, "--teacher", "random", "-o", "r.model")
    assert tabiya.load_reward("r.model").weights == pytest.approx([0], abs=0.01)
