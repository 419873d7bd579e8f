from tabiya.ccas.patterns import diagram_of as diagram_of  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
