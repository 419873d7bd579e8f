"""Games as tokens: the tokenizers of Tabiya's two texts, and any notation put through any tokenizer."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import chess
import numpy as np

from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.datasets.whole_games import early_positions
from tabiya.errors import InputError, clipped
from tabiya.language.narratives import Narrative
from tabiya.language.notations import Notation
from tabiya.progress import task

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

Tokens = tuple[int, ...]

END, UNKNOWN = "<|endoftext|>", " Someone"
VOCABULARY = 640  # the output layer costs as much as a block, so only the commonest names get a token
VOCABULARY_GAMES = 3_000  # the narratives that it is chosen from

# A token carries the space before it, so joining tokens gives the text back. Numbers go in pairs of digits.
# "From" and "to" go with the word before them: a move is six tokens, and its end follows its start.
_TOKEN = r" ?[a-h][1-8](?: to\b)?| ?[0-9]{1,2}| ?[^\s0-9.,]+(?: from\b)?|[\s\S]"
_WORD = re.compile(r" ?[^ \n]+(?: (?:from|to)(?![^ \n]))?|\s")

# The text `moves` has a token for a piece that leaves a square, and one for a piece that arrives.
PIECE_LETTERS = "PNBRQKpnbrqk"
CHANGES = [
    f"{sign}{piece}{square}" for sign in "-+" for piece in PIECE_LETTERS for square in chess.SQUARE_NAMES
]
START = len(CHANGES)  # the token before a game, and the padding after one
_ARRIVES = len(CHANGES) // 2
_MOST_EXTRA_TOKENS = 35  # in a game: its start, 30 captures, and two rooks that castle

# Every piece moves in it, with castling, checks, en passant and a promotion.
_TRIAL_GAME = "e4 d5 e5 f5 exf6 Nc6 fxg7 Be6 gxh8=Q Qd6 Bb5 O-O-O Nf3 a6 O-O Kb8 Re1 Qxh2+"


def _fast_tokenizer(
    vocabulary: Sequence[str], splitter: Any, unknown: str | None = None
) -> "PreTrainedTokenizerBase":
    """A word-level tokenizer whose tokens are joined with nothing between them."""
    from tokenizers import Tokenizer, decoders, models
    from transformers import PreTrainedTokenizerFast

    tokenizer = Tokenizer(models.WordLevel({token: index for index, token in enumerate(vocabulary)}, unknown))
    tokenizer.pre_tokenizer, tokenizer.decoder = splitter, decoders.Fuse()
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token=END, eos_token=END, clean_up_tokenization_spaces=False
    )


def word_tokenizer(texts: Iterable[str]) -> "PreTrainedTokenizerBase":
    """A token for each square and small number, and for the commonest words of these texts."""
    from tokenizers import Regex, pre_tokenizers

    counts: Counter[str] = Counter()
    for word, count in Counter(word for text in texts for word in _WORD.findall(text)).items():
        for token in re.findall(_TOKEN, word):
            counts[token] += count
    fixed = [
        END,
        UNKNOWN,
        *(f" {name}{to}" for name in chess.SQUARE_NAMES for to in ("", " to")),
        *(f" {number}" for number in range(100)),
    ]
    starters = ["The", "In", "White", "Black", "Check", "Checkmate"]  # a prompt may begin where no line does
    common = [token for token, _ in counts.most_common()]
    words = list(dict.fromkeys([*fixed, *starters, *common]))[:VOCABULARY]
    return _fast_tokenizer(words, pre_tokenizers.Split(Regex(_TOKEN), "isolated"), UNKNOWN)


class WordEncoder:
    """Text to token ids. No token crosses the end of a word, so each word is tokenized once and cached."""

    def __init__(self, tokenizer: "PreTrainedTokenizerBase") -> None:
        self.tokenizer = tokenizer
        self._cache: dict[str, bytes] = {}

    def __call__(self, text: str) -> np.ndarray:
        words, cache = _WORD.findall(text), self._cache
        for word in set(words).difference(cache):
            cache[word] = np.array(self.tokenizer.encode(word, add_special_tokens=False), np.int32).tobytes()
        return np.frombuffer(b"".join(map(cache.__getitem__, words)), np.int32)

    def game(self, text: str) -> np.ndarray:
        """With the token that stands between games before it."""
        return np.concatenate([np.array([self.tokenizer.eos_token_id], np.int32), self(text)])


def context_for(moves: int) -> int:
    """Enough tokens for so many moves of any game."""
    return 4 * moves + _MOST_EXTRA_TOKENS


def move_tokenizer() -> "PreTrainedTokenizerBase":
    """The tokenizer of the text ``moves``. It ignores the spaces between moves."""
    from tokenizers import Regex, pre_tokenizers

    splitters = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Split(Regex("[-+]"), "merged_with_next")]
    return _fast_tokenizer([*CHANGES, END], pre_tokenizers.Sequence(splitters))


def _changes(positions: Positions) -> np.ndarray:
    """(positions, 5): the tokens of the next move, with ``START`` in the places that it does not use."""
    codes, rows = positions.move_codes().astype(np.int64), np.arange(len(positions))
    origin, target, promotion = codes & 63, codes >> 6 & 63, codes >> 12
    piece = positions.squares[rows, origin].astype(np.int64) - 1  # into `PIECE_LETTERS`
    pawn = piece - piece % 6  # of the mover's colour
    is_en_passant = (piece == pawn) & (origin % 8 != target % 8) & (positions.squares[rows, target] == 0)
    taken_on = np.where(is_en_passant, origin - origin % 8 + target % 8, target)
    taken = positions.squares[rows, taken_on].astype(np.int64) - 1
    castles = (piece == pawn + PIECE_LETTERS.index("K")) & (abs(target - origin) == 2)
    rook = 64 * (pawn + PIECE_LETTERS.index("R"))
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


def squeezed(text: str) -> str:
    """Without white space, on which tokenizers differ."""
    return "".join(text.split())


class GameEncoder:
    """Turns games into tokens, and a model's tokens into text.

    A text begins as the tokenizer begins it, unless Tabiya trained the model (``is_own``), which puts the
    end-of-text token first. ``vocabulary`` is how many tokens the model has.

    Raises ``InputError`` if the tokenizer loses part of the text, or has tokens that run across moves.
    """

    def __init__(
        self,
        tokenizer: "PreTrainedTokenizerBase",
        notation: Notation,
        vocabulary: int,
        *,
        is_own: bool = False,
    ) -> None:
        self.tokenizer, self.notation, self.vocabulary = tokenizer, notation, vocabulary
        self.has_unknown_names = is_own and notation.name == "english"  # rare ones have no token
        self.end = tokenizer.eos_token_id
        board, trial = chess.Board(), []
        for san in _TRIAL_GAME.split():
            trial.append(notation.spell(board, board.parse_san(san)))
            board.push_san(san)
        # A move is tokenized after other text, since some tokenizers treat the start of a text apart.
        self._lead = notation.opening + trial[0]
        self._lead_tokens = self._encode(self._lead)
        self._lead_length = len(self._decode(self._lead_tokens))
        self._first_tokens = (self.end,) if is_own else self._added_before_lead()
        # What the model reads to predict the first token of all, where nothing else comes before that.
        primers = list(filter(self._is_known, (tokenizer.bos_token_id, self.end)))
        self.primer: int = primers[0] if primers else 0
        if not primers and not self.start(notation.opening):
            raise InputError(
                "the model has no token to begin with, and the text has no opening. Give a `text` that has "
                "one, such as ';|{number}.{san}|{san}'."
            )
        self.later_move, self.text = cache(self._later_move), cache(self._text)
        opening, moves = self.game(Narrative(notation.opening, trial))
        whole = self.start(notation.opening + "".join(trial))
        if whole != opening + tuple(token for move in moves for token in move):
            raise self._refusal("has tokens that run from one move into the next")

    def _is_known(self, token: int | None) -> bool:
        """A tokenizer may add special tokens of its own, past the end of the model's vocabulary."""
        return token is not None and token < self.vocabulary

    def _added_before_lead(self) -> Tokens:
        if self.notation.has_bos:
            if not self._is_known(self.tokenizer.bos_token_id):
                raise InputError("the model has no BOS token. Leave {bos} out of `text`.")
            return (self.tokenizer.bos_token_id,)
        encoded = self.tokenizer(self._lead, return_special_tokens_mask=True)
        count = encoded["special_tokens_mask"].index(0)
        return tuple(filter(self._is_known, encoded["input_ids"][:count]))

    def _refusal(self, cause: str) -> InputError:
        return InputError(
            f"the model's tokenizer {cause}, so it does not read '{clipped(self.notation.name)}'. "
            "Give the `text` that it was trained on."
        )

    def _decode(self, tokens: Sequence[int]) -> str:
        return str(self.tokenizer.decode(list(tokens), clean_up_tokenization_spaces=False))

    def _encode(self, text: str) -> Tokens:
        try:
            tokens = tuple(self.tokenizer.encode(text, add_special_tokens=False))
        except Exception as error:  # what `tokenizers` raises when it has no token for the unknown
            raise self._refusal(f"cannot spell '{clipped(text, 60)}'") from error
        is_whole = self.has_unknown_names or squeezed(self._decode(tokens)) == squeezed(text)
        if not (is_whole and all(map(self._is_known, tokens))):
            raise self._refusal(f"cannot spell '{clipped(text, 60)}'")
        return tokens

    def _after(self, lead: str, text: str) -> Tokens:
        return self._encode(lead + text)[len(self._encode(lead)) :]

    def _later_move(self, text: str) -> Tokens:
        return self._after(self._lead, text)

    def _text(self, tokens: Tokens) -> str:
        """What these tokens add to a text."""
        return self._decode(self._lead_tokens + tokens)[self._lead_length :]

    def start(self, opening: str) -> Tokens:
        """The tokens before the first move, which may be none. A BOS token that it spells is not repeated."""
        tokens = self._encode(opening)
        is_spelt = tokens[: len(self._first_tokens)] == self._first_tokens
        return tokens if is_spelt else self._first_tokens + tokens

    def move(self, board: chess.Board, move: chess.Move) -> Tokens:
        """The tokens of a legal move."""
        text = self.notation.spell(board, move)
        return self.later_move(text) if board.ply() else self._after(self.notation.opening, text)

    def game(self, narrative: Narrative) -> tuple[Tokens, list[Tokens]]:
        """The tokens before the first move, and those of each move."""
        first = [self._after(narrative.opening_lines, text) for text in narrative.moves[:1]]
        return self.start(narrative.opening_lines), [*first, *map(self.later_move, narrative.moves[1:])]
