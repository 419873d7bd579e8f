import random
from contextlib import suppress

import chess
import numpy as np
import pytest
from support import BENONI_FEN, ODD_FENS, boards_of, slow_attributes, slow_holds

import tabiya
from tabiya.ccas.questions.board_rules import ORDER, allowed_in_order
from tabiya.ccas.questions.knowledge import Knowledge

STRATEGIES = ["nilpattern", "control", "chunks", "neural"]


def dialogue(model, board):
    questioner, values, facts = model.questioner(), slow_attributes(board), []
    while question := questioner.ask():
        facts.append((question, slow_holds(question.pattern, values)))
        questioner.tell(facts[-1][1])
    return questioner.board(), facts


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_board_is_found_exactly_however_strange(models, random_games, strategy):
    for board in [*map(chess.Board, ODD_FENS), *(game.end().board() for game in random_games[::6])]:
        found, facts = dialogue(models[strategy], board)
        assert found.board_fen() == board.board_fen()
        assert max(len(question.pattern) for question, _ in facts) <= (1 if strategy == "nilpattern" else 8)
        assert len({question.pattern for question, _ in facts}) == len(facts)


@pytest.mark.parametrize("strategy", ["nilpattern", "chunks"])
@pytest.mark.parametrize("fen", [BENONI_FEN, ODD_FENS[1], ODD_FENS[3]])
def test_the_answers_leave_no_neighbouring_board(models, strategy, fen):
    """A questioner that stopped at a likely guess would fail this."""
    board = chess.Board(fen)
    _, facts = dialogue(models[strategy], board)
    rng, pieces = random.Random(0), [None, *map(chess.Piece.from_symbol, "PNBRQpnbrq")]
    for _ in range(500):
        other, origin = board.copy(), rng.choice(list(board.piece_map()))
        piece = other.remove_piece_at(origin) if rng.random() < 0.6 else rng.choice(pieces)
        other.set_piece_at(rng.choice(chess.SQUARES), piece)
        with suppress(tabiya.InputError):
            tabiya.Positions.from_fens([other.board_fen()])
            values = slow_attributes(other)
            assert other.board_fen() == board.board_fen() or any(
                slow_holds(q.pattern, values) != a for q, a in facts
            )


def test_nilpatterns_go_likeliest_first_and_never_ask_what_is_settled(models, sample, sample_rows):
    for row in range(5):
        _, facts = dialogue(models["nilpattern"], sample.board(row))
        knowledge = Knowledge()
        for question, answer in facts:
            assert knowledge.verdict(question.pattern) is None
            knowledge.learn(question.pattern, answer)
    share = np.mean([slow_holds(facts[0][0].pattern, row) for row in sample_rows])
    assert share == pytest.approx(
        max(own[0][1] for name, own in tabiya.nilpatterns(sample).items() if own and "X" not in name) / 400,
        abs=0.02,
    )


@pytest.mark.parametrize("strategy", STRATEGIES[1:])
def test_the_answers_probabilities_multiply_to_the_boards(models, sample, strategy):
    """So the belief is exact; and questions near one half keep the count near the bits."""
    model, positions = models[strategy], sample[:12]
    transcripts = [tabiya.reconstruct(model, positions.fen(row)) for row in range(12)]
    surprise = [
        -sum(np.log2(t.question.probability if t.answer else 1 - t.question.probability) for t in own.turns)
        for own in transcripts
    ]
    assert surprise == pytest.approx(model.bits(positions), abs=0.02)
    assert np.mean([len(own) for own in transcripts]) == pytest.approx(np.mean(surprise), abs=1.5)


@pytest.mark.parametrize("strategy", ["nilpattern", "chunks"])
@pytest.mark.parametrize("share", [0, 0.2, 0.5, 1])
def test_any_answers_end_in_a_board_or_a_contradiction(models, strategy, share):
    questioner, rng, asked = models[strategy].questioner(), random.Random(1), 0
    with suppress(tabiya.ContradictionError):
        while questioner.ask() and asked < 3000:
            questioner.tell(rng.random() < share)
            asked += 1
    assert 5 < asked < 3000


@pytest.mark.parametrize("identity", ["diagram", "tracked"])
def test_the_rules_allow_every_real_position(random_file, identity):
    codes = tabiya.read_games(random_file).positions(identity=identity).codes
    allowed = allowed_in_order(codes, ORDER, identity == "tracked")
    assert np.take_along_axis(allowed, codes[:, ORDER, None], 2).all()
    assert allowed.mean() < 0.75


def test_a_tracked_model_reconstructs_tracked_positions(random_file):
    positions = tabiya.read_games(random_file).positions(move=60, identity="tracked")
    for strategy in ("nilpattern", "chunks"):
        assert tabiya.evaluate(tabiya.learn(positions, strategy), positions).exact.all()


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
