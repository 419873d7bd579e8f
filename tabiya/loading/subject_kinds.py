from tabiya.loading.subjects import names_language_model as names_language_model  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
