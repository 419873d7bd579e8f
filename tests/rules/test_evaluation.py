"""Compiled definitions against SWI-Prolog, which is the authority."""

import numpy as np
import pytest
from support import needs_prolog

import tabiya
from tabiya.concepts.search import matches_along
from tabiya.datasets.filters import Plies
from tabiya.rules.evaluation import FALSE, circuit_of

pytestmark = needs_prolog

HELPERS = """
near(P, Square) :- piece(P, black, king, King), distance(King, Square, Steps), Steps < 3.
chain(_, _, 0).
chain(P, Square, N) :-
    N > 0, attacker(P, white, pawn, Square, Next), pawn(P, white, Next), M is N - 1, chain(P, Next, M).
first([X|_], X) :- !.
"""
WHOLE = [  # these need no help from Prolog
    "at(P, bK, S), at(P, wk, T), square(S, File, _), square(T, File, _)",
    "at(P, wcp, _+_) ; at_any(P, bdp, [0, 6]), at(P, e4, Man), Man \\== (-)",
    "piece(P, white, queen, S), near(P, S)",
    "pawn(P, white, S), chain(P, S, 2)",
    "( to_move(P, black) -> can_castle(P, black, queenside) ; \\+ can_castle(P, _, kingside) )",
    "aggregate_all(count, ( member(_, [a, b]), concept(fianchetto(_), P) ), 4)",
    "aggregate_all(count, attacker(P, _, _, _, e5), 3)",
    "swapped(P, Q), swapped(Q, R), pattern(Q, '[wN.attacks=bP] & [wN.rank=3]'), at(R, bK, g8)",
    "first([e4, d4], S), forall(attacks(P, From, S), \\+ piece(P, _, knight, From))",
    "at(P, 'wN.on', S), relation(P, S, mobility, '6-9')",
    "at(P, move.takes, Man), at(P, reply.piece, Man)",
    "at(P, wR.rank, Rank), Rank > 2",
    "pinned(P, black, S), shade(S, light)",
    "material(P, white, 31)",
    "plan(P, '...b5', 4)",
]
PARTLY = [
    "at(P, bK, g8), findall(S, piece(P, white, knight, S), [_, _])",
    "once(piece(P, white, rook, S)), S == a1",
    "piece(P, white, knight, S), !, S == f3",
    "( piece(P, black, bishop, S) -> shade(S, dark) ; true )",
    "pin(P, _, S, _), pawn(P, _, S)",
    "material(P, white, Ours), material(P, black, Theirs), Ours > Theirs + 1",
    "move_number(P, N), N mod 3 =:= 0",
    "at(P, wX, -), dif(S, g1), at(P, wK, S)",
    "P = position(_, _, _, _, white, _, _)",
    "arg(5, P, black)",
    "piece(P, _, _, A), piece(P, black, _, B), piece(P, white, rook, C), in_line(A, B, C), distance(A, C, 2)",
]


@pytest.fixture(scope="module")
def positions(random_file):
    real = tabiya.sample_games().positions(ply="0-200")[::193]
    return tabiya.Positions.concat([real, tabiya.read_games(random_file).positions(ply="0-300")[::67][:200]])


def test_the_whole_library_compiles_to_what_prolog_answers(positions):
    rules = tabiya.Rules.read()
    expected = rules.evaluate_many([c.at_once() for c in rules.concepts], positions, compiled=False)
    circuit = circuit_of(rules.program, tuple((concept.id, False) for concept in rules.concepts))
    holds, doubts = circuit.evaluate(positions)
    assert [concept.id for concept, row in zip(rules.concepts, doubts, strict=True) if row.any()] == []
    assert [
        c.id
        for c, ours, theirs in zip(rules.concepts, holds, expected, strict=True)
        if (ours != theirs).any()
    ] == []
    assert expected.any(1).sum() > 112  # the rare ones have their own boards in test_library


@pytest.mark.parametrize("body", WHOLE + PARTLY)
def test_an_experts_definition_compiles_to_what_prolog_answers(body, positions):
    rules = tabiya.Rules.parse(f"{HELPERS}concept(a, P) :- {body}.")
    both = [rules["a"], rules["a"].mirrored()]
    expected = rules.evaluate_many(both, positions, compiled=False)
    assert 0 < expected.sum() < expected.size
    assert np.array_equal(rules.evaluate_many(both, positions, compiled=True), expected)
    if body in WHOLE:
        assert (circuit_of(rules.program, (("a", False), ("a", True))).outputs[:, 1] == FALSE).all()


@pytest.mark.parametrize(
    "body", ["concept(hanging_piece(white), P)", "concept(exchange_up(black), P)", PARTLY[0]]
)
def test_a_search_finds_what_prolog_does(body):
    rules, games = tabiya.Rules.parse(f"concept(a, P) :- {body}."), tabiya.sample_games().table()
    plies = Plies(ply="57-60")
    expected = rules.evaluate_many([rules["a"]], tabiya.Positions.of(games, plies), compiled=False)[0]
    assert expected.any() and len(expected) > 500
    assert np.array_equal(next(matches_along(games, [rules["a"]], plies, "diagram")), expected)


def test_the_part_that_compiles_is_a_filter_for_the_rest(positions):
    rules = tabiya.Rules.parse(f"concept(a, P) :- {PARTLY[0]}.")
    doubts = circuit_of(rules.program, (("a", False),)).evaluate(positions)[1]
    assert np.array_equal(doubts[0], positions.values("bK") == "g8")


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [("_ is 1 / 0", "zero_divisor"), ("concept(a, P)", "steps"), ("between(1, inf, X), X < 0", "steps")],
)
def test_an_error_is_raised_only_where_prolog_would_reach_it(trouble, cause, positions):
    rules = tabiya.Rules.parse(f"concept(a, P) :- at(P, bK, g8), {trouble}.")
    assert not rules.evaluate_many(
        [rules["a"]], positions[positions.values("bK") != "g8"], compiled=True
    ).any()
    with pytest.raises(tabiya.InputError, match=cause):
        rules.evaluate_many([rules["a"]], positions, compiled=True)


def test_a_motif_of_several_patterns_is_scanned_for_either_colour():
    texts = "[move.piece=wN] & [move.takes=bB]", "[wR.rank=7] & [bK.rank=1]"
    rules = tabiya.Rules.parse(
        "".join(f"concept(m(white), P) :- pattern(P, '{text}').\n" for text in texts)
        + "concept(m(black), P) :- swapped(P, Q), concept(m(white), Q)."
    )
    games = tabiya.sample_games().table()
    first, second = (tabiya.Pattern.parse(text).mirrored().scan(games, Plies(), "diagram") for text in texts)
    assert first.any() and second.any()
    assert np.array_equal(rules["m(black)"].scan(games, Plies(), "diagram"), first | second)
    assert rules["m(black)"].needs_moves() and not rules["stonewall(black)"].needs_moves()
