import numpy as np
import pytest
from scipy.special import expit

import tabiya
from tabiya.centaur import values


def test_a_leaf_counts_what_is_left():
    boards = tabiya.Boards.after("3qk3/pp6/8/8/8/8/P7/R3K1N1 w - - 25 40")
    assert values.leaf_features(boards, np.array([-80]))[0, 1:] == pytest.approx(
        [-80, 17 / 62, 3 / 16, 1 / 2, 0.25]
    )


def test_the_curve_finds_a_team_that_does_better_with_fewer_pieces():
    rng, count = np.random.default_rng(0), 60_000
    leaves = np.column_stack([np.full(count, np.nan), rng.normal(0, 400, count), rng.random((count, 4))])
    truth = expit(leaves[:, 1] / 500 - 1.5 * leaves[:, 2])
    weights = values.fit_calibration(leaves, rng.random(count) < truth)
    assert abs(values.expected_scores(leaves, weights) - truth).mean() < 0.02
    assert abs(expit(leaves[:, 1] / 250) - truth).mean() > 0.1


def test_finished_games_keep_their_results_and_few_games_leave_the_usual_curve():
    both = np.zeros((3, 2, values.WIDTH))
    both[:, 0, values.SCORE] = 1, 0.5, 0
    both[:, 1, :2] = [np.nan, 0], [np.nan, 100], [np.nan, -100]
    scores = values.values_of(both, np.zeros(3, int), both[:, 0, values.SCORE])
    assert scores[:, 0].tolist() == [1, 0.5, 0]
    assert scores[:, 1] == pytest.approx(expit([0, 0.4, -0.4]), abs=0.001)
