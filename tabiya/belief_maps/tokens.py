"""A word-level tokenizer for the compact model, and a quick way to put a corpus through any tokenizer."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

import chess
import numpy as np

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

END, UNKNOWN = "<|endoftext|>", " Someone"
VOCABULARY = 640  # the output layer costs as much as a block, so only the commonest names get a token

# A token carries the space before it, so joining tokens gives the text back. Numbers go in pairs of digits.
# "From" and "to" go with the word before them: a move is six tokens, and its end follows its start.
_TOKEN = r" ?[a-h][1-8](?: to\b)?| ?[0-9]{1,2}| ?[^\s0-9.,]+(?: from\b)?|[\s\S]"
_WORD = re.compile(r" ?[^ \n]+(?: (?:from|to)(?![^ \n]))?|\s")


def word_tokenizer(texts: Iterable[str]) -> "PreTrainedTokenizerBase":
    """A token for each square and small number, and for the commonest words of these texts."""
    from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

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
    tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, UNKNOWN))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(_TOKEN), "isolated")
    tokenizer.decoder = decoders.Fuse()
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token=END, eos_token=END, clean_up_tokenization_spaces=False
    )


class Encoder:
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
