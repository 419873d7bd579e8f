from tabiya.centaur.models import tokens_of as tokens_of  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
