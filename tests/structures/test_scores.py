"""Scores at the edge of their range."""

import numpy as np
import pytest

from tabiya.schema import from_plain, to_plain
from tabiya.structures.chapter_parts import SideScore
from tabiya.structures.scores import score_of


@pytest.mark.parametrize(("points", "expected"), [(1, 1.2), (0, -0.2)])
def test_an_expectation_that_overshoots_is_stored_as_a_score_that_can_be_read_back(points, expected):
    score = score_of(np.full(30, float(points)), np.full(30, expected))
    assert from_plain(to_plain(score), SideScore).expected == points
