from dataclasses import replace

import chess
import numpy as np
import pytest

import tabiya
from tabiya.datasets.sample import SAMPLE_PATH
from tabiya.rewards.baselines import FrequencyRule, _frequency_table, simple_rule
from tabiya.rewards.models import RewardModel
from tabiya.rewards.scores import first_shares
from tabiya.rewards.teachers import MovePairs

PATTERNS = ["[move.checks=yes]", "[move.takes!=-]"]
FEW = ["--ranked", 20, "--json"]


def test_the_measure_counts_a_tie_as_half(teacher):
    pairs = MovePairs(teacher, 2000, 0)
    assert pairs.score(lambda boards: np.ones(len(boards))).preferred.mean == 0.5
    assert pairs.score(lambda boards: np.ones(len(boards))).saturated == 1
    assert pairs.score(simple_rule).preferred.mean == pytest.approx(
        1 - pairs.score(lambda boards: -simple_rule(boards)).preferred.mean
    )
    assert pairs.score(simple_rule).preferred.mean > 0.65


def test_moves_that_tie_for_first_divide_it(teacher):
    positions, expected = teacher[np.arange(150)].positions(), []
    for row in range(len(positions)):
        board = positions.board(row)
        best = [move for move in board.legal_moves if board.is_capture(move)] or list(board.legal_moves)
        expected.append((positions.next_move(row) in best) / len(best))
    shares = first_shares(lambda boards: (boards.squares == 0).sum(1), teacher[np.arange(150)])
    assert shares == pytest.approx(expected)


def test_move_frequencies_help_the_rule_on_other_games_and_know_both_colours(teacher):
    rule, pairs = (
        FrequencyRule.fit(teacher[teacher.rows < 150]),
        MovePairs(teacher[teacher.rows >= 150], 3000, 0),
    )
    assert pairs.score(rule).preferred.interval[0] > pairs.score(simple_rule).preferred.mean
    lines = ["Nf3"], ["a3", "Nf6"], ["Nh3"]
    white, black, rim = (rule.bonus(tabiya.Boards.after(chess.STARTING_FEN, line))[0] for line in lines)
    assert white == black > 0 > rim


def test_a_table_made_from_the_scored_games_has_not_seen_the_move_that_it_scores(random_file):
    teacher, model = tabiya.Teacher.of(tabiya.read_games(random_file, limit=25)), RewardModel.fresh(0, 1)
    found = tabiya.score_reward(model, teacher, count=1500, ranked=10)
    assert found.frequency_rule.interval[0] > found.simple_rule.mean  # these random games lean to pawn moves
    leaky = replace(model, frequency_rule=FrequencyRule(1e3 * _frequency_table(teacher)))
    by_heart = tabiya.score_reward(leaky, teacher, count=1500, ranked=10).frequency_rule
    assert by_heart.interval[0] > found.frequency_rule.interval[1]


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
