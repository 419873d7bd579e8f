from tabiya.centaur.network import fit_manager as fit_manager  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
