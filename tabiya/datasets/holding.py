from tabiya.datasets.sample import HeldGames as HeldGames  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
