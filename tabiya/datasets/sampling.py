from tabiya.datasets.sample import sample_positions as sample_positions  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
