"""The strategy of Heeffer's paper: ask for one piece and square at a time, the likeliest first."""

from collections.abc import Generator
from functools import cache

import chess
import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.selectors import Selector
from tabiya.datasets import attributes as attrs
from tabiya.datasets.attributes import ATTRIBUTES, EXTRAS, SQUARES
from tabiya.datasets.positions import Positions
from tabiya.questions.beliefs import Frequencies
from tabiya.questions.board_rules import propagate, room_for_extras
from tabiya.questions.knowledge import ContradictionError
from tabiya.questions.questioner import Dialogue, Question, Questioner
from tabiya.questions.rules_kernel import UNKNOWN, VALUES
from tabiya.questions.strategies.protocol import FitOptions, FittedBelief, StoredBelief, Strategy


@cache
def _nilpattern(attribute: str, value: str) -> Pattern:
    return Pattern([Selector(attribute, (value,))])


class NilpatternQuestioner(Questioner):
    """It treats the attributes as independent, but for what the rules of the board exclude."""

    def __init__(self, frequencies: Frequencies) -> None:
        super().__init__()
        self._frequencies = frequencies

    def dialogue(self) -> Dialogue:
        options = np.ones(self._frequencies.probabilities.shape, bool)
        while True:
            self.known = propagate(options, self._frequencies.tracked)
            if not options.any(1).all():
                raise ContradictionError(
                    f"the answers leave no value for {ATTRIBUTES[options.any(1).argmin()]}."
                )
            if UNKNOWN not in self.known:
                break
            probabilities = self._frequencies.probabilities * options
            probabilities *= ((self.known == UNKNOWN) / probabilities.sum(1))[:, None]
            column, code = divmod(int(probabilities.argmax()), VALUES)
            name = ATTRIBUTES[column]
            if (
                yield Question(
                    _nilpattern(name, attrs.domain(name)[code]), float(probabilities[column, code])
                )
            ):
                options[column] = np.arange(VALUES) == code
            else:
                options[column, code] = False
        yield from self._promotions()

    def _promotions(self) -> Dialogue:
        """Ask whether a side has further pieces and, while it has, look for them square by square."""
        for side, name in enumerate(EXTRAS):
            room, places = room_for_extras(self.known, side, self._frequencies.tracked)
            left = [square for square in places if square not in self.extras]
            left.sort(key=chess.square_rank, reverse=side == 0)
            found: dict[int, str] = {}
            while left and len(found) < room:
                no_more = _nilpattern(name, attrs.extras_value(found, side == 0))
                if (yield Question(no_more, 1 - self._frequencies.extra_probabilities[side])):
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
            if (yield Question(_nilpattern(SQUARES[square], value), 1 / (len(values) - index))):
                return square, value
        return square, values[-1]


class NilpatternStrategy(Strategy):
    """It needs only the value frequencies, which every model keeps."""

    def fit(self, positions: Positions, options: FitOptions) -> FittedBelief:
        return FittedBelief(None)

    def save(self, belief: None) -> StoredBelief:
        return StoredBelief()

    def load(self, stored: StoredBelief) -> None:
        return None

    def questioner(self, belief: None, frequencies: Frequencies, ply: int) -> Questioner:
        return NilpatternQuestioner(frequencies)


STRATEGY = NilpatternStrategy()
