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


def test_a_shares_interval_stays_between_0_and_1():
    values = [0] * 9 + [1]
    low, high = reference.ttest_1samp(values, 0).confidence_interval()
    assert low < 0
    assert stats.share_by_game(values, range(10)).interval == pytest.approx((0, high))
    assert stats.share_by_game([0.4, 0.9], range(2)).interval == (0, 1)
    assert stats.share_by_game(values, [0] * 10).interval is None


def test_score_intervals_cover_the_truth_95_times_in_100():
    _, low, high = stats.score_interval(*np.random.default_rng(0).multinomial(200, [0.35, 0.4, 0.25], 4000).T)
    assert ((low < 0.55) & (high > 0.55)).mean() == pytest.approx(0.95, abs=0.015)


def test_q_values_are_benjamini_and_hochbergs():
    # Sorted, p * 4 / rank is 0.04, 0.06, 0.0533 and 0.5; each then takes the least from its rank on.
    assert stats.false_discovery_rates([0.04, 0.01, 0.5, 0.03]) == pytest.approx(
        [0.16 / 3, 0.04, 0.5, 0.16 / 3]
    )


@pytest.mark.parametrize("count", [0, 1, 50])
def test_tests_without_a_p_value_count_as_p_of_one(count):
    p = np.random.default_rng(0).uniform(size=count) ** 3
    expected = reference.false_discovery_control([*p, *[1.0] * 30])[:count]
    assert stats.false_discovery_rates(p, tests=count + 30) == pytest.approx(expected)
    assert stats.false_discovery_rates([*p, *[np.nan] * 30])[:count] == pytest.approx(expected)


def test_fishers_test_doubles_scipys_smaller_tail():
    expected = 2 * reference.fisher_exact([[20, 30], [10, 70]], "greater").pvalue
    assert stats.fisher_exact(np.array([20]), 50, np.array([10]), 80) == pytest.approx([expected])
