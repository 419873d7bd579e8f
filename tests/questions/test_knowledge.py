import random

import numpy as np
import pytest
from support import boards_of, slow_attributes, slow_holds

import tabiya
from tabiya.questions.board_rules import ORDER, allowed_in_order
from tabiya.questions.knowledge import Knowledge


@pytest.mark.parametrize("identity", ["diagram", "tracked"])
def test_the_rules_allow_every_real_position(random_file, identity):
    codes = tabiya.read_games(random_file).positions(identity=identity).codes
    allowed = allowed_in_order(codes, ORDER, identity == "tracked")
    assert np.take_along_axis(allowed, codes[:, ORDER, None], 2).all()
    assert allowed.mean() < 0.75


def test_knowledge_never_concludes_anything_false(random_games):
    rng = random.Random(0)
    rows = [slow_attributes(board) for board in boards_of(random_games[-1])]
    for row, board in list(zip(rows, boards_of(random_games[-1]), strict=True))[::40]:
        knowledge = Knowledge()
        for _ in range(250):
            names = rng.sample(sorted(row), rng.choice([1, 1, 2]))
            pattern = tabiya.Pattern(
                tabiya.Selector.of(name, rng.choice([row, rng.choice(rows)])[name]) for name in names
            )
            assert knowledge.verdict(pattern) in (None, slow_holds(pattern, row))
            knowledge.learn(pattern, slow_holds(pattern, row))
        assert knowledge.pieces() and knowledge.pieces().items() <= board.piece_map().items()
