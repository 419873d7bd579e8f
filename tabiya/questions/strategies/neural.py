"""The strategy that believes an autoregressive network. Training needs torch; asking does not."""

from typing import cast

from tabiya import training
from tabiya.datasets.positions import Positions
from tabiya.questions import stored_fields
from tabiya.questions.neural import NeuralBelief, with_all_cues
from tabiya.questions.strategies.protocol import FitOptions, FittedBelief, StoredBelief, Strategy


class NeuralStrategy(Strategy):
    """It trains for at most ``minutes``, from scratch or from the weights of ``start``."""

    options = ("start", "minutes")

    def fit(self, positions: Positions, options: FitOptions) -> FittedBelief:
        training.import_torch('`strategy="neural"`')
        from tabiya.questions.neural_training import train_belief  # imports torch, which is optional

        start = cast(NeuralBelief | None, options.start)
        belief, history = train_belief(positions, start=start, minutes=options.minutes, seed=options.seed)
        record = {
            "steps": history.steps,
            "bits": [round(loss, 3) for loss in history.losses],
            "seconds": round(history.seconds),
        }
        return FittedBelief(belief, {"training": record})

    def save(self, belief: NeuralBelief) -> StoredBelief:
        return StoredBelief({"ply_range": belief.ply_range}, belief.weights)

    def load(self, stored: StoredBelief) -> NeuralBelief:
        plies = stored_fields.whole_numbers(stored.fields["ply_range"], "ply_range", length=2)
        if plies[0] > plies[1]:
            raise ValueError("'ply_range' must rise")
        for name, array in stored.arrays.items():
            stored_fields.check_weight_array(array, name)
        weights = stored.arrays if "counts" in stored.arrays else with_all_cues(stored.arrays)
        return NeuralBelief(weights, (plies[0], plies[1]))


STRATEGY = NeuralStrategy()
