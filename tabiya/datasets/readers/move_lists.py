"""Moves with no tags and no numbers: whether each line is a game, or one game runs over several lines."""

import chess
import numpy as np

from tabiya.datasets.readers.movetext import read_movetext
from tabiya.errors import InputError

SAMPLE_LINES = 8


class MoveLists:
    """Divides the games that the splitter found in one file, where their lines are games of their own."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.line_is_game: bool | None = None  # as the file has shown so far

    def divided(self, text: np.ndarray, games: np.ndarray) -> np.ndarray:
        """``games``, with a row for each line of a list of games.

        Raises ``InputError`` if moves are legal both as one game and as several.
        """
        untagged = games[:, 0] == games[:, 1]
        bare = np.flatnonzero(untagged & (text[games[:, 0]] != ord("1")))
        parts, done = [], 0
        for game in bare.tolist():
            start, _, end, number = games[game].tolist()
            lines = text[start:end].tobytes().splitlines(keepends=True)
            written = [index for index, line in enumerate(lines) if line.strip() and line[0] not in b"#%;"]
            if len(written) > 1 and self._are_games([lines[at] for at in written[:SAMPLE_LINES]], number):
                ends = start + np.cumsum([0, *map(len, lines)])
                rows = [
                    (ends[at], ends[at], ends[at] + len(lines[at].rstrip()), number + at) for at in written
                ]
                parts += [games[done:game], np.array(rows, np.int64)]
                done = game + 1
        return np.concatenate([*parts, games[done:]]) if parts else games

    def _are_games(self, lines: list[bytes], number: int) -> bool:
        fresh = sum(map(_is_legal, lines[1:]))
        if 2 * fresh <= len(lines) - 1:
            self.line_is_game = False
        elif not _is_legal(b"".join(lines)):
            self.line_is_game = True
        elif fresh < len(lines) - 1:
            self.line_is_game = False
        elif self.line_is_game is None:
            raise InputError(
                "these lines are ambiguous: they are legal as one game, and as a game each. Number the "
                "moves, or put an empty line between games.",
                path=self.source,
                line=number,
            )
        return self.line_is_game


def _is_legal(moves: bytes) -> bool:
    """Whether these are the first moves of a game."""
    try:
        return bool(read_movetext(moves.decode(errors="replace"), chess.Board()).moves)
    except InputError:
        return False
