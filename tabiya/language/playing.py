from tabiya.language.play import move_probabilities as move_probabilities  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.language.play import play_games as play_games  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
