from tabiya.ccas.mining.conjunctions import combine as combine  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
