"""The tokens of the text ``moves``: one for a piece that leaves a square, and one for a piece arriving."""

from typing import TYPE_CHECKING

import chess
import numpy as np

from tabiya.belief_maps.tokens import END
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.language.game_tables import early_positions
from tabiya.progress import task

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

PIECES = "PNBRQKpnbrqk"
CHANGES = [f"{sign}{piece}{square}" for sign in "-+" for piece in PIECES for square in chess.SQUARE_NAMES]
START = len(CHANGES)  # the token before a game, and the padding after one
_ARRIVES = len(CHANGES) // 2
_MOST_EXTRA_TOKENS = 35  # in a game: its start, 30 captures, and two rooks that castle


def context_for(moves: int) -> int:
    """Enough tokens for so many moves of any game."""
    return 4 * moves + _MOST_EXTRA_TOKENS


def move_tokenizer() -> "PreTrainedTokenizerBase":
    """It passes over the spaces between moves."""
    from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    tokenizer = Tokenizer(models.WordLevel({token: index for index, token in enumerate([*CHANGES, END])}))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Split(Regex("[-+]"), "merged_with_next")]
    )
    tokenizer.decoder = decoders.Fuse()
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token=END, eos_token=END, clean_up_tokenization_spaces=False
    )


def _changes(positions: Positions) -> np.ndarray:
    """(positions, 5): the tokens of the next move, with ``START`` in the places that it does not use."""
    codes, rows = positions.move_codes().astype(np.int64), np.arange(len(positions))
    origin, target, promotion = codes & 63, codes >> 6 & 63, codes >> 12
    piece = positions.squares[rows, origin].astype(np.int64) - 1  # into `PIECES`
    pawn = piece - piece % 6  # of the mover's colour
    is_en_passant = (piece == pawn) & (origin % 8 != target % 8) & (positions.squares[rows, target] == 0)
    taken_on = np.where(is_en_passant, origin - origin % 8 + target % 8, target)
    taken = positions.squares[rows, taken_on].astype(np.int64) - 1
    castles = (piece == pawn + PIECES.index("K")) & (abs(target - origin) == 2)
    rook = 64 * (pawn + PIECES.index("R"))
    return np.column_stack(
        [
            64 * piece + origin,
            np.where(taken >= 0, 64 * taken + taken_on, START),
            _ARRIVES + 64 * np.where(promotion > 0, pawn + promotion - 1, piece) + target,
            np.where(castles, rook + np.where(target > origin, origin + 3, origin - 4), START),
            np.where(castles, _ARRIVES + rook + (origin + target) // 2, START),
        ]
    )


def tokenize_games(games: GameTable, moves: int) -> np.ndarray:
    """(games, context): what ``move_tokenizer`` makes of each game's first moves, but far more quickly."""
    tokens = np.full((len(games), context_for(moves)), START, np.int16)
    with task("Tokenizing", len(games), "games") as advance:
        for positions in early_positions(games, 2 * moves):
            changes = _changes(positions)
            is_used = changes != START
            rows = np.repeat(positions.row, is_used.sum(1))
            tokens[rows, 1 + np.arange(len(rows)) - rows.searchsorted(rows)] = changes[is_used]
            advance(positions.game_count)
    return tokens
