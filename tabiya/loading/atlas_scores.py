from tabiya.loading.mined_targets import atlas_scores as atlas_scores  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
