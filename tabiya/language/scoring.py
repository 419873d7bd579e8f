from tabiya.language.legality import legal_share as legal_share  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
