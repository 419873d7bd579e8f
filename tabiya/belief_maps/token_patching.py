from tabiya.language.subjects import token_subject as token_subject  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
