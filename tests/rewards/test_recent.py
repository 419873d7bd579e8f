import chess
import numpy as np
from support import boards_of

import tabiya
from tabiya.datasets.boards import movers_view
from tabiya.datasets.fen import encode_move
from tabiya.rewards.encoding import tactical_planes
from tabiya.rewards.recent import RecentMoves, last_moves


def test_the_last_moves_are_read_back_from_the_boards_castling_and_promotions_too(random_file):
    positions = tabiya.read_games(random_file).positions()
    expected = np.column_stack([positions.move_codes(-back) for back in range(1, 6)])
    assert (last_moves(tabiya.Boards.of(positions), 5) == expected).all()
    assert {chess.KNIGHT, chess.QUEEN} <= set((expected >> 12).ravel())
    line = ["e4", "e6", "e5", "d5", "exd6", "Qxd6", "Nf3", "Bd7", "Be2", "Nc6", "O-O", "O-O-O"]
    board = chess.Board()
    for played, move in enumerate(line, 1):
        boards = tabiya.Boards.after(chess.STARTING_FEN, line[:played])
        assert last_moves(boards, 1)[0, 0] == encode_move(board.push_san(move))


def test_a_turned_board_is_python_chesss_mirror(random_file):
    positions = tabiya.read_games(random_file).positions()[::17]
    boards = tabiya.Boards.of(positions)
    turned = RecentMoves.of(boards, ~boards.white_to_move).positions()
    assert (turned.squares == movers_view(positions.squares, ~positions.white_to_move)).all()
    for row in range(len(positions)):
        board = positions.board(row)
        assert turned.board(row, history=True).epd() == (board.mirror() if board.turn else board).epd()


def test_the_tactical_planes_are_python_chesss_attacks(random_games):
    slow = [board for game in random_games[:10] for board in list(boards_of(game))[::9]]
    boards = tabiya.Boards.of(tabiya.Positions.from_fens(slow))
    worth = dict(zip(chess.PIECE_TYPES, (1, 3, 3, 5, 9, 100), strict=True))
    for planes, real in zip(tactical_planes(boards, boards.white_to_move), slow, strict=True):
        board = real if real.turn else real.mirror()
        expected = []
        for side in (chess.WHITE, chess.BLACK):
            attackers = [
                [board.piece_type_at(s) for s in board.attackers(side, square)] for square in range(64)
            ]
            expected += [[kind in kinds for kinds in attackers] for kind in chess.PIECE_TYPES]
            expected.append([len(kinds) > 1 for kinds in attackers])
            loose = [False] * 64
            for square in chess.SquareSet(board.occupied_co[side] & ~board.kings):
                enemies = [worth[board.piece_type_at(s)] for s in board.attackers(not side, square)]
                cheaper = min(enemies, default=100) < worth[board.piece_type_at(square)]
                loose[square] = cheaper or bool(enemies and not attackers[square])
            expected.append(loose)
        assert (planes.reshape(16, 64) == expected).all()
