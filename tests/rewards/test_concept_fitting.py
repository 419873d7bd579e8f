"""The sums over legal moves, the fit and the miner, against dense NumPy and against planted teachers."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import scipy

import tabiya
from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.concepts.items import unpacked
from tabiya.datasets.fen import decode_move
from tabiya.rewards.concepts.choices import Choices, picked
from tabiya.rewards.concepts.fitting import RIDGE, fit_weights, weight_covariance
from tabiya.rewards.concepts.mining import Miner, stepwise

PLANTED = {
    "[move.checks=yes]": 2.0,
    "[move.piece=wN] & [move.edge=file]": -2.0,
    "[move.takes!=-]": 1.5,
    "[move.loose=no]": 1.0,  # holds after most moves
}


@pytest.fixture(scope="module")
def decisions():
    return tabiya.Teacher.of(tabiya.sample_games()).sample(2_500, np.random.default_rng(0))


@pytest.fixture(scope="module")
def choices(decisions):
    return Choices.of(decisions)


@pytest.fixture(scope="module")
def bits(choices):
    return choices.evaluate(PatternSet.of(map(tabiya.Pattern.parse, PLANTED)))


def taught_by(choices, bits, weights, seed):
    probabilities = np.exp(choices.log_probabilities(bits, np.array(weights)))
    return replace(choices, played=choices.draw(probabilities, 1, np.random.default_rng(seed))[0])


def by_position(choices, bits):
    return np.split(unpacked(bits, len(choices.moves)).T.astype(float), choices.offsets[1:-1])


def test_the_choices_are_python_chesss_legal_moves_with_the_teacher_as_white(decisions):
    positions = decisions[np.arange(0, 2_500, 25)].positions()
    choices = Choices.of(decisions[np.arange(0, 2_500, 25)])
    checks = choices.evaluate(PatternSet.of([tabiya.Pattern.parse("[move.checks=yes]")]))
    rows = [row for row in range(len(positions)) if 1 < positions.board(row).legal_moves.count() <= 64]
    assert len(rows) == len(choices)
    for number, (row, holds) in enumerate(zip(rows, by_position(choices, checks), strict=True)):
        real = positions.board(row)
        board = real if real.turn else real.mirror()
        moves = map(
            decode_move, choices.moves[choices.offsets[number] : choices.offsets[number + 1]].tolist()
        )
        assert dict(zip(moves, holds[:, 0], strict=True)) == {
            m: board.gives_check(m) for m in board.legal_moves
        }
        played = decode_move(int(choices.moves[choices.played[number]]))
        assert played.to_square == positions.next_move(row).to_square ^ (0 if real.turn else 56)


def test_the_compiled_sums_are_the_dense_ones(choices, bits):
    weights, tables = np.array(list(PLANTED.values())), by_position(choices, bits)
    softmaxes = [scipy.special.softmax(table @ weights) for table in tables]
    probabilities = np.exp(choices.log_probabilities(bits, weights))
    assert probabilities == pytest.approx(np.concatenate(softmaxes))
    varies = np.array([np.ptp(table, axis=0) for table in tables])
    sums, chances = choices.totals(bits, probabilities)
    assert (chances == varies.sum(0)).all()
    assert sums == pytest.approx(
        (varies * [p @ table for p, table in zip(softmaxes, tables, strict=True)]).sum(0)
    )
    covariances = [np.cov(table.T, aweights=p, ddof=0) for p, table in zip(softmaxes, tables, strict=True)]
    assert choices.information(bits, probabilities) == pytest.approx(sum(covariances), rel=1e-4, abs=1e-3)
    everything = unpacked(bits, len(choices.moves))
    assert (unpacked(picked(bits, choices.played), len(choices)) == everything[:, choices.played]).all()


def test_the_weights_are_those_that_scipy_finds_for_the_dense_likelihood(choices, bits):
    table = unpacked(bits, len(choices.moves)).T.astype(float)

    def loss(weights):
        logits = table @ weights
        normalisers = np.log(np.add.reduceat(np.exp(logits), choices.offsets[:-1]))
        return (normalisers - logits[choices.played]).sum() + RIDGE / 2 * weights @ weights

    expected = scipy.optimize.minimize(loss, np.zeros(4)).x
    assert fit_weights(choices, bits, np.zeros(4)) == pytest.approx(expected, abs=0.01)


def test_the_intervals_cover_a_planted_teachers_weights(choices, bits):
    truth, errors = np.array(list(PLANTED.values())), []
    for seed in range(25):
        planted = taught_by(choices, bits, truth, seed)
        weights = fit_weights(planted, bits, truth)
        errors.append((weights - truth) / np.sqrt(weight_covariance(planted, bits, weights).diagonal()))
    assert 0.75 < np.sqrt(np.mean(np.square(errors))) < 1.3


def test_the_miner_finds_a_planted_teachers_concepts_and_next_to_nothing_in_random_moves(choices, bits):
    found = []
    for weights in (list(PLANTED.values()), [0.0] * 4):
        miner = Miner(taught_by(choices, bits, weights, 0), np.random.default_rng(0))
        for _ in range(4):
            miner.improve(4)
        found.append((set(map(str, miner.patterns())), miner))
    (patterns, _), (_, idle) = found
    assert {"[move.checks=yes]", "[move.piece=wN] & [move.edge=file]"} <= patterns
    assert patterns & {"[move.takes!=-]", "[move.takes=-]"}
    gain = np.log(idle.probabilities[idle.choices.played] * choices.counts).mean()
    assert gain < 0.01


@pytest.mark.parametrize("limit", [2, 3, 8])
def test_stepwise_selection_finds_the_best_subset_of_a_small_problem(limit):
    rng = np.random.default_rng(limit)
    x = rng.normal(size=(200, 8)) + rng.normal(size=(200, 1))
    y = x[:, 4:7] @ [1, -0.6, 0.4] + rng.normal(size=200)

    def cost(subset):
        return np.linalg.lstsq(x[:, subset], y)[1][0] + 8 * len(subset)

    subsets = [list(part) for size in range(1, limit + 1) for part in combinations(range(8), size)]
    chosen = stepwise(x.T @ x, x.T @ y, np.full(8, 8.0), start=2, limit=limit)
    assert np.flatnonzero(chosen).tolist() == min(subsets, key=cost)
