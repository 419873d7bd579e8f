"""Decisions: a pattern of two relations after every legal move, against a loop in python-chess.

Times are CPU seconds. Tabiya's include listing the legal moves, as the loop's do; neither includes reading
the games or setting up the positions. The loop runs on a sample, and must give the same answers there.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import chess
import numpy as np
from harness import masters, run_jobs, show

import tabiya
from tabiya.datasets.decisions import Decisions

POSITIONS, LOOP_POSITIONS, ROUNDS = 100_000, 2_000, 5


def knight_fork(board: chess.Board, move: chess.Move) -> bool:
    us = board.turn
    board.push(move)
    theirs, found = board.occupied_co[not us], False
    for knight in chess.scan_forward(board.knights & board.occupied_co[us]):
        attacked = chess.BB_KNIGHT_ATTACKS[knight] & theirs
        found = found or bool(attacked & board.kings and attacked & board.queens)
    board.pop()
    return found


def safe_attack_on_the_queen(board: chess.Board, move: chess.Move) -> bool:
    board.push(move)
    them, square = board.turn, move.to_square
    found = bool(board.attacks_mask(square) & board.queens & board.occupied_co[them])
    found = found and not board.is_attacked_by(them, square)
    board.pop()
    return found


def capture_with_check(board: chess.Board, move: chess.Move) -> bool:
    """The loop's best case: it need not even make a move that captures nothing."""
    return board.is_capture(move) and board.gives_check(move)


def cpu_seconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def speed(text: str, test: Callable[[chess.Board, chess.Move], bool], data: Path) -> None:
    positions = tabiya.read_games(masters(data)[0], limit=2_000).positions()[:POSITIONS]
    sample = positions[np.sort(np.random.default_rng(0).choice(len(positions), LOOP_POSITIONS, False))]
    pattern, boards = tabiya.Pattern.parse(text), [sample.board(row) for row in range(len(sample))]

    def loop() -> list[set[chess.Move]]:
        return [{move for move in board.legal_moves if test(board, move)} for board in boards]

    few = Decisions.of(sample)
    holds = np.split(few.evaluate(pattern), few.offsets[1:-1])
    if loop() != [set(np.array(few.moves_of(row), object)[mask]) for row, mask in enumerate(holds)]:
        sys.exit(f"python-chess gives other answers for {text}")
    rounds = [
        (cpu_seconds(lambda: Decisions.of(positions).evaluate(pattern)), cpu_seconds(loop))
        for _ in range(ROUNDS)
    ]
    ours, theirs = np.median(rounds, axis=0)
    moves = len(Decisions.of(positions).moves)
    print(f"  {text}, after {moves:,} moves in {len(positions):,} positions")
    show("Tabiya, seconds", ours)
    show("python-chess, seconds, scaled up from the sample", theirs := theirs * moves / len(few.moves))
    show("times as fast", theirs / ours, least=100)


if __name__ == "__main__":
    run_jobs(
        __doc__,
        {
            "fork": partial(speed, "[wN.attacks=bK] & [wN.attacks=bQ]", knight_fork),
            "attack": partial(speed, "[move.attacks=bQ] & [move.attacked_by=-]", safe_attack_on_the_queen),
            "capture": partial(speed, "[move.takes!=-] & [move.checks=yes]", capture_with_check),
        },
    )
