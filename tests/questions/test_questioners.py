import random

import numpy as np
import pytest
from support import boards_of, slow_attributes, slow_holds

import tabiya
from tabiya.questions.board_rules import ORDER, allowed_in_order
from tabiya.questions.knowledge import Knowledge


def dialogue(model, board):
    questioner, values, facts = model.questioner(), slow_attributes(board), []
    while question := questioner.ask():
        facts.append((question, slow_holds(question.pattern, values)))
        questioner.tell(facts[-1][1])
    return questioner.board(), facts


def test_nilpatterns_go_likeliest_first_and_never_ask_what_is_settled(models, sample, sample_rows):
    for row in range(5):
        _, facts = dialogue(models["nilpattern"], sample.board(row))
        knowledge = Knowledge()
        for question, answer in facts:
            assert knowledge.verdict(question.pattern) is None
            knowledge.learn(question.pattern, answer)
    share = np.mean([slow_holds(facts[0][0].pattern, row) for row in sample_rows])
    assert share == pytest.approx(
        max(values[0][1] for name, values in tabiya.nilpatterns(sample).items() if values and "X" not in name)
        / 400,
        abs=0.02,
    )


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


def test_held_out_benoni_positions_take_at_most_85_and_64_questions(benoni):
    for strategy, most in (("nilpattern", 85), ("chunks", 64)):
        result = tabiya.evaluate(tabiya.learn(benoni, strategy, holdout=0.2), benoni, unseen=True)
        assert result.exact.all() and result.mean_questions.mean <= most
