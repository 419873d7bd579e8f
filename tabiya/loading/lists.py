from tabiya.loading.prolog import check_lists as check_lists  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.loading.prolog import read_lists as read_lists  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
