"""Decisions, against python-chess making each move. The suite of concepts tries every kind on them."""

import pickle

import chess
import numpy as np
import pytest
import scipy
from support import needs_prolog

import tabiya
from tabiya import Pattern
from tabiya.datasets import decisions as module
from tabiya.datasets.decisions import RECENT_PLIES, Decisions
from tabiya.datasets.fen import encode_move
from tabiya.datasets.policies import PlayedMoves, RandomMoves
from tabiya.datasets.variations import turned_games

MOST_MOVES = "R6R/3Q4/1Q4Q1/4Q3/2Q4Q/Q4Q2/pp1Q4/kBNN1KB1 w - - 0 1"
STALEMATE = "7k/5Q2/6K1/8/8/8/8/8 b - - 0 1"
CHECK = Pattern.parse("[move.checks=yes]")


@pytest.fixture(scope="module")
def positions(random_file):
    return tabiya.read_games(random_file).positions()[::13]


@pytest.fixture(scope="module")
def decisions(positions):
    return Decisions.of(positions)


def pushed(decisions):
    """The board after each move in turn, with its history."""
    for row in range(len(decisions)):
        board = decisions.positions.board(row, history=True)
        for move in decisions.moves_of(row):
            board.push(move)
            yield board
            board.pop()


def test_the_moves_are_the_legal_ones_and_the_played_one_is_among_them(positions, monkeypatch):
    monkeypatch.setattr(module, "BLOCK_DECISIONS", 50)
    decisions = Decisions.of(positions)
    for row in range(len(positions)):
        moves, played = decisions.moves_of(row), decisions.played[row]
        assert sorted(map(str, moves)) == sorted(map(str, positions.board(row).legal_moves))
        assert (moves[played - decisions.offsets[row]] if played >= 0 else None) == positions.next_move(row)
    assert (decisions.game == positions.game).all()


def test_fens_give_any_number_of_moves_and_none_that_was_played():
    decisions = Decisions.of([STALEMATE, MOST_MOVES, chess.Board(), STALEMATE])
    assert (decisions.counts.tolist(), decisions.played.tolist()) == ([0, 218, 20, 0], [-1] * 4)
    assert decisions.evaluate(CHECK).tolist() == [board.is_check() for board in pushed(decisions)]
    assert decisions.chances(CHECK).tolist() == [False, True, False, False]
    assert np.isnan(decisions.rate(CHECK, PlayedMoves()))
    assert decisions.best(decisions.evaluate(CHECK))[[0, 2, 3]].tolist() == [-1, 218, -1]
    assert len(decisions[:0].evaluate(CHECK)) == len(decisions[:1].after()) == 0


def test_games_give_their_moves_as_played_and_a_players_give_only_that_players(random_file, random_games):
    every = Decisions.of(tabiya.read_games(random_file))
    moves = [encode_move(move) for game in random_games for move in game.mainline_moves()]
    assert every.moves[every.played].tolist() == moves
    own = Decisions.of(tabiya.read_games(random_file, player="Black7"))
    assert own.moves[own.played].tolist() == list(map(encode_move, random_games[7].mainline_moves()))[1::2]


@pytest.mark.parametrize("as_white", [True, False])
@pytest.mark.parametrize("source", ["games", "recent plies", "boards", "turned games"])
def test_the_positions_after_the_moves_are_python_chesss(positions, source, as_white):
    some = positions[::6]
    if source == "turned games":
        turned = turned_games(some.games, np.arange(len(some.games)) % 2 == 0)
        some = tabiya.Positions.at(turned, some.row, some.steps)
    decisions = Decisions.of(tabiya.Boards.of(some) if source == "boards" else some)
    after = decisions.after(as_white=as_white, history=RECENT_PLIES if source == "recent plies" else None)
    for number, real in enumerate(pushed(Decisions.of(some))):
        board = real.mirror() if as_white and real.turn else real
        assert after.fen(number).split()[:5] == board.fen().split()[:5]
        if number % 25 == 0:  # the history, by way of the table's own FENs
            replayed = after.board(number, history=True)
            kept = {"recent plies": RECENT_PLIES + 1, "boards": 8}.get(source, 1_000)
            assert (replayed.fen(), len(replayed.move_stack)) == (
                after.fen(number),
                min(len(real.move_stack), kept),
            )
    played = Decisions.of(some.as_played()).after(as_white=False)
    assert (after.move_number == played.move_number).all()
    assert sorted(map(bytes, after.as_played().squares)) == sorted(map(bytes, played.squares))


def test_a_turned_position_keeps_its_games_id_and_tags_and_can_be_sent_to_a_process(decisions):
    black = decisions[~decisions.positions.white_to_move][-1]
    after = pickle.loads(pickle.dumps(black.after()))
    assert set(after.game) == set(black.game)
    assert after.tags(0)["White"] == black.positions.tags(0)["Black"]


def test_boards_give_back_their_last_moves_castling_and_promotions_too(random_file):
    positions = tabiya.read_games(random_file).positions()
    expected = np.column_stack([positions.move_codes(-back) for back in range(1, 8)])
    assert (tabiya.Boards.of(positions).last_moves(7) == expected).all()
    assert {chess.KNIGHT, chess.QUEEN} <= set((expected >> 12).ravel())
    line = ["e4", "e6", "e5", "d5", "exd6", "Qxd6", "Nf3", "Bd7", "Be2", "Nc6", "O-O", "O-O-O"]
    board = chess.Board()
    moves = [encode_move(board.push_san(move)) for move in line]
    assert tabiya.Boards.after(chess.STARTING_FEN, line[:5]).last_moves(1)[0, 0] == moves[4]
    assert tabiya.Boards.after(chess.STARTING_FEN, line).last_moves(7)[0].tolist() == moves[:-8:-1]


