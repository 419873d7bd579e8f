from tabiya.probes.squares import square_targets as square_targets  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
