"""Have Stockfish play the Modern Benoni games of the demo.

    python scripts/make_sample.py [--engine stockfish] [--games 400] [--seed 0]

Each game follows one of the opening lines below, then Stockfish picks at random among its moves that
are close to its best. With one thread and fixed node counts, one engine version gives one result.
"""

import argparse
import gzip
import random
import shutil
from pathlib import Path

import chess
import chess.engine
import chess.pgn

from tabiya.files import write_bytes

TABIYA = "d4 Nf6 c4 c5 d5 e6 Nc3 exd5 cxd5 d6"
LINES = {
    ("A61", "Bf4"): "Nf3 g6 Bf4 Bg7",
    ("A61", "Nimzowitsch"): "Nf3 g6 Nd2 Bg7",
    ("A62", "Fianchetto"): "Nf3 g6 g3 Bg7 Bg2 O-O",
    ("A65", "Saemisch"): "e4 g6 f3 Bg7",
    ("A65", "Penrose"): "e4 g6 Bd3 Bg7 Nge2 O-O",
    ("A67", "Taimanov"): "e4 g6 f4 Bg7 Bb5+ Nfd7",
    ("A68", "Four Pawns"): "e4 g6 f4 Bg7 Nf3 O-O",
    ("A70", "Modern"): "e4 g6 Nf3 Bg7 h3 O-O Bd3",
    ("A73", "Classical"): "e4 g6 Nf3 Bg7 Be2 O-O O-O",
    ("A77", "Classical, Re8"): "e4 g6 Nf3 Bg7 Be2 O-O O-O Re8 Nd2",
}
VARIED_PLIES, LAST_PLY = 44, 240
NEAR_BEST, DECISIVE = 25, 600  # centipawns


def play(engine: chess.engine.SimpleEngine, number: int, rng: random.Random) -> chess.pgn.Game:
    (eco, variation), line = rng.choice(sorted(LINES.items()))
    board = chess.Board()
    for san in f"{TABIYA} {line}".split():
        board.push_san(san)
    result = "1/2-1/2"
    while board.ply() < LAST_PLY and not board.is_game_over() and not board.is_repetition():
        varied = board.ply() < VARIED_PLIES
        limit = chess.engine.Limit(nodes=6000 if varied else 1500)
        lines = engine.analyse(board, limit, multipv=3 if varied else 1, game=number)
        scores = [info["score"].relative.score(mate_score=10_000) for info in lines]
        if not varied and abs(scores[0]) > DECISIVE:
            result = "1-0" if (scores[0] > 0) == board.turn else "0-1"
            break
        near = [info for info, score in zip(lines, scores, strict=True) if score >= max(scores) - NEAR_BEST]
        board.push(rng.choice(near)["pv"][0])
    game = chess.pgn.Game.from_board(board)
    game.headers.update(
        Event="Engine-played sample",
        Round=str(number),
        White=engine.id["name"],
        Black=engine.id["name"],
        Result=board.result() if board.is_checkmate() else result,
        ECO=eco,
        Opening=f"Modern Benoni, {variation}",
    )
    return game


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", default=shutil.which("stockfish") or "/usr/games/stockfish")
    parser.add_argument("--games", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "-o", default=Path(__file__).parents[1] / "tabiya/datasets/benoni-engine-sample.pgn.gz"
    )
    options = parser.parse_args()
    rng, games = random.Random(options.seed), []
    with chess.engine.SimpleEngine.popen_uci(options.engine) as engine:
        for number in range(1, options.games + 1):
            games.append(f"{play(engine, number, rng)}\n\n")
            print(f"\r{number} of {options.games}", end="", flush=True)
    write_bytes(options.o, gzip.compress("".join(games).encode(), mtime=0))


if __name__ == "__main__":
    main()
