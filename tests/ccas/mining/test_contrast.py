import numpy as np
import pytest
from scipy.stats import fisher_exact

import tabiya


def test_a_planted_difference_comes_first_with_fishers_p_value(sample, paper):
    has = tabiya.Pattern.parse("[bK=g8] & [bkB=g7]").evaluate(sample)
    first = np.random.default_rng(0).random(400) < np.where(has, 0.8, 0.2)
    best = tabiya.mine(sample[first], paper, against=sample[~first])[0]
    table = [[(has & side).sum(), (~has & side).sum()] for side in (first, ~first)]
    assert str(best.pattern) == "[bK=g8] & [bkB=g7]"
    assert best.contrast.p_value == pytest.approx(2 * fisher_exact(table, "greater").pvalue)
    assert best.contrast.q_value > 100 * best.contrast.p_value


def test_random_halves_rarely_differ_however_many_positions_a_game_gives(paper):
    positions = tabiya.sample_games().positions(move="17-21")
    halves = (positions.split(0.5, seed=seed) for seed in range(10))
    found = [len(tabiya.mine(first, paper, against=second)) for first, second in halves]
    assert np.count_nonzero(found) <= 1


def test_the_first_selection_is_left_out_of_its_peers(sample, paper):
    assert tabiya.mine(sample[:100], paper, against=sample).provenance["against"]["games"] == 300
