import io
import os
import random
from functools import cache
from itertools import product
from pathlib import Path

import chess
import chess.pgn
import numpy as np
import pyarrow as pa
import pytest
from support import DATA, boards_of, needs_data, random_game, run_python

import tabiya
from tabiya.datasets.fen import encode_move, states_of
from tabiya.datasets.kernels import movetext_kernel
from tabiya.datasets.kernels.board_kernel import STATE_SIZE
from tabiya.datasets.readers import movetext


@cache
def start_state(fen):
    return states_of([fen])


def kernel_reads(text, fen=chess.STARTING_FEN):
    """The kernel's moves; None if it leaves the game to python-chess."""
    data = np.frombuffer(bytearray(text.encode()), np.uint8)
    moves, offsets, results = np.empty(len(data), np.uint16), np.empty(2, np.int64), np.empty(1, np.int64)
    start = (
        np.array([[0, len(data)]]),
        start_state(fen),
        np.zeros(1, np.int64),
        np.empty(STATE_SIZE, np.int64),
    )
    comments = np.empty((0, 3), np.int32), np.empty(2, np.int64)
    movetext_kernel.read_games(data, *start, moves, offsets, results, *comments)
    return None if results[0] == movetext_kernel.GIVE_UP else moves[: offsets[1]].tolist()


def movetext_of(game):
    return game.accept(chess.pgn.StringExporter(headers=False))


def test_the_kernel_itself_reads_plain_games(random_games):
    for game in random_games:
        text = movetext_of(game).replace(" 5. ", " { [%clk 0:03:00] } $2 ( 4... h6 { x } ( 4... a6 ) ) 5. ")
        assert kernel_reads(text) == list(map(encode_move, game.mainline_moves()))


def test_the_kernel_accepts_exactly_the_legal_moves(random_games):
    """Pins, checks, castling through attacks and en passant, in positions that random games reach."""
    refused = 0
    for game in random_games[::2]:
        board = game.board()
        for played in game.mainline_moves():
            fen = board.fen(en_passant="fen")
            for move in (move for move in board.pseudo_legal_moves if not board.is_legal(move)):
                piece = board.piece_at(move.from_square).symbol().upper()
                sideways = "x" * ((move.from_square - move.to_square) % 8 != 0)
                start = move.uci()[:1] * len(sideways) + sideways if piece == "P" else piece + move.uci()[:2]
                assert kernel_reads(start + move.uci()[2:4] + move.uci()[4:].upper(), fen) is None
                refused += 1
            for word, test in (("O-O", board.is_kingside_castling), ("O-O-O", board.is_queenside_castling)):
                assert bool(kernel_reads(word, fen)) == any(map(test, board.generate_castling_moves()))
            board.push(played)
    assert refused > 1000


def test_the_kernel_reads_exactly_the_legal_moves_in_uci(random_games):
    for game in random_games[::29]:
        assert kernel_reads(" ".join(move.uci() for move in game.mainline_moves())) == list(
            map(encode_move, game.mainline_moves())
        )
        for board in list(boards_of(game))[::31]:
            fen, tried = board.fen(en_passant="fen"), product(chess.SquareSet(board.occupied), chess.SQUARES)
            moves = [chess.Move(origin, target) for origin, target in tried] + list(board.pseudo_legal_moves)
            assert {move for move in moves if kernel_reads(move.uci(), fen)} == set(board.legal_moves)


def test_whatever_the_kernel_makes_of_a_damaged_game_python_chess_agrees():
    rng, accepted = random.Random(0), 0
    texts = [movetext_of(random_game(seed, 30)) for seed in range(30)]
    for _ in range(4000):
        text = rng.choice(texts)
        at = rng.randrange(len(text))
        text = (
            text[:at]
            + "".join(rng.choices("abcdefgh12345678KQRBNxO-=+ .{}()$;\n", k=rng.randrange(3)))
            + text[at + rng.randrange(3) :]
        )
        if (moves := kernel_reads(text)) is not None:
            assert moves == movetext.read_movetext(text, chess.Board()).moves, text
            accepted += 1
    assert 300 < accepted < 3700


def test_no_kernel_steps_outside_its_arrays(random_file, tmp_path):
    comment = b" {[%eval #-1,2] [%clk 0:00:01.5]} 3. "
    (tmp_path / "games.pgn").write_bytes(random_file.read_bytes().replace(b" 3. ", comment))
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    checked["NUMBA_OPT"] = "0"  # most of this test's time is spent compiling
    result = run_python(Path(__file__).with_name("kernel_fuzz.py"), tmp_path / "games.pgn", env=checked)
    assert result.returncode == 0, result.stderr
    assert int(result.stdout) > 1000


@needs_data
@pytest.mark.parametrize("name", ["benoni", "amateur", "engines", "carlsen", "masters-09"])
def test_real_games_are_what_python_chess_reads(name):
    """The first games of each file; ``benchmarks/agreement.py`` checks them all."""
    path = DATA / "games" / f"{name}.pgn.zst"
    text = io.StringIO(pa.input_stream(path).read(1 << 20).decode(errors="replace"))
    table = tabiya.read_games(path, limit=80).table()
    for row in range(80):
        game = chess.pgn.read_game(text)
        assert table.moves(row) == list(game.mainline_moves())
        assert table.tags(row).items() <= dict(game.headers).items()
