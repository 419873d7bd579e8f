from tabiya.centaur.explanation import explain_team as explain_team  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
