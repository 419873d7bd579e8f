"""The facts of a line, what it wins, and the matching of combinations in it."""

import random

import chess
import chess.pgn
import numpy as np
import pytest
from slow_combinations import SlowLine
from support import write_games

import tabiya
from tabiya.ccas.combinations import fact_kernel as verbs
from tabiya.ccas.combinations.combination import Combination
from tabiya.ccas.combinations.explanations import WinningMove
from tabiya.ccas.combinations.line_kernel import MATE
from tabiya.ccas.combinations.lines import Line
from tabiya.ccas.combinations.match_kernel import CAN_BE_TAKEN
from tabiya.ccas.combinations.notation import PHRASES
from tabiya.datasets.decisions import Decisions

START = chess.STARTING_FEN
ODD_LINES = [
    ("r6r/1P4p1/8/R4P1k/8/8/6p1/4K2R b K - 0 1", "Kg4 bxa8=N gxh1=Q+ Kd2 g5 fxg6 Qxa8 g7 Kh4 gxh8=B"),
    ("r3k2r/8/8/8/8/8/8/R3K2R b KQkq - 0 1", "O-O-O O-O Rh1+ Kxh1 Rh8+ Kg2"),
    ("5k2/8/8/8/8/8/8/4K2R w K - 0 1", "O-O+ Kg8 Rf8+ Kxf8"),
    ("5r1k/6pp/7N/3Q4/8/8/8/6K1 w - - 0 1", "Qg8+ Rxg8 Nf7#"),
    ("k5nr/1p4pp/8/6N1/8/8/8/K5B1 w - - 0 1", "Nf7 b6 Nxh8"),
    ("6k1/8/8/3pP3/8/8/B7/4K3 w - d6 0 2", "exd6+ Kh8 d7"),
]
TEXTS = [
    "1. X takes x",
    "1. X moves, X can be taken, x cannot be taken",
    "Black: 1. P moves, P is on d5|e5|h4|a4|c5|b5; 1... x does not move",
    "1. P promotes, Q checks",
    "1. P promotes; 1... any move; 2. any move; 2... any move; 3. any move; 3... x takes P",
    "1. X checks, k is mated, k is in a corner",
    "White: 1. X moves, X is not off the edge, not forced",
    "1. X uncovers Y; 1... any move",
    "1. X pins x, x shields y",
    "1. X moves, X threatens x, X threatens y",
    "given x is unguarded, x is no pawn, unprovoked; 1. X takes x",
    "given x guards y; 1. X takes x; 1... y does not move; 2. Y attacks y",
    "1. X moves; 1... x takes X, forced; 2. Y takes x",
    "1. X moves; 1... any move; 2. Y crosses X, Y takes nothing",
    "X checks; k moves; any move; any move; any move; x does not check; Y takes nothing, Y moves",
]


def line_of(fen, text):
    board = chess.Board(fen)
    return chess.Board(fen), [board.push_san(word) for word in text.split()]


def sharp_line(seed, plies=44):
    """Random moves from an open position, leaning to captures and checks."""
    rng, start = (
        random.Random(seed),
        chess.Board("r3k2r/pp1nbppp/1qp1pn2/3p1b2/2PP1B2/1QN1PN2/PP2BPPP/R3K2R w KQkq - 0 9"),
    )
    board = start.copy()
    while len(board.move_stack) < plies and (moves := list(board.legal_moves)):
        board.push(
            rng.choices(moves, [1 + 6 * (board.is_capture(m) + board.gives_check(m)) for m in moves])[0]
        )
    return start, board.move_stack


def mirrored(board, moves):
    return board.mirror(), [
        chess.Move(move.from_square ^ 56, move.to_square ^ 56, move.promotion) for move in moves
    ]


@pytest.fixture(scope="module")
def lines():
    odd = [line_of(*each) for each in ODD_LINES]
    return [*odd, *(mirrored(*each) for each in odd), *map(sharp_line, range(3))]


@pytest.fixture(scope="module")
def pairs(lines):
    return [(Line.of(*each), SlowLine(*each)) for each in lines]


@pytest.fixture(scope="module")
def positions(lines, tmp_path_factory):
    games = [chess.pgn.Game.from_board(board) for board, _ in lines]
    for game, (_, moves) in zip(games, lines, strict=True):
        game.add_line(moves)
    path = write_games(tmp_path_factory.mktemp("lines") / "lines.pgn", games)
    return tabiya.read_games(path, keep_repeats=True, strict=True).positions()


def test_every_fact_is_as_python_chess_has_it(pairs):
    seen = set()
    for line, slow in pairs:
        for ply, board in enumerate(slow.boards):
            assert line.board(ply).epd() == board.epd()
            assert (line.is_forced(ply), line.is_unprovoked(ply)) == (
                slow.is_forced(ply),
                slow.is_unprovoked(ply),
            )
            for piece in slow.pieces[0]:
                assert line.square(ply, piece) == slow.square(ply, piece)
                for verb, expected in slow.facts(ply, piece).items():
                    assert set(line.objects(ply, verb, piece)) == expected, (
                        board.fen(),
                        PHRASES[verb],
                        piece,
                    )
                    seen |= {verb} if expected else set()
    assert seen == set(PHRASES) - {CAN_BE_TAKEN}  # which only the matcher tests


def test_the_subjects_of_a_fact_are_found_from_its_object(pairs):
    for line, slow in pairs[:6]:
        for ply in range(line.length + 1):
            for target in slow.pieces[0]:
                found = [
                    piece for side in (0, 1) for piece in line.subjects(ply, verbs.ATTACKS, side, target)
                ]
                assert set(found) == {
                    it for it in slow.pieces[0] if target in slow.facts(ply, it)[verbs.ATTACKS]
                }


