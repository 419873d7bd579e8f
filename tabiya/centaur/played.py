"""The games of a match, and the checks that stored ones must pass."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np

from tabiya.centaur.arena import MAX_PLIES
from tabiya.datasets.boards import Boards
from tabiya.datasets.kernels.play_kernel import CHECKMATE
from tabiya.datasets.positions import Positions


@dataclass(frozen=True)
class Played:
    """One game of a match. ``score`` is the team's, and moves are codes for ``decode_move``."""

    id: int
    fen: str  # the opening; the team has White if the id is even
    score: float
    moves: list[int]
    decisions: list[tuple[int, int, int, float]]  # the move's index in `moves`, both proposals, the logit


def stored_games(entries: Iterable[Iterable[Mapping[str, Any]]]) -> list[Played]:
    """The games in a journal's entries, each once. Raises ``ValueError`` for an impossible one."""
    games = list({(game["id"], game["fen"]): Played(**game) for entry in entries for game in entry}.values())
    for game in games:
        if any(type(number) is not int or number < 0 for number in (game.id, *game.moves)):
            raise ValueError("a game's id and moves must be whole numbers")
        for index, first, second, logit in game.decisions:
            if index < 0 or game.moves[index] not in (first, second) or not isfinite(logit):
                raise ValueError(f"a decision of game {game.id + 1} does not fit its moves")
    if games:
        _replay(games)
    return games


def _replay(games: Sequence[Played]) -> None:
    """Every move must be legal, and every score the one that the last position gives."""
    lengths, rows = np.array([len(game.moves) for game in games]), np.arange(len(games))
    boards = Boards.of(Positions.from_fens([game.fen for game in games]))
    for ply in range(lengths.max() + 1):
        legal, over = boards.legal_moves(), lengths[rows] == ply
        for row, ending, white in zip(
            rows[over], legal.endings[over], boards.white_to_move[over], strict=True
        ):
            game = games[row]
            score = float(white != (game.id % 2 == 0)) if ending == CHECKMATE else 0.5
            if game.score != score or not (ending or ply >= MAX_PLIES):
                raise ValueError(f"the score of game {game.id + 1} does not fit its moves")
        boards, rows = boards[~over], rows[~over]
        moves = np.array([games[row].moves[ply] for row in rows], np.int64)
        if not (moves.all() and (legal.moves[~over] == moves[:, None]).any(1).all()):
            raise ValueError("a game has an illegal move")
        boards.push(moves)
