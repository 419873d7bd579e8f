from tabiya.centaur.standings import write_standings as write_standings  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