def test_every_reason_that_is_given_is_true(pairs):
    count = 0
    for line, slow in pairs:
        for ply in range(1, line.length + 1):
            for reason in WinningMove(line, ply).reasons():
                for at, verb, subject, other, denied, _ in reason.facts:
                    if verb in PHRASES:
                        assert ((other or subject).piece in slow.facts(at, subject.piece)[verb]) != denied, (
                            reason
                        )
                        count += 1
    assert count > 300


@pytest.mark.parametrize("text", TEXTS)
def test_matching_agrees_with_trying_every_piece_in_every_role(text, pairs, positions):
    combination, expected = Combination.parse(text), []
    for line, slow in pairs:
        expected.append(False)  # no move leads to the start
        for first in range(1, line.length + 1):
            casts, played = slow.casts(combination, first), combination.played_in(line, first)
            assert played.cast in casts if played else not casts
            expected.append(bool(casts))
    assert any(expected) == (text != "1. P promotes, Q checks")  # two roles are two pieces
    assert combination.evaluate(positions).tolist() == expected


def test_both_colours_are_treated_alike(lines):
    combinations = [Combination.parse(f"{text}; wins") for text in TEXTS]
    found = 0
    for each in lines[-3:]:
        line, mirror = Line.of(*each), Line.of(*mirrored(*each))
        for ply in range(1, line.length + 1):
            assert (line.payoff(ply, ply), line.gain(ply, ply)) == (
                mirror.payoff(ply, ply),
                mirror.gain(ply, ply),
            )
            for combination in combinations:
                holds = bool(combination.played_in(line, ply))
                assert holds == bool(combination.mirrored().played_in(mirror, ply))
                found += holds
    assert found > 20


def test_one_move_is_tested_after_each_legal_move(positions):
    decisions = Decisions.of(positions[-40::8])
    boards = [decisions.positions.board(row) for row in range(len(decisions))]
    expected = [
        board.is_capture(move) for row, board in enumerate(boards) for move in decisions.moves_of(row)
    ]
    assert any(expected) and decisions.evaluate(Combination.parse("1. X takes x")).tolist() == expected


@pytest.mark.parametrize(
    ("fen", "moves", "gains"),
    [
        pytest.param(START, "e4 d5 exd5 Qxd5 Nc3 Qa5", {}, id="a trade"),
        pytest.param(START, "e4 d5 exd5", {}, id="a trade that the end of the game cuts short"),
        pytest.param(START, "e4 e5 Nf3 Nc6 Bb5 a6 Bxc6 dxc6 O-O f6", {}, id="a bishop for a knight"),
        pytest.param(START, "e4 d5 exd5 Nf6 Bb5+ Bd7 Be2 Nxd5 Nf3", {}, id="a late recapture"),
        pytest.param(START, "d4 d5 c4 dxc4 e3 Nf6 Bxc4 e6", {}, id="a gambit pawn regained"),
        pytest.param(START, "e4 e5 Nf3 Nf6 Nxe5 d6 Nf3 Nxe4 d4 d5", {}, id="a gain given straight back"),
        pytest.param(START, "e4 e5 Nf3 d6 Nxe5 dxe5 Nc3 Nf6", {6: 2}, id="a piece thrown away"),
        pytest.param(START, "e4 e5 Nf3 Qg5 Nxg5 h6 Nf3", {5: 9}, id="a hanging queen"),
        pytest.param(
            START,
            "e4 e5 Nf3 d6 Bc4 Bg4 Nc3 g6 Nxe5 Bxd1 Bxf7+ Ke7 Nd5#",
            {13: MATE},
            id="an accepted sacrifice",
        ),
        pytest.param(
            "r3k3/7p/8/3N4/8/8/7P/4K3 w - - 0 1",
            "Nc7+ Kd7 Nxa8 Kc6 h3 Kb7 h4 Kxa8",
            {3: 2},
            id="the exchange",
        ),
        pytest.param("6k1/8/8/3pP3/8/8/8/4K3 w - d6 0 2", "exd6 Kf7", {1: 1}, id="en passant"),
        pytest.param("6k1/P7/8/8/8/8/8/4K3 w - - 0 1", "a8=Q+ Kf7", {1: 8}, id="a promotion"),
        pytest.param("7k/7r/5KQ1/8/8/8/8/8 b - - 0 1", "Rf7+ Qxf7", {}, id="a rook given up for stalemate"),
        pytest.param(START, "", {}, id="no move"),
    ],
)
def test_a_move_wins_only_what_is_kept(fen, moves, gains):
    for line in (Line.of(*line_of(fen, moves)), Line.of(*mirrored(*line_of(fen, moves)))):
        found = {
            ply: line.gain(ply, ply) for ply in range(1, line.length + 1) if line.payoff(ply, ply) == ply
        }
        assert found == gains


def test_a_win_counts_from_the_move_that_forces_it_and_not_from_a_quiet_one():
    line = Line.of(*line_of("r3k3/7p/8/3N4/8/8/7P/4K3 w - - 0 1", "h3 h6 Nc7+ Kd7 Nxa8 h5"))
    assert [line.payoff(ply, ply) for ply in range(1, 7)] == [0, 0, 5, 0, 5, 0]


@pytest.mark.parametrize("move", ["0000", "e2e5"])
def test_a_null_or_illegal_move_is_refused(move):
    with pytest.raises(tabiya.InputError, match="not a legal move"):
        Line.of(chess.Board(), [chess.Move.from_uci(move)])


def test_nothing_begins_in_a_position_without_moves():
    combination = Combination.parse("1. X attacks x")
    positions = tabiya.Positions.from_fens([ODD_LINES[1][0]])
    assert combination.evaluate(positions).tolist() == [False]
    assert combination.evaluate(positions[np.zeros(1, bool)]).tolist() == []
