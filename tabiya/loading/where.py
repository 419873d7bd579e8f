from tabiya.loading.names import as_stored as as_stored  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.loading.names import concepts_called as concepts_called  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.loading.names import narrowed as narrowed  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
