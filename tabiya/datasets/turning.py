from tabiya.datasets.variations import turned_boards as turned_boards  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.datasets.variations import turned_games as turned_games  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
