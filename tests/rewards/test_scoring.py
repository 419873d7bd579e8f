from dataclasses import replace

import chess
import numpy as np
import pytest

import tabiya
from tabiya.rewards.baselines import FrequencyRule, _frequency_table, simple_rule
from tabiya.rewards.models import RewardModel
from tabiya.rewards.scores import first_shares
from tabiya.rewards.teachers import MovePairs


@pytest.fixture(scope="module")
def teacher():
    return tabiya.Teacher.of(tabiya.sample_games())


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
