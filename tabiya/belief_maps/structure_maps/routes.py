from tabiya.structures.comparison.routes import structure_route as structure_route  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
