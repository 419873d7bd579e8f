"""Events and what leads to what, against python-chess and plain loops."""

import random
from dataclasses import replace

import chess
import chess.pgn
import numpy as np
import pytest
from support import boards_of

import tabiya
from tabiya.concepts.events import Event, Timetable
from tabiya.concepts.leads import WINDOW, LeadSearch
from tabiya.datasets.sample import draw_games

PIECES = {"[a6=bP]": ("a6", "p"), "[a4=wP]": ("a4", "P"), "[c4=wN]": ("c4", "N"), "[e5=bN]": ("e5", "n")}
A6, A4, NC4, NE5 = map(tabiya.Pattern.parse, PIECES)


def first_ply(boards, pattern):
    square, letter = PIECES[str(pattern)]
    piece = chess.Piece.from_symbol(letter)
    return next(
        (board.ply() for board in boards if board.piece_at(chess.parse_square(square)) == piece), 9999
    )


@pytest.fixture(scope="module")
def games():
    return tabiya.sample_games().table()


@pytest.fixture(scope="module")
def boards(sample_pgn):
    return [list(boards_of(game)) for game in sample_pgn[:80]]


def search_in(games, *events):
    return LeadSearch(Timetable.of([Event.of(e) if not isinstance(e, Event) else e for e in events], games))


def pair(search, source, target):
    return search.pairs.set_index(["source", "target", "reversed"]).loc[source.id, target.id, False]


@pytest.mark.parametrize(("source", "target"), [(A6, A4), (NC4, NE5), (NE5, A6)])
def test_the_usual_share_is_that_of_the_games_at_the_same_ply(games, boards, source, target):
    times = [(first_ply(game, source), first_ply(game, target), len(game) - 1) for game in boards]
    tested = [(a, b) for a, b, _ in times if a < min(b, 160)]
    expected = sum(np.mean([b <= a + WINDOW for _, b, end in times if b > a and end >= a]) for a, _ in tested)
    found = pair(search_in(games.take(range(len(boards))), source, target), source, target)
    assert (found["games"], found["followed"]) == (len(tested), sum(b <= a + WINDOW for a, b in tested))
    assert found["expected"] == pytest.approx(expected)


def test_a_plan_happens_each_time_that_its_moves_are_played(games, sample_pgn):
    plan = tabiya.ChessPlan.parse("Nd2-c4", within=3)
    spells = Timetable.of([Event.of(plan)], games.take(range(60))).spells[plan.id]
    ends = []
    for row, game in enumerate(sample_pgn[:60]):
        for node in game.mainline():
            if node.move.uci() == "d2c4" and node.board().piece_at(chess.C4).symbol() == "N":
                ends.append((row, node.ply()))
    assert list(zip(spells.row, spells.last, strict=True)) == ends != []


def made_games(folder, lines, *, turned=()):
    """Each line's moves, with the colours reversed in the ``turned`` ones."""
    texts = []
    for number, line in enumerate(lines):
        game, board = chess.pgn.Game(), chess.Board()
        moves = [board.push_san(move) for move in line.split()]
        if number in turned:
            game.setup(chess.Board().mirror())
            moves = [chess.Move(move.from_square ^ 56, move.to_square ^ 56) for move in moves]
        game.add_line(moves)
        texts.append(str(game))
    (folder / "made.pgn").write_text("\n\n".join(texts))
    return tabiya.read_games(folder / "made.pgn", keep_repeats=True).table()


PLANTED = 15 * ["c4 h6 Nc3 a6 Rb1 h5 b4 g6"] + 15 * ["c4 a5 Na3 e6 Rb1 d6 b4 g6"]
PLANTED += 90 * ["e4 h6 Nc3 a6 Nf3 e6 d3 g6"]
C4, B4, G6 = map(tabiya.Pattern.parse, ("[c4=wP]", "[b4=wP]", "[g6=bP]"))


def test_a_lead_has_its_delay_and_moves_and_what_comes_anyway_is_none(tmp_path):
    (lead,) = search_in(made_games(tmp_path, PLANTED), C4, B4, G6).leads()
    assert (lead.source, lead.target, lead.games, lead.followed) == (C4.id, B4.id, 30, 30)
    assert (lead.usual, lead.delay) == (0.25, 3)
    assert lead.moves == ("Rb1", "b4")


def test_what_counts_in_either_colours_is_told_in_its_own(tmp_path):
    games = made_games(tmp_path, PLANTED, turned=range(0, 120, 2))
    plan = tabiya.ChessPlan.parse("b2-b4")
    member = Event(id="plan", concept=plan, kind="plan", either_colours=True, setting=C4.id)
    (lead,) = search_in(games, Event.of(C4, either_colours=True), member).leads()
    assert (lead.target, lead.followed, lead.reversed, lead.moves) == ("plan", 30, False, ("Rb1",))
    assert [lead.followed for lead in search_in(games, C4, B4).leads()] == [15]


def test_two_things_that_only_share_a_setting_do_not_lead_to_each_other(tmp_path):
    games, rook = made_games(tmp_path, PLANTED), tabiya.Pattern.parse("[b1=wR]")
    assert (rook.id, B4.id) in {(lead.source, lead.target) for lead in search_in(games, rook, B4).leads()}
    members = [replace(Event.of(concept), setting=C4.id) for concept in (rook, B4)]
    assert {lead.source for lead in search_in(games, C4, *members).leads()} == {C4.id}


def test_a_concept_does_not_lead_to_one_that_contains_it(tmp_path):
    assert not search_in(made_games(tmp_path, PLANTED), C4, tabiya.Pattern.parse("[c4=wP] & [b4=wP]")).leads()


def test_concepts_that_are_dealt_to_other_games_lead_nowhere(games, concepts):
    timetable = Timetable.of(list(map(Event.of, concepts.top(40))), games)
    assert len(LeadSearch(timetable).clear_pairs()) >= 3
    rng, spells = random.Random(0), {}
    for key, own in timetable.spells.items():
        dealt = replace(own, row=np.array(rng.sample(range(len(games)), len(games)))[own.row])
        spells[key] = own.joined([dealt[dealt.first <= games.lengths[dealt.row]]])
    assert not len(LeadSearch(replace(timetable, spells=spells)).clear_pairs())


def test_a_sample_of_games_is_the_same_from_files_and_from_memory(games):
    drawn = draw_games(tabiya.sample_games(), 50, seed=3)
    assert (
        drawn.ids.tolist() == draw_games(games, 50, seed=3).ids.tolist() != draw_games(games, 50).ids.tolist()
    )
    assert len(drawn) == 50 and drawn.ids.max() > 300
