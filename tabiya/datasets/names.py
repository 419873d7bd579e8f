from tabiya.datasets.players import tag_words as tag_words  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
