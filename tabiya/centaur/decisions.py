from tabiya.centaur.disputes import Judge as Judge  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
