"""Many texts written at once through one key-value cache, each able to take back what it has tried.

Each text is driven by a generator, which yields whenever it needs the model to read a token. One pass of the
model serves them all. A token that is taken back stays in the cache, hidden by the attention mask.
"""

from collections.abc import Callable, Generator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from tabiya.language.spelling import Tokens

if TYPE_CHECKING:
    from transformers import PreTrainedModel

T = TypeVar("T")


class _Request(NamedTuple):
    token: int
    context: list[int]  # the columns of the cache that come before it


class _Node(NamedTuple):
    columns: list[int]  # of the whole text so far
    cumulative: np.ndarray  # probabilities of the next token


Writing = Generator[_Request, tuple[int, np.ndarray], T]


class Draft:
    """One text. It remembers what has been tried since the last ``keep``, so a second try costs nothing."""

    def __init__(self, columns: list[int], cumulative: np.ndarray) -> None:
        self._tried: dict[Tokens, _Node] = {(): _Node(columns, cumulative)}

    def __len__(self) -> int:
        return len(self._tried[()].columns)

    @property
    def last_column(self) -> int:
        """Where the text's last token lies in the cache; 0 for an empty text."""
        return max(self._tried[()].columns[-1:], default=0)

    @property
    def tried(self) -> int:
        """How many tokens the model has read since the last ``keep``."""
        return len(self._tried) - 1

    def _node(self, tokens: Tokens) -> Writing[_Node]:
        if tokens not in self._tried:
            before = yield from self._node(tokens[:-1])
            column, cumulative = yield _Request(tokens[-1], before.columns)
            self._tried[tokens] = _Node([*before.columns, column], cumulative)
        return self._tried[tokens]

    def draw(self, tokens: Tokens, uniform: float) -> Writing[int]:
        """The token that follows the text and then ``tokens``, for a random number in [0, 1)."""
        cumulative = (yield from self._node(tokens)).cumulative
        return int(cumulative.searchsorted(uniform * cumulative[-1], "right"))

    def probability(self, tokens: Tokens) -> Writing[float]:
        """That the text goes on with these tokens."""
        product = 1.0
        for index, token in enumerate(tokens):
            cumulative = (yield from self._node(tokens[:index])).cumulative
            product *= float(cumulative[token] - (cumulative[token - 1] if token else 0))
        return product

    def keep(self, tokens: Tokens) -> Writing[None]:
        """Add tokens to the text."""
        self._tried = {(): (yield from self._node(tokens))}


def write_together(
    model: "PreTrainedModel",
    prompts: Sequence[Tokens],
    writer: Callable[[int, Draft], Writing[T]],
    *,
    temperature: float = 1,
    primer: int = 0,
) -> list[T]:
    """Run ``writer`` on each prompt's number and draft, and give what each returns.

    After an empty prompt, the first token is predicted from the token ``primer``, which no later one sees.
    """
    from tabiya.language.cached_model import CachedModel  # it needs torch

    reader = CachedModel(model, temperature)
    primed = [prompt or (primer,) for prompt in prompts]
    width = max(map(len, primed))
    mask = np.arange(width) >= width - np.array([len(prompt) for prompt in primed])[:, None]
    tokens = np.zeros(mask.shape, np.int64)
    tokens[mask] = np.concatenate(primed)
    cumulative = reader.read(tokens, mask)
    writers = [
        writer(number, Draft(list(range(width - len(prompt), width)), cumulative[number]))
        for number, prompt in enumerate(prompts)
    ]
    numbers = list(range(len(prompts)))  # the text in each row of the cache
    replies: list[Any] = [None] * len(prompts)
    results: dict[int, T] = {}
    while True:
        tokens, mask = np.zeros((len(numbers), 1), np.int64), np.zeros((len(numbers), width + 1), bool)
        mask[:, width] = True
        for row, number in enumerate(numbers):
            if number not in results:
                try:
                    tokens[row], context = writers[number].send(replies[row])
                    mask[row, context] = True
                except StopIteration as end:
                    results[number] = end.value
        rows = [row for row, number in enumerate(numbers) if number not in results]
        if not rows:
            return [results[number] for number in range(len(prompts))]
        if len(rows) <= len(numbers) * 2 // 3:
            reader.keep_rows(rows)
            numbers, tokens, mask = [numbers[row] for row in rows], tokens[rows], mask[rows]
        replies = [(width, row.copy()) for row in reader.read(tokens, mask)]
        width += 1
