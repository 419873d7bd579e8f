from tabiya.ccas.mining.conjunctions import association_rules as association_rules  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
