"""A notation put through a tokenizer, one move at a time."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import chess

from tabiya.belief_maps.narration import Narrative
from tabiya.errors import InputError, clipped
from tabiya.language.notations import Notation

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

Tokens = tuple[int, ...]

# Every piece moves in it, with castling, checks, en passant and a promotion.
_TRIAL_GAME = "e4 d5 e5 f5 exf6 Nc6 fxg7 Be6 gxh8=Q Qd6 Bb5 O-O-O Nf3 a6 O-O Kb8 Re1 Qxh2+"


def squeezed(text: str) -> str:
    """Without white space, on which tokenizers differ."""
    return "".join(text.split())


class Speller:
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
