"""Mined concepts are ranked by what is peculiar to their games."""

import json
import math
from pathlib import Path

import chess
import chess.pgn
import numpy as np
import pytest
from support import ROOT, boards_of, games_in, write_games

import tabiya
from tabiya.ccas.mining import rows as mining_rows
from tabiya.concepts import elsewhere
from tabiya.concepts.shortlist import merits, shortlist

KNIGHTS = tabiya.RelevanceLists.parse("rel(wN,[wN.on]). rel(bN,[bN.on]).")


def game(moves, number, **tags):
    found = games_in(f"{moves} *")[0]
    found.headers.update(White=f"White{number}x", Black="Black", Round=str(number), Date="2000.01.01", **tags)
    return found


@pytest.fixture(scope="module")
def club(tmp_path_factory):
    """In every game ...Nf6. Nc3 is in half of the cup's games, and at move 1 in a tenth of the league's."""
    cup = [game("1. Nc3 Nf6 2. e4 e5" if n % 2 else "1. e4 Nf6 2. d3 e5", n, Event="Cup") for n in range(40)]
    league = [
        game("1. d4 Nf6 2. Nc3 d5" if n % 10 else "1. Nc3 Nf6 2. d4 d5", n, Event="League") for n in range(50)
    ]
    return write_games(tmp_path_factory.mktemp("club") / "club.pgn", cup + league)


def test_a_choice_is_ranked_against_the_other_games_at_the_same_move(club):
    found = tabiya.mine(tabiya.read_games(club, event="Cup"), KNIGHTS, move=1)
    first = found.top()[0]
    assert str(first.pattern) == "[wN.on=c3]" and found.get("[bN.on=f6]").peculiarity.ratio == 1
    assert (first.support, first.peculiarity.elsewhere, first.peculiarity.ratio) == (0.5, 0.1, 5)
    assert str(first.peculiarity) == "5.0 times as common as in the other games at the same moves"
    later = tabiya.mine(tabiya.read_games(club, event="Cup"), KNIGHTS, move=2)
    assert later.get("[wN.on=c3]").peculiarity.ratio == 0.5


def test_a_concept_chooses_games_too_and_a_limit_does_not(club):
    chosen = tabiya.read_games(club).where("[e4=wP]")
    assert tabiya.mine(chosen, KNIGHTS, move=2).get("[wN.on=c3]").peculiarity.elsewhere == 1
    assert (
        tabiya.mine(tabiya.read_games(club, limit=40), KNIGHTS, move=1)[0].peculiarity.place == "other_moves"
    )


def test_games_past_a_limit_are_not_taken_for_other_games(club):
    found = tabiya.mine(tabiya.read_games(club, event="Cup", limit=10), KNIGHTS, move=1)
    assert found[0].peculiarity.place == "other_moves"


def test_a_player_with_black_is_compared_with_others_who_had_black(tmp_path):
    games = [game("1. d4 Nc6" if n < 30 else "1. Nc3 Nf6", n) for n in range(60)]
    for own in games[:30]:
        own.headers["Black"] = "Miles"
    chosen = tabiya.read_games(write_games(tmp_path / "g.pgn", games), player="Miles")
    found = tabiya.mine(chosen, KNIGHTS, ply=3)  # turned, so his ...Nc6 is Nc3
    assert found.get("[wN.on=c3]").peculiarity.elsewhere == 0
    assert found.get("[wN.on=b1]") is None and found.get("[bN.on=b8]").peculiarity.elsewhere == 0


def test_bare_positions_are_compared_with_the_other_colour(sample):
    boards = [sample.board(row) for row in range(60)]
    found = tabiya.mine(boards, KNIGHTS)
    for concept in found:
        ((square, piece),) = concept.placings().items()
        expected = np.mean([board.mirror().piece_at(square) == piece for board in boards])
        assert (concept.peculiarity.place, concept.peculiarity.elsewhere) == ("other_colour", expected)


def test_some_of_a_list_of_positions_are_compared_with_the_rest(sample, tmp_path):
    boards = [sample.board(row) for row in range(80)]
    (tmp_path / "a.fen").write_text("\n".join(board.fen() for board in boards))
    found = tabiya.mine(tabiya.read_games(tmp_path / "a.fen").where("[g7=bB]"), KNIGHTS).get("[wN.on=c3]")
    rest = [str(board.piece_at(chess.C3)) == "N" for board in boards if str(board.piece_at(chess.G7)) != "b"]
    assert (found.peculiarity.place, found.peculiarity.elsewhere) == ("other_positions", np.mean(rest))


def test_with_no_other_games_other_moves_and_the_other_colour_stand_in(sample, sample_pgn):
    bishop = tabiya.mine(sample, tabiya.RelevanceLists.parse("rel(bkB,[]).")).get("[bkB=g7]")
    boards = [list(boards_of(each)) for each in sample_pgn[:40]]

    def share(plies, turned):
        looked_at = [[board.mirror() if turned else board for board in line[plies]] for line in boards]
        return np.mean(
            [np.mean([str(board.piece_at(chess.G7)) == "b" for board in line]) for line in looked_at]
        )

    three_parts = [
        share(slice(0, None, 2), False),
        share(slice(41, 42), True),
        share(slice(1, None, 2), True),
    ]
    assert bishop.peculiarity.place == "other_moves"
    assert bishop.peculiarity.elsewhere == pytest.approx(np.mean(three_parts), abs=0.05)


