"""A notation put through a tokenizer, one move at a time."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import chess

from tabiya.belief_maps.narration import Narrative
from tabiya.belief_maps.players.notations import Notation
from tabiya.errors import InputError, clipped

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

    Raises ``InputError`` if the tokenizer loses part of the text, or has tokens that run across moves. With
    ``has_unknown_names`` it may lose words, as Tabiya's own does with rare names in English.
    """

    def __init__(
        self, tokenizer: "PreTrainedTokenizerBase", notation: Notation, *, has_unknown_names: bool = False
    ) -> None:
        self.tokenizer, self.notation, self.has_unknown_names = tokenizer, notation, has_unknown_names
        self.end = tokenizer.eos_token_id
        board, trial = chess.Board(), []
        for san in _TRIAL_GAME.split():
            trial.append(notation.spell(board, board.parse_san(san)))
            board.push_san(san)
        # A move is tokenized after other text, since some tokenizers treat the start of a text apart.
        self._lead = notation.opening + trial[0]
        self._lead_tokens = self._encode(self._lead)
        self._lead_length = len(self._decode(self._lead_tokens))
        self.later_move, self.text = cache(self._later_move), cache(self._text)
        opening, moves = self.game(Narrative(notation.opening, trial))
        whole = self.start(notation.opening + "".join(trial))
        if whole != opening + tuple(token for move in moves for token in move):
            raise self._refusal("has tokens that run from one move into the next")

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
        if not self.has_unknown_names and squeezed(self._decode(tokens)) != squeezed(text):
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
        """The tokens before the first move."""
        first = self.tokenizer.bos_token_id
        if first is None and not opening:
            first = self.tokenizer.eos_token_id
            if first is None:
                raise self._refusal("has no token to begin with, and the text has no opening")
        return (() if first is None else (first,)) + self._encode(opening)

    def move(self, board: chess.Board, move: chess.Move) -> Tokens:
        """The tokens of a legal move."""
        text = self.notation.spell(board, move)
        return self.later_move(text) if board.ply() else self._after(self.notation.opening, text)

    def game(self, narrative: Narrative) -> tuple[Tokens, list[Tokens]]:
        """The tokens before the first move, and those of each move."""
        first = [self._after(narrative.opening_lines, text) for text in narrative.moves[:1]]
        return self.start(narrative.opening_lines), [*first, *map(self.later_move, narrative.moves[1:])]