@pytest.mark.parametrize("identity", ["diagram", "tracked"])
@pytest.mark.parametrize(
    "text",
    [
        "[wkN!=g1] & [bqR.guarded_by!=-]",
        "[prev.same_piece=yes] & [move.takes=-]",
        "[reply.takes!=-] & [wP.loose=yes]",
        "[move.mates=no] & [reply.mates=no] & [move.checks=yes]",
        "[wX!=-]",
    ],
)
def test_the_compiled_loop_agrees_with_testing_each_position(positions, text, identity):
    decisions = Decisions.of(tabiya.Positions.at(positions.games, positions.row, positions.steps, identity))
    pattern = Pattern.parse(text)
    for as_white in (True, False):
        expected = pattern.evaluate(decisions.after(as_white=as_white))
        assert 0 < expected.sum() < len(expected)
        assert (decisions.evaluate(pattern, as_white=as_white) == expected).all()


def test_a_rate_is_the_mean_probability_over_the_chances(decisions):
    checks = np.split([board.is_check() for board in pushed(decisions)], decisions.offsets[1:-1])
    rows = [row for row, holds in enumerate(checks) if 0 < sum(holds) < len(holds)]
    assert np.flatnonzero(decisions.chances(CHECK)).tolist() == rows
    played = [(row, decisions.positions.next_move(row)) for row in rows]
    people = np.mean([decisions.positions.board(row).gives_check(move) for row, move in played if move])
    assert decisions.rate(CHECK, PlayedMoves()) == pytest.approx(people)
    assert decisions.rate(CHECK, RandomMoves()) == pytest.approx(
        np.mean([checks[row].mean() for row in rows])
    )
    values = decisions.evaluate(CHECK), PlayedMoves().probabilities(decisions)
    assert decisions.rate(*values) == pytest.approx(people)


def test_narrowing_keeps_the_given_moves_in_order():
    decisions = Decisions.of(tabiya.sample_games().positions(ply="0-2")[:3])
    played, others = decisions.moves[decisions.played], decisions.moves[decisions.offsets[:-1]]
    pairs = decisions.narrowed([[others[0], played[0]], [others[1], 0], [played[2], played[2]]])
    assert pairs.moves.tolist() == [others[0], played[0], others[1], played[2], played[2]]
    assert pairs.played.tolist() == [1, -1, 3]
    assert pairs[[2, 0]].played.tolist() == [0, 3]
    assert pairs.to_frame().query("played")["move"].tolist() == [
        str(decisions.positions.next_move(row)) for row in (0, 2)
    ]
    with pytest.raises(tabiya.InputError, match="no legal move in rnbqkbnr/pppppppp"):
        decisions.narrowed(played[[1, 1, 2]])


def test_the_softmax_and_the_draws_are_within_each_decision():
    decisions = Decisions.of([chess.STARTING_FEN, STALEMATE, MOST_MOVES])
    logits = np.random.default_rng(0).normal(1_000, 2, len(decisions.moves))
    expected = scipy.special.softmax(logits[:20]), scipy.special.softmax(logits[20:])
    assert decisions.softmax(logits) == pytest.approx(np.concatenate(expected))
    drawn = decisions[[0] * 4_000].sample(np.tile(expected[0], 4_000), np.random.default_rng(0)) % 20
    assert np.bincount(drawn, minlength=20) / 4_000 == pytest.approx(expected[0], abs=0.025)


def test_a_concept_without_a_quick_way_is_tested_in_blocks(decisions, monkeypatch):
    sizes = []

    class Slow(Pattern):
        def scan_moves(self, decisions, as_white):
            return None

        def evaluate(self, positions):
            sizes.append(len(positions))
            return super().evaluate(positions)

    monkeypatch.setattr(module, "BLOCK_MOVES", 1_000)
    assert (decisions.evaluate(Slow(CHECK.selectors)) == decisions.evaluate(CHECK)).all()
    assert max(sizes) == 1_000 < sum(sizes) == len(decisions.moves)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda decisions: Decisions.of(3), "`source` must be"),
        (lambda decisions: decisions.evaluate(3), "must be a concept"),
        (lambda decisions: decisions.narrowed([1]), "one row for each"),
        (lambda decisions: decisions.rate(CHECK, np.ones(3)), "`policy` needs one value"),
        (lambda decisions: decisions.rate(CHECK, "maia-1500"), "load_policy"),
    ],
)
def test_bad_input_is_named(decisions, call, words):
    with pytest.raises(tabiya.InputError, match=words):
        call(decisions)


@pytest.mark.parametrize("text", ["[move.checks=yes]", pytest.param("discovered_check", marks=needs_prolog)])
def test_text_is_a_pattern_or_a_name_and_means_the_side_that_chooses(text):
    board = chess.Board("4r2k/8/8/8/8/8/4n3/4K3 b - - 0 1")
    decisions = Decisions.of(board.fen())
    checks = [board.gives_check(move) for move in decisions.moves_of(0)]
    assert decisions.evaluate(text).tolist() == checks
    assert any(checks)
