"""The paper's questioner: one piece and square a question, likeliest first."""

from collections.abc import Generator
from functools import cache

import chess
import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.questions.board_rules import narrow, room_for_extras
from tabiya.ccas.questions.questioner import ContradictionError, Dialogue, Question, Questioner
from tabiya.ccas.questions.rules_kernel import UNKNOWN, VALUES
from tabiya.ccas.selectors import Selector
from tabiya.datasets import attributes as attrs
from tabiya.datasets.attributes import ATTRIBUTES, EXTRAS, SQUARES


@cache
def _plain(attribute: str, value: str) -> Pattern:
    return Pattern([Selector(attribute, (value,))])


class NilpatternQuestioner(Questioner):
    def __init__(self, shares: np.ndarray, extra_shares: tuple[float, ...], *, tracked: bool) -> None:
        super().__init__()
        self._shares, self._extra_shares, self._tracked = shares, extra_shares, tracked

    def _questions(self) -> Dialogue:
        options = np.ones(self._shares.shape, bool)
        while True:
            self.known = narrow(options, self._tracked)
            if not options.any(1).all():
                raise ContradictionError(
                    f"the answers leave no value for {ATTRIBUTES[options.any(1).argmin()]}."
                )
            if UNKNOWN not in self.known:
                break
            left = self._shares * options
            left *= ((self.known == UNKNOWN) / left.sum(1))[:, None]
            column, code = divmod(int(left.argmax()), VALUES)
            name = ATTRIBUTES[column]
            if (yield Question(_plain(name, attrs.domain(name)[code]), float(left[column, code]))):
                options[column] = np.arange(VALUES) == code
            else:
                options[column, code] = False
        yield from self._promotions()

    def _promotions(self) -> Dialogue:
        """Ask whether a side has further pieces and, while it has, look for them square by square."""
        for side, name in enumerate(EXTRAS):
            room, places = room_for_extras(self.known, side, self._tracked)
            left = [square for square in places if square not in self.extras]
            left.sort(key=lambda square: chess.square_rank(square), reverse=side == 0)
            found: dict[int, str] = {}
            while left and len(found) < room:
                if (
                    yield Question(
                        _plain(name, attrs.extras_value(found, side == 0)), 1 - self._extra_shares[side]
                    )
                ):
                    break
                square, value = yield from self._next_extra(left, places)
                found[square] = value[1]
                self.extras |= attrs.placed(SQUARES[square], value)

    def _next_extra(
        self, left: list[int], places: dict[int, list[str]]
    ) -> Generator[Question, bool, tuple[int, str]]:
        while True:
            square = left.pop(0)
            values = places[square]
            held = Pattern([Selector.of(SQUARES[square], values)])
            if not left or (yield Question(held, 1 / (len(left) + 1))):
                break
        for index, value in enumerate(values[:-1]):
            if (yield Question(_plain(SQUARES[square], value), 1 / (len(values) - index))):
                return square, value
        return square, values[-1]
