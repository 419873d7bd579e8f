"""Solvers and metrics against scikit-learn."""

import numpy as np
import pytest
from sklearn import linear_model
from sklearn import metrics as reference

from tabiya.probes import metrics, solvers
from tabiya.probes.samples import folded_rows
from tabiya.probes.validation import cross_validate


def problem(rows, features):
    rng = np.random.default_rng(0)
    x = rng.normal(3, 1, (rows, features)).astype(np.float32)
    x[:, 0] = 1
    return x, (x[:, 1:4] + rng.normal(size=(rows, 3))).astype(np.float32), np.sort(rng.integers(4, size=rows))


@pytest.mark.parametrize("shape", [(300, 20), (80, 200)], ids=["more rows", "more features"])
@pytest.mark.parametrize("alpha", [0, 0.1, 50])
def test_ridge_and_least_squares_predict_what_scikit_learn_does(shape, alpha):
    x, y, folds = problem(*shape)
    solver, model = (
        (solvers.Ridge, linear_model.Ridge(alpha))
        if alpha
        else (solvers.LeastSquares, linear_model.LinearRegression())
    )
    for train in ((0, 1, 3), (2, 3)):
        rows = np.isin(folds, train)
        expected = model.fit(x[rows].astype(float), y[rows]).predict(x[~rows])
        assert np.allclose(solver(x, folds).predict(train, alpha, y), expected, atol=2e-3)


@pytest.mark.parametrize("name", list(solvers.SOLVERS))
def test_each_probe_finds_a_signal_and_none_in_noise(name):
    x, y, folds = problem(1200, 12)
    labels = np.column_stack([y[:, 0] > 3, np.random.default_rng(1).random(1200) < 0.5]).astype(np.float32)
    found = cross_validate(solvers.SOLVERS[name](x, folds), labels, ["auc"] * 2)
    signal, noise = (
        reference.roc_auc_score(*pair) for pair in zip(labels.T, found.predictions.T, strict=True)
    )
    assert signal > 0.75
    assert abs(noise - 0.5) < 0.07


def test_a_folds_own_labels_have_no_say_in_its_predictions():
    x, y, folds = problem(200, 60)
    changed = np.where(folds[:, None] == 2, -5 * y, y)
    first, second = (
        cross_validate(solvers.Ridge(x, folds), labels, ["r2"] * 3).predictions for labels in (y, changed)
    )
    assert np.allclose(first[folds == 2], second[folds == 2], atol=1e-4)
    assert not np.allclose(first[folds == 1], second[folds == 1], atol=0.1)


@pytest.mark.parametrize(
    ("metric", "function"),
    [
        ("r2", reference.r2_score),
        ("auc", reference.roc_auc_score),
        ("average_precision", reference.average_precision_score),
    ],
)
def test_weighted_scores_with_ties(metric, function):
    rng = np.random.default_rng(0)
    truth = (rng.random(400) < 0.2).astype(float)
    guess, weights = (
        (truth / 2 + rng.random(400)).round(1),
        metrics.resampled_weights(np.arange(400) // 4, 0)[:, :5],
    )
    expected = [function(truth, guess, sample_weight=column) for column in weights.T]
    assert np.allclose(metrics.weighted_scores(metric, truth, guess, weights), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("metric", "function"),
    [("auc", reference.roc_auc_score), ("average_precision", reference.average_precision_score)],
)
def test_a_ranking_is_scored_within_each_fold(metric, function):
    rng, folds = np.random.default_rng(0), np.arange(400) // 100
    truth = (rng.random(400) < 0.2) * (folds > 0).astype(float)
    guess = (truth / 2 + rng.random(400)).round(1) * 10.0**folds
    weights = np.column_stack([np.ones(400), metrics.resampled_weights(np.arange(400) // 4, 0)[:, 0]])
    expected = [
        np.average(
            [function(truth[rows], guess[rows], sample_weight=column[rows]) for rows in parts],
            weights=[truth[rows] @ column[rows] for rows in parts],
        )
        for column in weights.T
        for parts in [folds == np.arange(1, 4)[:, None]]
    ]
    assert metrics.held_out_scores(metric, truth, guess, folds, weights) == pytest.approx(expected)
    assert metrics.held_out_score(metric, truth, guess, folds) == pytest.approx(expected[0])


def test_no_game_and_no_position_is_in_two_folds(sample):
    positions = sample.concat([sample.shifted(-plies) for plies in (40, 30, 0)])
    rows, folds = folded_rows(positions, positions.game, 0)
    boards = [positions.board(row).board_fen() for row in rows]
    assert (
        len(set(boards))
        == len(boards)
        == len({positions.board(row).board_fen() for row in range(len(positions))})
    )
    assert len(set(zip(positions.game[rows], folds, strict=True))) == positions[rows].game_count
