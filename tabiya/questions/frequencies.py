from tabiya.questions.beliefs import Frequencies as Frequencies  # noqa  # fmt: skip  # forwards
