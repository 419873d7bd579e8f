import random

import chess
import numpy as np
import pytest
from support import ODD_FENS

import tabiya
from tabiya.datasets.boards import ENDINGS
from tabiya.datasets.fen import encode_move

STARTS = [
    chess.STARTING_FEN,
    "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq - 0 1",
    "8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - - 0 1",
    "r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1 w kq - 0 1",
    "7k/8/6Q1/8/8/8/8/K1b5 w - - 80 90",
    "k7/p7/P7/8/8/7p/7P/7K w - - 0 1",
    "k7/8/8/3n4/3B4/8/8/7K w - - 0 1",
    *ODD_FENS,
]


def ending_of(board):
    tests = [
        board.is_checkmate,
        board.is_stalemate,
        board.is_insufficient_material,
        lambda: board.halfmove_clock >= 100,
        board.is_repetition,
    ]
    return next((name for name, test in zip(ENDINGS[1:], tests, strict=True) if test()), "")


def test_boards_play_like_python_chess():
    rng, slow = random.Random(0), [chess.Board(fen) for fen in STARTS * 4]
    boards, seen = tabiya.Boards.of(tabiya.Positions.from_fens(slow)), set()
    for _ in range(120):
        survey, attacks, moves = boards.legal_moves(), boards.attacks(), []
        for row, board in enumerate(slow):
            legal = list(board.legal_moves)
            assert sorted(survey.moves[row, : survey.counts[row]]) == sorted(map(encode_move, legal))
            assert (survey.in_check[row], ENDINGS[survey.endings[row]]) == (
                board.is_check(),
                ending_of(board),
            )
            assert attacks[row, 1, row] == board.is_attacked_by(chess.BLACK, row)
            seen.add(ending_of(board))
            moves.append(0 if ending_of(board) else encode_move(move := rng.choice(legal)))
            if moves[-1]:
                board.push(move)
        boards.push(moves)
    assert [chess.Board(fen).fen() for fen in boards.fens()] == [board.fen() for board in slow]
    assert seen >= set(ENDINGS) - {"stalemate"}


def test_moves_are_taken_in_uci_or_san_and_must_be_legal():
    assert (
        tabiya.Boards.after(chess.STARTING_FEN, ["e2e4", "Nf6", "e5"])
        .fens()[0]
        .startswith("rnbqkb1r/pppppppp/5n2/4P3")
    )
    with pytest.raises(tabiya.InputError, match="'e2e5' is not a legal move"):
        tabiya.Boards.after(chess.STARTING_FEN, ["e2e5"])


def test_a_sample_is_seeded_and_spreads_over_the_games():
    first, again, other = (
        tabiya.sample_positions(tabiya.sample_games(), 500, seed=seed) for seed in (1, 1, 2)
    )
    assert len(first) == 500
    assert np.array_equal(first.codes, again.codes)
    assert not np.array_equal(first.codes, other.codes)
    assert first.game_count > 250
    assert first.ply.min() < 5 < 40 < first.ply.max()
