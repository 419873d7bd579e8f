from tabiya.structures.comparison.maps import comparison_graph as comparison_graph  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
