from tabiya.concepts.search import find as find  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.concepts.search import matches_along as matches_along  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
