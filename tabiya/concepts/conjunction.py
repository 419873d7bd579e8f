from tabiya.concepts.compounds import Conjunction as Conjunction  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
