from tabiya.datasets.whole_games import board_after as board_after  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
