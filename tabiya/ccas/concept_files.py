from tabiya.ccas.concepts import read_concepts as read_concepts  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
