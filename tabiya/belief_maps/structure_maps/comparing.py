from tabiya.structures.comparison.builder import compare_atlases as compare_atlases  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
