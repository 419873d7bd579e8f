import numpy as np
import pytest
import scipy

from tabiya.structures.comparison.shares import Occurrences, compare_shares, correlation, ratio

SHARES = 1 / np.arange(5, 45) / (1 / np.arange(5, 45)).sum()


def drawn(games, rng, shares=SHARES):
    return Occurrences(games, np.arange(games), rng.choice(len(shares), games, p=shares))


def test_r_is_pearsons_and_its_interval_covers_the_mean_of_many_samples():
    rng = np.random.default_rng(0)
    pairs = [(drawn(200, rng), drawn(400, rng)) for _ in range(200)]
    found = [correlation(*pair, np.arange(40)) for pair in pairs]
    expected = [
        scipy.stats.pearsonr(*(np.bincount(sample.items, minlength=40) for sample in pair))[0]
        for pair in pairs
    ]
    assert [r.mean for r in found] == pytest.approx(expected)
    assert np.mean([r.interval[0] < np.mean(expected) < r.interval[1] for r in found]) >= 0.92
    assert np.mean([r.interval[1] - r.interval[0] for r in found]) < 1.7 * 2 * 1.96 * np.std(expected)


def test_there_is_no_r_for_games_that_reach_none_of_the_items():
    nothing = Occurrences(30, np.arange(30), np.full(30, 99))
    assert correlation(nothing, drawn(100, np.random.default_rng(0)), np.arange(40)) is None


def test_a_ratio_has_the_interval_that_a_bootstrap_gives():
    rng = np.random.default_rng(0)
    expected = rng.uniform(0.5, 3, 400)
    observed = rng.poisson(0.7 * expected).astype(float)
    resampled = scipy.stats.bootstrap(
        (observed, expected), lambda a, b, axis: a.sum(axis) / b.sum(axis), paired=True, rng=rng
    )
    assert ratio(observed, expected, 0).interval == pytest.approx(resampled.confidence_interval, abs=0.01)
    assert ratio(np.zeros(3), np.zeros(3), 0) is None


def test_q_values_are_fishers_corrected_for_all_the_tests():
    tables = [(30, 100, 50, 1000), (0, 40, 60, 300), (5, 100, 50, 1000)]
    p_values = [
        2 * min(scipy.stats.fisher_exact([[a, n - a], [b, m - b]], side)[1] for side in ("less", "greater"))
        for a, n, b, m in tables
    ]
    expected = scipy.stats.false_discovery_control(np.minimum([*p_values, *[1] * 7], 1))[:3]
    assert compare_shares(tables, tests=10)[1] == pytest.approx(expected)
