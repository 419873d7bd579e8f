from tabiya.belief_maps.routes import route as route  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
