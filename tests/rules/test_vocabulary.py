"""The vocabulary against python-chess, on positions from random games."""

import chess
import pytest
from support import ODD_FENS, boards_of, needs_prolog, slow_attributes

import tabiya

pytestmark = needs_prolog
SIDE = {chess.WHITE: "white", chess.BLACK: "black"}


@pytest.fixture(scope="module")
def boards(random_games):
    return [board for game in random_games[::4] for board in list(boards_of(game))[::12]] + [
        chess.Board(fen) for fen in ODD_FENS
    ]


@pytest.fixture(scope="module")
def solutions(boards):
    """All solutions of a goal in each position, each as words joined by colons."""
    positions = tabiya.Positions.from_fens(boards)

    def solve(variables, goal):
        words = f"findall(_W, ({goal}, atomic_list_concat([{variables}], ':', _W)), _Ws)"
        found = tabiya.Rules.read().query(
            f"{words}, atomic_list_concat([x|_Ws], ' ', Out)", positions, shown=999
        )
        return [set(found.bindings[row]["Out"].strip("'").split()[1:]) for row in range(len(boards))]

    return solve


def names(*squares):
    return ":".join(map(chess.square_name, squares))


def test_at_gives_every_attribute_and_square(boards):
    positions, rules = tabiya.Positions.from_fens(boards), tabiya.Rules.read()
    for row in (3, 40, -5, -3):
        values = slow_attributes(boards[row])
        terms = (
            f"at(P, {name}, {value if name[-1] == 'p' else repr(value)})" for name, value in values.items()
        )
        expected = [board.board_fen() == boards[row].board_fen() for board in boards]
        assert rules.query(", ".join(terms), positions).mask.tolist() == expected


def test_pieces(boards, solutions):
    assert solutions("S,K,Q", "piece(P,S,K,Q)") == [
        {f"{SIDE[p.color]}:{chess.piece_name(p.piece_type)}:{names(s)}" for s, p in board.piece_map().items()}
        for board in boards
    ]


def test_attacks(boards, solutions):
    expected = [{names(a, b) for a in board.piece_map() for b in board.attacks(a)} for board in boards]
    assert solutions("A,B", "attacks(P,A,B)") == expected
    assert solutions("A,B", "square(B,_,_), attacks(P,A,B)") == expected


def test_pins_and_checks(boards, solutions):
    pins = [
        {names(s) for s, p in board.piece_map().items() if board.is_pinned(p.color, s)} for board in boards
    ]
    assert any(pins)
    assert solutions("Q", "pinned(P,_,Q)") == pins
    assert solutions("S", "in_check(P,S)") == [{SIDE[b.turn]} if b.is_check() else set() for b in boards]


def test_files_material_turn_and_castling(boards, solutions):
    assert solutions("F", "open_file(P,F)") == [
        {letter for letter, mask in zip("abcdefgh", chess.BB_FILES, strict=True) if not b.pawns & mask}
        for b in boards
    ]
    assert solutions("N", "material(P,black,N)") == [
        {str(sum(w * len(b.pieces(k, chess.BLACK)) for k, w in enumerate((1, 3, 3, 5, 9), 1)))}
        for b in boards
    ]
    assert solutions("S", "to_move(P,S)") == [{SIDE[b.turn]} for b in boards]
    assert solutions("S", "can_castle(P,S,kingside)") == [
        {SIDE[c] for c in SIDE if b.has_kingside_castling_rights(c)} for b in boards
    ]


def test_passed_isolated_and_doubled_pawns(boards, solutions):
    def pawns(test):
        return [
            {
                names(s)
                for c in SIDE
                for s in b.pieces(chess.PAWN, c)
                if test(s, c, b.pieces(1, c), b.pieces(1, not c))
            }
            for b in boards
        ]

    assert solutions("Q", "passed(P,_,Q)") == pawns(
        lambda s, c, _, theirs: (
            not any(abs(t % 8 - s % 8) < 2 and (t // 8 - s // 8) * (2 * c - 1) > 0 for t in theirs)
        )
    )
    assert solutions("Q", "isolated(P,_,Q)") == pawns(
        lambda s, c, own, _: all(abs(t % 8 - s % 8) != 1 for t in own)
    )
    assert solutions("Q", "doubled(P,_,Q)") == pawns(
        lambda s, c, own, _: sum(t % 8 == s % 8 for t in own) > 1
    )
