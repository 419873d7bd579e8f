from tabiya.language.narratives import read_moves as read_moves  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
