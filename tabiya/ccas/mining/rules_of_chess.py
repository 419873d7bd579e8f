from tabiya.ccas.mining.frequent import random_positions as random_positions  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
