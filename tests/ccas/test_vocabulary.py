"""Vocabularies: their terms against python-chess, and the ways in which terms may be joined."""

import chess
import numpy as np
import pytest

import tabiya
from tabiya.ccas.patterns import Pattern
from tabiya.ccas.selectors import Selector
from tabiya.ccas.vocabulary import Vocabulary

TABLE = {
    "piece": {"move.piece": "wN wR|wQ"},
    "tactic": {"move.takes move.attacks": "!- bQ"},
    "king": {"wK.on": "g1"},
}


@pytest.fixture(scope="module")
def positions():
    return tabiya.sample_games().positions(move=15)[:60]


def test_a_table_gives_each_attribute_each_value_and_its_forms_limit_what_is_joined():
    vocabulary = Vocabulary.from_table(TABLE, [["king"], ["piece"], ["tactic", "piece"]])
    assert " ".join(map(str, vocabulary.selectors)) == (
        "[move.piece=wN] [move.piece=wR|wQ] [move.takes!=-] [move.takes=bQ] "
        "[move.attacks!=-] [move.attacks=bQ] [wK.on=g1]"
    )
    assert np.flatnonzero(vocabulary.may_extend(())).tolist() == [0, 1, 6]
    assert np.flatnonzero(vocabulary.may_extend([1])).tolist() == [2, 3, 4, 5]
    assert not vocabulary.may_extend([6]).any()
    assert vocabulary.allows([0, 5]) and vocabulary.allows([5, 0]) and not vocabulary.allows([5])
    assert vocabulary.concept([5, 0]) == Pattern.parse("[move.piece=wN] & [move.attacks=bQ]")
    assert Vocabulary.from_table(TABLE).may_extend([6]).all()


def test_terms_of_any_kind_are_evaluated_and_joined(positions):
    castled = tabiya.Motif("castled", (Pattern.parse("[bK=g8]"), Pattern.parse("[bK=c8]")), "white")
    vocabulary = Vocabulary.from_words({"[wK=g1] & [f1=wR]": "short"}, "own") + Vocabulary.of([castled])
    boards = [positions.board(row) for row in range(len(positions))]
    short = [
        b.king(chess.WHITE) == chess.G1 and b.piece_at(chess.F1) == chess.Piece.from_symbol("R")
        for b in boards
    ]
    other = [b.king(chess.BLACK) in (chess.G8, chess.C8) for b in boards]
    assert vocabulary.matches(positions).tolist() == [short, other]
    assert (vocabulary.concept([0, 1]).evaluate(positions) == np.logical_and(short, other)).all()
    assert vocabulary.concepts()[1] is castled
    assert vocabulary.take([1, 0]).words == ("", "short")
    assert vocabulary.take(vocabulary.has_role("own")).concepts() == [Pattern.parse("[wK=g1] & [f1=wR]")]


def test_varying_drops_the_constant_and_the_repeated(positions):
    texts = {"[wK=h8]": "never", "[wK=g1]": "first", "[wK!=h8]": "always", "[g1=wK]": "the same"}
    assert Vocabulary.from_words(texts).varying(positions).words == ("first",)


def test_here_stands_for_each_square_in_turn(positions):
    vocabulary = Vocabulary.of([Selector("sq.piece", ("wN",)), Selector("move.on", ("sq",))])
    boards = [positions.board(row, history=True) for row in range(5)]
    assert vocabulary.square_matches(positions[:5]).tolist() == [
        [square in board.pieces(chess.KNIGHT, chess.WHITE) for board in boards for square in chess.SQUARES],
        [square == board.peek().to_square for board in boards for square in chess.SQUARES],
    ]
