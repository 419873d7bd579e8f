from tabiya.structures.comparison.maps import write_comparison as write_comparison  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
