from tabiya.ccas.relations.words import joined as joined  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.ccas.relations.words import piece_name as piece_name  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
