from tabiya.language.openings import read_openings as read_openings  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
