"""Games played in step, against python-chess."""

import chess
import numpy as np
import pytest

import tabiya
from tabiya.datasets.fen import decode_move
from tabiya.datasets.playouts import GameBatch

FENS = [
    "6k1/5ppp/8/8/8/8/1Q6/R3K3 w - - 0 30",
    "8/8/4k3/3p4/3P4/4K3/8/8 b - - 90 80",
    "7k/8/5K2/8/8/8/8/6Q1 w - - 0 60",
    "R5k1/5ppp/8/8/8/8/8/4K3 b - - 1 30",
] * 6


def new_games():
    return GameBatch(tabiya.Boards.of(tabiya.Positions.from_fens(FENS)), np.arange(len(FENS)) % 8 < 4)


def random_mover(is_agent):
    rng = np.random.default_rng(is_agent)

    def play(games):
        assert (games.agent_to_move == is_agent).all()
        legal = games.boards.legal_moves()
        return legal.moves[np.arange(len(games)), rng.integers(legal.counts)]

    return play


def score_of(board, white, claim_draws=True):
    if board.is_checkmate():
        return float(board.turn != white)
    can_claim = board.is_repetition(3) or board.is_fifty_moves()
    return 0.5 if board.is_game_over() or (claim_draws and can_claim) else np.nan


@pytest.mark.parametrize(("claim_draws", "most_moves"), [(True, None), (False, None), (True, 4), (True, 0)])
def test_games_stop_where_python_chess_ends_them_or_after_so_many_moves(claim_draws, most_moves):
    games, boards = new_games(), [chess.Board(fen) for fen in FENS]

    def record(rows, moves):
        for row, move in zip(rows[moves > 0].tolist(), moves[moves > 0].tolist(), strict=True):
            assert np.isnan(score_of(boards[row], True, claim_draws))
            boards[row].push_uci(decode_move(move).uci())

    scores, cut_off = games.play_out(
        random_mover(True),
        random_mover(False),
        most_moves=most_moves,
        claim_draws=claim_draws,
        on_move=record,
    )
    expected = [score_of(board, white, claim_draws) for board, white in zip(boards, games.white, strict=True)]
    assert np.array_equal(scores, expected, equal_nan=True)
    assert {0, 1} <= set(scores)
    unfinished = [boards[row] for row in np.flatnonzero(np.isnan(scores))]
    assert cut_off.boards.fens() == [board.fen() for board in unfinished]
    assert {len(board.move_stack) // 2 for board in unfinished} == {most_moves} - {None}
    assert games.boards.fens() == FENS


def test_a_game_that_lasts_too_long_is_a_draw():
    scores, _ = new_games()[np.array([1])].play_out(random_mover(True), random_mover(False), most_plies=2)
    assert scores.tolist() == [0.5]


def test_the_opponent_replies_only_in_the_games_that_go_on():
    games = new_games()[np.array([0, 0])]
    mate, quiet = chess.A1 | chess.A8 << 6, chess.A1 | chess.A2 << 6
    moved, replied = games.step(np.array([mate, quiet]), random_mover(False))
    assert (moved.boards.played.tolist(), replied.boards.played.tolist()) == ([1, 1], [1, 2])
    assert np.array_equal(replied.scores(), [1, np.nan], equal_nan=True)
