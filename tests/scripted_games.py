"""Games with a planted opening, for the atlas's tests."""

from functools import cache

import chess

import tabiya

CARLSBAD = "d4 d5 c4 e6 Nc3 Nf6 cxd5 exd5 Bg5 c6 e3 Be7 Bd3 O-O Nf3 Nbd7 O-O Re8 Qc2 Nf8 h3"
LEVEL, BLUNDER = "Be6 Rfe1 Rc8 Rab1 Ra8", "Bxh3 gxh3 Rc8 Rab1 Ra8"
MINORITY_ATTACK, WAITING = "b4 Rc8 b5 Ra8", "Kh1 Rc8 Kg1 Ra8"
HANGING = "b6 Rfe1 c5 dxc5 bxc5"
FRENCH = "e4 e6 d4 d5 e5 c5 c3 cxd4 cxd4 Nc6 Nf3 Bd7 Be2 Nge7 O-O Nf5 Nc3 Be7 Be3 O-O Rc1 Rc8"


@cache
def board_after(moves):
    board = chess.Board()
    for san in moves.split():
        board.push_san(san)
    return board


def scripted(moves, result, rng, *, turned=False, **tags):
    """These moves and then ten quiet ones at random, as PGN. Turned, the colours are exchanged."""
    board = board_after(moves).copy(stack=False)
    for _ in range(10):
        if quiet := list(board.generate_legal_moves(~board.pawns, ~board.occupied_co[not board.turn])):
            moves += " " + board.san_and_push(rng.choice(quiet))
    if turned:
        moves, result = moves.translate(str.maketrans("12345678", "87654321")), result[::-1]
        tags |= {"FEN": chess.Board().mirror().fen(), "SetUp": "1"}
    header = "".join(f'[{name} "{value}"]\n' for name, value in (tags | {"Result": result}).items())
    return f"{header}\n{moves} {result}\n\n"


def read(tmp_path, texts, name="games.pgn", **filters):
    (tmp_path / name).write_text("".join(texts))
    return tabiya.read_games(tmp_path / name, **filters)


def toss(rng, chance=0.5):
    return "1-0" if rng.random() < chance else "0-1"