def test_the_order_is_the_same_streamed_held_and_in_small_samples_of_any_shards(club, monkeypatch, tmp_path):
    monkeypatch.setattr(elsewhere, "SIZE", 60)
    games = tabiya.read_games(club, event="Cup")
    held = tabiya.mine(games, KNIGHTS, move="1-2", workers=1)
    monkeypatch.setattr(mining_rows, "IN_MEMORY_POSITIONS", 0)
    games.reader = type(games.reader)(shard_bytes=1_000)
    streamed = tabiya.mine(games, KNIGHTS, move="1-2", workers=3)
    assert held[0].peculiarity.place == "other_games"
    assert [(c.merit, c.peculiarity) for c in held] == [(c.merit, c.peculiarity) for c in streamed]


def test_pgn_is_read_once_so_even_a_pipe_is_ranked_against_its_other_games(cli, club):
    line = ["--event", "Cup", "--move", 1, "--json"]
    piped = cli("mine", "-", *line, input=club.read_text())["concepts"]
    assert {concept["peculiarity"]["place"] for concept in piped} == {"other_games"}
    assert "pipe" in cli("mine", "-", *line[:-1], "--limit", 9, "--no-names", input=club.read_text()).stderr


def test_the_sample_that_is_drawn_while_reading_is_that_of_a_second_reading(club, monkeypatch):
    monkeypatch.setattr(elsewhere, "SIZE", 30)
    monkeypatch.setattr(elsewhere, "SPARE", 5)
    games = tabiya.read_games(club, event="Cup")
    games.reader = type(games.reader)(shard_bytes=1_000)
    watched, drawn = elsewhere.sampled_as_read(games)
    assert len(watched.table()) == 40
    once, twice = drawn(), elsewhere.input_sample(games)
    assert len(once) == 30 and once.ids.tolist() == twice.ids.tolist()
    assert all(once.moves(row) == twice.moves(row) for row in range(30))


def test_a_fourth_concept_on_one_theme_waits_for_the_second_dozen_and_so_does_its_double():
    bits, themes = np.eye(20, dtype=np.uint64), np.array([1] * 5 + [0] * 15)
    bits[5] = bits[3]
    assert shortlist(bits, 15, themes=themes) == [0, 1, 2, *range(6, 15), 3, 4, 15]
    assert shortlist(bits[:5], 15, themes=themes[:5]) == [0, 1, 2, 3, 4]


def test_ideas_lead_by_support_times_the_log_of_the_ratio():
    supports, others = np.array([0.1, 0.3, 0.9, 0.5, 0.5, 0.2]), np.array([0.01, 0.1, 0.6, 0.5, 0.01, 0.6])
    is_idea, ones = np.arange(6) != 4, np.ones(6)
    found = merits(supports, others, games=10**9, is_idea=is_idea, weights=ones, cohesion=ones)
    assert 0.3 * math.log(3) > 0.1 * math.log(10)
    assert np.argsort(-found).tolist() == [1, 0, 2, 3, 4, 5]


def test_a_few_games_make_nothing_peculiar():
    supports, others, ones = np.array([0.05, 0.6]), np.array([0, 0.4]), np.ones(2)
    for games, best in ((20, 1), (2_000, 0)):
        assert (
            merits(supports, others, games=games, is_idea=ones > 0, weights=ones, cohesion=ones).argmax()
            == best
        )


def test_a_saved_file_keeps_the_order_and_so_does_a_mixed_set(club, tmp_path):
    found = tabiya.mine(tabiya.read_games(club, event="Cup"), "general", move=2, max_length=2)
    found.save(tmp_path / "c.json")
    read = tabiya.read_concepts(tmp_path / "c.json")
    assert read.ranking().tolist() == found.ranking().tolist()
    assert [c.peculiarity for c in read] == [c.peculiarity for c in found]
    assert (read + tabiya.ConceptSet([tabiya.ChessPlan.parse("e4")])).top(1)[0].id == found.top(1)[0].id


def test_a_file_from_before_the_ranking_is_ranked_against_its_other_colour(concepts, tmp_path):
    data = concepts[:150].to_json() | {"format_version": 3}
    for entry in data["concepts"]:
        del entry["merit"], entry["peculiarity"]
    Path(tmp_path / "old.json").write_text(json.dumps(data))
    first = tabiya.read_concepts(tmp_path / "old.json").top(3)
    assert all(c.peculiarity.place == "other_colour" and not c.absences() for c in first)
    assert all(c.support >= 2 * c.mirrored().support(concepts.sample) for c in first)


@pytest.mark.parametrize("name", ["1/concepts.json", "3/concepts/against.json", "3/concepts/turned.json"])
def test_released_files_give_a_ranking_and_a_report(name, tmp_path):
    old = tabiya.read_concepts(ROOT / "tests" / "released" / name)
    old.save(tmp_path / "r.html")
    assert str(old.top()[0].pattern).replace("&", "&amp;") in (tmp_path / "r.html").read_text("utf-8")


def test_a_contrast_shows_both_selections_the_first_one_first(club):
    cup, league = (tabiya.read_games(club, event=name) for name in ("Cup", "League"))
    first = tabiya.mine(cup, "general", against=league, move=2).top(4)
    assert [c.contrast.share > c.contrast.other_share for c in first] == [True, True, False, False]
    with pytest.raises(tabiya.InputError, match="not both"):
        tabiya.mine(cup, among=league, against=league)
