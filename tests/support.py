"""Slow, obvious versions of what Tabiya computes, built on python-chess alone; and games to try them on."""

import io
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import chess
import chess.pgn
import click
import pytest

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
FIANCHETTO = "[bK=g8] & [bkB=g7] & [bfp=7] & [bgp=6] & [bhp=7]"
BENONI_FEN = "r1bqr1k1/pp3pbp/2np1np1/2pP4/4P3/2N5/PP1NBPPP/R1BQ1RK1 w - - 0 11"
ODD_FENS = [
    "r1bqr1k1/pp3pbp/2np1np1/2pP4/4P3/2NQ4/PP1NBPPP/R1B2RK1 w - - 0 11",  # the paper fails on Qd3
    "QQ2k3/8/8/8/8/8/PPPPPPP1/NNN1KB1q b - - 0 1",
    "2bqq1kq/8/8/8/8/8/PPPPP3/NNN1KBBB b - - 0 1",
    "7k/2p5/2p5/2p5/P7/P7/P7/K7 w - - 0 1",
    "8/8/8/3K4/8/8/8/k7 w - - 0 1",
    "rrr4k/8/8/8/8/8/7K/5RRR w - - 0 1",
]

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is absent")


PROGRAMS = ("swipl", "stockfish", "chromium")  # what scripts/install_programs.sh installs


def find_program(name):
    path = os.environ.get("PATH", "") + os.pathsep + "/usr/games"
    return shutil.which(name, path=path) or shutil.which(f"{name}-browser", path=path)


def needs_program(name):
    return pytest.mark.skipif(not find_program(name), reason=f"{name} is not installed")


needs_prolog = needs_program("swipl")


def random_game(seed, plies=120):
    """Random legal moves, leaning to pawn moves so that promotions and tripled pawns are common."""
    rng, board = random.Random(seed), chess.Board()
    while len(board.move_stack) < plies and (moves := list(board.legal_moves)):
        weights = [
            1 + 4 * (board.piece_type_at(m.from_square) == chess.PAWN) + 30 * board.is_castling(m)
            for m in moves
        ]
        board.push(rng.choices(moves, weights)[0])
    game = chess.pgn.Game.from_board(board)
    game.headers.update(White=f"White{seed}", Black=f"Black{seed}", Date=f"{1990 + seed % 30}.01.01")
    game.headers.update(Result=rng.choice(["1-0", "0-1", "1/2-1/2"]), ECO=f"A{60 + seed % 30}")
    game.headers.update(WhiteElo=str(2000 + 7 * (seed % 90)), BlackElo=str(2300 - seed % 50))
    return game


def write_games(path, games):
    path.write_text("".join(f"{game}\n\n" for game in games), encoding="utf-8")
    return path


def games_in(text):
    handle = io.StringIO(text)
    return list(iter(lambda: chess.pgn.read_game(handle), None))


def boards_of(game):
    board = game.board()
    yield board.copy(stack=False)
    for move in game.mainline_moves():
        board.push(move)
        yield board.copy(stack=False)


def slow_attributes(board):
    """Every attribute and square, straight from the definitions in docs/patterns.md."""
    values = {}
    for colour, side in ((chess.WHITE, "w"), (chess.BLACK, "b")):

        def in_order(squares, colour=colour):
            return sorted(squares, key=lambda at: (at % 8, at // 8 if colour else 7 - at // 8))

        pieces = {kind: in_order(board.pieces(kind, colour)) for kind in chess.PIECE_TYPES}
        named = {"K": pieces[chess.KING][:1], "Q": pieces[chess.QUEEN][:1]}
        for wing, home in (("q", 2), ("k", 5)):
            shade = (home + (0 if colour else 7)) % 2
            named[wing + "B"] = [s for s in pieces[chess.BISHOP] if (s % 8 + s // 8) % 2 == shade][:1]
        for letter, squares in (("R", pieces[chess.ROOK]), ("N", pieces[chess.KNIGHT])):
            lone_kings = len(squares) == 1 and squares[0] % 8 > 3
            named["q" + letter], named["k" + letter] = (
                ([], squares) if lone_kings else (squares[:1], squares[1:2])
            )
        values |= {side + role: chess.square_name(s[0]) if s else "-" for role, s in named.items()}
        for file, letter in enumerate("abcdefgh"):
            ranks = sorted(s // 8 + 1 for s in pieces[chess.PAWN] if s % 8 == file)
            values[f"{side}{letter}p"] = "+".join(map(str, ranks)) or "0"
        used = {s for squares in named.values() for s in squares} | set(pieces[chess.PAWN])
        extras = in_order(set(chess.SquareSet(board.occupied_co[colour])) - used)
        values[side + "X"] = (
            "+".join(board.piece_at(s).symbol().upper() + chess.square_name(s) for s in extras) or "-"
        )
    for square, name in enumerate(chess.SQUARE_NAMES):
        piece = board.piece_at(square)
        values[name] = "bw"[piece.color] + piece.symbol().upper() if piece else "-"
    return values


def slow_holds(pattern, values):
    """Whether a pattern, in its printed form, holds."""
    for selector in str(pattern).split(" & "):
        name, listed = selector.strip("[]").split("=")
        if (values[name.rstrip("!")] in listed.split("|")) == name.endswith("!"):
            return False
    return True


def run_python(*arguments, **options):
    return subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )


def commands_under(group, words=()):
    """Each command of the click tree, with the words that lead to it."""
    for name in group.commands:
        command = group.get_command(None, name)
        if isinstance(command, click.Group):
            yield from commands_under(command, (*words, name))
        else:
            yield (*words, name), command


def everything(folder="."):
    """The bytes of each file under a folder, without Tabiya's ledger and locks."""
    paths = (
        path
        for path in Path(folder).rglob("*")
        if path.is_file() and not {".tabiya", "_lock"} & {*path.parts}
    )
    return {path: path.read_bytes() for path in paths}
