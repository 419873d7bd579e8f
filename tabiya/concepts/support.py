from tabiya.concepts.items import DEFAULT_SUPPORT as DEFAULT_SUPPORT  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.concepts.items import min_count as min_count  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
