"""Made-up pupils for the tests of `coach`: games of one move from composed positions, and bare tallies."""

import chess
import chess.pgn

from tabiya.study.lessons.textbook import TEXTBOOK
from tabiya.study.lessons.topics import Moment, Topic

PUPIL = 'Ann <img src=x onerror="alert(1)"> Lee'


def game_text(fen, moves, date="2024.01.01", **tags):
    """The pupil makes the first move."""
    board = chess.Board(fen)
    game = chess.pgn.Game.from_board(board)
    white, black = (PUPIL.replace('"', "'"), "Bob")[:: 1 if board.turn else -1]
    game.headers.update(White=white, Black=black, Date=date, **tags)
    return str(game).removesuffix("*") + f"{moves} *\n\n"


def in_four_ways(motif, *, is_found, year=2024):
    """A composed position for both colours and on both wings, with the tactic or with a king's move."""
    fen, san = TEXTBOOK[motif]
    games = []
    for index, flip in enumerate((0, 7, 56, 63)):
        board = chess.Board(fen)
        best = board.parse_san(san.split()[0])
        board = board.transform(chess.flip_horizontal) if flip & 7 else board
        board = board.mirror() if flip & 56 else board
        board.fullmove_number = year - 2000
        move = chess.Move(best.from_square ^ flip, best.to_square ^ flip, best.promotion)
        if not is_found:
            move = next(each for each in board.legal_moves if each.from_square == board.king(board.turn))
        games.append(game_text(board.fen(), board.variation_san([move]), f"{year}.01.0{index + 1}"))
    return "".join(games)


def chances(names, missed, taken, *, first_game, per_game=1, kind="tactic"):
    """Moments with the topics of these names, of which so many are missed and so many taken."""
    general = {"knight_fork": "fork", "back_rank_mate": "checkmate"}
    topics = tuple(
        Topic(kind, name, name, general.get(name), name == "knight_fork") for name in names.split()
    )
    return [
        Moment(None, 0, first_game + index // per_game, "pupil", {kind: index < missed}, topics)
        for index in range(missed + taken)
    ]
