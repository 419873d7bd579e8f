from tabiya.loading.subjects import load_subject as load_patchable  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
