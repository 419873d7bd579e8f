from tabiya.rewards.concepts.model import break_down_moves as break_down_moves  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
