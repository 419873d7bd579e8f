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


def test_the_t_interval_and_test_are_scipys():
    values = np.random.default_rng(0).normal(0.3, size=12)
    expected, summary = reference.ttest_1samp(values, 0), (values.mean(), reference.sem(values), 11)
    assert stats.t_estimate(*summary).interval == pytest.approx(tuple(expected.confidence_interval()))
    assert stats.t_test(*summary) == pytest.approx(expected.pvalue)
    assert (stats.t_test(0, 0, 11), stats.t_test(0.5, 0, 11)) == (1, 0)


@pytest.mark.parametrize("grouped", [False, True])
def test_the_bootstrap_agrees_with_scipys_whether_or_not_like_games_are_grouped(grouped):
    games = np.repeat([0.0, 0.5, 1.0], [100, 250, 150])
    values, sizes = np.unique(games, return_counts=True) if grouped else (games, np.ones(500))
    estimate = stats.bootstrap_estimate(values @ stats.bootstrap(sizes, 0, 4000) / 500)
    expected = reference.bootstrap([games], np.mean, n_resamples=4000, method="percentile", rng=1)
    assert estimate.mean == 0.55
    assert estimate.interval == pytest.approx(tuple(expected.confidence_interval), abs=0.003)


def test_resamples_in_which_a_figure_is_not_defined_are_passed_over():
    assert stats.bootstrap_estimate(np.array([7, np.nan, *range(41)])) == stats.Estimate(7, (1, 39))
    assert np.isnan(stats.bootstrap_estimate(np.array([7, np.nan])).interval).all()


@pytest.mark.parametrize("controlled", [False, True])
def test_an_effect_is_a_regression_coefficient_with_the_sandwich_error_by_game(controlled):
    rng, games = np.random.default_rng(0), np.repeat(np.arange(40), 10)
    control = rng.normal(size=(400, 1))
    holds = control[:, 0] + rng.normal(size=400) > 0.5
    values = 0.4 * holds + control[:, 0] + rng.normal(size=40)[games] + rng.normal(size=400)
    design = np.column_stack([holds, np.ones(400), control])[:, : 2 + controlled]
    bread = np.linalg.inv(design.T @ design)
    weights = bread @ design.T @ values
    scores = (design * (values - design @ weights)[:, None]).reshape(40, 10, -1).sum(1)
    error = np.sqrt((bread @ scores.T @ scores @ bread)[0, 0] * 40 / 39)
    (effect,) = stats.concept_effects(
        values, [holds], games, controls=control if controlled else None
    ).values()
    assert (effect.mean, effect.share) == pytest.approx((weights[0], holds.mean()))
    assert effect.interval == pytest.approx(reference.t.interval(0.95, 39, weights[0], error))


def test_an_effect_against_zero_is_scipys_t_test_where_the_concept_holds():
    games = np.arange(60)
    values, holds = np.random.default_rng(0).normal(0.5, size=60), [games < 9, games < 30, games >= 0]
    effects = stats.concept_effects(values, holds, games, against_zero=True)
    p = [1, reference.ttest_1samp(values[:30], 0).pvalue, reference.ttest_1samp(values, 0).pvalue]
    assert list(effects) == [1, 2]
    assert [effect.p for effect in effects.values()] == pytest.approx(p[1:])
    assert [effect.q for effect in effects.values()] == pytest.approx(
        reference.false_discovery_control(p)[1:]
    )


def test_a_concept_in_too_few_games_or_that_the_controls_determine_has_no_effect():
    games = np.repeat(np.arange(40), 5)
    holds = np.array([games < 9, games >= 9, games % 2 == 0, games < 20])
    values = np.random.default_rng(0).normal(size=200)
    assert list(stats.concept_effects(values, holds, games, controls=holds[2][:, None])) == [3]
