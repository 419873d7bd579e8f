from tabiya.ccas.patterns import PatternSet as PatternSet  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
