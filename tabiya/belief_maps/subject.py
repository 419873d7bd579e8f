from tabiya.language.subjects import LanguageSubject as LanguageSubject  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
