import chess
import pytest
from support import BENONI_FEN, ODD_FENS, slow_attributes, slow_holds

from tabiya import Pattern, Session

BOARD = chess.Board(BENONI_FEN)
VALUES = slow_attributes(BOARD)


def answer(session, count=10_000, values=VALUES):
    while session.question and count:
        session.answer(slow_holds(session.question.pattern, values))
        count -= 1
    return session


@pytest.mark.parametrize("strategy", ["nilpattern", "chunks"])
class TestSession:
    def test_undo_brings_back_the_question(self, models, strategy):
        session = answer(Session(models[strategy]), 9)
        question = session.question
        session.answer(not slow_holds(question.pattern, VALUES))
        assert session.undo() and session.question == question
        assert answer(session).questioner.pieces() == BOARD.piece_map()

    def test_fixing_an_early_slip_keeps_the_later_answers(self, models, strategy):
        session = answer(Session(models[strategy]), 2)
        session.answer(not slow_holds(session.question.pattern, VALUES))
        answer(session, 20)
        dropped = session.fix(3)
        assert 3 in dropped and len(session.facts) == 24 - len(dropped) > 15
        assert answer(session).questioner.pieces() == BOARD.piece_map()

    def test_saying_what_differs_names_the_wrong_answers(self, models, strategy):
        session = answer(Session(models[strategy]))
        before, truth = session.facts, slow_attributes(chess.Board(ODD_FENS[0]))
        wrong = [n for n, (pattern, said) in enumerate(before, 1) if slow_holds(pattern, truth) != said]
        assert set(wrong) <= set(session.state(Pattern.parse("[wQ=d3]")))
        assert answer(session, values=truth).questioner.pieces() == chess.Board(ODD_FENS[0]).piece_map()

    def test_a_session_resumes_with_any_model(self, models, strategy, tmp_path):
        session = answer(Session(models[strategy]), 25)
        session.save(tmp_path / "s")
        assert Session.load(tmp_path / "s", models[strategy]).question.pattern == session.question.pattern
        assert answer(Session.load(tmp_path / "s", models["neural"])).questioner.pieces() == BOARD.piece_map()

    def test_promoted_pieces_are_found(self, models, strategy):
        board = chess.Board(ODD_FENS[1])
        assert (
            answer(Session(models[strategy]), values=slow_attributes(board)).questioner.pieces()
            == board.piece_map()
        )


def test_a_run_of_unlikely_denials_looks_mistaken(models):
    session = Session(models["nilpattern"])
    assert not session.looks_mistaken
    for _ in range(6):
        session.answer(False)
    assert session.looks_mistaken
