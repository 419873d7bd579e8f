"""Whose score it is, and how many games play a move. The expected figures come from python-chess."""

from collections import Counter

import chess
import pytest
from support import boards_of

import tabiya
from tabiya.datasets.sample import SAMPLE_PATH
from tabiya.views.graphs import graph_view_data

POINTS = {"1-0": 1, "1/2-1/2": 0.5, "0-1": 0}
SEVENTH = tabiya.Motif("rook on the seventh", (tabiya.Pattern.parse("[wR.rank=7]"),))


def on_seventh(board):
    ranks = {chess.WHITE: chess.BB_RANK_7, chess.BLACK: chess.BB_RANK_2}
    return [side for side, rank in ranks.items() if board.pieces(chess.ROOK, side) & rank]


def results_of(concept, positions):
    return tabiya.ConceptSet([concept]).measured(positions)[0].evidence.results


@pytest.fixture(scope="module")
def points(sample_pgn):
    """Of the side that first has a rook on its seventh rank, in each game where one does."""
    firsts = [(next(filter(None, map(on_seventh, boards_of(game))), None), game) for game in sample_pgn]
    return [abs(POINTS[game.headers["Result"]] - (not sides[0])) for sides, game in firsts if sides]


def test_a_motif_of_either_colour_is_scored_for_the_side_that_plays_it(points, tmp_path):
    measured = tabiya.ConceptSet([SEVENTH]).measured(tabiya.sample_games().positions(ply="0-999"))
    measured.save(tmp_path / "motif.json")
    (read,) = tabiya.read_concepts(tmp_path / "motif.json")
    assert (read.games, read.score) == (len(points), pytest.approx(sum(points) / len(points)))
    assert read.score_for == read.next_moves[0].results.side == "the side that plays it"
    assert measured.to_frame()["score_for"].tolist() == ["the side that plays it"]
    measured.save(tmp_path / "motif.html")
    assert f"The side that plays it scores <b>{read.score:.1%}" in (tmp_path / "motif.html").read_text(
        "utf-8"
    )
    assert f"The side that plays it scores {read.score:.0%}" in str(graph_view_data(measured.graph()))


def test_a_search_of_either_colour_scores_the_side_that_plays_it(points, cli, tmp_path):
    games, expected = tabiya.sample_games(), pytest.approx(sum(points) / len(points))
    white, black = SEVENTH.by_side()
    for found in (
        tabiya.find(games, SEVENTH),
        tabiya.find(games, [white, black]),
        tabiya.find(games, black, colours="either"),
    ):
        assert (found.results.score, found.results.side) == (expected, "the side that plays it")
    assert tabiya.find(games, "[wR.rank=7]", colours="either").results.score == expected
    assert tabiya.find(games, white).results.side == "White"
    (band,) = tabiya.trend(games, SEVENTH, ply=90).query("by == 'move'").itertuples()
    assert band.score == pytest.approx(results_of(SEVENTH, games.positions(ply=90)).score)
    assert (band.score_for, band.baseline_score) == ("the side that plays it", 0.5)
    tabiya.ConceptSet([SEVENTH]).save(tmp_path / "motif.json")
    printed = cli("find", SAMPLE_PATH, "--concepts", "motif.json").stdout
    assert "The side that plays it scores" in printed and "White scores" not in printed
    results = cli("find", SAMPLE_PATH, "--concepts", "motif.json", "--json")["results"]
    assert (results["score"], results["score_for"]) == (expected, "the side that plays it")


def test_a_game_in_which_both_sides_have_it_at_once_is_not_scored(sample_pgn):
    sides = [on_seventh(board) for game in sample_pgn for board in list(boards_of(game))[90:91]]
    results = results_of(SEVENTH, tabiya.sample_games().positions(ply=90))
    assert (results.total, results.both) == (sum(map(bool, sides)), sum(len(found) == 2 for found in sides))
    assert results.both


@pytest.mark.parametrize("concept", [tabiya.Pattern.parse("[wR.rank=7]"), SEVENTH])
def test_next_moves_count_each_game_once(concept, tmp_path):
    (tmp_path / "shuffle.pgn").write_text(
        '[FEN "6k1/R7/8/8/8/8/8/6K1 w - - 0 1"]\n[Result "1-0"]\n\n'
        "1. Kh1 Kh8 2. Kg1 Kg8 3. Kh1 Kh8 4. Kg1 Kg8 5. Kh1 1-0\n\n"
        '[FEN "6k1/R7/8/8/8/8/8/6K1 w - - 0 1"]\n[Result "1/2-1/2"]\n\n1. Kh1 Kf8 1/2-1/2\n'
    )
    (card,) = tabiya.ConceptSet([concept]).measured(
        tabiya.read_games(tmp_path / "shuffle.pgn").positions(ply="0-9")
    )
    counts = Counter({move.move: move.results.total for move in card.next_moves})
    assert counts == {"Kg1-h1": 2, "...Kg8-h8": 1, "Kh1-g1": 1, "...Kh8-g8": 1, "...Kg8-f8": 1}
    assert card.next_moves[0].results.score == 0.75
