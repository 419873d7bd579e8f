import chess
import numpy as np
import pytest

import tabiya
from tabiya import RelevanceLists
from tabiya.ccas.worth.suggesting import suggest_and_score_lists


@pytest.fixture(scope="module")
def planted():
    """Eight pawns, each on one of three ranks at random, but the b-pawn copies a and the g-pawn copies h."""
    boards = []
    for ranks in np.random.default_rng(0).integers(1, 4, (900, 8)):
        ranks[1], ranks[6] = ranks[0], ranks[7]
        board = chess.Board("4k3/8/8/8/8/8/8/4K3 w - - 0 1")
        for file, rank in enumerate(ranks.tolist()):
            board.set_piece_at(8 * rank + file, chess.Piece.from_symbol("P"))
        boards.append(board)
    return tabiya.Positions.from_fens(boards)


def test_a_list_is_credited_with_the_information_that_it_holds(planted):
    score = tabiya.score_lists(planted, RelevanceLists([("wap", ["wbp", "wcp"]), ("whp", ["wdp"])]))
    useful, useless = score.lists
    for estimate in (
        score.bits_saved,
        useful.alone,
        useful.dropping,
        useful.attributes["wbp"],
        useless.missing["wgp"],
    ):
        assert estimate.mean == pytest.approx(np.log2(3), abs=0.1)
    for estimate in (useless.alone, useless.dropping, useful.attributes["wcp"]):
        assert estimate.mean == pytest.approx(0, abs=0.05)
    assert next(iter(useless.missing)) == "wgp"
    assert score.questions_saved.mean == pytest.approx(score.control_questions.mean - score.questions.mean)
    assert 0.5 < score.questions_saved.interval[0] < score.questions_saved.mean < 2.5


def test_suggested_lists_hold_what_was_planted_and_no_noise(planted):
    assert {frozenset(found.members) for found in tabiya.suggest_lists(planted)} == {
        frozenset({"wap", "wbp"}),
        frozenset({"wgp", "whp"}),
    }


def test_an_experts_lists_are_lengthened_and_nothing_is_taken_out(planted):
    experts = RelevanceLists.parse("% mine\nrel(wap,[wbp]).\n% edge\nrel(whp,[wdp]).")
    improved = tabiya.suggest_lists(planted, experts)
    assert list(map(str, improved)) == ["rel(wap,[wbp]).", "rel(whp,[wdp,wgp])."]
    assert improved[0].note == "mine" and improved[1].note.startswith("edge\nSuggested")


def test_suggestions_are_scored_beside_the_lists_that_they_began_with(planted):
    text = "/* edge */\nrel(whp,[wdp]).\n"
    suggestion = suggest_and_score_lists(planted, RelevanceLists.parse(text))
    assert suggestion.score_before.bits_saved.mean == pytest.approx(0, abs=0.05)
    assert suggestion.score.bits_saved.mean == pytest.approx(2 * np.log2(3), abs=0.15)
    written = suggestion.to_prolog(text)
    assert written.startswith("/* edge */")
    assert list(map(str, RelevanceLists.parse(written))) == ["rel(whp,[wdp,wgp]).", "rel(wap,[wbp])."]


def test_mining_options_reach_the_miner(planted):
    lists = RelevanceLists([("wap", ["wbp"])])
    counts = [
        tabiya.score_lists(planted, lists, ask=False, details=False, **options).concepts
        for options in ({}, {"min_support": 0.5}, {"max_length": 1})
    ]
    assert counts == [3, 0, 0]  # a pair of pawns on each of three ranks, in a third of the positions


def test_scoring_needs_games_to_hold_out(sample, paper):
    with pytest.raises(tabiya.EmptySelectionError, match="too few"):
        tabiya.score_lists(sample[:1], paper)
