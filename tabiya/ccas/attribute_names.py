from tabiya.ccas.selectors import parse_attribute as parse_attribute  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.ccas.selectors import parse_value as parse_value  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
