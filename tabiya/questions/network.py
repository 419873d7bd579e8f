from tabiya.questions.strategies.neural_training import Nade as Nade  # noqa  # fmt: skip  # forwards
from tabiya.questions.strategies.neural_training import initial_weights as initial_weights  # noqa  # fmt: skip  # forwards
