"""Short games from set-up positions, each of which shows one tactic, among pawns that play no part."""

import random

import chess
import chess.pgn

TACTICS = {
    "fork": ("r3k3/8/8/3N4/8/8/8/6K1 w - - 0 1", "d5c7 e8d7 c7a8 d7c6"),
    "skewer": ("8/8/8/3k3q/8/8/8/R5K1 w - - 0 1", "a1a5 d5d6 a5h5 d6e6"),
    "deflection": ("3qk3/5p2/8/8/2B5/8/8/3Q2K1 w - - 0 1", "c4f7 e8f7 d1d8 f7e6"),
    "mate": ("6k1/5ppp/8/8/8/8/8/R5K1 w - - 0 1", "a1a8"),
    "trade": ("3rk3/8/8/8/8/8/8/3R2K1 w - - 0 1", "d1d8 e8d8 g1g2 d8e7"),
}
OTHER_DEFLECTION = "3r2k1/5ppp/8/3q4/8/7P/3Q4/4R1K1 w - - 0 1", "e1e8 d8e8 d2d5 e8e7"


def planted_game(tactic, seed):
    """For either colour and on either wing. Its `Themes` tag names the tactic."""
    rng, (fen, line) = random.Random(f"{tactic} {seed}"), TACTICS[tactic]
    if tactic == "deflection" and seed % 4 > 1:
        fen, line = OTHER_DEFLECTION
    flip = rng.choice([0, 7]) | 56 * (seed % 2)
    moves = [
        chess.Move(move.from_square ^ flip, move.to_square ^ flip)
        for move in map(chess.Move.from_uci, line.split())
    ]
    board = chess.Board(fen)
    for square in rng.sample([chess.B2, chess.C2, chess.F2, chess.H2, chess.B3, chess.G3], 3):
        board.set_piece_at(square, chess.Piece(chess.PAWN, chess.WHITE))
    board.fullmove_number = 20 + seed
    board = board.transform(chess.flip_horizontal) if flip & 7 else board
    game = chess.pgn.Game.from_board(board := board.mirror() if flip & 56 else board)
    for move in moves:
        assert board.is_legal(move)
        board.push(move)
    game.add_line(moves)
    players = ("Winner", f"Loser {seed}")[:: -1 if flip & 56 else 1]
    game.headers.update(
        Themes=tactic, White=players[0], Black=players[1], Result="0-1" if flip & 56 else "1-0"
    )
    return game


def planted_games(tactic, count):
    return [planted_game(tactic, seed) for seed in range(count)]
