"""The strategy of Heeffer's paper: believe each attribute's usual values, and ask for one at a time."""

from tabiya.datasets.positions import Positions
from tabiya.questions.frequencies import Frequencies
from tabiya.questions.nilpattern import NilpatternQuestioner
from tabiya.questions.questioner import Questioner
from tabiya.questions.strategies.protocol import FitOptions, FittedBelief, StoredBelief, Strategy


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
