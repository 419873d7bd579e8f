import numpy as np
import pytest
from scipy import stats as reference

from tabiya import stats


def test_repeating_each_game_does_not_narrow_its_interval():
    values = np.random.default_rng(0).normal(size=30)
    expected = tuple(reference.ttest_1samp(values, 0).confidence_interval())
    assert stats.mean_by_game(np.repeat(values, 5), np.repeat(np.arange(30), 5)).interval == pytest.approx(
        expected
    )


def test_score_intervals_cover_the_truth_95_times_in_100():
    _, low, high = stats.score_interval(*np.random.default_rng(0).multinomial(200, [0.35, 0.4, 0.25], 4000).T)
    assert ((low < 0.55) & (high > 0.55)).mean() == pytest.approx(0.95, abs=0.015)


def test_q_values_are_scipys():
    p = np.random.default_rng(0).uniform(size=50) ** 3
    expected = reference.false_discovery_control([*p, *[1] * 30])[:50]
    assert stats.false_discovery_rates(p, tests=80) == pytest.approx(expected)


def test_fishers_test_doubles_scipys_smaller_tail():
    expected = 2 * reference.fisher_exact([[20, 30], [10, 70]], "greater").pvalue
    assert stats.fisher_exact(np.array([20]), 50, np.array([10]), 80) == pytest.approx([expected])
